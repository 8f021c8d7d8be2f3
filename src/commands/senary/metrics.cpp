#include "senary/commands/catalog.hpp"
#include "senary/commands/service_options.hpp"
#include "senary/operations/usage.hpp"
#include "senary/rc/timeline.hpp"

namespace senary::commands {
namespace {

using control::State;
using operations::Row;

constexpr std::array options{scandir_option};

struct Family {
  const char* name;
  const char* help;
};
/// In the order of `samples_of`.
constexpr auto families = std::to_array<Family>({
    {"up", "1 if a longrun has a process, or a oneshot has succeeded."},
    {"ready", "1 if it is up and ready."},
    {"restarts_total", "Starts that followed a death by themselves."},
    {"last_exit_code", "How it or the last run of its job ended; 128 plus the number of a signal."},
    {"last_change_timestamp_seconds", "When it last started or ended."},
    {"cpu_seconds_total", "CPU time of the present run and its children."},
    {"resident_memory_bytes", "Resident memory of the present run and its children."},
    {"last_success_timestamp_seconds", "When a run of a scheduled job last succeeded."},
    {"next_run_timestamp_seconds", "When a scheduled job is next due."},
});
/// An empty one is left out.
using Samples = std::array<std::string, families.size()>;

std::string seconds(Duration duration) {
  const auto milliseconds = std::chrono::floor<Millis>(duration).count();
  return text("{}.{:03}", milliseconds / 1000, milliseconds % 1000);
}

Samples samples_of(const Row& row) {
  const control::Diagnosis& found = row.diagnosis;
  if (found.state == State::unknown) return {};
  const bool is_up = found.pid != 0 || found.state == State::up || found.state == State::done;
  return {is_up ? "1" : "0",
          found.ready ? "1" : "0",
          text("{}", found.restarts),
          found.last_exit ? text("{}", *found.last_exit) : "",
          found.changed_at > WallTime() ? seconds(found.changed_at.time_since_epoch()) : "",
          row.usage ? seconds(row.usage->cpu_time) : "",
          row.usage ? text("{}", row.usage->resident_bytes) : "",
          found.last_success ? seconds(found.last_success->time_since_epoch()) : "",
          found.next_run ? seconds(found.next_run->time_since_epoch()) : ""};
}

/// The format has an escape for a newline. Other control characters and invalid UTF-8 read as \xNN, as in messages.
std::string label_value(std::string_view name) {
  std::string escaped;
  for (size_t end = 0; end != std::string_view::npos; name.remove_prefix(end + 1)) {
    end = name.find('\n');
    for (const char byte : printable(name.substr(0, end))) {
      if (byte == '"' || byte == '\\') escaped += '\\';
      escaped += byte;
    }
    if (end != std::string_view::npos) escaped += "\\n";
  }
  return escaped;
}

std::string heading(std::string_view name, std::string_view help) {
  return text("# HELP {0} {1}\n# TYPE {0} {2}\n", name, help, name.ends_with("_total") ? "counter" : "gauge");
}

Result<int> run(const Invocation& call) {
  const auto list = TRY(operations::ServiceList::open(call.value("scandir")));
  std::vector<Row> rows = TRY(operations::Overview(list).rows());
  measure_usage(rows);
  Samples lines;
  for (const Row& row : rows) {
    const Samples samples = samples_of(row);
    const std::string label = label_value(row.name);
    for (size_t family = 0; family < families.size(); ++family) {
      if (!samples[family].empty())
        lines[family] +=
            text("senary_service_{}{{service=\"{}\"}} {}\n", families[family].name, label, samples[family]);
    }
  }
  std::string output;
  for (size_t family = 0; family < families.size(); ++family) {
    if (!lines[family].empty())
      output += heading(text("senary_service_{}", families[family].name), families[family].help) + lines[family];
  }
  if (const auto boot = list.live() != nullptr ? rc::read_timeline() : Error(); boot && boot->is_complete) {
    constexpr const char* name = "senary_boot_duration_seconds";
    output += heading(name, "From the start of /init to the end of the boot.") +
              text("{} {}\n", name, seconds(boot->duration));
  }
  TRY(print(output));
  return 0;
}

}  // namespace

constinit const Command senary_metrics{
    .name = "senary metrics",
    .group = services_group,
    .summary = "Print the state of every service for Prometheus",
    .options = options,
    .details = "It serves nothing itself: write its output where a textfile collector or a web server finds it.",
    .run = run,
};

}  // namespace senary::commands
