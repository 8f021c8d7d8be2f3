#include "senary/log/archiver.hpp"

#include <unistd.h>

#include "senary/sys/signals.hpp"
#include "senary/sys/spawn.hpp"

namespace senary::log {
namespace {

/// A new file, so that what is left of an earlier processor cannot write to it.
Result<Fd> create_afresh(FdView dir, const char* name) {
  TRY(remove_file(dir, name));
  return open_at(dir, name, O_WRONLY | O_CREAT | O_EXCL, 0666);
}

}  // namespace

void Archiver::advance(FdView dir) {
  while (phase_ != Phase::idle && phase_ != Phase::wait && cooldown_.is_over()) {
    const auto next = take_step(dir);
    if (!next) return cooldown_.start(action_.path, next.error());
    phase_ = *next;
  }
}

void Archiver::child_died(pid_t pid, int wait_status) {
  if (phase_ != Phase::wait || pid != processor_) return;
  phase_ = wait_status == 0 ? Phase::commit : Phase::spawn;
  if (wait_status != 0)
    cooldown_.start(action_.path, failure(0, "processor failed with {}", describe_exit(wait_status)));
}

Result<Archiver::Phase> Archiver::take_step(FdView dir) {
  switch (phase_) {
    case Phase::spawn: return spawn_processor(dir);
    case Phase::commit: TRY(commit(dir)); return Phase::archive_processed;
    case Phase::archive_previous: TRY(archive(dir, "previous", ".s")); return Phase::trim;
    case Phase::archive_processed: TRY(archive(dir, "processed", ".s")); return Phase::trim;
    case Phase::trim: TRY(trim_archives(dir, action_.rotation, action_.path)); return Phase::idle;
    default: return phase_;
  }
}

Result<Archiver::Phase> Archiver::spawn_processor(FdView dir) {
  auto previous = open_regular(dir, "previous", O_RDONLY, Links::refuse);
  if (previous.failed_with(ENOENT)) {
    TRY(remove_file(dir, "processed"));
    return Phase::idle;
  }
  const Fd input = TRY(previous);
  const Fd state = TRY(open_regular(dir, "state", O_RDONLY | O_CREAT, Links::refuse, 0666));
  processed_ = TRY(create_afresh(dir, "processed"));
  new_state_ = TRY(create_afresh(dir, "newstate"));
  processor_ =
      TRY(spawn({.arguments = action_.rotation.processor,
                 .directory = dir,
                 .redirections = {{input.get(), 0}, {processed_.get(), 1}, {state.get(), 4}, {new_state_.get(), 5}}}));
  return Phase::wait;
}

Result<> Archiver::commit(FdView dir) {
  if (fsync(processed_.get()) != 0) return os_error("sync processed");
  if (fsync(new_state_.get()) != 0) return os_error("sync newstate");
  // From here on, recovery takes `processed` and discards `previous`.
  TRY(set_mode(processed_, modes_.complete, "processed"));
  TRY(remove_file(dir, "previous"));
  if (auto renamed = rename_at(dir, "newstate", "state"); !renamed && !renamed.failed_with(ENOENT)) return renamed;
  processed_.reset();
  new_state_.reset();
  return {};
}

}  // namespace senary::log
