#pragma once

#include <array>
#include <vector>

#include "senary/sys/environment.hpp"

namespace senary {

inline constexpr const char* default_search_path = "/command:/usr/bin:/bin";

/// This process's PATH, or the default if it has none.
std::string_view current_search_path();

/// A NULL-terminated array of pointers into strings that outlive it.
class CStrings {
 public:
  explicit CStrings(const Strings& strings);
  char* const* get() const { return pointers_.data(); }

 private:
  std::vector<char*> pointers_;
};

/// A program, prepared so that executing it allocates nothing.
class Program {
 public:
  struct Options {
    /// The variables, and the PATH to search. By default, those of this process.
    const Environment* environment = nullptr;
    /// Hand a file with no `#!` line to /bin/sh, as a shell would.
    bool shell_fallback = false;
    /// If not empty, this is searched in place of that PATH.
    std::string_view search_path = {};
  };

  Program(Strings arguments, Options options);
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;

  /// Returns only on failure, with errno. A script on a noexec mount is given to the interpreter that it names.
  int exec();

  /// Why `exec` failed with `code`, as precisely as the file tells, when run in `dir`.
  Error explain(int code, FdView dir, std::string_view verb) const;

  const Strings& arguments() const { return arguments_; }
  Environment environment() const { return envp_ ? Environment::from(entries_) : Environment::current(); }
  /// The file that `exec` would run, if there is one.
  std::optional<std::string> locate() const;

 private:
  int exec_file(const char* file);

  Strings arguments_;
  Strings entries_;
  Strings candidates_;
  /// Two spare places come first, for an interpreter and its argument.
  std::vector<char*> argv_;
  std::optional<CStrings> envp_;
  bool shell_fallback_;
  size_t culprit_ = 0;
};

/// What a shell exits with when an exec has failed with that errno.
constexpr int exec_failure_code(int error) { return error == ENOENT ? 127 : 126; }

/// Replaces this process. Returns only on failure.
Error exec_program(const Strings& arguments, const Environment* environment = nullptr);

/// The first executable file of that name on `search_path`; a name with a slash is only checked.
std::optional<std::string> find_program(const std::string& name, std::string_view search_path);

struct Shebang {
  std::string_view interpreter;
  std::string_view argument;
};

/// Splits a `#!` line as the kernel does, which leaves a carriage return in place.
std::optional<Shebang> parse_shebang(std::string_view content);

/// The first bytes of a file that is meant to be executed, and what they show. Reading them allocates nothing.
class ScriptHead {
 public:
  /// The head is empty if the file cannot be read or is not a regular file.
  ScriptHead(FdView dir, Path path);
  /// Reads from the start of the file, and leaves its position alone.
  explicit ScriptHead(FdView file);
  static ScriptHead of_content(std::string_view content);

  std::string_view bytes() const { return {bytes_.data(), size_}; }
  bool is_elf() const { return bytes().starts_with("\177ELF"); }
  bool is_utf16() const { return looks_like_utf16(bytes()); }
  bool has_bom() const { return bytes().starts_with(utf8_bom); }
  /// Whether it has a BOM or its first line ends in CRLF. `clean_text` mends both.
  bool is_windows_text() const;

  /// The `#!` line as the kernel reads it. The result points into this object.
  std::optional<Shebang> shebang() const { return parse_shebang(bytes()); }
  /// The `#!` line that a cleaned copy would have.
  std::optional<Shebang> cleaned_shebang() const;

 private:
  ScriptHead() = default;
  void read(FdView file);

  std::array<char, 4096> bytes_;
  size_t size_ = 0;
};

/// What keeps a file from being executed, if its first bytes and mode show it.
std::optional<std::string> find_exec_obstacle(FdView dir, Path path);

}  // namespace senary
