#include <unistd.h>

#include "senary/cli/json.hpp"
#include "senary/commands/catalog.hpp"
#include "senary/log/relay.hpp"

namespace senary::commands {
namespace {

constexpr auto options = std::to_array<Option>({
    {0, "prefix", nullptr, "Label each line, as for SENARY_LOG_PREFIX"},
    {0, "json", nullptr, "Write JSON lines, as for SENARY_LOG_FORMAT"},
});

std::string with_prefix(const std::string& label, int /*stream*/, const std::vector<std::string_view>& lines) {
  const std::string prefix = text("[{}] ", printable(label));
  std::string labelled;
  for (const std::string_view line : lines) labelled.append(prefix).append(line) += '\n';
  return labelled;
}

std::string as_json(const std::string& label, int stream, const std::vector<std::string_view>& lines) {
  const std::string time = json_time(wall_now());
  std::string labelled;
  for (const std::string_view line : lines) labelled += json_log_line(time, label, stream, line);
  return labelled;
}

}  // namespace

constinit const Command senary_relay_output{
    .name = "senary relay-output",
    .summary = "Pass on the output of services, and keep their last lines",
    .operands = "DIR",
    .least_operands = 1,
    .most_operands = 1,
    .options = options,
    .details = "Only /init runs this. It gets the services' pipes on stdin, and keeps recent lines in DIR.",
    .run = [](const Invocation& call) -> Result<int> {
      if (call.has("json")) report::set_format(json_report_line);
      const log::Labeller plain = call.has("prefix") ? with_prefix : nullptr;
      TRY(log::run_relay(STDIN_FILENO, call.operands[0], call.has("json") ? as_json : plain));
      return 0;
    },
};

}  // namespace senary::commands
