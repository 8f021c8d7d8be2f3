#pragma once

#include "senary/check/image.hpp"
#include "senary/definitions/findings.hpp"

namespace senary::check {

struct Options {
  /// The names of the programs in senary's tree.
  Strings own_programs;
  /// The name or uid of the user that the container starts as. By default it is root, or our own user if the image is
  /// the one that we run in.
  std::optional<std::string> user = std::nullopt;
};

/// All that is wrong with an image's boot, found with the boot's own parser. An error is something that keeps the
/// boot from completing; whatever it survives is a warning.
Result<std::vector<definitions::Finding>> check_image(const Image& image, const Options& options);

}  // namespace senary::check
