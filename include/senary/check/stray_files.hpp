#pragma once

#include "senary/check/image.hpp"
#include "senary/check/report.hpp"

namespace senary::check {

/// What a directory of service files is.
enum class Holder { longrun, oneshot, bundle, legacy_service };

/// Warns of the files in it that are nearly service files, and of service files that have no effect there.
void check_stray_files(const Image& image, const std::string& dir, Holder holder, Report& report);

}  // namespace senary::check
