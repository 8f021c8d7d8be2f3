#include "senary/commands/catalog.hpp"
#include "senary/commands/id_options.hpp"
#include "senary/container/run_directory.hpp"

namespace senary::commands {
namespace {

constexpr auto options = std::to_array<Option>({
    id_options[0],
    id_options[1],
    id_options[2],
    id_options[3],
    {'z', "unexport", nullptr, "Remove UID, GID and GIDLIST from the environment"},
});

Result<int> run(const Invocation& call) {
  Environment environment = Environment::current();
  TRY(assume(TRY(requested_ids(call, environment))));
  restore_user_path(environment);
  if (call.has("unexport")) {
    for (const char* name : {"UID", "GID", "GIDLIST"}) environment.unset(name);
  }
  return chain_load(call.operands, &environment);
}

}  // namespace

constinit const Command s6_applyuidgid{
    .name = "s6-applyuidgid",
    .summary = "Run a program with the given uid, gid and groups",
    .operands = "PROGRAM [ARGUMENT]...",
    .least_operands = 1,
    .most_operands = unlimited,
    .completes = Completes::programs,
    .options = options,
    .details = "What is not given, and a uid or gid of 0, is left as it is. With a new uid, no capability is kept.",
    .run = run,
};

}  // namespace senary::commands
