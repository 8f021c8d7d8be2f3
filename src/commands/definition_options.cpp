#include "senary/commands/definition_options.hpp"

#include "senary/container/run_directory.hpp"
#include "senary/sys/files.hpp"

namespace senary::commands {

Result<std::string> root_of(const Invocation& call) {
  const Strings given = call.values("root");
  if (!given.empty() && given != Strings(given.size(), given[0])) return usage_error("--root is given twice");
  std::string root = call.value("root").value_or("");
  if (call.has("root") && root.empty()) return usage_error("--root needs a value");
  if (!root.empty() && !is_directory(cwd, root)) return usage_error("--root needs a directory, not {}", quote(root));
  while (root.ends_with('/')) root.pop_back();
  return root;
}

Result<> take_spec_options(const Invocation& call, launch::ServiceSpec& spec) {
  for (const auto& [given, value] : call.options) {
    const launch::SpecOption* option = launch::find_spec_option(given->name);
    const auto taken = option != nullptr ? set_option(spec, *option, value) : Result<>();
    if (!taken) return usage_error("--{} {}", given->name, taken.error().message);
  }
  if (call.operands.size() > 1) spec.command = call.operands_from(1);
  for (const auto& checked : {check_conflicts(spec), launch::check_command(spec.command)}) {
    if (!checked) return usage_error("{}", checked.error().message);
  }
  if (spec.timeout && !spec.is_oneshot && spec.schedule.empty())
    return usage_error("--timeout goes with --once or --schedule; --stop-timeout limits a stop");
  const std::string& program = spec.command[0];
  if (call.operands.size() > 1 && program.substr(0, program.find('/')).find_first_of(" =") != std::string::npos)
    report::warning(
        "no shell reads the command, so its first word is taken whole as a program's name; see --env or sh -c");
  return {};
}

Result<int> conclude_edit(const Result<>& edited, const std::string& root, bool advises) {
  if (edited.failed_with(ELOOP)) return usage_error("{}", edited.error().message);
  TRY(edited);
  if (advises && root.empty() && exists(cwd, run_path("s6-rc/database")))
    report::info("the running services follow with senary apply");
  return 0;
}

}  // namespace senary::commands
