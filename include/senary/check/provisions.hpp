#pragma once

#include <map>
#include <set>

#include "senary/check/chain.hpp"

namespace senary::check {

/// What scripts may bring about before a service starts without naming it: programs, accounts and a PATH. Each question
/// is about the boot's scripts, and the asking script itself.
class Provisions {
 public:
  void note_call(const std::string& script, bool runs_at_boot, const Call& call);
  void note_written_file(const std::string& script, bool runs_at_boot, const std::string& path);

  bool may_create_account(const std::string& script, const std::string& name) const;
  bool may_install(const std::string& script, const std::string& program) const;
  bool may_change_modes(const std::string& script) const;

 private:
  struct Doings {
    bool installs_anything = false;
    bool creates_any_account = false;
    bool sets_path = false;
    bool changes_modes = false;
    std::set<std::string> accounts;
    std::set<std::string> filled_directories;
  };

  template <class Test>
  bool is_done_before(const std::string& script, Test test) const;

  /// By script, with those of the boot together under an empty name.
  std::map<std::string, Doings> doings_;
};

}  // namespace senary::check
