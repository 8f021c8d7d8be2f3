#include <unistd.h>

#include <array>

#include "senary/account/identity.hpp"
#include "senary/client/delegation.hpp"
#include "senary/commands/catalog.hpp"
#include "senary/commands/service_options.hpp"
#include "senary/container/run_directory.hpp"

namespace senary::commands {
namespace {

constexpr std::array options{scandir_option};

/// The directories of a path, a service, or the longruns of a bundle.
Result<Strings> directories_of(const Invocation& call, const std::string& name) {
  if (name.find('/') != std::string::npos || name.starts_with('.') || exists(cwd, name + "/supervise"))
    return Strings{name};
  const auto list = TRY(operations::ServiceList::open(call.value("scandir")));
  const auto entries = list.find_all({name});
  if (!entries) return is_directory(cwd, name) ? Result<Strings>(Strings{name}) : entries.error();
  Strings paths;
  for (const operations::Entry& entry : *entries) {
    if (entry.dir) paths.push_back(entry.dir->path());
  }
  if (paths.empty()) return failure(EINVAL, "{} has no longrun, and a oneshot cannot be delegated", name);
  return paths;
}

Result<int> run(const Invocation& call) {
  const Identity user = TRY(resolve_identity(call.operands[0]));
  if (user.uid == geteuid()) return 0;
  const Owner delegate{user.uid, user.gid};
  std::vector<Error> errors;
  if (call.operands.size() == 1)
    errors = delegate_scan_directory(call.value("scandir").value_or(default_scan_path()), delegate, Share::everything);
  for (const auto& name : call.operands_from(1)) {
    auto paths = directories_of(call, name);
    if (!paths) errors.push_back(paths.error());
    for (const auto& path : std::move(paths).ignoring_error()) {
      if (const auto done = delegate_service(path, delegate); !done) errors.push_back(done.error());
    }
  }
  for (const auto& error : errors) report::error(error);
  return errors.empty() ? 0 : 1;
}

}  // namespace

constinit const Command senary_delegate{
    .name = "senary delegate",
    .group = services_group,
    .summary = "Let a user control services",
    .operands = "USER [NAME]...",
    .least_operands = 1,
    .most_operands = unlimited,
    .completes = Completes::users,
    .options = options,
    .details =
        "USER's primary group may then command, query and wait for each service and its logger.\n"
        "NAME is a service, a bundle or a path. With none: every service in the scan directory but s6rc-* and\n"
        "s6-linux-*. USER also gets the scan directory, to add and remove services, and may command the scanner.\n"
        "What USER owns is left alone. Run by USER, it does nothing.",
    .run = run,
};

}  // namespace senary::commands
