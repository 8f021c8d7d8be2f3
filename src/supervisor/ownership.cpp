#include "senary/supervisor/ownership.hpp"

#include <unistd.h>

#include "senary/container/run_guard.hpp"

namespace senary {

Delegation::Delegation(FdView scan_dir) : scan_dir_(geteuid() == 0 ? int{scan_dir} : -1) {}

bool Delegation::active() {
  if (!possible()) return false;
  const auto info = inspect(scan_dir_);
  if (!info) return true;
  const Influence influence = influence_over(*info);
  if (influence.owner) delegate_ = influence.owner;
  // Group 0 counts here: where containers run under arbitrary uids, they are all in it.
  active_ = active_ || influence.any() || (info->st_mode & S_IWGRP) != 0 || run_guard::was_exposed();
  return active_;
}

Result<SharedIdentity> Delegation::identity(uid_t uid) {
  if (!remembered_ || remembered_->uid != uid) remembered_ = std::make_shared<const Identity>(TRY(identity_of(uid)));
  return remembered_;
}

Result<Influence> Ownership::directory_influence() const {
  Influence influence = entry_;
  influence.include(influence_over(TRY(inspect(dir_))));
  return influence;
}

Result<SharedIdentity> Ownership::file_identity() const {
  if (!delegation_.active()) return SharedIdentity();
  const auto owner = TRY(directory_influence()).owner;
  return owner ? delegation_.identity(*owner) : SharedIdentity();
}

Result<SharedIdentity> Ownership::reading_identity() const {
  if (!delegation_.active()) return SharedIdentity();
  const Influence influence = TRY(directory_influence());
  if (!influence.any()) return SharedIdentity();
  return delegation_.identity(influence.owner.value_or(delegation_.delegate().value_or(nobody_uid)));
}

Result<Influence> Ownership::influence() const {
  Influence influence = TRY(directory_influence());
  for (const ServiceFile& file : service_files) {
    if (influence.owner || !run_guard::decides_identity(file)) continue;
    const char* script = file.name;
    const auto traced = trace_path(dir_, script);
    if (!traced && is_transient(traced.error().code)) return traced.error();
    // Someone might yet complete a link that leads nowhere.
    const bool dangles = !traced || (!traced->file && exists(dir_, script, Links::refuse));
    influence.include(traced ? traced->influence : Influence());
    influence.shared = influence.shared || dangles;
  }
  return influence;
}

Result<std::optional<uid_t>> Ownership::process_owner(const Ownership* inherited) const {
  if (!delegation_.active()) return std::optional<uid_t>();
  Influence all = TRY(influence());
  if (inherited != nullptr) all.include(TRY(inherited->influence()));
  if (all.owner || !all.shared) return all.owner;
  if (delegation_.delegate()) return delegation_.delegate();
  return failure(EPERM,
                 "refusing to run as root: others can write the service's directory or scripts; chmod go-w them");
}

Result<ActingAs> act_as(const SharedIdentity& identity) { return identity ? ActingAs::user(*identity) : ActingAs(); }

}  // namespace senary
