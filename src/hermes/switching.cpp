#include "senary/hermes/switching.hpp"

#include <sys/file.h>

#include <algorithm>
#include <list>

#include "senary/client/log_tail.hpp"
#include "senary/client/waiting.hpp"
#include "senary/hermes/gateway_lock.hpp"
#include "senary/hermes/profiles.hpp"
#include "senary/hermes/registration.hpp"
#include "senary/hermes/stopping.hpp"
#include "senary/sys/cleanup_child.hpp"
#include "senary/sys/report.hpp"
#include "senary/sys/signals.hpp"

namespace senary::hermes {
namespace {

using control::Outcome;

/// How long a logger may need for a dead gateway's last words.
constexpr Millis drain_timeout = 500ms;
constexpr size_t tail_lines = 10;
constexpr size_t tail_bytes = 8192;

/// One gateway on its way through the stages of a switch.
struct Job {
  explicit Job(Slot locked) : slot(std::move(locked)) {}

  Slot slot;
  /// The run that the command found, or 0.
  pid_t old_pid = 0;
  std::optional<Stop> stop;
  std::optional<control::Move> start;
};

class Batch {
 public:
  Batch(Deployment& deployment, Switch change, const Waiting& waiting)
      : deployment_(deployment), change_(change), waiting_(waiting) {}

  bool run(std::span<const std::string> profiles) {
    for (const auto& profile : profiles) passes(admit(profile));
    if (jobs_.empty()) return ok_;
    {
      CleanupChild cleanup([&](const std::string& note) { take_over(note == "signalled"); });
      signal_all();
      cleanup.note("signalled");
      if (waiting_.until != Waiting::told) {
        complete_all();
      } else if (change_ == Switch::restart &&
                 !std::all_of(jobs_.begin(), jobs_.end(), [&](Job& job) { return restarts_unaided(job); })) {
        cleanup.hand_over();
      }
    }
    if (change_ == Switch::stop || waiting_.until == Waiting::told) return ok_;
    // A gateway may take minutes to load, and can be stopped meanwhile.
    if (waiting_.until == Waiting::ready) {
      for (const Job& job : jobs_) flock(job.slot.service.fd(), LOCK_UN);
    }
    each(&Batch::await_start);
    drained_by_ = now() + drain_timeout;
    each(&Batch::explain_failure);
    return ok_;
  }

 private:
  /// Records each wish, and tells each supervisor.
  void signal_all() {
    each(&Batch::record);
    each(change_ == Switch::start ? &Batch::signal_start : &Batch::signal_stop);
  }

  /// Sees the old runs to their end, and starts the new ones.
  void complete_all() {
    for (Job& job : jobs_) {
      if (job.stop) job.stop->report_if_slow();
    }
    each(&Batch::await_stop);
    if (change_ == Switch::restart) each(&Batch::signal_start);
  }

  /// In the cleanup child, which has the jobs as they were before any change.
  void take_over(bool has_signalled) {
    if (has_signalled && change_ == Switch::start) return;
    is_under_way_ = has_signalled;
    waiting_.until = Waiting::told;
    signal_all();
    complete_all();
  }

  /// Elsewhere a gateway that exits 0 when it is told to restart would stay down.
  bool restarts_unaided(const Job& job) {
    const auto controller = deployment_.as(job.slot.controller);
    const ServiceDir& service = job.slot.service;
    return !job.stop || (service.under_senary() && service.settings().flag("flag-restart-if-signalled"));
  }

  bool passes(const Result<>& result) {
    if (!result) report::error(result.error());
    ok_ = ok_ && result;
    return static_cast<bool>(result);
  }

  /// A job that fails a stage takes no further ones.
  void each(Result<> (Batch::*stage)(Job&)) {
    jobs_.remove_if([&](Job& job) { return !passes((this->*stage)(job)); });
  }

  Result<> admit(const std::string& profile) {
    TRY(check_not_run_by_cmd(deployment_, profile));
    auto slot = lock_slot(deployment_, slot_entry(profile));
    if (slot.failed_with(ENOENT)) {
      if (!TRY(profile_exists(deployment_.home(), profile))) {
        const std::string hint = suggestion(profile, list_slots(deployment_).ignoring_error());
        return failure(ENOENT, "no such gateway {}: it has no slot, and no profile in {}{}", quote(profile),
                       deployment_.home(), hint);
      }
      if (change_ == Switch::stop) {
        TRY(record_wish(profile_directory(deployment_.home(), profile), Wish::stopped));
        // A reconcile that read the state before that has built the slot by now.
        slot = lock_slot(deployment_, slot_entry(profile));
        if (slot.failed_with(ENOENT)) return {};
      } else {
        slot = register_gateway(deployment_, profile, {.start_follows = true});
      }
    }
    Job& job = jobs_.emplace_back(TRY(slot));
    job.old_pid = status_of(job.slot).pid;
    return {};
  }

  Status status_of(const Slot& slot) {
    const auto controller = deployment_.as(slot.controller);
    return slot.service.status().ignoring_error();
  }

