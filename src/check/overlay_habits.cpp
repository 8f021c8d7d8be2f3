#include "senary/check/overlay_habits.hpp"

#include "senary/sys/environment.hpp"

namespace senary::check {
namespace {

struct OldPath {
  std::string_view path;
  const char* remedy;
};

constexpr auto old_paths = std::to_array<OldPath>({
    {"/run/s6/services", "use /run/service, or /run/s6/basedir/bin/halt to stop the container"},
    {"/run/s6/etc", "use the file under /etc"},
    {"/run/s6/env-stage", "write the exit code to /run/s6-linux-init-container-results/exitcode"},
    {"/etc/s6/services", "use /etc/services.d or /etc/s6-overlay/s6-rc.d"},
    {"/etc/s6/init", "use S6_STAGE2_HOOK or /etc/cont-init.d"},
});

constexpr const char* searches = "it searches for an s6-supervise process";
constexpr const char* reads_parent = "it reads its parent's name, which under s6 is `s6-supervise NAME`";

std::optional<Obstacle> needs_supervise_processes(const char* cause) {
  if (is_true(variable("SENARY_SUPERVISE_PROCESSES"))) return std::nullopt;
  return Obstacle{.cause = cause, .remedy = "add ENV SENARY_SUPERVISE_PROCESSES=1, which gives each service one"};
}

/// Also as a pattern that is written so as not to find itself, such as `[s]6-supervise`.
bool names_supervise(const Word& word) {
  std::string plain = word.text;
  std::erase_if(plain, [](char byte) { return byte == '[' || byte == ']' || byte == '\\'; });
  return plain.find("6-supervise") != std::string::npos || plain.starts_with("supervise ");
}

bool searches_for_supervise(const Call& call) {
  const std::string_view name = call.name();
  const WordSpan arguments = call.arguments();
  const auto pattern = std::find_if(arguments.begin(), arguments.end(), names_supervise);
  if (pattern == arguments.end()) return false;
  if (is_listed(name, "pgrep pkill pidof killall ps")) return true;
  if (is_listed(name, "test [ [[ eltest")) return !pattern->text.starts_with('/');
  if (!is_listed(name, "grep egrep fgrep awk s6-grep")) return false;
  // It filters a list of processes, unless it drops those lines or is given a file.
  const bool inverts = std::any_of(arguments.begin(), pattern, [&](const Word& word) {
    return word.text.starts_with('-') && !word.text.starts_with("--") && word.contains("v") && name != "awk";
  });
  const std::string& last = arguments.back().text;
  return !inverts && (&arguments.back() == &*pattern || !last.starts_with('/') || last.starts_with("/proc/"));
}

bool asks_ps_for_parent(const Call& call) {
  const auto any = [&](std::string_view part) {
    return std::any_of(call.words.begin(), call.words.end(), [&](const Word& word) { return word.contains(part); });
  };
  const bool wants_only_ids = any("pid=") && !any("args") && !any("comm") && !any("cmd");
  return call.name() == "ps" && any("$PPID") && !wants_only_ids;
}

}  // namespace

std::optional<Obstacle> find_habit(const Word& file) {
  std::string_view path = file.text;
  if (path == "/proc/$PPID/cmdline" || path == "/proc/$PPID/comm") return needs_supervise_processes(reads_parent);
  if (path.starts_with("/var/run/")) path.remove_prefix(4);
  for (const auto& [old, remedy] : old_paths) {
    if (path.starts_with(old)) return Obstacle{.cause = text("{} is a path of s6-overlay v2", old), .remedy = remedy};
  }
  return std::nullopt;
}

std::optional<Obstacle> find_habit(const Call& call) {
  if (searches_for_supervise(call)) return needs_supervise_processes(searches);
  if (asks_ps_for_parent(call)) return needs_supervise_processes(reads_parent);
  if (call.name() == "s6-overlay-suexec") {
    return Obstacle{.cause = "it calls s6-overlay-suexec, which in senary runs no program",
                    .remedy = "do what needs root while the image is built"};
  }
  if (is_listed(call.name(), "echo printf test [ [[ eltest")) return std::nullopt;
  for (const Word& word : call.words) {
    if (auto habit = find_habit(word)) return habit;
  }
  return std::nullopt;
}

std::optional<Obstacle> find_habit(std::string_view content) {
  bool names_it = false;
  bool lists_processes = false;
  for (const auto& line : split(content, "\n")) {
    if (trim(line).starts_with('#') || trim(line).starts_with("//")) continue;
    names_it = names_it || line.find("s6-supervise") != std::string::npos;
    for (const char* sign : {"pgrep", "pkill", "pidof", "cmdline", "process_iter"})
      lists_processes = lists_processes || line.find(sign) != std::string::npos;
  }
  return names_it && lists_processes ? needs_supervise_processes(searches) : std::nullopt;
}

}  // namespace senary::check
