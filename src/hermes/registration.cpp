#include "senary/hermes/registration.hpp"

#include "senary/hermes/profiles.hpp"
#include "senary/hermes/stopping.hpp"
#include "senary/sys/directory.hpp"
#include "senary/sys/report.hpp"

namespace senary::hermes {
namespace {

constexpr int most_attempts = 100;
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

Result<> apply_variables(Site& site, const Slot& slot, const Environment& kept, const Registration& wanted) {
  if (!TRY(slot.read_home())) {
    report::warning("senary did not make {}, so the variables apply once it is registered anew", slot.service.path());
    return {};
  }
  const auto owner = site.as(slot.owner);
  Environment before;
  TRY(load_variables(before, slot.service.fd(), "env", verbatim));
  Environment after = before;
  after.update(kept);
  after = changed(after, wanted);
  if (after.values() == before.values()) return {};
  TRY(update_slot_variables(slot.service.fd(), before, after));
  if (slot.service.status().ignoring_error().up()) {
    report::info("gateway {} is running; its new variables apply at its next start", slot.profile());
  }
  return {};
}

Result<> start(Site& site, const Slot& slot) {
  TRY(record_wish(site, slot, Wish::running));
  const auto controller = site.as(slot.controller);
  // How the gateway fares is for `start` and `list` to tell; this only lets the caller see it up.
  TRY(command_and_await(slot.service, "u", Goal::up, now() + spawn_timeout));
  return {};
}

Result<> apply(Site& site, const Slot& slot, const Registration& wanted) {
  TRY(ensure_supervised(site, slot));
  const std::string home = slot.home().value_or(site.home());
  if (home != site.home()) {
    report::warning("{} belongs to the home {}; unregister it to move it", slot.service.path(), home);
  }
  if (slot.home() && profile_exists(home, slot.profile()).value_or(false)) {
    best_effort(touch(slot.service.fd(), text("data/{}", follows_profile)));
  }
  if (wanted.variables.empty()) return wanted.start ? start(site, slot) : Result<>();

  const std::string profile_dir = TRY(profile_directory_of(site, slot));
  const Environment kept = TRY(read_kept_variables(profile_dir));
  TRY(keep_variables(profile_dir, changed(kept, wanted)));
  auto applied = apply_variables(site, slot, kept, wanted);
  if (applied && wanted.start) applied = start(site, slot);
  if (!applied) best_effort(keep_variables(profile_dir, kept));
  return applied;
}

/// Consumes the slot, so that its lock has gone by the time the entry is disposed of.
Result<std::string> stop_and_retire(Site& site, Slot&& locked, bool record) {
  const Slot slot = std::move(locked);
  best_effort(mark_down(site, slot, true));
  control::Move stop = TRY(begin_stop(site, slot));
  TRY(finish_stop(site, slot, stop));
  // After the exit, because a gateway rewrites the file as it stops; before the rename, for a concurrent reconciler.
  if (record) report::check(record_wish(TRY(profile_directory_of(site, slot)), Wish::stopped));
  return retire_slot(site, slot);
}

}  // namespace

Result<Slot> register_gateway(Site& site, const std::string& profile, const Registration& wanted) {
  TRY(site.tell_scanner(""));
  report::check(prune_and_dispose(site, sweep_abandoned(site)));
  for (int attempt = 1;; ++attempt) {
    auto slot = lock_slot(site, slot_entry(profile));
    const bool is_new = slot.failed_with(ENOENT);
    if (is_new)
      slot = build_slot(site, profile, TRY(read_kept_variables(profile_directory(site.home(), profile))), true);
    if (slot.failed_with(EEXIST) && attempt < most_attempts) continue;
    if (!slot) return slot;
    const auto applied = apply(site, *slot, wanted);
    if (applied) return slot;
    if (is_new) {
      const auto retired = stop_and_retire(site, std::move(*slot), false);
      if (report::check(retired)) report::check(prune_and_dispose(site, {*retired}));
    }
    return applied.error();
  }
}

Result<> unregister_gateway(Site& site, const std::string& profile) {
  Strings retired = sweep_abandoned(site);
  auto slot = lock_slot(site, slot_entry(profile));
  if (slot.failed_with(ENOENT)) {
    const std::string profile_dir = profile_directory(site.home(), profile);
    if (read_state(profile_dir).ignoring_error().wants_up()) TRY(record_wish(profile_dir, Wish::stopped));
  } else {
    if (!slot) return slot.error();
    retired.push_back(TRY(stop_and_retire(site, std::move(*slot), true)));
  }
  return prune_and_dispose(site, retired);
}

Result<> ensure_supervised(Site& site, const Slot& slot) {
  if (is_supervised(site, slot)) return {};
  TRY(site.tell_scanner("a"));
  return await_supervision(site, slot, now() + supervision_patience);
}

Result<> record_wish(Site& site, const Slot& slot, Wish wish) {
  const std::string profile_dir = TRY(profile_directory_of(site, slot));
  // `default` always exists, even on a volume where nothing has made the home yet.
  if (slot.profile() == default_profile) best_effort(make_directories(cwd, profile_dir));
  auto recorded = record_wish(profile_dir, wish);
  if (!recorded && wish == Wish::running) return recorded;
  // In a slot of root's, the service user can control the gateway but not write `down`.
  const auto marked = mark_down(site, slot, wish == Wish::stopped);
  if (!marked.failed_with(EACCES)) return recorded ? marked : recorded;
  report::check(marked);
  return recorded;
}

}  // namespace senary::hermes
