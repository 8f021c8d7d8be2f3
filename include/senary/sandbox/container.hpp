#pragma once

#include "senary/sandbox/settings.hpp"
#include "senary/sys/clock.hpp"
#include "senary/sys/environment.hpp"

namespace senary::sandbox {

inline constexpr const char* hosts_path = "/etc/hosts";
inline constexpr std::string_view mask_option = "--security-opt=mask=";

/// A bind mount or a volume.
struct Mount {
  /// A path on the host, or a volume's name.
  std::string source;
  std::string destination;
  bool is_writable = true;

  /// It has the kind of name that the engine gives a volume.
  bool is_anonymous() const {
    return source.size() == 64 && source.find_first_not_of("0123456789abcdef") == std::string::npos;
  }
};

/// What `inspect` says of a container. What it leaves out is empty.
struct Container {
  std::string id;
  std::string name = {};
  std::string image = {};
  std::string image_id = {};
  /// The engine's word, such as running, paused, created or exited.
  std::string state = {};
  std::string network = {};
  std::string storage_driver = {};
  std::string user = {};
  std::vector<Mount> mounts = {};
  /// Their paths in the container.
  Strings devices = {};
  /// Paths that are mounted over, so that nothing there can be reached.
  Strings masks = {};
  /// Those in force, without CAP_. `ALL` stands for a set that the engine does not spell out.
  Strings capabilities = {};
  /// How else it falls short of the profile, as phrases that go after "it".
  Strings weaknesses = {};
  /// 0 means no limit.
  uint64_t memory_bytes = 0;
  uint64_t nano_cpus = 0;
  uint64_t pids_limit = 0;
  uint64_t disk_mb = 0;
  Labels labels = {};
  Labels annotations = {};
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
  std::string id;
  std::string user;
  Strings entry_point;
  Environment variables;
  /// The destinations of its VOLUMEs.
  Strings volumes = {};
  /// Whether this call has pulled it. If so, the engine may print the progress of another pull when it runs it.
  bool was_pulled = false;
};

/// Reads an RFC 3339 time. Returns nothing for any other text, and for the zero time of what has not happened.
std::optional<WallTime> parse_time(const std::string& stamp);

/// Reads the output of docker's or podman's `inspect`.
Result<std::vector<Container>> parse_containers(std::string_view json);

/// Reads the output of `image inspect` for one image.
Image parse_image(std::string_view json);

/// Whether a `user` of the engine's, which may be empty or have a group, is root by its very name.
bool names_root(std::string_view user);

/// Whether `--fresh` has made a later container for its task.
bool is_replaced(const Container& container, const std::vector<Container>& others);
/// Puts running containers first, and then the newest. Those that `--fresh` has replaced come last.
void sort_by_preference(std::vector<Container>& containers);

/// Whether it is that profile's, and is known to have exited before `time`.
bool is_reapable(const Container& container, std::string_view profile, WallTime time);

}  // namespace senary::sandbox
