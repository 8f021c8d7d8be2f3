#pragma once

#include <map>

#include "senary/check/image.hpp"

namespace senary::check {

/// Whether a name or path is that of a program of s6, execline or s6-overlay, whether senary has it or not.
bool is_overlay_program(std::string_view program);

/// The programs of an image, as its services would find them.
class Programs {
 public:
  /// In an image that lacks /command/senary, the tree's programs, named in `own`, count as installed.
  Programs(const Image& image, Strings own);

  /// The path of a program, by its name or its absolute path. Without its execute bit, it is still found.
  std::optional<std::string> find(const std::string& program);
  /// Whether a path that `find` gave has its execute bit.
  bool can_run(const std::string& path) const;
  /// Whether a name is also found by a process that /init has not started, and so lacks /command on its PATH.
  bool is_on_image_path(const std::string& name) const;

  /// Whether a program would lie in a directory that is absent or empty and not the system's, as a volume's is.
  bool may_be_on_volume(const std::string& program) const;

  /// Adds the directories of a PATH that a script sets, up to a small number.
  void extend_path(std::string_view directories);

  /// The remedy for a program that `find` does not find.
  std::string remedy(const std::string& program);

 private:
  bool is_program(const std::string& path) const;

  const Image& image_;
  Strings assumed_;
  Strings path_;
  /// An empty path for what is absent.
  std::map<std::string, std::string> found_;
};

}  // namespace senary::check
