#include "senary/hermes/stopping.hpp"

#include <unistd.h>

#include <csignal>

#include "senary/hermes/state_file.hpp"
#include "senary/protocol/service_files.hpp"
#include "senary/sys/child.hpp"
#include "senary/sys/directory.hpp"
#include "senary/sys/processes.hpp"
#include "senary/sys/report.hpp"

namespace senary::hermes {
namespace {

using control::Order;
using control::Outcome;

/// For a slot with no `timeout-kill`. Hermes gives a job 30 s to drain.
constexpr Millis default_grace = 45s;
/// For what takes no time on a healthy machine.
constexpr Millis margin = 2s;

void kill_group(Deployment& deployment, pid_t group) {
  if (group != getpgrp() && send_signal_as(deployment.user().uid, -group, SIGKILL))
    EndingGroup::killed(group).await(now() + margin);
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

Result<> release_slot(Deployment& deployment, const Slot& slot, bool pruned) {
  const auto controller = deployment.as(slot.controller);
  TRY(release(slot.service, pruned, false));
  const auto logger = slot.service.logger();
  if (!logger && is_transient(logger.error().code)) return logger.error();
  return logger ? release(*logger, pruned, true) : Result<>();
}

/// It is supervised and stopped, and a reconcile could build it again if it were lost.
bool is_spare(Deployment& deployment, const Slot& slot) {
  const auto controller = deployment.as(slot.controller);
  const FdView dir = slot.service.fd();
  const auto status = slot.service.status();
  return exists(dir, "down") && exists(dir, text("data/{}", follows_profile)) &&
         control::takes_commands(slot.service) && status && control::is_stopped(*status);
}

}  // namespace

Result<Stop> Stop::begin(Deployment& deployment, const Slot& slot, const Options& options) {
  const auto profile_dir = profile_directory_of(deployment, slot);
  const auto controller = deployment.as(slot.controller);
  if (const Status status = slot.service.status().ignoring_error(); status.up() && !options.is_under_way) {
    const auto user = deployment.as(deployment.user().uid);
    // Without the announcement Hermes still stops, but records an unclean death.
    report::check(profile_dir ? announce_stop(*profile_dir, status.pid) : profile_dir.error());
  }
  const Millis timeout_kill = duration_or_default(slot.service.settings(), "timeout-kill");
  const Instant kill_at = now() + (timeout_kill == 0ms ? default_grace : timeout_kill + margin);
  const Millis for_finish = duration_or_default(slot.service.settings(), "timeout-finish");
  const char* letters = options.restarts ? "du" : "d";
  const Order order{.goal = options.restarts ? Order::Goal::exited : Order::Goal::down,
                    .letters = options.is_under_way ? "" : letters,
                    .deadline = kill_at + for_finish + margin,
                    .kill_at = kill_at};
  control::Move move = TRY(control::Move::begin(slot.service, order));
  return Stop(deployment, slot, std::move(move), timeout_kill == 0ms ? default_grace : timeout_kill);
}

void Stop::report_if_slow() {
  const auto controller = deployment_->as(slot_->controller);
  if (report_at_ == never || move_.wait(std::exchange(report_at_, never)) != Outcome::pending) return;
  report::warning("waiting for gateway {} (pid {}) to stop; it has {} in all", slot_->profile(), move_.last_group(),
                  control::short_duration(grace_));
}

Result<> Stop::finish() {
  report_if_slow();
  const auto controller = deployment_->as(slot_->controller);
  const std::string& path = slot_->service.path();
  const Outcome outcome = move_.wait();
  if (outcome == Outcome::timed_out) return failure(ETIMEDOUT, "{} did not stop, even after SIGKILL", path);
  if (outcome != Outcome::reached) return failure(ECANCELED, "{} did not stop: {}", path, move_.trouble());
  if (move_.last_group() != 0) kill_group(*deployment_, move_.last_group());
  return {};
}

Result<std::string> retire_slot(Deployment& deployment, const Slot& slot) {
  const std::string entry = text("{}{}", retired_prefix, random_suffix(12));
  const auto writer = deployment.as_scan_writer();
  if (const auto moved = rename_at(deployment.scan_dir(), slot.entry, entry); !moved)
    return within(deployment.scan_path(), moved.error());
  return entry;
}

Result<> dispose_of(Deployment& deployment, const std::string& entry, bool pruned) {
  const auto slot = lock_slot(deployment, entry);
  if (slot.failed_with(ENOENT)) return {};
  if (!slot) return slot.error();
  TRY(release_slot(deployment, *slot, pruned));
  return delete_entry(deployment, entry);
}

Result<bool> evict_stopped_slot(Deployment& deployment) {
  for (const auto& profile : TRY(list_slots(deployment))) {
    const auto slot = lock_slot(deployment, slot_entry(profile), now());
    if (!slot || !is_spare(deployment, *slot)) continue;
    const std::string entry = TRY(retire_slot(deployment, *slot));
    const auto pruned = deployment.tell_scanner("an");
    const auto released = pruned ? release_slot(deployment, *slot, true) : pruned.error();
    const auto writer = deployment.as_scan_writer();
    TRY(rename_directory(deployment.scan_dir(), entry, slot->entry));
    TRY(released);
    return true;
  }
  return false;
}

Strings sweep_abandoned(Deployment& deployment) {
  Strings retired;
  if (!deployment.scan_dir()) return retired;
  const auto writer = deployment.as_scan_writer();
  for (const auto& entry : list_directory(deployment.scan_dir()).ignoring_error()) {
    const bool unfinished = entry.starts_with(unfinished_prefix);
    if (!unfinished && !entry.starts_with(retired_prefix)) continue;
    const auto slot = lock_slot(deployment, entry, now());
    if (!slot || (own_uid() != 0 && slot->owner != own_uid())) continue;
    if (unfinished) {
      best_effort(delete_entry(deployment, entry));
    } else {
      retired.push_back(entry);
    }
  }
  return retired;
}

Result<> prune_and_dispose(Deployment& deployment, const Strings& entries) {
  if (entries.empty()) return {};
  const auto pruned = deployment.tell_scanner("an");
  Result<> outcome;
  for (const auto& entry : entries) {
    if (const auto disposed = dispose_of(deployment, entry, static_cast<bool>(pruned)); !disposed) outcome = disposed;
  }
  // A scanner that was not told supervises the slot again as soon as it is let go of.
  if (!outcome && !pruned && !pruned.failed_with(ENXIO))
    return failure(outcome.error().code, "{} ({})", outcome.error().message, pruned.error().message);
  return outcome;
}

}  // namespace senary::hermes
