#include "senary/hermes/switching.hpp"

#include <algorithm>
#include <list>

#include "senary/client/log_tail.hpp"
#include "senary/hermes/profiles.hpp"
#include "senary/hermes/registration.hpp"
#include "senary/hermes/stopping.hpp"
#include "senary/sys/report.hpp"
#include "senary/sys/signals.hpp"

namespace senary::hermes {
namespace {

using control::Outcome;

constexpr Millis start_timeout = 10s;
/// How long a logger may need for a dead gateway's last words.
constexpr Millis drain_timeout = 500ms;
constexpr size_t tail_lines = 10;
constexpr size_t tail_bytes = 8192;

/// One gateway on its way through the steps of a switch.
struct Job {
  explicit Job(Slot locked) : slot(std::move(locked)) {}

  Slot slot;
  std::optional<control::Move> move;
};

class Batch {
 public:
  Batch(Site& site, Switch change, bool wait) : site_(site), change_(change), wait_(wait) {}

  bool run(std::span<const std::string> profiles) {
    for (const auto& profile : profiles) passes(admit(profile));
    each(&Batch::record);
    if (change_ == Switch::stop || (change_ == Switch::restart && wait_)) {
      each(&Batch::signal_stop);
      if (wait_) each(&Batch::await_stop);
    }
    if (change_ == Switch::stop) return ok_;
    each(&Batch::signal_start);
    if (!wait_) return ok_;
    each(&Batch::await_start);
    drained_by_ = now() + drain_timeout;
    each(&Batch::explain_failure);
    return ok_;
  }

 private:
  bool passes(const Result<>& result) {
    if (!result) report::error(result.error());
    ok_ = ok_ && result;
    return static_cast<bool>(result);
  }

  /// A job whose step fails takes no further ones.
  void each(Result<> (Batch::*step)(Job&)) {
    jobs_.remove_if([&](Job& job) { return !passes((this->*step)(job)); });
  }

  Result<> admit(const std::string& profile) {
    auto slot = lock_slot(site_, slot_entry(profile));
    if (slot.failed_with(ENOENT)) {
      if (!TRY(profile_exists(site_.home(), profile))) {
        const std::string hint = suggestion(profile, list_slots(site_).ignoring_error());
        return failure(ENOENT, "no such gateway {}: it has no slot, and no profile in {}{}", quote(profile),
                       site_.home(), hint);
      }
      if (change_ == Switch::stop) return record_wish(profile_directory(site_.home(), profile), Wish::stopped);
      slot = register_gateway(site_, profile, {});
    }
    jobs_.emplace_back(TRY(slot));
    return {};
  }

  Result<> record(Job& job) {
    if (change_ != Switch::stop) {
      TRY(ensure_supervised(site_, job.slot));
      return record_wish(site_, job.slot, Wish::running);
    }
    // A full or read-only volume must not keep a gateway from being stopped.
    passes(record_wish(site_, job.slot, Wish::stopped));
    return {};
  }

  Result<> signal_stop(Job& job) {
    job.move.emplace(TRY(begin_stop(site_, job.slot)));
    return {};
  }

  Result<> await_stop(Job& job) {
    TRY(finish_stop(site_, job.slot, *job.move));
    // A gateway rewrites the state file as it exits.
    return record_wish(TRY(profile_directory_of(site_, job.slot)),
                       change_ == Switch::stop ? Wish::stopped : Wish::running);
  }

  Result<> signal_start(Job& job) {
    const auto controller = site_.as(job.slot.controller);
    if (!wait_) return job.slot.service.send(change_ == Switch::restart ? "du" : "u");
    job.move.emplace(TRY(control::Move::begin(job.slot.service, {.goal = control::Order::Goal::up,
                                                                 .letters = "u",
                                                                 .deadline = now() + start_timeout,
                                                                 .crash_fails = true,
                                                                 .trial = control::usual_trial})));
    return {};
  }

  Result<> await_start(Job& job) {
    const auto controller = site_.as(job.slot.controller);
    if (job.move->wait() == Outcome::reached || job.move->has_fallen()) return {};
    const std::string trouble = job.move->trouble();
    return failure(ETIMEDOUT, "gateway {} did not start: {}", job.slot.profile(),
                   trouble.empty() ? "see the scanner's log" : trouble);
  }

  std::string cause_of_fall(const Slot& slot) {
    const auto controller = site_.as(slot.controller);
    const Status status = slot.service.status().ignoring_error();
    // An on-demand logger ends when it has written everything. Any other gets the time that is left.
    if (const auto logger = slot.service.logger()) best_effort(await(*logger, Goal::finished, drained_by_));
    return text("{}; {}", describe_exit(status.wait_status), status.want_up ? "it will be restarted" : "it stays down");
  }

  Result<> explain_failure(Job& job) {
    if (job.move->outcome() == Outcome::reached) return {};
    const std::string profile = job.slot.profile();
    passes(failure(ECHILD, "gateway {} did not stay up: {}", profile, cause_of_fall(job.slot)));
    const std::string logs = log_directory(job.slot.home().value_or(site_.home()), profile);
    const Strings lines = split(TRY(read_log_tail(cwd, logs, tail_lines, tail_bytes)), "\n");
    if (!lines.empty()) report::line(text("The end of {}/current:", logs));
    for (const auto& line : lines) report::line("  " + line);
    return {};
  }

  Site& site_;
  Switch change_;
  bool wait_;
  bool ok_ = true;
  Instant drained_by_;
  /// A list, because moves point at the slots.
  std::list<Job> jobs_;
};

}  // namespace

bool switch_gateways(Site& site, Strings profiles, Switch change, bool wait) {
  // Every command locks slots in this order, so no two wait for each other.
  std::sort(profiles.begin(), profiles.end());
  profiles.erase(std::unique(profiles.begin(), profiles.end()), profiles.end());
  bool ok = true;
  for (size_t first = 0; first < profiles.size(); first += slots_at_once) {
    const auto some = std::span(profiles).subspan(first, std::min(slots_at_once, profiles.size() - first));
    ok = Batch(site, change, wait).run(some) && ok;
  }
  return ok;
}

}  // namespace senary::hermes
