#include "senary/hermes/reconciler.hpp"

#include <algorithm>
#include <array>
#include <ctime>
#include <list>

#include "senary/hermes/profiles.hpp"
#include "senary/hermes/stopping.hpp"
#include "senary/hermes/survey.hpp"
#include "senary/sys/directory.hpp"
#include "senary/sys/lock.hpp"
#include "senary/sys/report.hpp"

namespace senary::hermes {
namespace {

constexpr const char* boot_log = "container-boot.log";
constexpr off_t largest_boot_log = off_t{256} << 10U;

struct Removal {
  Step* step;
  Slot slot;
  std::optional<Result<control::Move>> stop = {};
};

/// Stops the orphans side by side, and adds their dot names to `retired`.
void retire_orphans(Site& site, std::span<Step> steps, Strings& retired) {
  std::list<Removal> removals;
  for (Step& step : steps) {
    auto slot = lock_slot(site, slot_entry(step.profile));
    if (slot.failed_with(ENOENT)) continue;
    if (!report::check(slot)) {
      step.action = Action::skipped;
    } else if (!is_orphan(site, *slot)) {
      step.action = Action::kept;
    } else {
      Removal& removal = removals.emplace_back(Removal{&step, std::move(*slot)});
      best_effort(mark_down(site, removal.slot, true));
      removal.stop.emplace(begin_stop(site, removal.slot));
    }
  }
  for (Removal& removal : removals) {
    Result<control::Move>& stop = *removal.stop;
    const auto stopped = stop ? finish_stop(site, removal.slot, *stop) : stop.error();
    const auto entry = stopped ? retire_slot(site, removal.slot) : stopped.error();
    if (report::check(entry)) {
      retired.push_back(*entry);
    } else {
      removal.step->action = Action::skipped;
    }
  }
}

Result<> add_slot(Site& site, Step& step) {
  const std::string profile_dir = profile_directory(site.home(), step.profile);
  report::check(remove_stale_files(profile_dir));
  auto variables = read_kept_variables(profile_dir);
  if (!variables && is_transient(variables.error().code)) {
    step.action = Action::skipped;
    return variables.error();
  }
  if (!variables) {
    report::warning("{}; gateway {} stays down", variables.error().message, step.profile);
    step.action = Action::registered;
  }
  const auto slot =
      build_slot(site, step.profile, std::move(variables).ignoring_error(), step.action != Action::started);
  if (slot) return {};
  step.action = slot.failed_with(EEXIST) ? Action::kept : Action::skipped;
  return step.action == Action::kept ? Result<>() : slot.error();
}

/// A slot is built with no status, and the scanner takes its logger on last.
bool is_new_and_taken_on(Site& site, const Step& step) {
  return (step.action == Action::started || step.action == Action::registered) &&
         exists(site.scan_dir(), slot_entry(step.profile) + "/log/supervise/status");
}

/// `scan_is_over` is known only of a senary scanner.
void await_slots(Site& site, const std::vector<Step>& plan, bool scan_is_over) {
  Instant deadline = now() + supervision_patience;
  for (const Step& step : plan) {
    if (step.action == Action::removed || step.action == Action::skipped) continue;
    if (scan_is_over && is_new_and_taken_on(site, step)) continue;
    const auto slot = open_slot(site, slot_entry(step.profile));
    // Stock s6 starts a process a service, so the time is counted from the last sign of progress.
    if (slot && report::check(await_supervision(site, *slot, deadline)) && now() < deadline) {
      deadline = now() + supervision_patience;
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

bool apply_plan(Site& site, std::vector<Step>& plan, bool scan) {
  Strings retired = sweep_abandoned(site);
  const auto is_removal = [](const Step& step) { return step.action == Action::removed; };
  const auto removals = static_cast<size_t>(std::count_if(plan.begin(), plan.end(), is_removal));
  for (size_t first = 0; first < removals; first += slots_at_once) {
    retire_orphans(site, std::span(plan).subspan(first, std::min(slots_at_once, removals - first)), retired);
  }

  bool complete = true;
  for (Step& step : plan) {
    if (step.action != Action::started && step.action != Action::registered) continue;
    if (const auto model = site.model(); !model) {
      if (std::exchange(complete, false)) report::error(model.error());
      step.action = Action::skipped;
    } else if (const auto added = add_slot(site, step); !added) {
      report::emit(report::Level::error, added.error().message, step.profile);
      complete = false;
    }
  }

  const Result<bool> told = scan ? site.tell_scanner(retired.empty() ? "a" : "an") : Error{ENXIO, ""};
  if (!told.failed_with(ENXIO)) report::check(told);
  for (const auto& entry : retired) report::check(dispose_of(site, entry, static_cast<bool>(told)));
  if (told) await_slots(site, plan, *told);
  return complete;
}

Result<> append_boot_log(const std::string& home, const std::vector<Step>& steps) {
  const std::string stamp = local_stamp();
  std::string lines;
  for (const Step& step : steps) lines += text("{} {}\n", stamp, describe_step(step));
  const std::string path = home + "/logs";
  TRY(make_directories(cwd, path));
  const auto appended = append_to_log(TRY(open_directory(cwd, path)), lines);
  return appended ? appended : within(path, appended.error());
}

}  // namespace senary::hermes
