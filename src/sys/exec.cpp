#include "senary/sys/exec.hpp"

#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "senary/sys/files.hpp"

namespace senary {
namespace {

constexpr size_t spare_arguments = 2;

/// The kernel reads no more of a `#!` line than this.
using ShebangWord = std::array<char, 256>;

bool has_execute_bit(FdView dir, Path path) {
  FileInfo info;
  return fstatat(dir, path, &info, 0) == 0 && S_ISREG(info.st_mode) && (info.st_mode & 0111U) != 0;
}

bool is_on_noexec_mount(FdView dir, Path path) {
  const Fd file(openat(dir, path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
  struct statvfs mount {};
  return file && fstatvfs(file.get(), &mount) == 0 && (mount.f_flag & ST_NOEXEC) != 0;
}

char* as_c_string(std::string_view word, ShebangWord& storage) {
  storage[word.copy(storage.data(), storage.size() - 1)] = '\0';
  return storage.data();
}

Strings candidate_paths(const std::string& name, std::string_view search_path) {
  if (name.empty() || name.find('/') != std::string::npos) return {name};
  Strings paths = split(search_path, ":");
  for (auto& path : paths) path += '/' + name;
  return paths;
}

}  // namespace

std::string_view current_search_path() { return variable("PATH").empty() ? default_search_path : variable("PATH"); }

CStrings::CStrings(const Strings& strings) {
  pointers_.reserve(strings.size() + 1);
  for (const auto& string : strings) pointers_.push_back(const_cast<char*>(string.c_str()));
  pointers_.push_back(nullptr);
}

Program::Program(Strings arguments, Options options)
    : arguments_(std::move(arguments)), argv_(spare_arguments), shell_fallback_(options.shell_fallback) {
  for (auto& argument : arguments_) argv_.push_back(argument.data());
  argv_.push_back(nullptr);
  std::string search_path(variable("PATH"));
  if (options.environment != nullptr) {
    entries_ = options.environment->entries();
    envp_.emplace(entries_);
    search_path = options.environment->get("PATH").value_or("");
  }
  if (!options.search_path.empty()) search_path = options.search_path;
  candidates_ = candidate_paths(arguments_.at(0), search_path.empty() ? default_search_path : search_path);
}

int Program::exec_file(const char* file) {
  char* const* envp = envp_ ? envp_->get() : environ;
  char** argv = argv_.data() + spare_arguments;
  execve(file, argv, envp);
  const int code = errno;
  const bool stranded = code == EACCES && has_execute_bit(cwd, file) && is_on_noexec_mount(cwd, file);
  if (!stranded && !(code == ENOEXEC && shell_fallback_)) return code;

  const ScriptHead head(cwd, file);
  const auto shebang = head.shebang();
  const bool is_text = head.bytes().substr(0, 256).find('\0') == std::string_view::npos;
  if (!shebang && !(shell_fallback_ && is_text)) return code;
  char* const name = std::exchange(*argv, const_cast<char*>(file));
  char** first = argv;
  ShebangWord argument;
  ShebangWord interpreter;
  if (shebang && !shebang->argument.empty()) *--first = as_c_string(shebang->argument, argument);
  *--first = shebang ? as_c_string(shebang->interpreter, interpreter) : const_cast<char*>("/bin/sh");
  execve(*first, first, envp);
  *argv = name;
  return errno;
}

int Program::exec() {
  int verdict = ENOENT;
  culprit_ = candidates_.size();
  for (size_t index = 0; index < candidates_.size(); ++index) {
    const char* file = candidates_[index].c_str();
    const int code = exec_file(file);
    const bool keep_looking = code == ENOENT || code == ENOTDIR || code == EACCES || code == ELOOP;
    if (!keep_looking || candidates_.size() == 1 || (culprit_ == candidates_.size() && exists(cwd, file))) {
      culprit_ = index;
      verdict = code;
    }
    if (!keep_looking) break;
  }
  return verdict;
}

std::optional<std::string> Program::locate() const {
  const auto found = std::find_if(candidates_.begin(), candidates_.end(),
                                  [](const std::string& path) { return has_execute_bit(cwd, path); });
  return found == candidates_.end() ? std::nullopt : std::optional(*found);
}

Error Program::explain(int code, FdView dir, std::string_view verb) const {
  const std::string& name = arguments_[0];
  std::optional<std::string> cause;
  if (culprit_ < candidates_.size() && !is_transient(code)) cause = find_exec_obstacle(dir, candidates_[culprit_]);
  if (!cause && code == ENOENT && name.find('/') == std::string::npos) {
    cause = "it is not on PATH";
  }
  if (!cause && code == ENOEXEC) cause = "it has no #! line and is not a program for this machine";
  if (!cause && code == ENOENT && culprit_ < candidates_.size() && exists(dir, candidates_[culprit_])) {
    cause = "its interpreter or dynamic loader does not exist";
  }
  return failure(code, "unable to {} {}: {}", verb, name, cause ? *cause : std::strerror(code));
}

Error exec_program(const Strings& arguments, const Environment* environment) {
  restore_descriptor_limit();
  Program program(arguments, {.environment = environment});
  return program.explain(program.exec(), cwd, "exec");
}

std::optional<std::string> find_program(const std::string& name, std::string_view search_path) {
  for (auto& path : candidate_paths(name, search_path)) {
    if (has_execute_bit(cwd, path)) return std::move(path);
  }
  return std::nullopt;
}

std::optional<Shebang> parse_shebang(std::string_view content) {
  if (!content.starts_with("#!")) return std::nullopt;
  std::string_view line = content.substr(2, content.find('\n') - 2);
  const auto skip_blanks = [&] { line.remove_prefix(std::min(line.size(), line.find_first_not_of(" \t"))); };
  skip_blanks();
  const std::string_view interpreter = line.substr(0, line.find_first_of(" \t"));
  if (interpreter.empty()) return std::nullopt;
  line.remove_prefix(interpreter.size());
  skip_blanks();
  return Shebang{interpreter, line.substr(0, line.find_last_not_of(" \t") + 1)};
}

ScriptHead::ScriptHead(FdView dir, Path path) {
  FileInfo info;
  if (fstatat(dir, path, &info, 0) != 0 || !S_ISREG(info.st_mode)) return;
  const Fd file(openat(dir, path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
  if (file) read(file);
}

ScriptHead::ScriptHead(FdView file) { read(file); }

ScriptHead ScriptHead::of_content(std::string_view content) {
  ScriptHead head;
  head.size_ = content.copy(head.bytes_.data(), head.bytes_.size());
  return head;
}

void ScriptHead::read(FdView file) {
  size_ = static_cast<size_t>(std::max<ssize_t>(pread(file, bytes_.data(), bytes_.size(), 0), 0));
}

bool ScriptHead::is_windows_text() const {
  const std::string_view first_line = bytes().substr(0, bytes().find('\n'));
  return has_bom() || (!is_elf() && first_line.ends_with('\r') && first_line.find('\0') == std::string_view::npos);
}

std::optional<Shebang> ScriptHead::cleaned_shebang() const {
  std::string_view line = bytes().substr(0, bytes().find('\n'));
  if (has_bom()) line.remove_prefix(utf8_bom.size());
  if (line.ends_with('\r')) line.remove_suffix(1);
  return parse_shebang(line);
}

std::optional<std::string> find_exec_obstacle(FdView dir, Path path) {
  const auto info = inspect(dir, path);
  if (!info) return exists(dir, path, Links::refuse) ? std::optional("it is a dangling link") : std::nullopt;
  if (!S_ISREG(info->st_mode)) return S_ISDIR(info->st_mode) ? "it is a directory" : "it is not a regular file";
  if ((info->st_mode & 0111U) == 0) return "it has no execute bit (not executable); chmod +x it";
  const ScriptHead head(dir, path);
  if (head.has_bom()) return "it starts with a byte order mark (BOM); save it as UTF-8 without one";
  if (head.is_utf16()) return "it is UTF-16 text; save it as UTF-8";
  const auto shebang = head.shebang();
  if (!shebang) {
    return is_on_noexec_mount(dir, path) ? std::optional("its file system is mounted noexec") : std::nullopt;
  }
  if (shebang->interpreter.ends_with('\r')) {
    return "its #! line ends in a carriage return (Windows line ends, CRLF); save it with LF line ends";
  }
  const std::string interpreter(shebang->interpreter);
  if (!exists(dir, interpreter)) return text("its interpreter {} does not exist", interpreter);
  if (!has_execute_bit(dir, interpreter)) return text("its interpreter {} is not executable", interpreter);
  return std::nullopt;
}

}  // namespace senary
