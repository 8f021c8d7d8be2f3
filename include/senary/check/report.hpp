#pragma once

#include <map>
#include <set>

#include "senary/definitions/findings.hpp"

namespace senary::check {

/// Why something cannot be run.
struct Obstacle {
  std::string cause;
  std::string remedy;
  /// The program or account that is missing, which a boot script might provide.
  std::string missing = {};
};

/// The findings about an image, each said once. Paths are given as the image has them.
class Report {
 public:
  /// `prefix` goes before each absolute path.
  explicit Report(std::string prefix) : prefix_(std::move(prefix)) {}

  void add(definitions::Finding finding);
  void error(const std::string& path, const std::string& cause, const std::string& remedy);
  void warning(const std::string& path, const std::string& cause, const std::string& remedy);

  /// Notes text that runs early enough to install a program or make an account.
  void note_boot_script(const std::string& path, std::string_view content);
  /// Whether a boot script other than `path` has this word.
  bool is_mentioned_at_boot(const std::string& word, const std::string& path) const;
  /// An error if it holds up the boot and no other boot script mentions what is missing. Otherwise a warning.
  void obstacle(const std::string& path, const Obstacle& obstacle, bool holds_up_boot);

  const std::vector<definitions::Finding>& findings() const { return findings_; }

 private:
  std::string prefix_;
  std::vector<definitions::Finding> findings_;
  std::set<std::string> said_;
  /// Each word of the boot scripts, and the script that has it. The path is empty if several do.
  std::map<std::string, std::string> mentions_;
};

}  // namespace senary::check
