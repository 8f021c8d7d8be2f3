#include "senary/hermes/listing.hpp"

#include "senary/hermes/slots.hpp"
#include "senary/hermes/state_file.hpp"
#include "senary/sys/signals.hpp"

namespace senary::hermes {
namespace {

constexpr int bad_configuration = 78;

void explain_down(Summary& summary, const Status& status, const History& history, bool marked_down) {
  const std::string end = describe_exit(status.wait_status);
  summary.state = "down";
  if (status.want_up) {
    summary.state = summary.last_exit || history.cannot_start ? "backoff" : "starting";
    summary.note = summary.last_exit ? text("restarting after {}", end) : "about to start";
    if (!history.problem.empty()) summary.note = history.problem;
  } else if (marked_down && summary.desired == "running") {
    summary.note = "registered down, although the profile wants it up";
  } else if (marked_down) {
    summary.note = summary.last_exit ? "stopped" : "not started";
  } else if (summary.last_exit == bad_configuration) {
    summary.state = "failed";
    summary.note = text("bad configuration ({}); fix it, then: senary gateway start {}", end, summary.profile);
  } else if (!history.gave_up.empty()) {
    if (summary.last_exit != 0) summary.state = "failed";
    summary.note = history.gave_up;
  } else {
    summary.note = summary.last_exit ? text("not restarted after {}", end) : "stopped";
  }
}

Result<> observe(Summary& summary, const ServiceDir& service) {
  if (!TRY(service.supervised())) return failure(ENXIO, "no supervisor has taken up the slot");
  const Status status = TRY(service.status());
  if (const auto deaths = service.deaths().ignoring_error(); !deaths.empty()) {
    summary.last_exit = deaths.back().exit_code;
  } else if (status.wait_status != 0) {
    summary.last_exit = shell_exit_code(status.wait_status);
  }
  if (status.up()) {
    summary.pid = status.pid;
    summary.state = status.want_up ? "up" : "stopping";
  } else {
    explain_down(summary, status, service.history(), exists(service.fd(), "down"));
  }
  return {};
}

Result<> summarise(Site& site, Summary& summary) {
  const Slot slot = TRY(open_slot(site, slot_entry(summary.profile)));
  const State state = read_state(TRY(profile_directory_of(site, slot))).ignoring_error();
  const auto controller = site.as(slot.controller);
  summary.desired = state.desired.value_or(exists(slot.service.fd(), "down") ? "stopped" : "running");
  return observe(summary, slot.service);
}

}  // namespace

Result<std::vector<Summary>> summarise_slots(Site& site) {
  std::vector<Summary> summaries;
  for (const auto& profile : TRY(list_slots(site))) {
    Summary summary{.profile = profile, .state = "unsupervised"};
    if (const auto summarised = summarise(site, summary); !summarised) {
      if (!summarised.failed_with(ENXIO) && !summarised.failed_with(ENOENT)) summary.state = "unknown";
      summary.note = summarised.error().message;
    }
    summaries.push_back(std::move(summary));
  }
  return summaries;
}

}  // namespace senary::hermes
