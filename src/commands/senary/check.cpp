#include "senary/check/check.hpp"

#include "senary/commands/catalog.hpp"
#include "senary/protocol/execline.hpp"

namespace senary::commands {
namespace {

Result<int> run(const Invocation& call) {
  auto image = TRY(check::Image::open(call.operands.empty() ? "/" : call.operands[0]));
  for (const Command* command : all()) {
    if (!command->is_subcommand()) image.own_programs.emplace_back(command->name);
  }
  for (auto& name : split(execline_programs)) image.own_programs.push_back(std::move(name));
  const rc::Findings findings = check_image(image);
  size_t errors = 0;
  for (const auto& [severity, path, cause, remedy, at_boot] : findings.all()) {
    const bool is_error = severity == rc::Finding::Severity::error;
    errors += is_error ? 1 : 0;
    TRY(print(printable(text("{}: {}: {}; {}", path, is_error ? "error" : "warning", cause, remedy)) + '\n'));
  }
  return errors > 0 ? 1 : 0;
}

}  // namespace

constinit const Command senary_check{
    .name = "senary check",
    .group = "Images and accounts",
    .summary = "Find what is wrong with an image's services and boot scripts",
    .operands = "[ROOT]",
    .most_operands = 1,
    .completes = Completes::directories,
    .details =
        "For `RUN senary check` in a Dockerfile. Prints `path: error|warning: cause; remedy` for\n"
        "each finding, and exits 1 if there is an error: something that the boot does not survive.",
    .run = run,
};

}  // namespace senary::commands
