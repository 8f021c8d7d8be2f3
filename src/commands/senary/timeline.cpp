#include "senary/rc/timeline.hpp"

#include "senary/cli/json.hpp"
#include "senary/cli/table.hpp"
#include "senary/commands/catalog.hpp"
#include "senary/commands/service_options.hpp"
#include "senary/commands/status_table.hpp"

namespace senary::commands {
namespace {

using control::precise_duration;
using rc::BootStep;

constexpr auto options = std::to_array<Option>({{0, "json", nullptr, "Print a JSON array"}});

constexpr size_t default_columns = 80;
/// The mark, and the two times with the blanks around them.
constexpr size_t fixed_columns = 17;
constexpr size_t least_room = 9;

int64_t milliseconds(Duration duration) { return std::chrono::floor<Millis>(duration).count(); }

std::string to_json(const rc::Timeline& timeline) {
  std::vector<JsonObject> objects;
  for (const BootStep& step : timeline.steps) {
    objects.emplace_back()
        .string("name", step.name)
        .number("start_ms", milliseconds(step.start))
        .number("duration_ms", milliseconds(step.duration))
        .boolean("critical_path", step.is_critical);
  }
  return json_array(objects);
}

/// A name that is too long loses its start, since the names of a stage differ only at the end.
std::string fitted(std::string name, size_t width) {
  if (display_width(name) > width) {
    const auto is_within_character = [&] { return (static_cast<unsigned char>(name[0]) & 0xC0U) == 0x80U; };
    while (display_width(name) + 2 > width || is_within_character()) name.erase(0, 1);
    name.insert(0, "..");
  }
  return name.append(width - display_width(name), ' ');
}

/// Every step gets at least one character. The last one tells a step that is still running or has failed.
std::string bar(const BootStep& step, Duration total, size_t width) {
  if (width == 0) return "";
  const auto column = [&](Duration time) {
    return static_cast<size_t>(time / (total / static_cast<int64_t>(width) + 1ns));
  };
  const size_t first = column(step.start);
  std::string drawn(column(step.start + step.duration) - first + 1, step.is_critical ? '#' : '=');
  if (step.outcome != BootStep::Outcome::done) drawn.back() = step.outcome == BootStep::Outcome::running ? '>' : '!';
  return std::string(first + 1, ' ') + drawn;
}

std::string to_chart(const rc::Timeline& timeline, const Screen& screen) {
  const size_t columns = screen.columns != 0 ? screen.columns : default_columns;
  const size_t room = std::max(columns, fixed_columns + least_room) - fixed_columns;
  size_t name_width = std::string_view("STEP").size();
  Duration total = timeline.duration;
  Strings notes{text("The boot {} {}.", timeline.is_complete ? "took" : "has taken", precise_duration(total)),
                "* marks the critical path."};
  for (const BootStep& step : timeline.steps) {
    name_width = std::max(name_width, display_width(printable(step.name)));
    total = std::max(total, step.start + step.duration);
  }
  for (const auto outcome : {BootStep::Outcome::running, BootStep::Outcome::failed}) {
    if (std::any_of(timeline.steps.begin(), timeline.steps.end(),
                    [&](const BootStep& one) { return one.outcome == outcome; }))
      notes.emplace_back(outcome == BootStep::Outcome::running ? "> is still running." : "! has failed.");
  }
  const size_t bar_least = room / 3;
  if (screen.columns != 0) name_width = std::min(name_width, room - bar_least);
  const size_t bar_width = std::max(room, name_width + bar_least) - name_width;

  std::string chart = text("  {} {:>6} {:>6}\n", fitted("STEP", name_width), "START", "TIME");
  for (const BootStep& step : timeline.steps) {
    const bool is_bold = screen.colour && step.is_critical;
    chart += text("{}{} {} {:>6} {:>6}{}{}\n", is_bold ? "\033[1m" : "", step.is_critical ? '*' : ' ',
                  fitted(printable(step.name), name_width), precise_duration(step.start),
                  precise_duration(step.duration), bar(step, total, bar_width), is_bold ? "\033[0m" : "");
  }
  return chart + '\n' + wrapped(join(notes, " "), columns, "");
}

}  // namespace

constinit const Command senary_timeline{
    .name = "senary timeline",
    .group = services_group,
    .summary = "Show what the boot has spent its time on",
    .options = options,
    .details =
        "A step is the hook, a boot script, or a service until it is ready. The critical path is the chain\n"
        "of steps that the end of the boot had to wait for. It works during the boot too.",
    .run = [](const Invocation& call) -> Result<int> {
      const rc::Timeline timeline = TRY(rc::read_timeline());
      TRY(print(call.has("json") ? to_json(timeline) : to_chart(timeline, Screen::of_stdout())));
      return 0;
    },
};

}  // namespace senary::commands
