#include "senary/commands/catalog.hpp"
#include "senary/definitions/adding.hpp"
#include "senary/sys/files.hpp"

namespace senary::commands {
namespace {

using launch::ServiceSpec;

constexpr auto options = [] {
  std::array<Option, launch::spec_options.size() + 2> all{};
  size_t count = 0;
  for (const launch::SpecOption& option : launch::spec_options)
    all[count++] = {0, option.name, option.value, option.help};
  all[count++] = {0, "replace", nullptr, "Replace a definition of that name"};
  all[count] = {0, "root", "DIR", "Write into the image that lies there"};
  return all;
}();

Result<ServiceSpec> read_spec(const Invocation& call) {
  if (call.operands_before_dashes != 1) return failure(EINVAL, "give one NAME, and put -- before the program");
  ServiceSpec spec{.name = call.operands[0], .command = call.operands_from(1)};
  TRY(launch::check_service_name(spec.name));
  for (const auto& [given, value] : call.options) {
    const launch::SpecOption* option = launch::find_spec_option(given->name);
    if (option == nullptr && given->value != nullptr && (value.empty() || call.value(given->name) != value))
      return failure(EINVAL, "--{} {}", given->name, value.empty() ? "needs a value" : "is given twice");
    const auto taken = option != nullptr ? set_option(spec, *option, value) : Result<>();
    if (!taken) return failure(EINVAL, "--{} {}", given->name, taken.error().message);
  }
  TRY(check_conflicts(spec));
  if (spec.timeout && !spec.is_oneshot && spec.schedule.empty())
    return failure(EINVAL, "--timeout goes with --once or --schedule; --stop-timeout limits a stop");
  TRY(launch::check_command(spec.command));
  return spec;
}

void warn_of_likely_slips(const ServiceSpec& spec) {
  const std::string& program = spec.command[0];
  if (program.substr(0, program.find('/')).find_first_of(" =") != std::string::npos)
    report::warning(
        "no shell reads the command, so its first word is taken whole as a program's name; see env or sh -c");
}

Result<int> run(const Invocation& call) {
  const auto spec = read_spec(call);
  if (!spec) return usage_error("{}", spec.error().message);
  std::string root = call.value("root").value_or("");
  if (!root.empty() && !is_directory(cwd, root)) return usage_error("--root needs a directory, not {}", quote(root));
  while (root.ends_with('/')) root.pop_back();
  const auto added = definitions::add_service(*spec, root, call.has("replace"));
  if (added.failed_with(ELOOP)) return usage_error("{}", added.error().message);
  TRY(added);
  warn_of_likely_slips(*spec);
  return 0;
}

}  // namespace

constinit const Command senary_add{
    .name = "senary add",
    .group = "Images and accounts",
    .summary = "Write the definition of a service",
    .operands = "NAME -- PROGRAM [ARGUMENT]...",
    .least_operands = 2,
    .most_operands = unlimited,
    .completes = Completes::files,
    .options = options,
    .details =
        "For a Dockerfile: the service starts at the next boot or senary apply, with the container's variables.\n"
        "No shell reads PROGRAM's words. A TIME has a unit, as in 30s or 500ms.\nExits 1 if NAME is taken.",
    .run = run,
};

}  // namespace senary::commands
