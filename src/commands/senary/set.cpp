#include "senary/commands/catalog.hpp"
#include "senary/commands/definition_options.hpp"
#include "senary/definitions/editing.hpp"

namespace senary::commands {
namespace {

using launch::ServiceSpec;
using launch::SpecOption;

constexpr auto options = with_spec_options(
    {0, "unset", "OPTION[=ITEM]", "Take an option away, or one item of it, as in env=DEBUG; may be repeated"});

Result<> unset(ServiceSpec& spec, std::string_view written) {
  if (written.starts_with("--")) written.remove_prefix(2);
  const size_t equals = written.find('=');
  const std::string name(written.substr(0, equals));
  const SpecOption* option = launch::find_spec_option(name);
  Strings known;
  for (const SpecOption& one : launch::spec_options) known.emplace_back(one.name);
  if (option == nullptr) return usage_error("--unset names no option: {}{}", quote(name), suggestion(name, known));
  const auto item =
      equals == std::string_view::npos ? std::nullopt : std::optional(std::string(written.substr(equals + 1)));
  if (item && !std::holds_alternative<Strings ServiceSpec::*>(option->field))
    return usage_error("--{} has no items; write --unset {}", name, name);
  if (!unset_option(spec, *option, item)) report::warning("{} has no such --{}", spec.name, name);
  return {};
}

Result<> edit(const Invocation& call, ServiceSpec& spec) {
  for (const auto& written : call.values("unset")) TRY(unset(spec, written));
  // A list is added to. Any other value gives way, and so does the other kind of the same check.
  for (const SpecOption& option : launch::spec_options) {
    if (!call.has(option.name) || std::holds_alternative<Strings ServiceSpec::*>(option.field)) continue;
    for (const SpecOption& other : launch::spec_options) {
      if (&other == &option ||
          (is_listed(option.file, "ready-check health-check") && is_listed(other.file, option.file)))
        unset_option(spec, other);
    }
  }
  return take_spec_options(call, spec);
}

Result<int> run(const Invocation& call) {
  if (call.operands_before_dashes != 1) return usage_error("give one NAME, and put -- before a program");
  if (call.options.size() == call.values("root").size() && call.operands.size() == 1)
    return usage_error("give an option to change, or a program");
  const std::string root = TRY(root_of(call));
  return conclude_edit(
      definitions::change_service(call.operands[0], root, [&](ServiceSpec& spec) { return edit(call, spec); }), root);
}

}  // namespace

constinit const Command senary_set{
    .name = "senary set",
    .group = definitions_group,
    .summary = "Change some options of an added service, or its program",
    .operands = "NAME [-- PROGRAM [ARGUMENT]...]",
    .least_operands = 1,
    .most_operands = unlimited,
    .completes = Completes::services,
    .options = options,
    .details =
        "The options are those of senary add. One that may be repeated adds to what is there, and --env replaces\n"
        "the variable of that name. All else is kept, and so are your own files in the definition.",
    .run = run,
};

}  // namespace senary::commands
