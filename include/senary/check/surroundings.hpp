#pragma once

#include "senary/check/image.hpp"
#include "senary/check/report.hpp"
#include "senary/launch/service_spec.hpp"

namespace senary::check {

struct Start {
  /// The container starts as root.
  bool as_root = true;
  /// The boot starts the service.
  bool is_certain = false;
};

/// Replaces the variables that have a default or are set here, and leaves the rest. Returns whether there were none.
bool resolve_as_far_as_known(launch::ServiceSpec& spec);

/// Checks the `.env` files, the directory and the zone of an added service, whose `run` is at `path`. Returns the PATH
/// that those files and `--env` give it, which is empty if they give none, or nothing if one of them is not in the
/// image.
std::optional<std::string> check_surroundings(const Image& image, const std::string& path,
                                              const launch::ServiceSpec& spec, const Start& start, Report& report);

/// Why root would be refused the variables of a file, if it would.
std::optional<Obstacle> find_foreign_env_file(const Image& image, const std::string& path);

/// Checks that the image has the zone of a schedule, given the job's TZ.
void check_zone(const Image& image, const std::string& path, const std::string& schedule,
                const std::optional<std::string>& tz, bool must_start, Report& report);

}  // namespace senary::check
