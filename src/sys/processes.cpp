#include "senary/sys/processes.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>
#include <map>

#include "senary/sys/directory.hpp"

namespace senary {
namespace {

std::string read_entry(pid_t pid, const char* entry) {
  const auto file = open_at(cwd, text("/proc/{}/{}", pid, entry), O_RDONLY);
  return file ? read_all(*file, size_t{4} << 20U, entry).ignoring_error() : "";
}

/// The first number on a line of /proc/PID/status.
std::optional<uint64_t> status_field(std::string_view status, const char* name, int base) {
  const std::string label = text("\n{}:\t", name);
  const size_t found = status.find(label);
  if (found == std::string_view::npos) return std::nullopt;
  status.remove_prefix(found + label.size());
  return parse_unsigned(status.substr(0, status.find_first_of("\t\n")), UINT64_MAX, base);
}

std::optional<bool> is_in_mask(std::string_view status, const char* name, int signal) {
  const auto mask = status_field(status, name, 16);
  return mask ? std::optional((*mask >> static_cast<unsigned>(signal - 1) & 1U) != 0) : std::nullopt;
}

Result<std::vector<pid_t>> list_pids() {
  if (TRY(read_link(cwd, "/proc/self")) != text("{}", getpid())) {
    return failure(ENOENT, "/proc belongs to another PID namespace");
  }
  std::vector<pid_t> pids;
  for (const auto& name : TRY(list_directory(cwd, "/proc"))) {
    if (const auto pid = parse_unsigned(name, INT32_MAX)) pids.push_back(static_cast<pid_t>(*pid));
  }
  return pids;
}

struct Membership {
  pid_t pid;
  pid_t group;
};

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
  constexpr uint64_t exiting = 0x4;
  constexpr uint64_t kernel_thread = 0x200000;
  return ProcessInfo{
      .pid = pid,
      .parent = static_cast<pid_t>(field(4)),
      .group = static_cast<pid_t>(field(5)),
      .inert = ((fields[0] == "Z" || fields[0] == "X") && field(20) <= 1) || (field(9) & kernel_thread) != 0,
      .start_time = field(22),
      .name = line.substr(name_start + 1, name_end - name_start - 1),
      .wait_status = fields.size() >= 50 ? static_cast<int>(field(52)) : 0,
      .has_wait_status = fields.size() >= 50 && (field(9) & exiting) != 0,
      .session = static_cast<pid_t>(field(6)),
      .cpu_ticks = field(14) + field(15) + field(16) + field(17),
      .resident_pages = fields.size() >= 22 ? field(24) : 0};
}

Result<std::vector<ProcessInfo>> list_processes() {
  std::vector<ProcessInfo> processes;
  for (const pid_t pid : TRY(list_pids())) {
    if (auto info = inspect_process(pid)) processes.push_back(std::move(*info));
  }
  return processes;
}

std::vector<ProcessInfo> descendants_among(const std::vector<ProcessInfo>& processes) {
  std::multimap<pid_t, const ProcessInfo*> children;
  for (const auto& process : processes) children.emplace(process.parent, &process);
  std::vector<ProcessInfo> found;
  for (std::vector<pid_t> pending{getpid()}; !pending.empty();) {
    const pid_t parent = pending.back();
    pending.pop_back();
    while (auto child = children.extract(parent)) {
      found.push_back(*child.mapped());
      pending.push_back(found.back().pid);
    }
  }
  return found;
}

std::vector<ProcessInfo> live_children(pid_t parent) {
  // Not every kernel has this file, which saves a listing of all processes.
  const std::string entry = text("task/{}/children", parent);
  std::vector<ProcessInfo> children;
  if (!exists(cwd, text("/proc/{}/{}", parent, entry))) children = list_processes().ignoring_error();
  for (const auto& word : split(read_entry(parent, entry.c_str()))) {
    if (auto child = inspect_process(static_cast<pid_t>(parse_unsigned(word).value_or(0))))
      children.push_back(std::move(*child));
  }
  std::erase_if(children, [&](const ProcessInfo& one) { return one.parent != parent || one.inert; });
  return children;
}

bool is_shell(pid_t pid) {
  // The process decides how long its arguments are, and PID 1 asks this.
  std::array<char, 256> start{};
  const Fd file = open_at(cwd, text("/proc/{}/cmdline", pid), O_RDONLY).ignoring_error();
  if (!file || read_some(file, std::span(start).first(start.size() - 1)) <= 0) return false;
  return is_listed(base_name(start.data()), usual_shells);
}

bool ignores_signal(pid_t pid, int signal) {
  return is_in_mask(read_entry(pid, "status"), "SigIgn", signal).value_or(false);
}

bool handles_signal(pid_t pid, int signal) {
  const std::string status = read_entry(pid, "status");
  const auto has_it = [&](const char* name) { return is_in_mask(status, name, signal).value_or(true); };
  // While a process is in sigwait, the signals that it waits for are in none of its masks.
  return has_it("SigCgt") || has_it("SigBlk") || has_it("SigIgn") ||
         read_entry(pid, "wchan").find("sigtimedwait") != std::string::npos;
}

std::optional<uid_t> process_uid(pid_t pid) {
  const auto uid = status_field(read_entry(pid, "status"), "Uid", 10);
  return uid ? std::optional(static_cast<uid_t>(*uid)) : std::nullopt;
}

Strings process_arguments(pid_t pid) { return unpack_strings(read_entry(pid, "cmdline")); }

void set_own_arguments(const Strings& arguments) {
  const std::string old = pack_strings(process_arguments(getpid()));
  const std::string wanted = pack_strings(arguments);
  char* const memory = program_invocation_name;
  // An emulator shows other arguments than those in our memory.
  if (wanted.size() > old.size() || strcmp(memory, old.c_str()) != 0) return;
  std::fill(std::copy(wanted.begin(), wanted.end(), memory), memory + old.size(), '\0');
}

Result<Fd> open_process(pid_t pid) {
  Fd process(static_cast<int>(syscall(SYS_pidfd_open, pid, 0)));
  if (!process) return os_error("open process {}", pid);
  return process;
}

Result<std::vector<pid_t>> group_members(pid_t group, Instant since) {
  static std::vector<Membership> listing;
  static Instant listed_at = Instant::min();
  if (listed_at <= since) {
    const Instant began = now();
    const auto pids = TRY(list_pids());
    listing.clear();
    for (const pid_t pid : pids) listing.push_back({.pid = pid, .group = getpgid(pid)});
    listed_at = began;
  }
  std::vector<pid_t> members;
  for (const Membership& one : listing) {
    if (one.group == group) members.push_back(one.pid);
  }
  return members;
}

Result<std::vector<ProcessInfo>> live_members(pid_t group, Instant since) {
  std::vector<ProcessInfo> members;
  for (const pid_t pid : TRY(group_members(group, since))) {
    auto member = inspect_process(pid);
    if (member && member->group == group && !member->inert) members.push_back(std::move(*member));
  }
  return members;
}

bool group_exists(pid_t group) { return kill(-group, 0) == 0 || errno != ESRCH; }

bool group_is_alive(pid_t group, Instant since) {
  if (!group_exists(group)) return false;
  // Zombies count for kill, and an init that does not reap leaves them for ever.
  bool has_zombie = false;
  for (const pid_t pid : group_members(group, since).ignoring_error()) {
    const auto member = inspect_process(pid);
    if (!member || member->group != group) continue;
    if (!member->inert) return true;
    has_zombie = true;
  }
  // If /proc shows no member, it may be absent or hide them.
  return !has_zombie && group_exists(group);
}

Duration from_ticks(uint64_t ticks) { return Duration(1s) / sysconf(_SC_CLK_TCK) * static_cast<int64_t>(ticks); }

// The saved ids are the effective ones from the exec on, and an ActingAs leaves them alone.
uid_t own_uid() {
  std::array<uid_t, 3> ids{};
  return getresuid(ids.data(), &ids[1], &ids[2]) == 0 ? ids[2] : geteuid();
}

gid_t own_gid() {
  std::array<gid_t, 3> ids{};
  return getresgid(ids.data(), &ids[1], &ids[2]) == 0 ? ids[2] : getegid();
}

}  // namespace senary
