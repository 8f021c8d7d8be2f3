#include "senary/commands/catalog.hpp"
#include "senary/log/script.hpp"
#include "senary/sys/files.hpp"

namespace senary::commands {
namespace {

constexpr const char* default_script = "n20 s1000000 T";

constexpr auto options = std::to_array<Option>({
    {0, "console", nullptr, "Copy each line to stdout too"},
    {0, "script", "DIRECTIVES", "The log script, without the directory"},
});

Strings complete(const Invocation& call, std::string_view directives) {
  Strings script = split(directives);
  if (call.has("console")) script.insert(script.begin(), "1");
  script.push_back(call.operands[0]);
  return script;
}

Result<int> run(const Invocation& call) {
  const std::string chosen = call.value("script").value_or("");
  Strings script = complete(call, chosen.empty() ? default_script : chosen);
  // Without this logger, everything in the container that writes would come to block.
  if (const auto parsed = log::parse_script(script); !parsed) {
    report::warning("S6_LOGGING_SCRIPT: {}; using {}", parsed.error().message, default_script);
    script = complete(call, default_script);
  }
  script.insert(script.begin(), {own_executable(), "s6-log", "-bp", "--"});
  return chain_load(script);
}

}  // namespace

constinit const Command senary_catch_all_log{
    .name = "senary catch-all-log",
    .summary = "Become the catch-all logger, as /init does for S6_LOGGING",
    .operands = "DIR",
    .least_operands = 1,
    .most_operands = 1,
    .options = options,
    .details = "Only /init runs this. A log script that is invalid gets a warning, and the default is used.",
    .run = run,
};

}  // namespace senary::commands
