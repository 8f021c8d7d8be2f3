#pragma once

#include "senary/check/chain.hpp"
#include "senary/check/programs.hpp"
#include "senary/check/provisions.hpp"
#include "senary/check/report.hpp"

namespace senary::check {

/// Something that a script uses and the image lacks.
struct Use {
  enum class Kind { program, script, user, group };
  Kind kind = Kind::program;
  std::string script;
  size_t line = 0;
  /// A program's name or absolute path, a file's path or an account's name.
  std::string name;
  /// The function of a sourced file that holds the use. It counts only if some script calls that function.
  std::string library_function = {};
  bool may_be_function = false;
  /// A service that the boot starts cannot start without it.
  bool is_essential = false;
  /// Something is known to run the script.
  bool is_reached = false;
};

/// Holds uses back until every script has been read, since another line may excuse them: by defining a function of
/// that name, by testing for the program, or by installing it.
class Absences {
 public:
  void add(Use use);

  /// Notes what a call tests for, installs or may invoke as a function.
  void note_call(const std::string& script, std::string_view library_function, const Call& call);
  void note_written_file(const std::string& path) { provided_.insert(path); }
  /// A function counts in its own script, and in all that share functions if that script does.
  void note_function(const std::string& script, std::string_view name);
  /// The script sources another or is sourced.
  void note_sharing(const std::string& script) { sharing_.insert(script); }
  /// The script sources or evaluates text that cannot be read, and so may have any function.
  void note_unknown_functions(const std::string& script) { with_unknown_functions_.insert(script); }
  bool has_unknown_functions(const std::string& script) const { return with_unknown_functions_.contains(script); }
  /// The script puts a directory that cannot be known on PATH.
  void note_unknown_path(const std::string& script) { with_unknown_path_.insert(script); }

  /// Reports each use that nothing excuses, once for each script.
  void report(Programs& programs, const Provisions& provisions, Report& report);

 private:
  std::set<std::string> called_functions() const;
  bool is_excused(const Use& use, const std::set<std::string>& shared_functions) const;
  std::optional<Obstacle> explain(const Use& use, Programs& programs) const;

  std::vector<Use> uses_;
  std::set<std::string> added_;
  /// Pairs of a script and a name.
  std::set<std::string> functions_;
  std::set<std::string> tested_;
  /// Pairs of a library function, or nothing for other code, and a word in it.
  std::set<std::string> mentions_;
  std::set<std::string> provided_;
  std::set<std::string> made_executable_;
  std::set<std::string> sharing_;
  std::set<std::string> with_unknown_functions_;
  std::set<std::string> with_unknown_path_;
  bool has_computed_functions_ = false;
};

}  // namespace senary::check
