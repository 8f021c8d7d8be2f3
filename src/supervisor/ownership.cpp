#include "senary/supervisor/ownership.hpp"

#include <unistd.h>

#include "senary/container/run_guard.hpp"

namespace senary {
namespace {

Result<SharedIdentity> shared_identity_of(uid_t uid) { return std::make_shared<const Identity>(TRY(identity_of(uid))); }

}  // namespace

Delegation::Delegation(FdView scan_dir) : scan_dir_(geteuid() == 0 ? int{scan_dir} : -1) {}

bool Delegation::active() {
  if (!possible()) return false;
  const auto info = inspect(scan_dir_);
  if (!info) return true;
  const OtherWriters writers = other_writers_of(*info);
  if (writers.owner) delegate_ = writers.owner;
  // Group 0 counts here: where containers run under arbitrary uids, they are all in it.
  active_ = active_ || writers.any() || (info->st_mode & S_IWGRP) != 0 || run_guard::was_exposed();
  return active_;
}

Result<OtherWriters> Ownership::directory_writers() const {
  OtherWriters writers = entry_;
  writers.include(other_writers_of(TRY(inspect(dir_))));
  return writers;
}

Result<SharedIdentity> Ownership::file_identity() const {
  if (!is_judged()) return SharedIdentity();
  const auto owner = TRY(directory_writers()).owner;
  return owner ? shared_identity_of(*owner) : SharedIdentity();
}

Result<SharedIdentity> Ownership::reading_identity() const {
  if (!is_judged()) return SharedIdentity();
  const OtherWriters writers = TRY(directory_writers());
  if (!writers.any()) return SharedIdentity();
  return shared_identity_of(writers.owner.value_or(delegation_.delegate().value_or(nobody_uid)));
}

Result<OtherWriters> Ownership::writers() const {
  OtherWriters writers = TRY(directory_writers());
  for (const ServiceFile& file : service_files) {
    if (writers.owner || !run_guard::decides_identity(file)) continue;
    const char* script = file.name;
    const auto traced = trace_path(dir_, script);
    if (!traced && is_transient(traced.error().code)) return traced.error();
    // Someone might yet complete a link that leads nowhere.
    const bool dangles = !traced || (!traced->file && exists(dir_, script, Links::refuse));
    writers.include(traced ? traced->writers : OtherWriters());
    writers.shared = writers.shared || dangles;
  }
  return writers;
}

Result<std::optional<uid_t>> Ownership::process_owner(const Ownership* inherited) const {
  if (!is_judged()) return std::optional<uid_t>();
  OtherWriters all = TRY(writers());
  if (inherited != nullptr) all.include(TRY(inherited->writers()));
  if (all.owner || !all.shared) return all.owner;
  if (delegation_.delegate()) return delegation_.delegate();
  return failure(EPERM,
                 "refusing to run as root: others can write the service's directory or scripts; chmod go-w them");
}

Result<ActingAs> act_as(const SharedIdentity& identity) { return identity ? ActingAs::user(*identity) : ActingAs(); }

}  // namespace senary
