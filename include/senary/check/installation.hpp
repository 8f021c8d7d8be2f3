#pragma once

#include "senary/check/image.hpp"
#include "senary/check/report.hpp"

/// What an image has done to senary's own tree, and to the places that the boot relies on.
namespace senary::check {

/// Finds an /init that was edited, replaced or removed, and replacements for s6-overlay's inner scripts.
void check_init(const Image& image, Report& report);

/// Finds what would keep /init from getting a /run that `uid` can write.
void check_run_directory(const Image& image, uid_t uid, Report& report);

/// Finds a directory that users can write, ahead of the system's on PATH.
void check_search_path(const Image& image, Report& report);

}  // namespace senary::check
