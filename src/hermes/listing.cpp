#include "senary/hermes/listing.hpp"

#include "senary/hermes/slots.hpp"
#include "senary/hermes/state_file.hpp"
#include "senary/sys/signals.hpp"

namespace senary::hermes {
namespace {

using Reason = control::Condition::Reason;

constexpr int bad_configuration = 78;

std::string note_for(const Summary& summary, const control::Observation& seen) {
  const control::Condition& found = summary.condition;
  const std::string end = describe_exit(seen.status.wait_status);
  if (found.pid != 0) return found.unwell ? found.note : "";
  if (seen.status.want_up && !seen.history.problem.empty()) return seen.history.problem;
  if (seen.status.want_up) return found.last_exit ? "restarting after " + end : "about to start";
  if (found.state == control::State::failed && found.last_exit == bad_configuration)
    return text("bad configuration ({}); fix it, then: senary gateway start {}", end, summary.profile);
  if (!seen.history.gave_up.empty()) return seen.history.gave_up;
  if (found.reason != Reason::stopped && found.reason != Reason::never_started) return found.note;
  if (!seen.has_down_file) return found.last_exit ? "not restarted after " + end : "stopped";
  if (summary.desired == "running") return "registered down, although the profile wants it up";
  return found.last_exit ? "stopped" : "not started";
}

Result<> summarise(Site& site, Summary& summary) {
  const Slot slot = TRY(open_slot(site, slot_entry(summary.profile)));
  const auto state = read_state(TRY(profile_directory_of(site, slot))).ignoring_error();
  const auto controller = site.as(slot.controller);
  summary.desired = state.desired.value_or(exists(slot.service.fd(), "down") ? "stopped" : "running");
  if (!TRY(slot.service.supervised())) return failure(ENXIO, "no supervisor has taken up the slot");
  const control::Observation seen = TRY(control::observe(slot.service));
  summary.condition = control::judge(seen, wall_now());
  summary.condition.note = note_for(summary, seen);
  return {};
}

}  // namespace

Result<std::vector<Summary>> summarise_slots(Site& site) {
  std::vector<Summary> summaries;
  for (const auto& profile : TRY(list_slots(site))) {
    Summary summary{.profile = profile};
    if (const auto summarised = summarise(site, summary); !summarised) {
      const bool is_unsupervised = summarised.failed_with(ENXIO) || summarised.failed_with(ENOENT);
      summary.condition = {.state = is_unsupervised ? control::State::unsupervised : control::State::unknown,
                           .note = summarised.error().message};
    }
    summaries.push_back(std::move(summary));
  }
  return summaries;
}

}  // namespace senary::hermes
