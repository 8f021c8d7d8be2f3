#include "senary/cli/json.hpp"
#include "senary/commands/catalog.hpp"
#include "senary/commands/service_options.hpp"
#include "senary/commands/status_table.hpp"
#include "senary/operations/logs.hpp"
#include "senary/operations/usage.hpp"

namespace senary::commands {
namespace {

using operations::Row;

constexpr auto options = std::to_array<Option>({
    {0, "json", nullptr, "Print a JSON array"},
    {'w', "wide", nullptr, "Add the CPU time and memory of each service"},
    scandir_option,
});

constexpr size_t tail_lines = 5;

std::string to_json(const std::vector<Row>& rows, bool with_usage) {
  std::vector<JsonObject> objects;
  for (const auto& [name, found, usage] : rows) {
    objects.emplace_back()
        .string("name", name)
        .string("state", name_of(found.state))
        .number("pid", found.pid != 0 ? std::optional(found.pid) : std::nullopt)
        .boolean("ready", found.ready)
        .number("seconds", whole_seconds(found.age))
        .number("restarts", found.restarts)
        .number("last_exit", found.last_exit);
    const auto time_of = [](std::optional<WallTime> time) {
      return time ? std::optional(json_time(*time)) : std::nullopt;
    };
    if (found.is_job)
      objects.back().string("last_success", time_of(found.last_success)).string("next_run", time_of(found.next_run));
    if (!with_usage) continue;
    objects.back()
        .number("cpu_ms", usage ? std::optional(usage->cpu_time / 1ms) : std::nullopt)
        .number("memory_bytes", usage ? std::optional(static_cast<int64_t>(usage->resident_bytes)) : std::nullopt);
  }
  return json_array(objects);
}

/// What a service wrote last usually says why it failed. The overview quotes one line; a named service gets several.
std::string add_log_lines(const operations::ServiceList& list, std::vector<Row>& rows, bool named) {
  std::string tails;
  for (auto& [name, found, usage] : rows) {
    const auto entry = found.unwell && found.last_exit ? list.find(name) : Error();
    const Strings lines = entry ? recent_lines(list, *entry, named ? tail_lines : 1) : Strings();
    if (lines.empty()) continue;
    if (!named) found.note += "; last output: " + quote(lines.back());
    if (named) tails += text("\nThe end of the log of {}:\n", printable(name));
    for (const auto& line : named ? lines : Strings()) tails += text("  {}\n", printable(line));
  }
  return tails;
}

Result<int> run(const Invocation& call) {
  const auto list = TRY(operations::ServiceList::open(call.value("scandir")));
  operations::Overview overview(list);
  std::vector<Row> rows;
  if (call.operands.empty()) rows = TRY(overview.rows());
  int code = 0;
  for (const auto& name : call.operands) {
    auto entries = list.find_all({name});
    if (!entries) code = fail(1, entries.error());
    for (const auto& entry : std::move(entries).ignoring_error()) rows.push_back(overview.row_of(entry));
  }
  const bool is_wide = call.has("wide");
  if (is_wide) measure_usage(rows);
  if (call.has("json")) {
    TRY(print(to_json(rows, is_wide)));
  } else if (!rows.empty() || code == 0) {
    const std::string tails = add_log_lines(list, rows, !call.operands.empty());
    TRY(print(format_rows(rows, Screen::of_stdout(), is_wide) + tails));
  }
  return code;
}

}  // namespace

constinit const Command senary_status{
    .name = "senary status",
    .group = services_group,
    .summary = "Show how each service is doing, and why",
    .operands = "[NAME]...",
    .most_operands = unlimited,
    .completes = Completes::services,
    .options = options,
    .details =
        "States: up, starting, stopping, backoff (to restart), down, failed, skipped,\n"
        "done (a oneshot), unsupervised, unknown. NAME is a service, a bundle or a path.",
    .run = run,
};

}  // namespace senary::commands
