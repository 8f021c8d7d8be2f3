#include "senary/hermes/registration.hpp"

#include "senary/hermes/profiles.hpp"
#include "senary/hermes/saved_variables.hpp"
#include "senary/hermes/stopping.hpp"
#include "senary/sys/cleanup_child.hpp"
#include "senary/sys/directory.hpp"
#include "senary/sys/report.hpp"

namespace senary::hermes {
namespace {

constexpr int most_attempts = 100;
constexpr int most_evictions = 4;
constexpr Millis spawn_timeout = 2s;

Environment changed(Environment variables, const Registration& wanted) {
  for (const auto& [name, value] : wanted.variables) {
    if (value) {
      variables.set(name, *value);
    } else {
      variables.unset(name);
    }
  }
  return variables;
}

Result<> apply_variables(Deployment& deployment, const Slot& slot, const Environment& saved,
                         const Registration& wanted) {
  if (!TRY(slot.read_home())) {
    report::warning("senary did not make {}, so the variables apply once it is registered anew", slot.service.path());
    return {};
  }
  const auto owner = deployment.as(slot.owner);
  Environment before;
  TRY(load_variables(before, slot.service.fd(), "env", verbatim));
  Environment after = before;
  after.update(saved);
  after = changed(after, wanted);
  if (after.values() == before.values()) return {};
  TRY(update_slot_variables(slot.service.fd(), before, after));
  if (slot.service.status().ignoring_error().up()) {
    report::info("gateway {} is running; its new variables apply at its next start", slot.profile());
  }
  return {};
}

Result<> start(Deployment& deployment, const Slot& slot) {
  TRY(record_wish(deployment, slot, Wish::running));
  const auto controller = deployment.as(slot.controller);
  // How the gateway fares is for `start` and `list` to tell; this only lets the caller see it up.
  const control::Order order{.goal = control::Order::Goal::up, .letters = "u", .deadline = now() + spawn_timeout};
  TRY(control::Move::begin(slot.service, order)).wait();
  return {};
}

Result<> supervise_and_start(Deployment& deployment, const Slot& slot, const Registration& wanted) {
  if (!wanted.start) return ensure_supervised(deployment, slot, wanted.start_follows);
  const auto work = [&]() -> Result<> {
    TRY(ensure_supervised(deployment, slot, true));
    return start(deployment, slot);
  };
  const CleanupChild cleanup([&](const std::string& /*note*/) { best_effort(work()); });
  return work();
}

Result<> apply(Deployment& deployment, const Slot& slot, const Registration& wanted) {
  const std::string home = slot.home().value_or(deployment.home());
  if (home != deployment.home()) {
    report::warning("{} belongs to the home {}; unregister it to move it", slot.service.path(), home);
  }
  if (slot.home() && profile_exists(home, slot.profile()).value_or(false)) {
    best_effort(touch(slot.service.fd(), text("data/{}", follows_profile)));
  }
  const std::string profile_dir = TRY(profile_directory_of(deployment, slot));
  if (wanted.variables.empty()) {
    report::check(migrate_saved_variables(profile_dir));
    return supervise_and_start(deployment, slot, wanted);
  }
  const Environment saved = TRY(read_saved_variables(profile_dir));
  TRY(save_variables(profile_dir, changed(saved, wanted)));
  auto applied = apply_variables(deployment, slot, saved, wanted);
  if (applied) applied = supervise_and_start(deployment, slot, wanted);
  if (!applied) best_effort(save_variables(profile_dir, saved));
  return applied;
}

/// Keeps the profile down at the next reconcile. A full volume is no obstacle if it would stay down anyway.
Result<> record_removal(const std::string& profile_dir) {
  const auto recorded = ensure_wish(profile_dir, Wish::stopped);
  if (recorded) return {};
  const auto state = read_state(profile_dir);
  if (state ? state->wants_up() : !is_absent(state)) return recorded;
  report::check(recorded);
  return {};
}

/// If the wish cannot be recorded the slot stays, stopped, since a reconcile would build it anew and start it.
Result<std::string> stop_and_retire(Deployment& deployment, const Slot& slot, bool record) {
  const std::string profile_dir = record ? TRY(profile_directory_of(deployment, slot)) : "";
  // Before the signal, for a container that is waiting to take over.
  if (record) best_effort(record_wish(profile_dir, Wish::stopped));
  best_effort(mark_down(deployment, slot, true));
  TRY(TRY(Stop::begin(deployment, slot, {})).finish());
  // After the exit, because a gateway rewrites the file as it stops; before the rename, for a concurrent reconciler.
  if (const auto recorded = record ? record_removal(profile_dir) : Result<>(); !recorded)
    return within(text("gateway {} is stopped, but stays registered", slot.profile()), recorded.error());
  return retire_slot(deployment, slot);
}

/// Consumes the slot, so that its lock has gone by the time the entry is disposed of.
Result<std::string> remove_slot(Deployment& deployment, Slot&& locked, bool record) {
  const Slot slot = std::move(locked);
  const CleanupChild cleanup([&](const std::string& /*note*/) {
    if (is_in_place(deployment, slot)) best_effort(stop_and_retire(deployment, slot, record));
  });
  return stop_and_retire(deployment, slot, record);
}

}  // namespace

Result<Slot> register_gateway(Deployment& deployment, const std::string& profile, const Registration& wanted) {
  if (wanted.start || wanted.start_follows) TRY(check_not_run_by_cmd(deployment, profile));
  TRY(deployment.tell_scanner(""));
  report::check(prune_and_dispose(deployment, sweep_abandoned(deployment)));
  for (int attempt = 1;; ++attempt) {
    auto slot = lock_slot(deployment, slot_entry(profile));
    const bool is_new = slot.failed_with(ENOENT);
    if (is_new)
      slot = build_slot(deployment, profile, TRY(read_saved_variables(profile_directory(deployment.home(), profile))),
                        true);
    if (slot.failed_with(EEXIST) && attempt < most_attempts) continue;
    if (!slot) return slot;
    const auto applied = apply(deployment, *slot, wanted);
    if (applied) return slot;
    if (is_new) {
      const auto retired = remove_slot(deployment, std::move(*slot), false);
      if (report::check(retired)) report::check(prune_and_dispose(deployment, {*retired}));
    }
    return applied.error();
  }
}

Result<> unregister_gateway(Deployment& deployment, const std::string& profile) {
  Strings retired = sweep_abandoned(deployment);
  auto slot = lock_slot(deployment, slot_entry(profile));
  if (slot.failed_with(ENOENT)) {
    const std::string profile_dir = profile_directory(deployment.home(), profile);
    const auto state = read_state(profile_dir);
    if (state ? state->wants_up() : is_transient(state.error().code)) TRY(record_wish(profile_dir, Wish::stopped));
    // A reconcile that read the state before that has built the slot by now.
    slot = lock_slot(deployment, slot_entry(profile));
  }
  if (!slot.failed_with(ENOENT)) retired.push_back(TRY(remove_slot(deployment, TRY(std::move(slot)), true)));
  return prune_and_dispose(deployment, retired);
}

Result<> check_not_run_by_cmd(Deployment& deployment, const std::string& profile) {
  if (!deployment.is_run_by_cmd(profile)) return {};
  return failure(EBUSY, "gateway {} is run by the container's CMD, unsupervised; stop or restart the container instead",
                 profile);
}

Result<> ensure_supervised(Deployment& deployment, const Slot& slot, bool about_to_start) {
  if (is_supervised(deployment, slot)) return {};
  // Only a senary scanner is known to have finished its scan, and so to have passed the slot over.
  const bool may_make_room = TRY(deployment.tell_scanner("a")) && about_to_start;
  for (int evictions = 0; may_make_room && evictions < most_evictions && !is_supervised(deployment, slot);
       ++evictions) {
    // The scanner gives what room there is to the slots that have no `down`.
    if (evictions == 0) {
      TRY(record_wish(deployment, slot, Wish::running));
    } else if (!TRY(evict_stopped_slot(deployment))) {
      break;
    }
    TRY(deployment.tell_scanner("a"));
  }
  return await_supervision(deployment, slot, now() + supervision_timeout);
}

Result<> record_wish(Deployment& deployment, const Slot& slot, Wish wish) {
  const std::string profile_dir = TRY(profile_directory_of(deployment, slot));
  // `default` always exists, even on a volume where nothing has made the home yet.
  if (slot.profile() == default_profile) best_effort(make_directories(cwd, profile_dir));
  const bool goes_on_running = wish == Wish::running && slot.service.status().ignoring_error().up();
  auto recorded = goes_on_running ? ensure_wish(profile_dir, wish) : record_wish(profile_dir, wish);
  if (!recorded && wish == Wish::running) return recorded;
  // In a slot of root's, the service user can control the gateway but not write `down`.
  const auto marked = mark_down(deployment, slot, wish == Wish::stopped);
  if (!marked.failed_with(EACCES)) return recorded ? marked : recorded;
  report::check(marked);
  return recorded;
}

}  // namespace senary::hermes