  Result<> record(Job& job) {
    if (change_ != Switch::stop) {
      TRY(ensure_supervised(deployment_, job.slot, true));
      return record_wish(deployment_, job.slot, Wish::running);
    }
    // A full or read-only volume must not keep a gateway from being stopped.
    passes(record_wish(deployment_, job.slot, Wish::stopped));
    return {};
  }

  Result<> signal_stop(Job& job) {
    const bool restarts = change_ == Switch::restart;
    const Status status = status_of(job.slot);
    const bool is_over = status.up() ? status.pid != job.old_pid : status.ready;
    if (restarts && is_over) return waiting_.until == Waiting::told ? signal_start(job) : Result<>();
    const Stop::Options options{.restarts = restarts, .is_under_way = is_under_way_ || (restarts && !status.up())};
    job.stop.emplace(TRY(Stop::begin(deployment_, job.slot, options)));
    return {};
  }

  Result<> await_stop(Job& job) {
    if (!job.stop) return {};
    TRY(job.stop->finish());
    job.stop.reset();
    // A gateway rewrites the state file as it exits.
    const std::string profile_dir = TRY(profile_directory_of(deployment_, job.slot));
    if (change_ == Switch::restart) {
      passes(ensure_wish(profile_dir, Wish::running));
      return {};
    }
    if (locking_gateway(profile_dir) == 0)
      report::warning("another container on this volume still runs gateway {}", job.slot.profile());
    return ensure_wish(profile_dir, Wish::stopped);
  }

  Result<> signal_start(Job& job) {
    control::Order order{.goal = control::Order::Goal::up,
                         .letters = "u",
                         .deadline = deadline_after(waiting_.timeout),
                         .crash_fails = true,
                         .trial = control::usual_trial};
    if (waiting_.until == Waiting::ready) {
      order.is_ready = [this, profile_dir = TRY(profile_directory_of(deployment_, job.slot))](pid_t pid) {
        const auto user = deployment_.as(deployment_.user().uid);
        return reports_running(profile_dir, pid);
      };
    }
    const auto controller = deployment_.as(job.slot.controller);
    if (waiting_.until == Waiting::told) return job.slot.service.send("u");
    job.start.emplace(TRY(control::Move::begin(job.slot.service, std::move(order))));
    return {};
  }

  Result<> await_start(Job& job) {
    const auto controller = deployment_.as(job.slot.controller);
    const Outcome outcome = job.start->wait();
    if (job.start->has_fallen()) return {};
    const std::string profile = job.slot.profile();
    const control::Diagnosis found = control::examine(job.slot.service);
    const bool is_waiting = found.reason == control::Diagnosis::Reason::waiting;
    if (outcome == Outcome::reached) {
      if (is_waiting) report::warning("gateway {} is {}", profile, found.note);
      return {};
    }
    if (waiting_.until == Waiting::ready && found.pid != 0) {
      return failure(ETIMEDOUT, "timed out after {} ms: gateway {} is {}", waiting_.timeout.count(), profile,
                     is_waiting ? found.note : text("up, but {} does not say that it is running", state_file));
    }
    const std::string trouble = job.start->trouble();
    return failure(ETIMEDOUT, "gateway {} did not start: {}", profile,
                   trouble.empty() ? "see the scanner's log" : trouble);
  }

  std::string cause_of_fall(const Slot& slot) {
    const auto controller = deployment_.as(slot.controller);
    const Status status = status_of(slot);
    // An on-demand logger ends when it has written everything. Any other gets the time that is left.
    if (const auto logger = slot.service.logger()) best_effort(await(*logger, Goal::finished, drained_by_));
    return text("{}; {}", describe_exit(status.wait_status), status.want_up ? "it will be restarted" : "it stays down");
  }

  Result<> explain_failure(Job& job) {
    if (job.start->outcome() == Outcome::reached) return {};
    const std::string profile = job.slot.profile();
    passes(failure(ECHILD, "gateway {} did not stay up: {}", profile, cause_of_fall(job.slot)));
    const std::string logs = log_directory(job.slot.home().value_or(deployment_.home()), profile);
    const Strings lines = split(TRY(read_log_tail(cwd, logs, tail_lines, tail_bytes)), "\n");
    if (!lines.empty()) report::line(text("The end of {}/current:", logs));
    for (const auto& line : lines) report::line("  " + line);
    return {};
  }

  Deployment& deployment_;
  Switch change_;
  Waiting waiting_;
  /// The stops have been signalled by a command that has died since.
  bool is_under_way_ = false;
  bool ok_ = true;
  Instant drained_by_;
  /// A list, because moves point at the slots.
  std::list<Job> jobs_;
};

}  // namespace

bool switch_slots(Deployment& deployment, Strings profiles, Switch change, const Waiting& waiting) {
  // Every command locks slots in this order, so no two wait for each other.
  std::sort(profiles.begin(), profiles.end());
  profiles.erase(std::unique(profiles.begin(), profiles.end()), profiles.end());
  bool ok = true;
  for (size_t first = 0; first < profiles.size(); first += slots_at_once) {
    const auto some = std::span(profiles).subspan(first, std::min(slots_at_once, profiles.size() - first));
    ok = Batch(deployment, change, waiting).run(some) && ok;
  }
  return ok;
}

}  // namespace senary::hermes
