#pragma once

#include <functional>

#include "senary/sys/strings.hpp"

namespace senary::hermes {

inline constexpr const char* service_user = "hermes";
/// Where Hermes keeps its slots: among root's services, or from 0.23 under a scanner of the service user's.
inline constexpr const char* root_scan_path = "/run/service";
inline constexpr const char* nested_scan_path = "/run/hermes-service";

/// What the Hermes in an image expects of its slots. An image with no Hermes counts as having v0.20.3.
struct Release {
  /// Empty if it cannot be told.
  std::string scan_path = root_scan_path;
  /// `default` serves every profile that is not standalone, whatever is set.
  bool always_multiplexes = false;
  /// Why senary does not understand this Hermes, and the file that shows it. Both are empty if it does.
  std::string doubt = {};
  std::string doubtful_file = {};
};

/// Yields the text of a file of the image, or nothing if it is absent.
using ImageReader = std::function<std::optional<std::string>(const std::string& path)>;

/// Judges by Hermes's source files, and runs none of them.
Release identify_release(const ImageReader& read);
/// The same for the image that we run in.
Release identify_release();

/// The command that runs Hermes's own reconciler, whose boot script the add-on has replaced.
Strings own_reconciler();

}  // namespace senary::hermes
