#include "senary/check/check.hpp"

#include "senary/check/word.hpp"
#include "senary/commands/catalog.hpp"
#include "senary/commands/definition_options.hpp"
#include "senary/hermes/release.hpp"
#include "senary/protocol/execline.hpp"

namespace senary::commands {
namespace {

constexpr auto options = std::to_array<Option>({
    {'u', "user", "USER", "The user that the container will start as (default: the caller, or root with ROOT)"},
});

/// The add-on for Hermes, on a Hermes that it does not understand.
std::optional<definitions::Finding> check_hermes(const check::Image& image) {
  if (image.text_of("/etc/cont-init.d/02-reconcile-profiles").find("senary reconcile") == std::string::npos)
    return std::nullopt;
  const hermes::Release release = hermes::identify_release(
      [&](const std::string& path) { return image.find(path) ? std::optional(image.text_of(path)) : std::nullopt; });
  if (release.doubt.empty()) return std::nullopt;
  return definitions::Finding{
      definitions::Finding::Severity::warning, image.prefix() + release.doubtful_file,
      text("senary's add-on does not understand this Hermes, and will leave the slots to its own reconciler: {}",
           release.doubt),
      "use a newer senary, or leave the add-on out"};
}

Result<int> run(const Invocation& call) {
  const auto image = TRY(check::Image::open(call.operands.empty() ? "/" : call.operands[0]));
  Strings own_programs = split(text("senary svc svstat svscanctl setuidgid {}", execline_programs));
  for (const Command* command : all()) {
    const bool is_linked = !command->is_subcommand() && !is_listed(command->name, "init halt");
    if (is_linked) own_programs.emplace_back(command->name);
  }
  auto findings = TRY(check_image(image, {.own_programs = own_programs, .user = call.value("user")}));
  if (const auto finding = check_hermes(image)) findings.push_back(*finding);
  size_t errors = 0;
  for (const auto& [severity, path, cause, remedy, at_boot] : findings) {
    const bool is_error = severity == definitions::Finding::Severity::error;
    errors += is_error ? 1 : 0;
    TRY(print(printable(text("{}: {}: {}; {}", path, is_error ? "error" : "warning", cause, remedy)) + '\n'));
  }
  return errors > 0 ? 1 : 0;
}

}  // namespace

constinit const Command senary_check{
    .name = "senary check",
    .group = definitions_group,
    .summary = "Find what is wrong with an image's services and boot scripts",
    .operands = "[ROOT]",
    .most_operands = 1,
    .completes = Completes::directories,
    .options = options,
    .details =
        "For `RUN senary check` in a Dockerfile, after its last COPY, ENV and USER. Prints\n"
        "`path: error|warning: cause; remedy` for each finding, and exits 1 if there is an error:\n"
        "something that the boot does not survive.",
    .run = run,
};

}  // namespace senary::commands
