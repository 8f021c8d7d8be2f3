// The portable utilities for files whose options have no counterpart in both busybox and coreutils.
#include <unistd.h>

#include "senary/account/database.hpp"
#include "senary/commands/catalog.hpp"

namespace senary::commands {
namespace {

constexpr auto chown_options = std::to_array<Option>({
    {'u', "uid", "UID", "Set the owner to this number"},
    {'g', "gid", "GID", "Set the group to this number"},
    {'U', "from-environment", nullptr, "Take both from the variables UID and GID"},
});

Result<uint32_t> id_from(std::string_view digits, const char* what) {
  const auto id = parse_id(digits);
  if (!id) return usage_error("{} must be a number, not {}", what, quote(digits));
  return *id;
}

Result<int> run_chown(const Invocation& call) {
  auto uid = static_cast<uid_t>(-1);
  auto gid = static_cast<gid_t>(-1);
  for (const auto& [option, value] : call.options) {
    if (option->letter != 'g') uid = TRY(id_from(option->letter == 'U' ? variable("UID") : value, "UID"));
    if (option->letter != 'u') gid = TRY(id_from(option->letter == 'U' ? variable("GID") : value, "GID"));
  }
  if (chown(call.operands[0].c_str(), uid, gid) != 0) return os_error("change the owner of {}", call.operands[0]);
  return 0;
}

constexpr auto ln_options = std::to_array<Option>({
    {'s', "symbolic", nullptr, "Make symbolic links"},
    {'f', "force", nullptr, "Replace what is there, atomically"},
    {'n', "no-dereference", nullptr, "Do not take a DESTINATION that links to a directory for one"},
    {'L', "logical", nullptr, "Make a hard link to what a symbolic link leads to"},
    {'P', "physical", nullptr, "Make a hard link to the symbolic link itself (the default)"},
});

Result<> add_link(const Invocation& call, const std::string& source, const std::string& name) {
  if (call.has("symbolic")) return make_link(source, cwd, name);
  const int flags = call.last_of("LP", 'P') == 'L' ? AT_SYMLINK_FOLLOW : 0;
  if (linkat(cwd, source.c_str(), cwd, name.c_str(), flags) != 0) return os_error("link {} to {}", name, source);
  return {};
}

Result<> put_link(const Invocation& call, const std::string& source, const std::string& name) {
  const auto added = add_link(call, source, name);
  if (!added.failed_with(EEXIST) || !call.has("force")) return added;
  const std::string temporary = text("{}/.ln-{}", dir_name(name), random_suffix(8));
  TRY(add_link(call, source, temporary));
  const auto renamed = rename_at(cwd, temporary, name);
  // A rename between two names of one file also leaves both.
  best_effort(remove_file(cwd, temporary));
  return renamed;
}

Result<int> run_ln(const Invocation& call) {
  const std::string& destination = call.operands.back();
  const auto found = inspect(cwd, destination, call.has("no-dereference") ? Links::refuse : Links::follow);
  if (!found && !found.failed_with(ENOENT) && call.operands.size() == 2) return found.error();
  const bool into_directory = call.operands.size() > 2 || (found && S_ISDIR(found->st_mode));
  int failures = 0;
  for (const auto& source : std::span(call.operands).first(call.operands.size() - 1)) {
    const std::string name = into_directory ? text("{}/{}", destination, base_name(source)) : destination;
    if (!report::check(put_link(call, source, name))) ++failures;
  }
  return std::min(failures, 99);
}

}  // namespace

constinit const Command s6_chown{
    .name = "s6-chown",
    .summary = "Change the owner or group of one file",
    .operands = "FILE",
    .least_operands = 1,
    .most_operands = unlimited,
    .options = chown_options,
    .run = run_chown,
};

constinit const Command s6_ln{
    .name = "s6-ln",
    .summary = "Make links",
    .operands = "SOURCE... DESTINATION",
    .least_operands = 2,
    .most_operands = unlimited,
    .options = ln_options,
    .details = "Exits with the number of links that could not be made.",
    .run = run_ln,
};

}  // namespace senary::commands
