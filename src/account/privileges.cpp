#include "senary/account/privileges.hpp"

#include <cap-ng.h>
#include <grp.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <set>

namespace senary {
namespace {

/// libcap-ng remembers a pid, and hears only of a plain fork. A child that `start_child` clones would ask about its
/// parent.
void select_own_capabilities() { capng_setpid(getpid()); }

bool holds_capability(unsigned capability) {
  select_own_capabilities();
  return capng_get_caps_process() == 0 && capng_have_capability(CAPNG_EFFECTIVE, capability) == 1;
}

bool has_ids(const Identity& identity) {
  uid_t real = 0;
  uid_t effective = 0;
  uid_t saved = 0;
  const auto all_are = [&](uid_t id) { return real == id && effective == id && saved == id; };
  return getresuid(&real, &effective, &saved) == 0 && all_are(identity.uid) &&
         getresgid(&real, &effective, &saved) == 0 && all_are(identity.gid);
}

std::vector<gid_t> as_set(std::vector<gid_t> groups, gid_t primary) {
  std::set<gid_t> unique(groups.begin(), groups.end());
  unique.insert(primary);
  groups.assign(unique.begin(), unique.end());
  return groups;
}

Error refused(const Identity& identity, const char* step, const char* capability) {
  const int code = errno;
  if (code != EPERM) return os_error("become {}: {}", identity.label(), step);
  if (geteuid() == 0) {
    return failure(code, "unable to become {}: {}: {}; the container needs the {} capability", identity.label(), step,
                   std::strerror(code), capability);
  }
  return failure(code, "unable to become {}: {}: {}; the caller is uid {}, not root", identity.label(), step,
                 std::strerror(code), geteuid());
}

Result<> restrict_capabilities(const std::vector<unsigned>& kept) {
  const auto sets = static_cast<capng_type_t>(CAPNG_EFFECTIVE | CAPNG_PERMITTED | CAPNG_INHERITABLE);
  select_own_capabilities();
  capng_clear(CAPNG_SELECT_CAPS);
  for (const unsigned capability : kept) capng_update(CAPNG_ADD, sets, capability);
  // This also empties the ambient set of whatever is not kept.
  if (capng_apply(CAPNG_SELECT_CAPS) != 0) return os_error("drop capabilities");
  for (const unsigned capability : kept) {
    if (prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, capability, 0, 0) != 0) {
      const char* name = capng_capability_to_name(capability);
      if (errno != EINVAL) return os_error("keep the capability {}", name);
      return failure(EINVAL, "unable to keep the capability {}: this kernel has no ambient capabilities (Linux 4.3)",
                     name);
    }
  }
  return {};
}

}  // namespace

bool wants_groups_kept() { return is_true(variable("SENARY_KEEP_GROUPS")); }

Result<> become(const Identity& identity, const DropOptions& options) {
  if (identity.uid == static_cast<uid_t>(-1) || identity.gid == static_cast<gid_t>(-1)) {
    return failure(EINVAL, "unable to become {}: 4294967295 is not a valid id", identity.label());
  }
  for (const unsigned capability : options.capabilities) {
    if (!holds_capability(capability)) {
      return failure(EPERM, "unable to keep the capability {}: it is not held; add it to the container",
                     capng_capability_to_name(capability));
    }
  }
  const bool unprivileged = getuid() != 0 && geteuid() != 0 && !holds_capability(CAP_SETGID);
  // `docker run --user UID` may have chosen another group than the account's.
  const bool whole_account =
      getuid() == identity.uid && geteuid() == identity.uid && unprivileged &&
      AccountFiles().account(identity.uid).value_or({.name = "", .gid = getgid(), .home = ""}).gid == identity.gid;
  if (unprivileged && (has_ids(identity) || whole_account)) return restrict_capabilities(options.capabilities);

  std::vector<gid_t> groups = identity.groups;
  if (options.keep_groups) {
    for (const gid_t inherited : current_groups()) {
      if (inherited != 0) groups.push_back(inherited);
    }
  }
  groups = as_set(std::move(groups), identity.gid);
  const auto has_groups = [&] { return as_set(current_groups(), identity.gid) == groups; };
  if (setgroups(groups.size(), groups.data()) != 0) {
    const Error error = refused(identity, "setting the groups", "SETGID");
    const bool stays_root = identity.uid == 0 && has_ids(identity);
    if (!stays_root && !has_groups()) return error;
    groups = as_set(current_groups(), identity.gid);
  }
  if (setresgid(identity.gid, identity.gid, identity.gid) != 0) return refused(identity, "setting the gid", "SETGID");
  if (!options.capabilities.empty() && prctl(PR_SET_KEEPCAPS, 1, 0, 0, 0) != 0) return os_error("keep capabilities");
  if (setresuid(identity.uid, identity.uid, identity.uid) != 0) return refused(identity, "setting the uid", "SETUID");
  if (identity.uid != 0) TRY(restrict_capabilities(options.capabilities));
  if (!has_ids(identity) || !has_groups())
    return failure(EPERM, "unable to become {}: the ids did not change", identity.label());
  return {};
}

std::optional<unsigned> parse_capability(std::string_view name) {
  std::string word = lowercase(name);
  if (word.starts_with("cap_")) word.erase(0, 4);
  const int number = capng_name_to_capability(word.c_str());
  return number < 0 ? std::nullopt : std::optional(static_cast<unsigned>(number));
}

bool can_signal_anyone() { return holds_capability(CAP_KILL); }

}  // namespace senary
