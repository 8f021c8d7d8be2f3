#include "senary/client/delegation.hpp"

#include <unistd.h>

#include "senary/sys/directory.hpp"
#include "senary/sys/trust.hpp"

namespace senary {
namespace {

Error planted(std::string_view name, uid_t owner) {
  return failure(EPERM, "{} belongs to uid {}, who could have planted it", name, owner);
}

/// A link that is root's or ours and has one name can be vouched for even in a user's directory, as the scan directory
/// is once delegated.
Result<> refuse_planted_link(const std::string& name, const FileInfo& link, const FileInfo& /*dir*/) {
  if (const auto owner = other_writers_of(link).owner) return planted("the link " + name, *owner);
  if (link.st_nlink > 1) return failure(EPERM, "the link {} has a second hard link", name);
  return {};
}

Result<Traced> reach_directory(FdView dir, const std::string& path) {
  if (path.empty()) return failure(ENOENT, "the name is empty");
  Traced reached = TRY(walk_path(dir, path, {.check_link = refuse_planted_link}));
  if (!S_ISDIR(reached.info.st_mode)) return failure(ENOTDIR, "{} is not a directory", path);
  return reached;
}

bool is_owned_by(FdView dir, const std::string& name, Owner user) {
  const auto info = inspect(dir, name, Links::refuse);
  return info && info->st_uid == user.uid;
}

Result<> make_if_missing(FdView dir, const std::string& name) {
  if (mkdirat(dir, name.c_str(), 0700) != 0 && errno != EEXIST) return os_error("create the directory {}", name);
  return {};
}

/// Gives a directory to the user's group, keeping its owner.
Result<> share_directory(const Traced& dir, mode_t mode, Owner user, std::string_view name) {
  if (const auto owner = other_writers_of(dir.info).owner) return planted(name, *owner);
  const Fd opened = TRY(open_directory(dir.file, "."));
  // The mode comes first: without CAP_FSETID, only a member of its group can make a directory setgid.
  if ((dir.info.st_mode & 07777U) != mode) TRY(set_mode(opened, mode, name));
  return dir.info.st_gid == user.gid ? Result<>() : set_owner(opened, {dir.info.st_uid, user.gid}, name);
}

/// Nobody else can write to `dir`, so a name in it stays the file that was inspected.
Result<> share_control(FdView dir, Owner user) {
  if (mkfifoat(dir, "control", 0600) != 0 && errno != EEXIST) return os_error("create control");
  const FileInfo info = TRY(inspect(dir, "control", Links::refuse));
  if (!S_ISFIFO(info.st_mode)) return failure(EINVAL, "control is not a FIFO");
  if (info.st_uid == user.uid || (info.st_gid == user.gid && (info.st_mode & 07777U) == 0660)) return {};
  if (const auto owner = other_writers_of(info).owner) return planted("control", *owner);
  if (has_second_name(dir, info)) return failure(EPERM, "control has a second hard link");
  if (fchownat(dir, "control", info.st_uid, user.gid, AT_SYMLINK_NOFOLLOW) != 0)
    return os_error("change the group of control");
  if (fchmodat(dir, "control", 0660, 0) != 0) return os_error("set the mode of control");
  return {};
}

/// Shares `supervise` or `event`, which may be a link to a place that is yet to be made. Empty if it is the user's.
Result<Fd> share_part(FdView service, const std::string& name, mode_t mode, Owner user) {
  if (is_owned_by(service, name, user)) return Fd();
  TRY(make_if_missing(service, name));
  auto reached = reach_directory(service, name);
  if (reached.failed_with(ENOENT)) {
    const std::string target = TRY(read_link(service, name));
    const Traced parent = TRY(reach_directory(service, dir_name(target)));
    if (!parent.passed_through && !other_writers_of(parent.info).owner) {
      TRY(make_if_missing(parent.file, std::string(base_name(target))));
      reached = reach_directory(service, name);
    }
  }
  Traced part = TRY(reached);
  if (part.info.st_uid == user.uid) return Fd();
  if (part.passed_through) return planted("a directory on the way to " + name, *part.passed_through);
  TRY(share_directory(part, mode, user, name));
  return std::move(part.file);
}

Result<> share_supervision(const Traced& service, Owner user) {
  const OtherWriters writers = other_writers_of(service.info);
  if (writers.owner) return planted("it", *writers.owner);
  if (writers.shared) return failure(EPERM, "other users can write to it; chmod go-w it");
  if (const Fd supervise = TRY(share_part(service.file, "supervise", 0710, user))) {
    if (auto shared = share_control(supervise, user); !shared) return within("supervise", shared.error());
  }
  TRY(share_part(service.file, "event", 03730, user));
  return {};
}

Result<> share_service(const Traced& service, Owner user) {
  if (service.info.st_uid == user.uid) return {};
  TRY(share_supervision(service, user));
  if (!is_directory(service.file, "log") || is_owned_by(service.file, "log", user)) return {};
  const auto log = reach_directory(service.file, "log");
  if (log && log->info.st_uid == user.uid) return {};
  const auto shared = log ? share_supervision(*log, user) : log.error();
  return shared ? shared : within("log", shared.error());
}

Result<> share_scanner(const Traced& scan, Owner user) {
  constexpr const char* name = ".s6-svscan";
  if (is_owned_by(scan.file, name, user)) return {};
  const auto made = make_directory(scan.file, name, 0700);
  if (!made && !made.failed_with(EEXIST)) return made.error();
  Traced state;
  state.file = TRY(enter_directory(scan.file, name, Links::refuse));
  state.info = TRY(inspect(state.file));
  // Whoever owns the scan directory can give this name to any other directory in it, at any moment.
  const bool is_genuine = S_ISFIFO(inspect(state.file, "control", Links::refuse).ignoring_error().st_mode) ||
                          TRY(list_directory(state.file)).empty();
  if (!is_genuine && other_writers_of(scan.info).any()) return failure(EPERM, "{} is not a scanner's directory", name);
  TRY(share_directory(state, (state.info.st_mode & 0755U) | S_IXGRP, user, name));
  const auto shared = share_control(state.file, user);
  return shared ? shared : within(name, shared.error());
}

/// The directory's real name counts too, because the owner of the scan directory can rename a link to it.
bool is_internal(const std::string& name, const Traced& service) {
  const auto reserved = [](std::string_view one) { return one.starts_with("s6rc-") || one.starts_with("s6-linux-"); };
  return reserved(name) || reserved(service.name);
}

Result<> share_entry(FdView scan, const std::string& name, Owner user) {
  // The scanner, too, skips what is no directory.
  if (!is_directory(scan, name) || is_owned_by(scan, name, user)) return {};
  const Traced service = TRY(reach_directory(scan, name));
  return is_internal(name, service) ? Result<>() : share_service(service, user);
}

Error about(const std::string& path, const Error& error) { return within("unable to delegate " + path, error); }

}  // namespace

Result<> delegate_service(const std::string& path, Owner user) {
  const auto service = reach_directory(cwd, path);
  const auto shared = service ? share_service(*service, user) : service.error();
  return shared ? shared : about(path, shared.error());
}

std::vector<Error> delegate_scan_directory(const std::string& path, Owner user, Share share) {
  const auto scan = reach_directory(cwd, path);
  if (!scan) return {about(path, scan.error())};
  if (scan->passed_through && scan->info.st_uid != user.uid) {
    return {about(path, planted("a directory on the way", *scan->passed_through))};
  }
  const auto names = list_visible(scan->file);
  if (!names) return {about(path, names.error())};

  std::vector<Error> errors;
  const auto note = [&](const std::string& place, const Result<>& outcome) {
    if (!outcome) errors.push_back(about(place, outcome.error()));
  };
  for (const auto& name : *names) note(text("{}/{}", path, name), share_entry(scan->file, name, user));
  if (share == Share::services) return errors;
  note(path, share_scanner(*scan, user));
  if (scan->info.st_uid != user.uid) note(path, set_owner(scan->file, user, "the directory"));
  return errors;
}

}  // namespace senary
