#pragma once

#include "senary/account/database.hpp"
#include "senary/check/absences.hpp"
#include "senary/check/packages.hpp"
#include "senary/check/shell_variables.hpp"

namespace senary::check {

/// How a script comes to be run, which decides what it needs and how much of it matters.
struct Role {
  /// The boot fails if the script cannot be started.
  bool holds_up_boot = false;
  /// A service that the boot starts cannot do without it, so it is an error if what it executes cannot be found.
  bool must_start = false;
  /// It is a step of the boot, and so may prepare what services need.
  bool runs_at_boot = false;
  /// It gets variables from a file that has not been read, so its PATH and TZ may be anything.
  bool has_unknown_variables = false;
  /// The supervisor runs it, and so does not hand it to /bin/sh if it has no `#!` line.
  bool needs_shebang = false;
  /// senary starts it, and so removes CRLF and a BOM first.
  bool is_cleaned = false;
  /// The container engine starts it, with the image's PATH, which may lack /command.
  bool is_outside_init = false;
  /// It may never run, so only what it expects of s6-overlay is reported.
  bool overlay_only = false;
  /// Where it starts, if that is known.
  std::string directory = {};
};

enum class Language { shell, execline, other };

/// Reads scripts, and all that they source or call, each once.
class ScriptCheck {
 public:
  ScriptCheck(const Image& image, Programs& programs, Report& report, const AccountFiles& accounts);

  /// A file that is executed.
  void file(const std::string& path, const Role& role);
  /// Commands that a file holds, such as an `up` file or the jobs of a crontab.
  void commands(const std::string& path, std::string_view content, Language language, const Role& role);
  /// One command, which no shell reads. `role.directory` is where it is sure to start. `search_path`
  /// is added to PATH, and without one the PATH cannot be known.
  void command(const std::string& path, const Strings& words, const Role& role,
               const std::optional<std::string>& search_path);
  /// Reports the absent programs. Call it once, at the end.
  void finish() { absences_.report(programs_, provisions_, report_); }
  /// It is whole once all scripts have been read.
  const Provisions& provisions() const { return provisions_; }

 private:
  class Script;

  const Image& image_;
  Programs& programs_;
  Report& report_;
  std::set<std::string> user_names_;
  std::set<std::string> group_names_;
  PackagedFiles packaged_;
  Absences absences_;
  Provisions provisions_;
  /// What sourced files have set, for the scripts that source them later.
  ShellVariables library_variables_;
  /// The shell functions that run their arguments.
  std::set<std::string> wrappers_;
  /// The real paths of the files that have been read, and the names under which they were reported.
  std::map<std::string, std::string> read_;
  /// What may still be spent on reading quoted commands and listing directories. Each file that is read adds to it.
  size_t allowance_ = largest_script;
};

}  // namespace senary::check
