#include "senary/hermes/slots.hpp"

#include <unistd.h>

#include <algorithm>

#include "senary/control/mover.hpp"
#include "senary/hermes/profiles.hpp"
#include "senary/sys/directory.hpp"
#include "senary/sys/lock.hpp"
#include "senary/sys/processes.hpp"

namespace senary::hermes {
namespace {

using control::takes_commands;

constexpr int most_build_attempts = 16;

/// A new, empty, locked directory of the service user's. ENOENT if it was swept away before it was locked.
Result<Slot> begin_slot(Deployment& deployment) {
  const std::string entry = text("{}{}", unfinished_prefix, random_suffix(12));
  const auto writer = deployment.as_scan_writer();
  const Identity& user = deployment.user();
  Fd dir = TRY(make_directory(deployment.scan_dir(), entry, 0755));
  Slot slot{entry, ServiceDir(std::move(dir), entry), user.uid, user.uid};
  auto claimed = lock_directory(slot.service.fd(), now() + slot_lock_timeout, entry);
  if (claimed && !is_in_place(deployment, slot)) return failure(ENOENT, "{} was removed", entry);
  if (claimed) claimed = set_owner(slot.service.fd(), {user.uid, user.gid}, entry);
  if (claimed) return slot;
  best_effort(remove_tree(deployment.scan_dir(), entry));
  return claimed.error();
}

Result<Slot> finish_slot(Deployment& deployment, const Slot& unfinished, const std::string& entry) {
  // A second descriptor for the same open file shares its lock.
  Fd dir = TRY(duplicate(unfinished.service.fd()));
  const auto writer = deployment.as_scan_writer();
  TRY(rename_directory(deployment.scan_dir(), unfinished.entry, entry));
  return Slot{entry, ServiceDir(std::move(dir), text("{}/{}", deployment.scan_path(), entry)), unfinished.owner,
              unfinished.controller};
}

}  // namespace

std::optional<std::string> Slot::home() const { return read_home().ignoring_error(); }

Result<std::optional<std::string>> Slot::read_home() const {
  auto home = [&]() -> Result<std::string> {
    TRY(inspect(service.fd(), "data/senary"));
    if (TRY(read_slot_data(service.fd(), "profile")) != profile()) return Error{ENOENT, ""};
    return read_slot_data(service.fd(), "home");
  }();
  if (home) return std::optional(std::move(*home));
  if (is_transient(home.error().code) || home.failed_with(EACCES)) return within(service.path(), home.error());
  return std::optional<std::string>();
}

std::string slot_entry(std::string_view profile) { return text("{}{}", slot_prefix, profile); }

Result<Strings> list_slots(Deployment& deployment) {
  Strings profiles;
  if (!deployment.scan_dir()) return profiles;
  const auto writer = deployment.as_scan_writer();
  for (const std::string_view entry : TRY(list_directory(deployment.scan_dir()))) {
    if (!entry.starts_with(slot_prefix)) continue;
    const std::string_view profile = entry.substr(slot_prefix.size());
    if (check_profile_name(profile) && is_directory(deployment.scan_dir(), std::string(entry)))
      profiles.emplace_back(profile);
  }
  return profiles;
}

Result<Slot> open_slot(Deployment& deployment, const std::string& entry) {
  const std::string path = text("{}/{}", deployment.scan_path(), entry);
  if (!deployment.scan_dir()) return failure(ENOENT, "{} does not exist", path);
  const auto writer = deployment.as_scan_writer();
  auto dir = open_directory(deployment.scan_dir(), entry, Links::refuse);
  if (!dir) return within(deployment.scan_path(), dir.error());
  const uid_t owner = TRY(inspect(*dir)).st_uid;
  // Root controls a slot with its own rights only if no user can redirect supervise/control.
  const auto supervise = inspect(*dir, "supervise", Links::refuse);
  const uid_t controller = owner == 0 && supervise ? supervise->st_uid : owner;
  return Slot{entry, ServiceDir(std::move(*dir), path), owner, controller};
}

Result<Slot> lock_slot(Deployment& deployment, const std::string& entry, Instant deadline) {
  for (;;) {
    Slot slot = TRY(open_slot(deployment, entry));
    TRY(lock_directory(slot.service.fd(), deadline, slot.service.path()));
    if (is_in_place(deployment, slot)) return slot;
    if (now() >= deadline) return failure(EBUSY, "{} keeps being replaced", slot.service.path());
  }
}

bool is_in_place(Deployment& deployment, const Slot& slot) {
  const auto writer = deployment.as_scan_writer();
  const auto named = inspect(deployment.scan_dir(), slot.entry, Links::refuse);
  const auto held = inspect(slot.service.fd());
  return named && held && FileId::of(*named) == FileId::of(*held);
}

Result<Slot> build_slot(Deployment& deployment, const std::string& profile, const Environment& variables, bool down) {
  const std::string* source = TRY(deployment.slot_template());
  const auto found = profile_exists(deployment.home(), profile);
  if (!found && is_transient(found.error().code)) return found.error();
  const bool has_profile = found && *found;
  const SlotContent content{deployment.slot_data(profile, has_profile), variables, down};
  const auto explain = [&](const Error& error) {
    return within(text("unable to build {}/{}", deployment.scan_path(), slot_entry(profile)), error);
  };
  for (int attempt = 1;; ++attempt) {
    const auto unfinished = begin_slot(deployment);
    if (unfinished.failed_with(ENOENT) && attempt < most_build_attempts) continue;
    if (!unfinished) return explain(unfinished.error());
    auto written = write_slot(unfinished->service.fd(), *source, content);
    if (written && deployment.is_run_by_cmd(profile)) {
      written =
          create_file(unfinished->service.fd(), elsewhere_file, "the container's CMD runs it, unsupervised\n", 0644);
    }
    auto slot = written ? finish_slot(deployment, *unfinished, slot_entry(profile)) : Result<Slot>(written.error());
    if (slot) return slot;
    best_effort(delete_entry(deployment, unfinished->entry));
    return explain(slot.error());
  }
}

Result<> delete_entry(Deployment& deployment, const std::string& entry) {
  // The user goes first, because a container's root may lack the capability to override permissions.
  if (const auto user = deployment.as(deployment.user().uid); remove_tree(deployment.scan_dir(), entry)) return {};
  const auto caller = deployment.as(own_uid());
  const auto removed = remove_tree(deployment.scan_dir(), entry);
  return removed ? removed : within(deployment.scan_path(), removed.error());
}

Result<std::string> profile_directory_of(const Deployment& deployment, const Slot& slot) {
  auto home = slot.read_home();
  if (!home && is_transient(home.error().code)) return home.error();
  return profile_directory(std::move(home).ignoring_error().value_or(deployment.home()), slot.profile());
}

Result<> mark_down(Deployment& deployment, const Slot& slot, bool down) {
  const auto owner = deployment.as(slot.owner);
  const auto marked = down ? touch(slot.service.fd(), "down") : remove_file(slot.service.fd(), "down");
  return marked ? marked : within(slot.service.path(), marked.error());
}

bool is_supervised(Deployment& deployment, const Slot& slot) {
  const auto controller = deployment.as(slot.controller);
  if (!takes_commands(slot.service)) return false;
  const auto logger = slot.service.logger();
  // A logger that is not the caller's to control is not the caller's to wait for.
  return !logger || takes_commands(*logger) || logger->send("").failed_with(EACCES);
}

Result<> await_supervision(Deployment& deployment, const Slot& slot, Instant deadline) {
  const auto controller = deployment.as(slot.controller);
  if (is_supervised(deployment, slot)) return {};
  if (const auto sent = slot.service.send(""); sent.failed_with(EACCES)) return sent;
  const auto is_taken_up = [&](const ServiceDir& service) -> Result<bool> {
    const auto is_removed = [&] { return !is_in_place(deployment, slot); };
    const control::Order order{
        .goal = control::Order::Goal::supervised, .deadline = deadline, .is_obsolete = is_removed};
    return TRY(control::Move::begin(service, order)).wait() != control::Outcome::timed_out;
  };
  if (TRY(is_taken_up(slot.service))) {
    const auto logger = slot.service.logger();
    if (!logger || is_supervised(deployment, slot) || TRY(is_taken_up(*logger))) return {};
  }
  return failure(ETIMEDOUT, "the scanner did not take up {}; it may have reached its limit of services or descriptors",
                 slot.service.path());
}

}  // namespace senary::hermes
