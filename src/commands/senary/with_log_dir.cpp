#include <unistd.h>

#include "senary/account/privileges.hpp"
#include "senary/commands/catalog.hpp"
#include "senary/sys/directory.hpp"
#include "senary/sys/trust.hpp"

namespace senary::commands {
namespace {

constexpr auto options = std::to_array<Option>({
    {0, "user", "USER", "Give a new directory to this user"},
});

/// Who else has a say in where `path` leads, as far as it exists.
Result<OtherWriters> other_writers_on(std::string path) {
  while (!exists(cwd, path, Links::refuse)) path = dir_name(path);
  return TRY(trace_path(cwd, path)).writers;
}

Result<int> run(const Invocation& call) {
  std::string dir = call.operands[0];
  if (!dir.starts_with('/')) return usage_error("{} is not an absolute path", quote(dir));
  while (dir.size() > 1 && dir.ends_with('/')) dir.pop_back();
  std::optional<Identity> user;
  if (geteuid() == 0) {
    if (call.has("user")) user = TRY(resolve_identity(*call.value("user")));
    const OtherWriters writers = TRY(other_writers_on(dir));
    if (writers.owner && (!user || user->uid != *writers.owner)) user = TRY(identity_of(*writers.owner));
    if (writers.shared && !user) user = TRY(identity_of_nobody());
    if (writers.any()) TRY(become(*std::exchange(user, std::nullopt)));
  }
  if (!exists(cwd, dir)) {
    TRY(make_directories(cwd, dir_name(dir)));
    const Fd made = TRY(make_directory(cwd, dir, 0700));
    if (user) TRY(set_owner(made, {.uid = user->uid, .gid = user->gid}, dir));
    if (user) TRY(become(*user));
  }
  return chain_load(call.operands_from(1));
}

}  // namespace

constinit const Command senary_with_log_dir{
    .name = "senary with-log-dir",
    .group = "In run scripts",
    .summary = "Make a log directory, and run a logger as the user who has a say in it",
    .operands = "DIR PROGRAM [ARGUMENT]...",
    .least_operands = 2,
    .most_operands = unlimited,
    .completes = Completes::programs,
    .options = options,
    .details =
        "Root becomes the first other user who owns DIR or something on the way to it, so no link leads root\n"
        "astray. Where others may write on the way, it becomes USER, or else nobody.",
    .run = run,
};

}  // namespace senary::commands
