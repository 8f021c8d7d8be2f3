#include "senary/hermes/slots.hpp"

#include <poll.h>
#include <unistd.h>

#include <algorithm>

#include "senary/hermes/profiles.hpp"
#include "senary/sys/directory.hpp"
#include "senary/sys/lock.hpp"
#include "senary/sys/processes.hpp"

namespace senary::hermes {
namespace {

constexpr int most_build_attempts = 16;

/// A new, empty, locked directory of the service user's. ENOENT if it was swept away before it was locked.
Result<Slot> begin_slot(Site& site) {
  const std::string entry = text("{}{}", unfinished_prefix, random_suffix(12));
  const auto keeper = site.as_scan_keeper();
  const Identity& user = site.user();
  Fd dir = TRY(make_directory(site.scan_dir(), entry, 0755));
  Slot slot{entry, ServiceDir(std::move(dir), entry), user.uid, user.uid};
  auto claimed = lock_directory(slot.service.fd(), now() + slot_patience, entry);
  if (claimed && !is_in_place(site, slot)) return failure(ENOENT, "{} was removed", entry);
  if (claimed) claimed = set_owner(slot.service.fd(), {user.uid, user.gid}, entry);
  if (claimed) return slot;
  best_effort(remove_tree(site.scan_dir(), entry));
  return claimed.error();
}

Result<Slot> finish_slot(Site& site, const Slot& unfinished, const std::string& entry) {
  // A second descriptor for the same open file shares its lock.
  Fd dir = TRY(duplicate(unfinished.service.fd()));
  const auto keeper = site.as_scan_keeper();
  TRY(rename_directory(site.scan_dir(), unfinished.entry, entry));
  return Slot{entry, ServiceDir(std::move(dir), text("{}/{}", site.scan_path(), entry)), unfinished.owner,
              unfinished.controller};
}

bool takes_commands(const ServiceDir& service) {
  // Stock s6 opens its FIFO before it writes a status.
  return service.send("") && exists(service.fd(), "supervise/status");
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

Result<Strings> list_slots(Site& site) {
  Strings profiles;
  if (!site.scan_dir()) return profiles;
  const auto keeper = site.as_scan_keeper();
  for (const std::string_view entry : TRY(list_directory(site.scan_dir()))) {
    if (!entry.starts_with(slot_prefix)) continue;
    const std::string_view profile = entry.substr(slot_prefix.size());
    if (check_profile_name(profile) && is_directory(site.scan_dir(), std::string(entry)))
      profiles.emplace_back(profile);
  }
  return profiles;
}

Result<Slot> open_slot(Site& site, const std::string& entry) {
  const std::string path = text("{}/{}", site.scan_path(), entry);
  if (!site.scan_dir()) return failure(ENOENT, "{} does not exist", path);
  const auto keeper = site.as_scan_keeper();
  auto dir = open_directory(site.scan_dir(), entry, Links::refuse);
  if (!dir) return within(site.scan_path(), dir.error());
  const uid_t owner = TRY(inspect(*dir)).st_uid;
  // Root controls a slot with its own rights only if no user can redirect supervise/control.
  const auto supervise = inspect(*dir, "supervise", Links::refuse);
  const uid_t controller = owner == 0 && supervise ? supervise->st_uid : owner;
  return Slot{entry, ServiceDir(std::move(*dir), path), owner, controller};
}

Result<Slot> lock_slot(Site& site, const std::string& entry, Instant deadline) {
  for (;;) {
    Slot slot = TRY(open_slot(site, entry));
    TRY(lock_directory(slot.service.fd(), deadline, slot.service.path()));
    if (is_in_place(site, slot)) return slot;
    if (now() >= deadline) return failure(EBUSY, "{} keeps being replaced", slot.service.path());
  }
}

bool is_in_place(Site& site, const Slot& slot) {
  const auto keeper = site.as_scan_keeper();
  const auto named = inspect(site.scan_dir(), slot.entry, Links::refuse);
  const auto held = inspect(slot.service.fd());
  return named && held && FileId::of(*named) == FileId::of(*held);
}

Result<Slot> build_slot(Site& site, const std::string& profile, const Environment& variables, bool down) {
  const TemplateEntry* model = TRY(site.model());
  const auto found = profile_exists(site.home(), profile);
  if (!found && is_transient(found.error().code)) return found.error();
  const bool has_profile = found && *found;
  const SlotContent content{site.slot_data(profile, has_profile), variables, down};
  const auto explain = [&](const Error& error) {
    return within(text("unable to build {}/{}", site.scan_path(), slot_entry(profile)), error);
  };
  for (int attempt = 1;; ++attempt) {
    const auto unfinished = begin_slot(site);
    if (unfinished.failed_with(ENOENT) && attempt < most_build_attempts) continue;
    if (!unfinished) return explain(unfinished.error());
    const auto written = write_slot(unfinished->service.fd(), *model, content);
    auto slot = written ? finish_slot(site, *unfinished, slot_entry(profile)) : Result<Slot>(written.error());
    if (slot) return slot;
    best_effort(delete_entry(site, unfinished->entry));
    return explain(slot.error());
  }
}

Result<> delete_entry(Site& site, const std::string& entry) {
  // The user goes first, because a container's root may lack the capability to override permissions.
  if (const auto user = site.as(site.user().uid); remove_tree(site.scan_dir(), entry)) return {};
  const auto caller = site.as(own_uid());
  const auto removed = remove_tree(site.scan_dir(), entry);
  return removed ? removed : within(site.scan_path(), removed.error());
}

Result<std::string> profile_directory_of(const Site& site, const Slot& slot) {
  auto home = slot.read_home();
  if (!home && is_transient(home.error().code)) return home.error();
  return profile_directory(std::move(home).ignoring_error().value_or(site.home()), slot.profile());
}

Result<> mark_down(Site& site, const Slot& slot, bool down) {
  const auto owner = site.as(slot.owner);
  const auto marked = down ? touch(slot.service.fd(), "down") : remove_file(slot.service.fd(), "down");
  return marked ? marked : within(slot.service.path(), marked.error());
}

bool is_supervised(Site& site, const Slot& slot) {
  const auto controller = site.as(slot.controller);
  if (!takes_commands(slot.service)) return false;
  const auto logger = slot.service.logger();
  // A logger that is not the caller's to control is not the caller's to wait for.
  return !logger || takes_commands(*logger) || logger->send("").failed_with(EACCES);
}

Result<> await_supervision(Site& site, const Slot& slot, Instant deadline) {
  const auto controller = site.as(slot.controller);
  if (is_supervised(site, slot)) return {};
  if (const auto sent = slot.service.send(""); sent.failed_with(EACCES)) return sent;
  const auto settled = [&] { return is_supervised(site, slot) || !is_in_place(site, slot); };
  const auto logger = slot.service.logger();
  await_condition(
      slot.service, [&] { return takes_commands(slot.service) || settled(); }, deadline);
  if (await_condition(logger ? *logger : slot.service, settled, deadline)) return {};
  return failure(ETIMEDOUT, "the scanner did not take up {}; it may have reached its limit of services",
                 slot.service.path());
}

bool await_condition(const ServiceDir& service, const std::function<bool()>& condition, Instant deadline) {
  if (condition()) return true;
  Listener listener = service.listen().ignoring_error();
  for (Millis pause = 1ms; !condition(); pause = std::min<Millis>(pause * 2, 100ms)) {
    if (now() >= deadline) return false;
    if (wait_for(listener.fd(), POLLIN, std::min<Instant>(deadline, now() + pause)) != 0) {
      listener.take();
      pause = 1ms;
    }
  }
  return true;
}

}  // namespace senary::hermes
