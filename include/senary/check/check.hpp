#pragma once

#include "senary/check/image.hpp"
#include "senary/rc/findings.hpp"

namespace senary::check {

/// All that is wrong with an image's boot, found with the boot's own parser. An error is something that keeps the
/// boot from completing; whatever it survives is a warning.
rc::Findings check_image(const Image& image);

}  // namespace senary::check
