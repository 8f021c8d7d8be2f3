#pragma once

#include <memory>

#include "senary/account/acting_as.hpp"
#include "senary/sys/trust.hpp"

namespace senary {

using SharedIdentity = std::shared_ptr<const Identity>;

/// Whether root has shared a scan directory with another user, after which it runs only what is root's alone as root.
class Delegation {
 public:
  /// Never active.
  Delegation() = default;
  explicit Delegation(FdView scan_dir);

  bool possible() const { return scan_dir_ >= 0; }
  /// Once true it stays so, since what the user left behind is still there.
  bool active();
  /// The user who owns the scan directory, if it is not root.
  std::optional<uid_t> delegate() const { return delegate_; }

 private:
  int scan_dir_ = -1;
  bool active_ = false;
  std::optional<uid_t> delegate_;
};

/// Whom one service belongs to.
class Ownership {
 public:
  /// `entry` has the other writers of the path by which `dir` was found.
  Ownership(Delegation& delegation, FdView dir, OtherWriters entry)
      : delegation_(delegation), dir_(dir), entry_(entry) {}

  /// From now on the service is judged as if the scan directory had been shared. That is for one that has no original.
  void always_judge() { is_always_judged_ = true; }

  /// The user whose rights file operations get; null for the supervisor's own.
  Result<SharedIdentity> file_identity() const;
  /// The same for reading settings, which also distrusts a directory of root's that others can write.
  Result<SharedIdentity> reading_identity() const;

  /// The other writers of the entry and the directory.
  Result<OtherWriters> directory_writers() const;
  /// The same, and of every script and `run-as`.
  Result<OtherWriters> writers() const;

  /// The user that the scripts must run as, if any. `inherited` is a logger's service, whose verdict it shares.
  Result<std::optional<uid_t>> process_owner(const Ownership* inherited) const;

 private:
  bool is_judged() const { return is_always_judged_ || delegation_.active(); }

  Delegation& delegation_;
  FdView dir_;
  OtherWriters entry_;
  bool is_always_judged_ = false;
};

Result<ActingAs> act_as(const SharedIdentity& identity);

}  // namespace senary
