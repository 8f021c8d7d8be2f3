#pragma once

#include "senary/check/image.hpp"
#include "senary/rc/findings.hpp"

namespace senary::check {

/// Looks in a script's text for what will not work: s6-overlay v2 paths, s6 commands that senary lacks, searches for
/// s6-supervise processes and unknown users. All are warnings, since the line may never run.
void check_script_text(const Image& image, const std::string& path, std::string_view content, rc::Findings& findings);

struct Obstacle {
  std::string cause;
  std::string remedy;
  /// What is missing, which a boot script might provide.
  std::string missing;
  /// False if it was only sought on a PATH that may differ at run time.
  bool certain = true;
};

/// Why a script with this content cannot be executed in the image, if it cannot.
std::optional<Obstacle> find_interpreter_obstacle(const Image& image, std::string_view content, bool needs_shebang);

/// The same for the program at the head of a command line.
std::optional<Obstacle> find_program_obstacle(const Image& image, const std::string& program, const char* role);

}  // namespace senary::check
