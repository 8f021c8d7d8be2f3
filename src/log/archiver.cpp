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
  while (step_ != Step::idle && step_ != Step::wait && cooldown_.is_over()) {
    const auto next = take_step(dir);
    if (!next) return cooldown_.start(action_.path, next.error());
    step_ = *next;
  }
}

void Archiver::child_died(pid_t pid, int wait_status) {
  if (step_ != Step::wait || pid != processor_) return;
  step_ = wait_status == 0 ? Step::commit : Step::spawn;
  if (wait_status != 0)
    cooldown_.start(action_.path, failure(0, "processor failed with {}", describe_exit(wait_status)));
}

Result<Archiver::Step> Archiver::take_step(FdView dir) {
  switch (step_) {
    case Step::spawn: return spawn_processor(dir);
    case Step::commit: TRY(commit(dir)); return Step::archive_processed;
    case Step::archive_previous: TRY(archive(dir, "previous", ".s")); return Step::trim;
    case Step::archive_processed: TRY(archive(dir, "processed", ".s")); return Step::trim;
    case Step::trim: TRY(trim_archives(dir, action_.rotation, action_.path)); return Step::idle;
    default: return step_;
  }
}

Result<Archiver::Step> Archiver::spawn_processor(FdView dir) {
  auto previous = open_regular(dir, "previous", O_RDONLY, Links::refuse);
  if (previous.failed_with(ENOENT)) {
    TRY(remove_file(dir, "processed"));
    return Step::idle;
  }
  const Fd input = TRY(previous);
  const Fd state = TRY(open_regular(dir, "state", O_RDONLY | O_CREAT, Links::refuse, 0666));
  processed_ = TRY(create_afresh(dir, "processed"));
  new_state_ = TRY(create_afresh(dir, "newstate"));
  processor_ =
      TRY(spawn({.arguments = action_.rotation.processor,
                 .directory = dir,
                 .redirections = {{input.get(), 0}, {processed_.get(), 1}, {state.get(), 4}, {new_state_.get(), 5}}}));
  return Step::wait;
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
