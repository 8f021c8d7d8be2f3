#include "senary/hermes/takeover.hpp"

#include <unistd.h>

#include "senary/control/mover.hpp"
#include "senary/hermes/gateway_lock.hpp"
#include "senary/hermes/profiles.hpp"
#include "senary/hermes/slots.hpp"
#include "senary/hermes/state_file.hpp"
#include "senary/sys/directory.hpp"
#include "senary/sys/lock.hpp"
#include "senary/sys/report.hpp"

namespace senary::hermes {
namespace {

/// A logger that has run for this long has locked its directory.
constexpr Millis logger_start_time = 1s;
constexpr Millis logger_stop_timeout = 2s;

bool says_stopped(const std::string& profile_dir) {
  return read_state(profile_dir).ignoring_error().summary() == "stopped";
}

Result<bool> stay_down(const ServiceDir& slot, const std::string& profile, std::string_view reason) {
  report::warning("gateway {} stays down: {}", profile, reason);
  report::check(touch(slot.fd(), "down"));
  TRY(slot.send("O"));
  return false;
}

/// A logger whose directory another container has taken meanwhile would write to a file that is no longer `current`.
Result<> renew_logger(const ServiceDir& slot) {
  const ServiceDir logger = TRY(slot.logger());
  const Status status = TRY(logger.status());
  if (!status.up()) return {};
  const auto holder = lock_holder(TRY(open_regular(cwd, TRY(read_slot_data(slot.fd(), "logs")) + "/lock", O_RDONLY)));
  if (holder ? *holder == status.pid : wall_now() < status.changed_at + logger_start_time) return {};
  TRY(control::Move::begin(
          logger, {.goal = control::Order::Goal::exited, .letters = "t", .deadline = now() + logger_stop_timeout}))
      .wait();
  return {};
}

}  // namespace

Result<bool> claim_profile(const ServiceDir& slot, const std::string& home, const std::string& profile) {
  if (exists(slot.fd(), elsewhere_file)) return stay_down(slot, profile, "the container's CMD runs it");
  const std::string profile_dir = profile_directory(home, profile);
  bool has_waited = false;
  // A multiplexing `default`, and one that s6-svc has started, run although the file says so.
  bool ignores_stop = false;
  best_effort(remove_file(slot.fd(), waiting_file));
  TRY(hold_gateway_lock(profile_dir, [&] {
    has_waited = true;
    ignores_stop = says_stopped(profile_dir);
    constexpr const char* reason = "another container on this volume runs it and holds the lock";
    report::check(create_file(slot.fd(), waiting_file, text("{} waiting: {}\n", getpid(), reason), 0644));
    report::warning("gateway {} is waiting: {} in {}", profile, reason, profile_dir);
  }));
  if (has_waited && !ignores_stop && says_stopped(profile_dir)) {
    // A `gateway start` here either comes first and changes the answer, or finds the slot down.
    const Fd turn = TRY(open_directory(slot.fd(), "."));
    TRY(lock_directory(turn, now() + slot_lock_timeout, "the slot"));
    if (says_stopped(profile_dir)) return stay_down(slot, profile, "it was stopped in the container that ran it");
  }
  if (has_waited) {
    best_effort(remove_file(slot.fd(), waiting_file));
    report::check(remove_process_files(profile_dir));
  }
  // A template need have no logger, nor a logger a lock.
  best_effort(renew_logger(slot));
  return true;
}

Result<> claim_log(const ServiceDir& slot) {
  const std::string path = TRY(read_slot_data(slot.fd(), "logs")) + "/lock";
  const auto lock = open_regular(cwd, path, O_RDONLY);
  if (!lock || !lock_holder(*lock)) return {};
  const std::string home = TRY(read_slot_data(slot.fd(), "home"));
  const auto gateway = locking_gateway(profile_directory(home, TRY(read_slot_data(slot.fd(), "profile"))));
  const Status status = slot.status().ignoring_error();
  // If no gateway runs anywhere, the last words of ours are still to be written.
  const bool is_ours = gateway ? status.up() && *gateway == status.pid : unread_bytes(STDIN_FILENO) > 0;
  return is_ours ? remove_file(cwd, path) : Result<>();
}

}  // namespace senary::hermes
