#include "senary/rc/service_directories.hpp"

#include <sys/statvfs.h>
#include <unistd.h>

#include <cstring>

#include "senary/client/scan_dir.hpp"
#include "senary/container/boot_state.hpp"
#include "senary/container/run_directory.hpp"
#include "senary/container/run_guard.hpp"
#include "senary/container/snapshot.hpp"
#include "senary/control/mover.hpp"
#include "senary/definitions/instances.hpp"
#include "senary/sys/directory.hpp"

namespace senary::rc {
namespace {

constexpr Millis longest_scan = 120s;

/// What the supervisor and the relay make for a service, with some to spare.
constexpr size_t files_of_new_service = 20;

Room room_of_files(std::string_view snapshot) {
  const auto page_size = static_cast<size_t>(getpagesize());
  Room room;
  for (const SnapshotEntry& entry : unpack_snapshot(snapshot)) {
    const Room inner = S_ISDIR(entry.mode) ? room_of_files(entry.content)
                                           : Room{.bytes = (entry.content.size() + page_size - 1) & -page_size};
    room = {.bytes = room.bytes + inner.bytes, .files = room.files + inner.files + 1};
  }
  return room;
}

/// Whether a definition can have put an entry of this name into a live directory.
bool comes_from_definition(std::string_view name) {
  if (name.ends_with(launch::instance_script_suffix))
    name.remove_suffix(std::string_view(launch::instance_script_suffix).size());
  const ServiceFile* file = find_service_file(name);
  return (file != nullptr && file->place == ServiceFile::copied) || name == "pipe-to" || name == "flag-piped-input";
}

}  // namespace

Result<ServiceDirectories> ServiceDirectories::open() {
  TRY(run_guard::restore());
  const std::string parent = run_path("s6-rc/servicedirs");
  TRY(make_directories(cwd, parent));
  ServiceDirectories directories;
  directories.parent_ = TRY(open_directory(cwd, parent, Links::refuse));
  directories.scan_dir_ = TRY(enter_directory(cwd, run_path("service")));
  directories.noexec_ = definitions::is_noexec(directories.parent_);
  return directories;
}

Result<> ServiceDirectories::lay_out(Graph& graph) const {
  for (Node& service : graph.services) {
    const auto laid_out = [&]() -> Result<> {
      const definitions::Copy copied = TRY(copy(service.definition));
      service.digest = copied.digest;
      if (!service.is_longrun()) return {};
      TRY(make(service.name(), copied.snapshot));
      return link(service.name());
    }();
    if (!laid_out) return within(service.name(), laid_out.error());
  }
  return {};
}

Result<> ServiceDirectories::make(const std::string& name, std::string_view snapshot) const {
  const Fd dir = TRY(make_directory(parent_, name, 0755));
  TRY(run_guard::install_service(dir, name, 0755, snapshot));
  return touch(dir, "down");
}

Result<> ServiceDirectories::install(const std::string& name, std::string_view snapshot) const {
  const auto dir = open_directory(parent_, name, Links::refuse);
  if (dir.failed_with(ENOENT)) return make(name, snapshot);
  if (!dir) return dir.error();
  TRY(run_guard::forget_service(*dir, name));
  for (const auto& entry : TRY(list_directory(*dir))) {
    if (comes_from_definition(entry)) TRY(remove_tree(*dir, entry));
  }
  return run_guard::install_service(*dir, name, 0755, snapshot);
}

void ServiceDirectories::add_room_for(const std::string& name, std::string_view snapshot, Room& room) const {
  const Fd dir = open_directory(parent_, name, Links::refuse).ignoring_error();
  const std::string former = dir ? run_guard::original_of(dir, name).ignoring_error() : "";
  const Room before = room_of_files(former);
  const Room after = room_of_files(snapshot);
  // Each is there twice, as files and as an original. The two ends of an original may share their pages.
  const size_t taken = after.bytes + snapshot.size() + 2 * static_cast<size_t>(getpagesize());
  room.bytes += taken - std::min(taken, before.bytes + former.size());
  room.files += after.files - std::min(after.files, before.files) + (dir ? 1 : files_of_new_service);
}

Result<Fd> ServiceDirectories::reserve(Room room) const {
  constexpr const char* name = ".room";
  const size_t bytes = room.bytes + 8 * static_cast<size_t>(getpagesize());
  const size_t files = room.files + 4;
  if (struct statvfs disk{}; fstatvfs(parent_.get(), &disk) == 0 && disk.f_files != 0 && disk.f_favail < files)
    return failure(ENOSPC, "{} has no room for the change, which needs {} inodes", run_path(), files);
  auto file = open_regular(parent_, name, O_WRONLY | O_CREAT, Links::refuse, 0600);
  TRY(remove_file(parent_, name));
  // A file system that cannot set room aside is given the benefit of the doubt.
  const int error = file ? posix_fallocate(file->get(), 0, static_cast<off_t>(bytes)) : file.error().code;
  if (error != ENOSPC && error != EDQUOT) return file;
  return failure(error, "{} has no room for the change, which needs {} KiB: {}", run_path(), bytes >> 10U,
                 std::strerror(error));
}

Result<> ServiceDirectories::link(const std::string& name) const {
  return make_link(link_target(name), scan_dir_, name);
}

Result<bool> ServiceDirectories::is_linked(const std::string& name) const {
  const auto target = read_link(scan_dir_, name);
  if (target.failed_with(ENOENT) || target.failed_with(EINVAL)) return false;
  return TRY(target) == link_target(name);
}

Result<> ServiceDirectories::check_name(const std::string& name) const {
  const auto target = read_link(scan_dir_, name);
  if (target.failed_with(ENOENT) || (target && *target == link_target(name))) return {};
  // It has run beside its namesake of services.d since the boot.
  if (target && exists(parent_, name)) return {};
  if (!target && !target.failed_with(EINVAL)) return target.error();
  return failure(EEXIST, "{}/{} exists already; rename one of the two services", run_path("service"), name);
}

Result<> ServiceDirectories::conform_to(const Graph& graph, Instant deadline) const {
  Strings strays;
  for (auto& name : TRY(list_visible(parent_))) {
    if (const auto service = graph.find(name); service && graph.services[*service].is_longrun()) {
      if (const auto linked = link(name); !linked.failed_with(EEXIST)) TRY(linked);
    } else {
      if (TRY(is_linked(name))) TRY(remove_file(scan_dir_, name));
      strays.push_back(std::move(name));
    }
  }
  TRY(tell_scanner("a", std::chrono::floor<Millis>(std::min<Duration>(deadline - now(), longest_scan))));
  // All are told first, so that the supervisor lets go of the later ones while the earlier ones are removed.
  for (const auto& name : strays) {
    if (const auto stray = ServiceDir::open(name, parent_)) best_effort(stray->send("dx"));
  }
  for (const auto& name : strays) {
    const ServiceDir stray = TRY(ServiceDir::open(name, parent_));
    const control::Order release{.goal = control::Order::Goal::released, .letters = "dx", .deadline = deadline};
    if (stray.supervised().value_or(true)) TRY(control::Move::begin(stray, release)).wait();
    TRY(run_guard::forget_service(stray.fd(), name));
    TRY(remove_tree(parent_, name));
  }
  const Fd kept = open_directory(cwd, run_path(boot_state::kept_lines_directory), Links::refuse).ignoring_error();
  for (const auto& name : list_directory(kept).ignoring_error()) {
    if (!graph.find(name) && !exists(scan_dir_, name)) best_effort(remove_tree(kept, name));
  }
  return {};
}

}  // namespace senary::rc
