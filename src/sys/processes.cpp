#include "senary/sys/processes.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "senary/sys/directory.hpp"

namespace senary {
namespace {

std::string read_entry(pid_t pid, const char* entry) {
  const auto file = open_at(cwd, text("/proc/{}/{}", pid, entry), O_RDONLY);
  return file ? read_all(*file, size_t{4} << 20U, entry).value_or("") : "";
}

}  // namespace

std::optional<ProcessInfo> inspect_process(pid_t pid) {
  const std::string line = read_entry(pid, "stat");
  const size_t name_start = line.find('(');
  const size_t name_end = line.rfind(')');
  if (name_end == std::string::npos) return std::nullopt;
  // Fields are numbered as in proc(5); the first after the name is 3.
  const Strings fields = split(std::string_view(line).substr(name_end + 1));
  if (fields.size() < 20) return std::nullopt;
  const auto field = [&](size_t number) { return parse_unsigned(fields[number - 3], UINT64_MAX).value_or(0); };
  constexpr uint64_t kernel_thread = 0x200000;
  return ProcessInfo{
      .pid = pid,
      .parent = static_cast<pid_t>(field(4)),
      .group = static_cast<pid_t>(field(5)),
      .inert = ((fields[0] == "Z" || fields[0] == "X") && field(20) <= 1) || (field(9) & kernel_thread) != 0,
      .start_time = field(22),
      .name = line.substr(name_start + 1, name_end - name_start - 1),
      .wait_status = fields.size() >= 50 ? static_cast<int>(field(52)) : 0};
}

Result<std::vector<ProcessInfo>> list_processes() {
  if (TRY(read_link(cwd, "/proc/self")) != text("{}", getpid())) {
    return failure(ENOENT, "/proc belongs to another PID namespace");
  }
  std::vector<ProcessInfo> processes;
  for (const auto& name : TRY(list_directory(cwd, "/proc"))) {
    const auto pid = parse_unsigned(name, INT32_MAX);
    if (auto info = pid ? inspect_process(static_cast<pid_t>(*pid)) : std::nullopt)
      processes.push_back(std::move(*info));
  }
  return processes;
}

std::optional<uid_t> process_uid(pid_t pid) {
  const std::string status = read_entry(pid, "status");
  const size_t label = status.find("\nUid:\t");
  if (label == std::string::npos) return std::nullopt;
  const size_t start = label + 6;
  const auto uid = parse_unsigned(std::string_view(status).substr(start, status.find('\t', start) - start));
  return uid ? std::optional(static_cast<uid_t>(*uid)) : std::nullopt;
}

Strings process_arguments(pid_t pid) { return unpack_strings(read_entry(pid, "cmdline")); }

Result<Fd> open_process(pid_t pid) {
  Fd process(static_cast<int>(syscall(SYS_pidfd_open, pid, 0)));
  if (!process) return os_error("open process {}", pid);
  return process;
}

bool group_is_alive(pid_t group) {
  if (kill(-group, 0) != 0 && errno == ESRCH) return false;
  // Zombies count for kill, and an init that does not reap leaves them for ever.
  const auto processes = list_processes();
  return !processes || std::any_of(processes->begin(), processes->end(),
                                   [&](const ProcessInfo& one) { return one.group == group && !one.inert; });
}

}  // namespace senary
