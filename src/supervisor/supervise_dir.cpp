#include "senary/supervisor/supervise_dir.hpp"

#include <unistd.h>

#include "senary/protocol/events.hpp"
#include "senary/sys/directory.hpp"

namespace senary {
namespace {

Result<> in_supervise(const Result<>& result) { return result ? result : within("supervise", result.error()); }

/// A full file system has no room for a second copy. One write of a few bytes is as good as atomic.
Result<> overwrite_status(FdView supervise, std::string_view record) {
  const Fd file = TRY(open_regular(supervise, "status", O_WRONLY, Links::refuse));
  const FileInfo info = TRY(inspect(file));
  if (info.st_nlink != 1 || static_cast<size_t>(info.st_size) != record.size())
    return failure(EINVAL, "status is not ours");
  return write_all(file, record, "status");
}

}  // namespace

Result<Fd> SuperviseDir::open_subdirectory(const char* name) const {
  auto direct = open_directory(dir_, name, Links::refuse);
  if (direct || direct.failed_with(ENOENT) || !S_ISLNK(inspect(dir_, name, Links::refuse).ignoring_error().st_mode))
    return direct;
  if (identity_) return open_directory(dir_, name);
  Traced traced = TRY(trace_path(dir_, name));
  traced.writers.include(other_writers_of(TRY(inspect(dir_))));
  if (traced.writers.any()) return failure(EPERM, "{} is a symbolic link that another user could have made", name);
  if (!traced.file) return failure(ENOENT, "{} is a link to nothing", name);
  return open_directory(traced.file, ".");
}

Result<Fd> SuperviseDir::make_subdirectory(const char* name, mode_t mode) const {
  auto existing = open_subdirectory(name);
  if (!existing.failed_with(ENOENT)) return existing;
  // Where a user can write, a link may have appeared since the look above.
  const bool contested = other_writers_of(TRY(inspect(dir_))).any();
  const std::string target = contested && !identity_ ? name : read_link(dir_, name).value_or(name);
  if (mkdirat(dir_, target.c_str(), 0700) != 0)
    return errno == EEXIST ? open_subdirectory(name) : os_error("create {}", target);
  Fd made = TRY(open_subdirectory(name));
  // In a user's directory, this may by now be another directory of ours that they have renamed.
  const FileInfo info = TRY(inspect(made));
  if (contested && !TRY(list_directory(made)).empty()) return made;
  const gid_t own_group = identity_ ? identity_->gid : getegid();
  if (info.st_gid != own_group) best_effort(set_owner(made, {.uid = info.st_uid, .gid = own_group}, name));
  if ((info.st_mode & 07777U) != mode) TRY(set_mode(made, mode, name));
  return made;
}

Result<> SuperviseDir::acquire(SharedIdentity identity) {
  identity_ = std::move(identity);
  return repair();
}

Result<> SuperviseDir::repair() {
  const ActingAs acting = TRY(act_as(identity_));
  written_history_ = 0;
  TRY(make_subdirectory("event", event_directory_mode));
  const Fd supervise = TRY(make_subdirectory("supervise", 0700));
  const auto locked = control_.lock(supervise, 0644);
  TRY(locked.failed_with(EBUSY) || locked.failed_with(EMFILE) ? locked : in_supervise(locked));
  return in_supervise(control_.listen(supervise));
}

Result<> SuperviseDir::publish(const Status& status, const History& history) {
  const ActingAs acting = TRY(act_as(identity_));
  const Fd supervise = TRY(open_subdirectory("supervise"));
  // The history goes first, so that whoever sees the status sees the reason for it too.
  Result<> history_written;
  const std::string packed = history == History() ? "" : pack_history(history);
  if (const size_t hash = std::hash<std::string>()(packed) | 1U; hash != written_history_) {
    history_written = packed.empty() ? remove_file(supervise, "history") : replace_file(supervise, "history", packed);
    written_history_ = history_written ? hash : 0;
  }
  const std::string record = pack_status(status);
  const auto written = replace_file(supervise, "status", record);
  const bool no_room = written.failed_with(ENOSPC) || written.failed_with(EDQUOT);
  return in_supervise(written || (no_room && overwrite_status(supervise, record)) ? history_written : written);
}

Result<> SuperviseDir::notify(std::string_view events) const {
  const ActingAs acting = TRY(act_as(identity_));
  return notify_listeners(TRY(open_subdirectory("event")), events);
}

Result<> SuperviseDir::record_death(const Status& status, size_t most) const {
  if (most == 0) return {};
  const ActingAs acting = TRY(act_as(identity_));
  const Fd supervise = TRY(open_subdirectory("supervise"));
  const std::string death = pack_death(status.changed_at, status.wait_status);
  const auto tally = open_regular(supervise, "death_tally", O_RDWR | O_APPEND, Links::refuse);
  const auto info = tally ? inspect(*tally) : tally.error();
  const bool is_ours = info && info->st_nlink == 1;
  if (const auto size = is_ours ? static_cast<size_t>(info->st_size) : 0;
      is_ours && size < most * packed_death_size && size % packed_death_size == 0)
    return in_supervise(write_all(*tally, death, "death_tally"));
  if (!info && is_transient(info.error().code)) return within("supervise", info.error());
  std::string kept = is_ours ? read_all(*tally, most_deaths * packed_death_size, "death_tally").value_or("") : "";
  const size_t count = kept.size() / packed_death_size;
  kept.resize(count * packed_death_size);
  kept.erase(0, (count - std::min(count, most - 1)) * packed_death_size);
  return in_supervise(replace_file(supervise, "death_tally", kept + death));
}

Result<> SuperviseDir::clear_deaths() const {
  const ActingAs acting = TRY(act_as(identity_));
  const Fd supervise = TRY(open_subdirectory("supervise"));
  const auto tally = open_own_file(supervise, "death_tally", O_WRONLY, 0644);
  if (tally && (TRY(inspect(*tally)).st_size == 0 || ftruncate(tally->get(), 0) == 0)) return {};
  return in_supervise(replace_file(supervise, "death_tally", ""));
}

Result<> SuperviseDir::set_down_file(bool present) const {
  const ActingAs acting = TRY(act_as(identity_));
  return present ? touch(dir_, "down") : remove_file(dir_, "down");
}

Result<Fd> SuperviseDir::create(const char* name) const {
  const ActingAs acting = TRY(act_as(identity_));
  const Fd supervise = TRY(open_subdirectory("supervise"));
  TRY(remove_file(supervise, name));
  return open_at(supervise, name, O_WRONLY | O_CREAT | O_EXCL, 0644);
}

Result<Fd> SuperviseDir::open_existing(const char* name) const {
  const ActingAs acting = TRY(act_as(identity_));
  return open_regular(TRY(open_subdirectory("supervise")), name, O_RDONLY, Links::refuse);
}

Result<Fd> SuperviseDir::open(const char* name, int flags) const {
  const ActingAs acting = TRY(act_as(identity_));
  return open_own_file(TRY(open_subdirectory("supervise")), name, flags, 0644);
}

}  // namespace senary
