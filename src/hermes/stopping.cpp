#include "senary/hermes/stopping.hpp"

#include <unistd.h>

#include <csignal>

#include "senary/sys/directory.hpp"
#include "senary/sys/processes.hpp"

namespace senary::hermes {
namespace {

/// For a slot with no `timeout-kill`.
constexpr Millis default_grace = 10s;
/// For what takes no time on a healthy machine.
constexpr Millis margin = 2s;

void kill_group(Site& site, pid_t group) {
  if (group == getpgrp() || !send_signal_as(site.user().uid, -group, SIGKILL)) return;
  for (const Instant deadline = now() + margin; group_is_alive(group) && now() < deadline;) sleep_until(now() + 1ms);
}

Result<> release(const ServiceDir& service, bool pruned, bool is_logger) {
  const auto released = [&] {
    const auto supervised = service.supervised();
    return supervised ? !*supervised : !is_transient(supervised.error().code);
  };
  if (!pruned) best_effort(service.send(is_logger ? "ox" : "dx"));
  // A logger ends by itself once it has read everything.
  if (await_condition(service, released, now() + margin)) return {};
  for (const char* letters : {"dx", "kx"}) {
    best_effort(service.send(letters));
    if (await_condition(service, released, now() + margin)) return {};
  }
  return failure(ETIMEDOUT, "{} is still supervised; the next gateway command will try again", service.path());
}

}  // namespace

Result<Stopping> Stopping::begin(Site& site, const Slot& slot) {
  const auto controller = site.as(slot.controller);
  const Status status = slot.service.status().ignoring_error();
  const auto sent = slot.service.send("d");
  if (!sent && !sent.failed_with(ENXIO)) return sent.error();
  const Millis grace = slot.service.settings().duration("timeout-kill").ignoring_error().value_or(0ms);
  Stopping stopping;
  stopping.slot_ = &slot;
  stopping.group_ = sent && status.up() ? status.pid : 0;
  stopping.kill_at_ = now() + (grace == 0ms ? default_grace : grace + margin);
  return stopping;
}

Result<> Stopping::finish(Site& site) const {
  const auto controller = site.as(slot_->controller);
  const ServiceDir& service = slot_->service;
  pid_t group = group_;
  const auto finished = [&] {
    const auto seen = service.status();
    // A status that cannot be read says nothing about the gateway.
    if (!seen && (is_transient(seen.error().code) || seen.failed_with(EACCES)))
      return service.send("").failed_with(ENXIO);
    const Status status = seen ? *seen : Status();
    if (status.up()) group = status.pid;
    // Until the supervisor has read the command, it may still start the gateway.
    return (status.pid == 0 && !status.finishing && !status.want_up) || service.send("").failed_with(ENXIO);
  };
  if (!await_condition(service, finished, kill_at_)) {
    best_effort(service.send("dk"));
    const Millis for_finish =
        service.settings().duration("timeout-finish").ignoring_error().value_or(default_finish_timeout);
    if (!await_condition(service, finished, now() + for_finish + margin)) {
      return failure(ETIMEDOUT, "{} did not stop, even after SIGKILL", service.path());
    }
  }
  if (group != 0) kill_group(site, group);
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
    if (!slot || (geteuid() != 0 && slot->owner != geteuid())) continue;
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
