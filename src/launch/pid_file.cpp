#include "senary/launch/pid_file.hpp"

#include <sys/prctl.h>
#include <unistd.h>

#include "senary/sys/child.hpp"
#include "senary/sys/processes.hpp"
#include "senary/sys/trust.hpp"

namespace senary::launch {
namespace {

constexpr int deepest_descent = 64;

bool may_have_written(pid_t pid, const FileInfo& file) {
  const auto process = pid == 1 || pid == getpid() ? std::nullopt : inspect_process(pid);
  if (!process || process->inert) return false;
  const WallTime written_at(std::chrono::seconds(file.st_mtim.tv_sec) + Duration(file.st_mtim.tv_nsec));
  // A file's time lags by up to a tick of the kernel.
  return wall_now() - since_boot() + from_ticks(process->start_time) <= written_at + 10ms;
}

}  // namespace

PidFile::PidFile(std::string path)
    : path_(std::move(path)), adopts_orphans_(prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == 0) {}

Result<pid_t> PidFile::read() const {
  const std::string content = TRY(read_file(cwd, path_, 4096));
  const auto pid = parse_unsigned(trim(std::string_view(content).substr(0, content.find('\n'))), INT32_MAX);
  if (!pid || *pid == 0) return failure(EINVAL, "{} does not hold a pid", path_);
  return static_cast<pid_t>(*pid);
}

bool PidFile::is_ours(pid_t pid) const {
  if (has_child(pid)) return true;
  auto process = inspect_process(pid);
  if (!process || process->inert || pid == getpid()) return false;
  if (!adopts_orphans_) {
    const auto self = inspect_process(getpid());
    return self && process->start_time >= self->start_time;
  }
  for (int depth = 0; process && depth < deepest_descent; ++depth) {
    if (process->parent == getpid()) return true;
    process = inspect_process(process->parent);
  }
  return false;
}

Result<pid_t> PidFile::daemon(std::string_view program) const {
  const auto pid = read();
  if (!pid) return within(text("{} has exited", program), pid.error());
  if (is_ours(*pid)) return pid;
  return failure(ESRCH, "{} names pid {}, which is no process that {} has started", path_, *pid, program);
}

Result<> PidFile::remove_if_stale() const {
  const auto pid = read();
  if (!pid) return {};
  // Root must not be led by a user's link to remove a file elsewhere.
  const Traced dir = TRY(reach_unredirected(cwd, dir_name(path_)));
  const std::string name(base_name(path_));
  const FileInfo info = TRY(inspect(dir.file, name, Links::refuse));
  return !S_ISREG(info.st_mode) || may_have_written(*pid, info) ? Result<>() : remove_file(dir.file, name);
}

}  // namespace senary::launch
