#include "senary/hermes/reconciler.hpp"

#include <algorithm>
#include <array>
#include <ctime>
#include <list>

#include "senary/hermes/gateway_lock.hpp"
#include "senary/hermes/profiles.hpp"
#include "senary/hermes/saved_variables.hpp"
#include "senary/hermes/stopping.hpp"
#include "senary/sys/directory.hpp"
#include "senary/sys/lock.hpp"
#include "senary/sys/report.hpp"

namespace senary::hermes {
namespace {

constexpr off_t largest_boot_log = off_t{256} << 10U;

FoundProfile with_state(const std::string& home, const std::string& name) {
  const auto state = read_state(profile_directory(home, name));
  const bool has_file = !state.failed_with(ENOENT);
  // A slot that was made down now would be kept so by every later pass.
  if (!state && is_transient(state.error().code)) {
    report::warning("{}; skipping profile {} until the next pass", state.error().message, name);
    return {.name = name, .usable = false};
  }
  if (!state && has_file) report::warning("{}; profile {} counts as stopped", state.error().message, name);
  return {.name = name, .state = state ? *state : State(), .has_state_file = has_file};
}

/// Nothing for an entry of profiles/ that is no profile.
std::optional<FoundProfile> examine(const std::string& home, const std::string& name) {
  if (name == default_profile) {
    report::warning("skipping {}/profiles/default: the default profile is the home itself", home);
    return FoundProfile{.name = "profiles/default", .usable = false};
  }
  const auto present = profile_exists(home, name);
  if (present && !*present) return std::nullopt;
  const auto usable = present ? check_profile_name(name) : present.error();
  if (usable) return with_state(home, name);
  report::warning("skipping a profile: {}", usable.error().message);
  return FoundProfile{.name = name, .usable = false};
}

/// Whether senary made the slot for a profile of this home which is certainly gone.
bool is_orphan(const Deployment& deployment, const Slot& slot) {
  return slot.home() == deployment.home() && exists(slot.service.fd(), text("data/{}", follows_profile)) &&
         !profile_exists(deployment.home(), slot.profile()).value_or(true);
}

struct Removal {
  PlanEntry* entry;
  Slot slot;
  std::optional<Result<Stop>> stop = {};
};

/// Stops the orphans side by side, and adds their dot names to `retired`.
void retire_orphans(Deployment& deployment, std::span<PlanEntry> entries, Strings& retired) {
  std::list<Removal> removals;
  for (PlanEntry& entry : entries) {
    auto slot = lock_slot(deployment, slot_entry(entry.profile));
    if (slot.failed_with(ENOENT)) continue;
    if (!report::check(slot)) {
      entry.action = Action::skipped;
    } else if (!is_orphan(deployment, *slot)) {
      entry.action = Action::kept;
    } else {
      Removal& removal = removals.emplace_back(Removal{&entry, std::move(*slot)});
      best_effort(mark_down(deployment, removal.slot, true));
      removal.stop.emplace(Stop::begin(deployment, removal.slot, {}));
    }
  }
  for (Removal& removal : removals) {
    Result<Stop>& stop = *removal.stop;
    const auto stopped = stop ? stop->finish() : stop.error();
    const auto entry = stopped ? retire_slot(deployment, removal.slot) : stopped.error();
    if (report::check(entry)) {
      retired.push_back(*entry);
    } else {
      removal.entry->action = Action::skipped;
    }
  }
}

Result<> add_slot(Deployment& deployment, PlanEntry& entry) {
  const std::string profile_dir = profile_directory(deployment.home(), entry.profile);
  report::check(remove_stale_files(profile_dir));
  if (entry.seeds_state && !exists(cwd, text("{}/{}", profile_dir, state_file)))
    report::check(record_wish(profile_dir, Wish::running));
  // A stop that finds no slot writes the state under this lock and then looks again, so either we see its wish, or it
  // sees our slot.
  const auto turn = entry.action == Action::started ? open_for_writing(profile_dir) : Fd();
  if (entry.action == Action::started && entry.prior_state != "stopped" &&
      read_state(profile_dir).ignoring_error().desired == "stopped") {
    entry.prior_state = "stopped";
    entry.action = Action::registered;
  }
  auto variables = read_saved_variables(profile_dir);
  if (!variables && is_transient(variables.error().code)) {
    entry.action = Action::skipped;
    return variables.error();
  }
  if (!variables) {
    report::warning("{}; gateway {} stays down", variables.error().message, entry.profile);
    entry.action = Action::registered;
  }
  const auto slot =
      build_slot(deployment, entry.profile, std::move(variables).ignoring_error(), entry.action != Action::started);
  if (slot) return {};
  entry.action = slot.failed_with(EEXIST) ? Action::kept : Action::skipped;
  return entry.action == Action::kept ? Result<>() : slot.error();
}

/// A slot is built with no status, and the scanner takes its logger on last.
bool is_new_and_taken_on(Deployment& deployment, const PlanEntry& entry) {
  return (entry.action == Action::started || entry.action == Action::registered) &&
         exists(deployment.scan_dir(), slot_entry(entry.profile) + "/log/supervise/status");
}

/// `scan_is_over` is known only of a senary scanner.
void await_slots(Deployment& deployment, const std::vector<PlanEntry>& plan, bool scan_is_over) {
  Instant deadline = now() + supervision_timeout;
  for (const PlanEntry& entry : plan) {
    if (entry.action == Action::removed || entry.action == Action::skipped) continue;
    if (scan_is_over && is_new_and_taken_on(deployment, entry)) continue;
    const auto slot = open_slot(deployment, slot_entry(entry.profile));
    // Stock s6 starts a process a service, so the time is counted from the last sign of progress.
    if (slot && report::check(await_supervision(deployment, *slot, deadline)) && now() < deadline) {
      deadline = now() + supervision_timeout;
    }
  }
}

std::string local_stamp() {
  const time_t seconds = whole_seconds(wall_now().time_since_epoch());
  tm parts{};
  localtime_r(&seconds, &parts);
  std::array<char, 40> stamp{};
  return {stamp.data(), strftime(stamp.data(), stamp.size(), "%Y-%m-%dT%H:%M:%S%z", &parts)};
}

Result<> append_to_log(FdView logs, std::string_view lines) {
  // Two passes that both rotated would lose the older log.
  best_effort(lock_directory(logs, now() + 2s, "logs"));
  if (const auto info = inspect(logs, boot_log); info && S_ISREG(info->st_mode) && info->st_size >= largest_boot_log) {
    TRY(rename_at(logs, boot_log, text("{}.1", boot_log)));
  }
  TRY(touch(logs, boot_log));
  return write_all(TRY(open_regular(logs, boot_log, O_WRONLY | O_APPEND)), lines, boot_log);
}

}  // namespace

Result<Survey> survey_deployment(Deployment& deployment, const std::optional<Strings>& only) {
  const std::set<std::string> chosen = only ? std::set(only->begin(), only->end()) : std::set<std::string>();
  const auto is_chosen = [&](const std::string& name) { return !only || chosen.contains(name); };
  Survey survey;
  // Slots come first: `unregister` records its stop before the slot goes, so a state that is read later is current.
  for (const auto& name : TRY(list_slots(deployment))) {
    if (is_chosen(name)) survey.slots.insert(name);
  }
  if (is_chosen(default_profile)) survey.profiles.push_back(with_state(deployment.home(), default_profile));

  const auto names = list_directory(cwd, deployment.home() + "/profiles");
  if (!names && !names.failed_with(ENOENT)) report::warning("{}; no slot is removed", names.error().message);
  for (const auto& name : names ? *names : Strings()) {
    if (auto profile = is_chosen(name) ? examine(deployment.home(), name) : std::nullopt)
      survey.profiles.push_back(*profile);
  }

  std::set<std::string> found;
  for (const auto& profile : survey.profiles) found.insert(profile.name);
  for (const auto& name : survey.slots) {
    if (!names || found.contains(name)) continue;
    if (const auto slot = open_slot(deployment, slot_entry(name)); slot && is_orphan(deployment, *slot))
      survey.orphans.insert(name);
  }
  for (const auto& name : chosen) {
    if (!found.contains(name) && !survey.slots.contains(name))
      report::warning("{} has no profile {}", deployment.home(), quote(name));
  }
  return survey;
}

bool apply_plan(Deployment& deployment, std::vector<PlanEntry>& plan, bool scan) {
  Strings retired = sweep_abandoned(deployment);
  const auto is_removal = [](const PlanEntry& entry) { return entry.action == Action::removed; };
  const auto removals = static_cast<size_t>(std::count_if(plan.begin(), plan.end(), is_removal));
  for (size_t first = 0; first < removals; first += slots_at_once) {
    retire_orphans(deployment, std::span(plan).subspan(first, std::min(slots_at_once, removals - first)), retired);
  }

  bool complete = true;
  for (PlanEntry& entry : plan) {
    if (entry.action == Action::removed || entry.action == Action::skipped) continue;
    report::check(migrate_saved_variables(profile_directory(deployment.home(), entry.profile)));
    if (entry.action == Action::kept) continue;
    if (const auto source = deployment.slot_template(); !source) {
      if (std::exchange(complete, false)) report::error(source.error());
      entry.action = Action::skipped;
    } else if (const auto added = add_slot(deployment, entry); !added) {
      report::emit(report::Level::error, added.error().message, entry.profile);
      complete = false;
    }
  }

  const Result<bool> told = scan ? deployment.tell_scanner(retired.empty() ? "a" : "an") : Error{ENXIO, ""};
  if (!told.failed_with(ENXIO)) report::check(told);
  for (const auto& entry : retired) report::check(dispose_of(deployment, entry, static_cast<bool>(told)));
  if (told) await_slots(deployment, plan, *told);
  return complete;
}

Result<> append_boot_log(const std::string& home, const std::vector<PlanEntry>& entries) {
  const std::string stamp = local_stamp();
  std::string lines;
  for (const PlanEntry& entry : entries) {
    const char* prior_exit = read_prior_exit(profile_directory(home, entry.profile));
    lines += text("{} {} prior_exit={}\n", stamp, describe_entry(entry), prior_exit);
  }
  const std::string path = home + "/logs";
  TRY(make_directories(cwd, path));
  const auto appended = append_to_log(TRY(open_directory(cwd, path)), lines);
  return appended ? appended : within(path, appended.error());
}

}  // namespace senary::hermes
