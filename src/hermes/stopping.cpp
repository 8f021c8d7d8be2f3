#include "senary/hermes/stopping.hpp"

#include <unistd.h>

#include <csignal>

#include "senary/protocol/service_files.hpp"
#include "senary/sys/directory.hpp"
#include "senary/sys/processes.hpp"

namespace senary::hermes {
namespace {

using control::Order;
using control::Outcome;

/// For a slot with no `timeout-kill`.
constexpr Millis default_grace = 10s;
/// For what takes no time on a healthy machine.
constexpr Millis margin = 2s;

void kill_group(Site& site, pid_t group) {
  if (group == getpgrp() || !send_signal_as(site.user().uid, -group, SIGKILL)) return;
  for (const Instant deadline = now() + margin; group_is_alive(group) && now() < deadline;) sleep_until(now() + 1ms);
}

Result<> release(const ServiceDir& service, bool pruned, bool is_logger) {
  // A logger ends by itself once it has read everything.
  const char* gentle = is_logger ? "ox" : "dx";
  for (const char* letters : {pruned ? "" : gentle, "dx", "kx"}) {
    auto move =
        control::Move::begin(service, {.goal = Order::Goal::released, .letters = letters, .deadline = now() + margin});
    if (move && move->wait() == Outcome::reached) return {};
  }
  return failure(ETIMEDOUT, "{} is still supervised; the next gateway command will try again", service.path());
}

}  // namespace

Result<control::Move> begin_stop(Site& site, const Slot& slot) {
  const auto controller = site.as(slot.controller);
  const Millis grace = duration_or_default(slot.service.settings(), "timeout-kill");
  const Instant kill_at = now() + (grace == 0ms ? default_grace : grace + margin);
  const Millis for_finish = duration_or_default(slot.service.settings(), "timeout-finish");
  return control::Move::begin(
      slot.service,
      {.goal = Order::Goal::down, .letters = "d", .deadline = kill_at + for_finish + margin, .kill_at = kill_at});
}

Result<> finish_stop(Site& site, const Slot& slot, control::Move& stop) {
  const auto controller = site.as(slot.controller);
  const Outcome outcome = stop.wait();
  if (outcome == Outcome::timed_out)
    return failure(ETIMEDOUT, "{} did not stop, even after SIGKILL", slot.service.path());
  if (outcome != Outcome::reached)
    return failure(ECANCELED, "{} did not stop: {}", slot.service.path(), stop.trouble());
  if (stop.last_group() != 0) kill_group(site, stop.last_group());
  return {};
}

Result<std::string> retire_slot(Site& site, const Slot& slot) {
  const std::string entry = text("{}{}", retired_prefix, random_suffix(12));
  const auto keeper = site.as_scan_keeper();
  if (const auto moved = rename_at(site.scan_dir(), slot.entry, entry); !moved)
    return within(site.scan_path(), moved.error());
  return entry;
}

Result<> dispose_of(Site& site, const std::string& entry, bool pruned) {
  const auto slot = lock_slot(site, entry);
  if (slot.failed_with(ENOENT)) return {};
  if (!slot) return slot.error();
  const auto controller = site.as(slot->controller);
  TRY(release(slot->service, pruned, false));
  const auto logger = slot->service.logger();
  if (!logger && is_transient(logger.error().code)) return logger.error();
  if (logger) TRY(release(*logger, pruned, true));
  return delete_entry(site, entry);
}

Strings sweep_abandoned(Site& site) {
  Strings retired;
  if (!site.scan_dir()) return retired;
  const auto keeper = site.as_scan_keeper();
  for (const auto& entry : list_directory(site.scan_dir()).ignoring_error()) {
    const bool unfinished = entry.starts_with(unfinished_prefix);
    if (!unfinished && !entry.starts_with(retired_prefix)) continue;
    const auto slot = lock_slot(site, entry, now());
    if (!slot || (own_uid() != 0 && slot->owner != own_uid())) continue;
    if (unfinished) {
      best_effort(delete_entry(site, entry));
    } else {
      retired.push_back(entry);
    }
  }
  return retired;
}

Result<> prune_and_dispose(Site& site, const Strings& entries) {
  if (entries.empty()) return {};
  const auto pruned = site.tell_scanner("an");
  Result<> outcome;
  for (const auto& entry : entries) {
    if (const auto disposed = dispose_of(site, entry, static_cast<bool>(pruned)); !disposed) outcome = disposed;
  }
  // A scanner that was not told supervises the slot again as soon as it is let go of.
  if (!outcome && !pruned && !pruned.failed_with(ENXIO))
    return failure(outcome.error().code, "{} ({})", outcome.error().message, pruned.error().message);
  return outcome;
}

}  // namespace senary::hermes
