#include "senary/cli/json.hpp"
#include "senary/cli/table.hpp"
#include "senary/commands/catalog.hpp"
#include "senary/commands/gateway_options.hpp"
#include "senary/control/observer.hpp"
#include "senary/hermes/profiles.hpp"
#include "senary/hermes/serving.hpp"
#include "senary/hermes/slots.hpp"
#include "senary/hermes/state_file.hpp"
#include "senary/sys/signals.hpp"

namespace senary::commands {
namespace {

using namespace hermes;
using Reason = control::Diagnosis::Reason;

constexpr int bad_configuration = 78;

/// What `gateway list` shows of a slot.
struct Summary {
  std::string profile;
  std::string desired = {};
  /// The observer's, with a note in a gateway's terms.
  control::Diagnosis diagnosis = {};
};

std::string note_for(const Summary& summary, const control::Observation& seen) {
  const control::Diagnosis& found = summary.diagnosis;
  const std::string end = describe_exit(seen.status.wait_status);
  if (!seen.own_note.empty()) return found.note;
  if (found.pid != 0) return found.unwell ? found.note : "";
  if (seen.status.want_up && !seen.history.problem.empty()) return seen.history.problem;
  if (seen.status.want_up) return found.last_exit ? "restarting after " + end : "about to start";
  if (found.state == control::State::failed && found.last_exit == bad_configuration)
    return text("bad configuration ({}); fix it, then: senary gateway start {}", end, summary.profile);
  const bool has_quit = found.reason == Reason::gave_up || (!seen.under_senary && !seen.has_down_file);
  if (has_quit && found.last_exit == 0 && summary.desired == "running")
    return text("it exited 0 by itself, so it stays down; see its log, then: senary gateway start {}", summary.profile);
  if (seen.has_down_file && found.last_exit == 0 && summary.desired == "stopped") return "stopped";
  if (!seen.history.gave_up.empty()) return seen.history.gave_up;
  if (found.reason != Reason::stopped && found.reason != Reason::never_started) return found.note;
  if (!seen.has_down_file)
    return found.last_exit && summary.desired != "stopped" ? "not restarted after " + end : "stopped";
  if (summary.desired == "running") return "registered down, although the profile wants it up";
  return found.last_exit ? "stopped" : "not started";
}

Result<> summarise(Deployment& deployment, Summary& summary) {
  const Slot slot = TRY(open_slot(deployment, slot_entry(summary.profile)));
  const auto state = read_state(TRY(profile_directory_of(deployment, slot))).ignoring_error();
  const bool is_served = state.wants_up() && is_multiplexed(deployment, summary.profile);
  const bool is_default_up = is_served && has_running_gateway(deployment, default_profile);
  const auto controller = deployment.as(slot.controller);
  summary.desired = state.desired.value_or(exists(slot.service.fd(), "down") ? "stopped" : "running");
  if (!TRY(slot.service.supervised())) return failure(ENXIO, "no supervisor has taken up the slot");
  const control::Observation seen = TRY(control::observe(slot.service));
  summary.diagnosis = control::judge(seen, wall_now());
  const bool is_idle = summary.diagnosis.state == control::State::down;
  summary.diagnosis.note = note_for(summary, seen);
  if (is_served && is_idle)
    summary.diagnosis.note =
        is_default_up ? "gateway default serves it" : "gateway default, which would serve it, is down";
  return {};
}

Result<std::vector<Summary>> summarise_slots(Deployment& deployment) {
  std::vector<Summary> summaries;
  for (const auto& profile : TRY(list_slots(deployment))) {
    Summary summary{.profile = profile};
    if (const auto summarised = summarise(deployment, summary); !summarised) {
      const bool is_unsupervised = summarised.failed_with(ENXIO) || summarised.failed_with(ENOENT);
      summary.diagnosis = {.state = is_unsupervised ? control::State::unsupervised : control::State::unknown,
                           .note = summarised.error().message};
    }
    summaries.push_back(std::move(summary));
  }
  return summaries;
}

constexpr auto options = with_deployment_options(Option{0, "json", nullptr, "Print a JSON array"});

Result<int> run(const Invocation& call) {
  hermes::Deployment deployment = TRY(open_deployment(call));
  std::vector<JsonObject> objects;
  std::vector<Strings> rows{{"PROFILE", "STATE", "PID", "DESIRED", "LAST EXIT", "NOTE"}};
  for (const auto& [profile, desired, found] : TRY(summarise_slots(deployment))) {
    rows.push_back({profile, std::string(name_of(found.state)), found.pid != 0 ? text("{}", found.pid) : "-", desired,
                    found.last_exit ? text("{}", *found.last_exit) : "-", found.note});
    objects.emplace_back()
        .string("profile", profile)
        .string("state", name_of(found.state))
        .number("pid", found.pid != 0 ? std::optional(found.pid) : std::nullopt)
        .string("desired", desired)
        .number("last_exit", found.last_exit)
        .string("note", found.note);
  }
  TRY(print(call.has("json") ? json_array(objects) : format_table(rows)));
  return 0;
}

}  // namespace

constinit const Command senary_gateway_list{
    .name = "senary gateway list",
    .group = gateway_group,
    .summary = "Show each gateway, and why it is down if it is",
    .options = options,
    .run = run,
};

}  // namespace senary::commands
