#include "senary/rc/scripts.hpp"

#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "senary/protocol/run_directory.hpp"
#include "senary/sys/directory.hpp"
#include "senary/sys/report.hpp"

namespace senary::rc {
namespace {

constexpr size_t largest_copy = size_t{1} << 30U;
constexpr int deepest_copy = 64;
constexpr std::array script_names{"run", "finish", "ready-check", "health-check"};

/// What s6-rc takes from a definition beside the scripts, and senary's own files.
constexpr std::array carried_names{"data",
                                   "env",
                                   "instance",
                                   "instances",
                                   "notification-fd",
                                   "lock-fd",
                                   "timeout-kill",
                                   "timeout-finish",
                                   "max-death-tally",
                                   "down-signal",
                                   "reload-signal",
                                   "flag-timeout-killpg",
                                   "flag-newpidns",
                                   "flag-critical",
                                   "restart-backoff",
                                   "restart-limit",
                                   "flag-kill-leftovers",
                                   "condition-env",
                                   "run-as",
                                   "health-interval"};

template <class Names>
bool is_among(const Names& names, std::string_view name) {
  return std::find(names.begin(), names.end(), name) != names.end();
}

std::string head_of(FdView file) {
  std::array<char, 4096> head;
  return {head.data(), static_cast<size_t>(std::max<ssize_t>(pread(file, head.data(), head.size(), 0), 0))};
}

bool starts_as_windows_text(std::string_view head) {
  const std::string_view first_line = head.substr(0, head.find('\n'));
  return head.starts_with(utf8_bom) || (first_line.ends_with('\r') && first_line.find('\0') == std::string_view::npos);
}

void warn_of_cleaning(const std::string& path) {
  report::warning("{} has Windows line ends (CRLF) or a BOM, so a cleaned copy is used; save it with LF line ends",
                  path);
}

/// Copies an image's files, which only root can have put there, into a live service directory.
class Copier {
 public:
  Copier(FdView destination, bool is_legacy) : is_legacy_(is_legacy) {
    struct statvfs mount {};
    noexec_ = fstatvfs(destination, &mount) == 0 && (mount.f_flag & ST_NOEXEC) != 0;
  }

  Result<> service(const std::string& from, FdView to, bool is_logger = false) {
    for (const auto& name : TRY(list_directory(cwd, from))) {
      const std::string path = text("{}/{}", from, name);
      if (is_among(script_names, name)) {
        TRY(script(path, to, name));
      } else if (is_legacy_ && !is_logger && name == "log" && is_directory(cwd, path)) {
        TRY(service(path, TRY(make_directory(to, name, 0755)), true));
      } else if (is_legacy_ ? name != "supervise" && name != "event" : is_among(carried_names, name)) {
        TRY(anything(path, to, name, 0));
      }
    }
    return {};
  }

 private:
  Result<> script(const std::string& from, FdView to, const std::string& name) const {
    const Fd source = TRY(open_regular(cwd, from, O_RDONLY));
    const std::string head = head_of(source);
    const bool is_program = head.starts_with("\177ELF");
    if (is_program && (TRY(inspect(source)).st_mode & 0111U) != 0) return make_link(from, to, name);
    std::string content = TRY(read_all(source, largest_copy, from));
    if (!is_program && starts_as_windows_text(head)) {
      // A definition has been warned of when it was read.
      if (is_legacy_) warn_of_cleaning(from);
      content = TRY(clean_text(content, from));
    }
    return create_file(to, name, content, 0755);
  }

  Result<> anything(const std::string& from, FdView to, const std::string& name, int depth) const {
    if (depth > deepest_copy) return failure(ELOOP, "{} is nested more than {} deep", from, deepest_copy);
    // A relative link at the top would lead elsewhere from the copy, so what it leads to is copied.
    const FileInfo info = TRY(inspect(cwd, from, depth == 0 && exists(cwd, from) ? Links::follow : Links::refuse));
    const mode_t mode = info.st_mode & 07777U;
    if (S_ISDIR(info.st_mode)) {
      const Fd made = TRY(make_directory(to, name, 0700));
      for (const auto& entry : TRY(list_directory(cwd, from)))
        TRY(anything(text("{}/{}", from, entry), made, entry, depth + 1));
      TRY(set_mode(made, mode | S_IRWXU, name));
    } else if (S_ISLNK(info.st_mode)) {
      TRY(make_link(TRY(read_link(cwd, from)), to, name));
    } else if (S_ISREG(info.st_mode)) {
      TRY(file(from, to, name, mode));
    } else if (S_ISFIFO(info.st_mode) && mkfifoat(to, name.c_str(), mode) != 0) {
      return os_error("copy {}", from);
    }
    if (geteuid() == 0 && (info.st_uid != 0 || info.st_gid != 0)) {
      fchownat(to, name.c_str(), info.st_uid, info.st_gid, AT_SYMLINK_NOFOLLOW);
    }
    return {};
  }

  Result<> file(const std::string& from, FdView to, const std::string& name, mode_t mode) const {
    const Fd source = TRY(open_regular(cwd, from, O_RDONLY));
    const std::string head = (mode & 0111U) != 0 ? head_of(source) : "";
    const bool needs_cleaning = starts_as_windows_text(head) && head.find("#!") <= utf8_bom.size();
    if (!head.empty() && !needs_cleaning && (noexec_ || head.starts_with("\177ELF"))) return make_link(from, to, name);
    const std::string content = TRY(read_all(source, largest_copy, from));
    return create_file(to, name, needs_cleaning ? TRY(clean_text(content, from)) : content, mode & 0777U);
  }

  bool is_legacy_;
  bool noexec_;
};

Result<std::string> cleaned_copy(const std::string& path) {
  const FileInfo info = TRY(inspect(cwd, path));
  const std::string content = TRY(clean_text(TRY(read_file(cwd, path, largest_copy)), path));
  // Under its own path, so that it keeps its name.
  const std::string copy = run_path("s6/cleaned") + TRY(real_path(path));
  TRY(make_directories(cwd, dir_name(copy)));
  TRY(replace_file(cwd, copy, content, {.mode = info.st_mode & 0755U}));
  return copy;
}

}  // namespace

Result<bool> is_windows_script(FdView dir, Path path) {
  const std::string head = head_of(TRY(open_regular(dir, path, O_RDONLY)));
  return !head.starts_with("\177ELF") && starts_as_windows_text(head);
}

Strings runnable(Strings command) {
  // Also for `with-contenv SCRIPT` and `sh SCRIPT`.
  const std::string_view program = base_name(command.at(0));
  const bool is_launcher = program == "with-contenv" || program == "sh" || program == "bash";
  std::string& script = command[is_launcher && command.size() > 1 ? 1 : 0];
  if (!script.starts_with('/') || !is_windows_script(cwd, script).value_or(false)) return command;
  if (!is_launcher && access(script.c_str(), X_OK) != 0) return command;
  const auto copy = cleaned_copy(script);
  if (!report::check(copy)) return command;
  warn_of_cleaning(script);
  script = *copy;
  return command;
}

Result<> copy_definition(const std::string& from, FdView to) { return Copier(to, false).service(from, to); }

Result<> copy_legacy_service(const std::string& from, FdView to) { return Copier(to, true).service(from, to); }

}  // namespace senary::rc
