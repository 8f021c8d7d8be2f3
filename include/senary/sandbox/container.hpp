#pragma once

#include "senary/sandbox/task.hpp"
#include "senary/sys/clock.hpp"
#include "senary/sys/environment.hpp"

namespace senary::sandbox {

/// What `inspect` says of a container. What it leaves out is empty.
struct Container {
  std::string id;
  std::string name = {};
  std::string image = {};
  /// The engine's word, such as running, paused, created or exited.
  std::string state = {};
  std::string network = {};
  std::string storage_driver = {};
  std::string user = {};
  /// The values of `-v`, as they were given.
  Strings binds = {};
  Labels labels = {};
  Environment variables = {};
  std::optional<WallTime> created_at = {};
  std::optional<WallTime> started_at = {};
  std::optional<WallTime> finished_at = {};

  bool running() const { return state == "running"; }
  /// podman says stopped until it has cleaned up.
  bool exited() const { return state == "exited" || state == "stopped"; }
  bool is_being_removed() const { return state == "removing"; }
  bool has(const char* flag_label) const { return label_of(labels, flag_label) == "1"; }
  std::string short_id() const { return id.substr(0, 12); }
};

/// What `image inspect` says of an image. What it leaves out is empty.
struct Image {
  std::string user;
  Strings entry_point;
  /// Whether this call has pulled it. If so, the engine may print the progress of another pull when it runs it.
  bool was_pulled = false;
};

/// Reads an RFC 3339 time. Returns nothing for any other text, and for the zero time of what has not happened.
std::optional<WallTime> parse_time(const std::string& stamp);

/// Reads the output of docker's or podman's `inspect`.
Result<std::vector<Container>> parse_containers(std::string_view json);

/// Reads the output of `image inspect` for one image.
Image parse_image(std::string_view json);

/// Puts running containers first, and then the newest.
void sort_by_preference(std::vector<Container>& containers);

/// Whether it is that profile's, and is known to have exited before `time`.
bool is_reapable(const Container& container, std::string_view profile, WallTime time);

}  // namespace senary::sandbox
