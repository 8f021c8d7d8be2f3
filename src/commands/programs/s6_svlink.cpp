#include <unistd.h>

#include "senary/client/scan_dir.hpp"
#include "senary/client/waiting.hpp"
#include "senary/commands/catalog.hpp"
#include "senary/sys/directory.hpp"

namespace senary::commands {
namespace {

constexpr auto options = std::to_array<Option>({
    {'d', "down", nullptr, "Do not start the service, and leave no down file"},
    {'D', "stay-down", nullptr, "Do not start the service, and leave a down file"},
    {'f', "force-permissions", nullptr, "Set the permissions of event/ even if it exists"},
    {'P', "public", nullptr, "Let everyone wait for the service's events"},
    {'t', "timeout", "MS", "Give up after MS milliseconds"},
});

/// The service and its logger, apart from any that is supervised already.
Result<std::vector<ServiceDir>> unsupervised_parts(const std::string& path) {
  std::vector<ServiceDir> parts;
  for (const std::string& part : {path, path + "/log"}) {
    auto service = ServiceDir::open(part);
    if (part != path && service.failed_with(ENOENT)) break;
    if (part != path && service.failed_with(ENOTDIR)) return usage_error("{} is not a directory", part);
    if (!service) return service.error();
    if ((TRY(inspect(cwd, part + "/run")).st_mode & S_IXUSR) == 0) return usage_error("{}/run is not executable", part);
    if (TRY(service->supervised())) {
      report::warning("supervisor already running on {}", part);
    } else {
      parts.push_back(std::move(*service));
    }
  }
  return parts;
}

Result<> prepare(const ServiceDir& service, const Invocation& call) {
  if (call.last_of("dD", 0) != 0) TRY(touch(service.fd(), "down"));
  const bool is_new = !exists(service.fd(), "event");
  if (!is_new && !call.has("force-permissions")) return {};
  const Fd events =
      TRY(is_new ? make_directory(service.fd(), "event", 0700) : open_directory(service.fd(), "event", Links::refuse));
  if (!call.has("public")) TRY(set_owner(events, {TRY(inspect(events)).st_uid, getegid()}, "event"));
  return set_mode(events, call.has("public") ? 01733 : event_directory_mode, "event");
}

Result<> await_supervision(FdView scan_dir, std::span<Waiter> waiters, Instant deadline) {
  TRY(control_scanner(scan_dir, "a"));
  if (!wait_until(waiters, Quorum::all, deadline)) return failure(ETIMEDOUT, "timed out waiting for a supervisor");
  return {};
}

Result<int> run(const Invocation& call) {
  const Instant deadline = deadline_after(TRY(call.duration("timeout", 0ms)));
  const std::string& path = call.operands[1];
  if (call.operands[0].empty() || path.empty()) return usage_error("a directory's name is empty");
  const std::string name(call.operands.size() > 2 ? std::string_view(call.operands[2]) : base_name(path));
  if (name.empty() || name[0] == '.' || name.find('/') != std::string::npos) {
    return usage_error("invalid name {}", quote(name));
  }
  const Fd scan_dir = TRY(enter_directory(cwd, call.operands[0]));
  TRY(inspect(cwd, call.operands[0] + "/.s6-svscan"));
  if (!TRY(scanner_listens(scan_dir))) return fail(1, failure(ENXIO, "s6-svscan not running on {}", call.operands[0]));
  const std::vector<ServiceDir> parts = TRY(unsupervised_parts(path));
  if (exists(scan_dir, name, Links::refuse)) {
    if (parts.empty() && FileId::of(TRY(inspect(scan_dir, name))) == FileId::of(TRY(inspect(cwd, path)))) return 0;
    return failure(EEXIST, "unable to link {}: {}/{} exists", path, call.operands[0], name);
  }

  std::vector<Waiter> waiters;
  for (const auto& part : parts) {
    if (const auto prepared = prepare(part, call); !prepared) return within(part.path(), prepared.error());
    waiters.push_back(TRY(Waiter::start(part, Goal::supervised)));
  }
  const std::string target = path[0] == '/' ? path : TRY(real_path(path));
  TRY(make_link(target, scan_dir, name));
  if (const auto supervised = await_supervision(scan_dir, waiters, deadline); !supervised) {
    best_effort(remove_file(scan_dir, name));
    best_effort(control_scanner(scan_dir, "an"));
    return fail(supervised.failed_with(ETIMEDOUT) ? 99 : 111, within("unable to link " + path, supervised.error()));
  }
  if (call.last_of("dD", 0) == 'd') {
    for (const auto& part : parts) TRY(remove_file(part.fd(), "down"));
  }
  return 0;
}

}  // namespace

constinit const Command s6_svlink{
    .name = "s6-svlink",
    .summary = "Link a service into a scan directory and wait until it is supervised",
    .operands = "SCANDIR SERVICEDIR [NAME]",
    .least_operands = 2,
    .most_operands = 3,
    .completes = Completes::directories,
    .options = options,
    .details = "Exits 1 if no scanner is running. On timeout it removes the link and exits 99.",
    .run = run,
};

}  // namespace senary::commands
