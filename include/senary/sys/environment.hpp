#pragma once

#include <map>
#include <optional>

#include "senary/sys/fd.hpp"
#include "senary/sys/strings.hpp"

namespace senary {

/// A variable of this process; empty if it is unset.
std::string_view variable(const char* name);

/// A path below the state directory: $SENARY_RUN_DIR, else /run.
std::string run_path(std::string_view relative = {});

/// `[A-Za-z_][A-Za-z0-9_]*`
bool is_variable_name(std::string_view name);

/// A set of variables for a program that is about to start.
class Environment {
 public:
  static Environment current();
  /// From `NAME=value` entries. The first of two entries for one name wins, as it does for getenv.
  static Environment from(const Strings& entries);

  std::optional<std::string> get(const std::string& name) const;
  void set(const std::string& name, std::string_view value) { values_[name] = value; }
  void unset(const std::string& name) { values_.erase(name); }
  void update(const Environment& other);
  const std::map<std::string, std::string>& values() const { return values_; }
  Strings entries() const;
  /// Makes these the variables of this process, for good: call it once, before forking.
  void install() const;

 private:
  std::map<std::string, std::string> values_;
};

/// How a file of a variable directory becomes a value. The defaults are those of s6-envdir.
struct VariableFormat {
  bool whole_file = false;
  bool chomp = true;
  bool clamp = true;
  char nul_becomes = '\n';
};

/// Whole files, less one final newline: what `encode_variable` writes.
inline constexpr VariableFormat verbatim{.whole_file = true, .clamp = false};

/// A file's content that `verbatim` reads back as exactly `value`.
std::string encode_variable(std::string_view value);

/// A value, or nothing for an empty file, which unsets its variable.
Result<std::optional<std::string>> read_variable(FdView dir, const std::string& name, const VariableFormat& format);

/// Applies a directory that holds one file a variable.
Result<> load_variables(Environment& environment, FdView dir, Path path, const VariableFormat& format);

}  // namespace senary
