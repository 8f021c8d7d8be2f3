#include <algorithm>

#include "senary/commands/catalog.hpp"
#include "senary/launch/secrets.hpp"
#include "senary/launch/surroundings.hpp"
#include "senary/sys/exec.hpp"
#include "senary/sys/files.hpp"

namespace senary::commands {
namespace {

constexpr auto options = std::to_array<Option>({
    {0, "secret", "NAME", "Set this variable from a secret; may be repeated"},
    {0, "file", "FILE", "Set the variables of this .env file; may be repeated"},
    {0, "workdir", nullptr, "First go to the container's working directory"},
});

/// It outlives one command, since those that follow run in this same process.
struct {
  launch::Withheld withheld;
  /// The variables as they were when the last file had been read.
  Environment before;
} chain;

bool is_own_chain_loader(const Program& program) {
  const Strings& words = program.arguments();
  const bool is_subcommand = base_name(words[0]) == "senary" && words.size() > 1;
  const std::string_view name = is_subcommand ? words[1] : base_name(words[0]);
  const bool is_own = is_listed(name, launch::commands_before_drop) || is_listed(name, launch::dropping_commands);
  if (!is_own && !(is_subcommand && is_listed(name, "setuidgid with-env"))) return false;
  const auto found = inspect(cwd, program.locate().value_or(""));
  const auto own = inspect(cwd, own_executable());
  return found && own && FileId::of(*found) == FileId::of(*own);
}

/// Forgets what a command in between has set anew, since the later one wins.
void drop_replaced(const Environment& environment) {
  for (const auto& [name, value] : environment.values()) {
    if (chain.before.get(name) != value) chain.withheld.variables.unset(name);
  }
}

/// Nothing is executed while this process is root: a command of ours is called instead, and any other is refused.
int go_on_withholding(const Program& program) {
  Environment environment = program.environment();
  drop_replaced(environment);
  if (!launch::is_root()) {
    divert_chain_loading(nullptr);
    environment.update(chain.withheld.variables);
    return chain_load(program.arguments(), &environment);
  }
  if (!is_own_chain_loader(program)) return fail(1, chain.withheld.refusal(program.arguments()[0]));
  environment.install();
  Strings words = program.arguments();
  std::vector<char*> pointers;
  for (auto& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  return dispatch(std::span(pointers).first(words.size()));
}

Result<int> run(const Invocation& call) {
  const Strings secrets = call.values("secret");
  if (!std::all_of(secrets.begin(), secrets.end(), is_variable_name))
    return usage_error("--secret needs only the name of a variable: letters, digits and _, with no digit first");
  const std::string directory = call.has("workdir") ? TRY(launch::enter_working_directory()) : "";
  Environment environment = Environment::current();
  TRY(launch::load_files_and_secrets(environment, chain.withheld, call.values("file"), secrets, directory));
  chain.before = environment;
  if (!chain.withheld.file.empty()) divert_chain_loading(go_on_withholding);
  return chain_load(call.operands, &environment);
}

}  // namespace

constinit const Command senary_with_env{
    .name = "senary with-env",
    .group = "In run scripts",
    .summary = "Run a program with secrets and the variables of .env files",
    .operands = "-- PROGRAM [ARGUMENT]...",
    .least_operands = 1,
    .most_operands = unlimited,
    .completes = Completes::programs,
    .options = options,
    .details =
        "The secret NAME comes from the file that NAME_FILE names, else from /run/secrets/NAME, else from its\n"
        "lower-case name there, else it must be set already. The files are read first, and replace what is set.\n"
        "A file that another user can change takes effect only once root has been dropped, as by s6-setuidgid.",
    .run = run,
};

}  // namespace senary::commands
