#pragma once

#include <map>

#include "senary/sys/strings.hpp"

namespace senary::sandbox {

using Labels = std::map<std::string, std::string>;

namespace label {
inline constexpr const char* agent = "hermes-agent";
inline constexpr const char* task = "hermes-task-id";
inline constexpr const char* profile = "hermes-profile";
inline constexpr const char* task_digest = "senary-task-digest";
inline constexpr const char* profile_digest = "senary-profile-digest";
inline constexpr const char* no_network = "senary-no-network";
inline constexpr const char* ephemeral = "senary-ephemeral";
inline constexpr const char* supervised = "senary-supervised";
inline constexpr const char* fresh = "senary-fresh";
/// What was asked for that `inspect` cannot tell: a digest of the engine's arguments, the names of the variables, and
/// the quota.
inline constexpr const char* engine_arguments = "senary-engine-arguments";
inline constexpr const char* variables = "senary-variables";
inline constexpr const char* disk = "senary-disk";
/// Tells a call's own container from one that a concurrent call has made under the same name.
inline constexpr const char* attempt = "senary-attempt";
}  // namespace label

/// One word of a command line, quoted if a shell would need that.
std::string for_shell(const std::string& word);

/// Empty if the label is absent.
std::string label_of(const Labels& labels, const std::string& name);

/// An id as Hermes writes it in a label.
std::string label_value(std::string_view id);

/// Whether a container is that profile's, and not one whose name merely gives the same label.
bool is_of_profile(const Labels& labels, std::string_view profile);

/// The profile's name as one path component, which no other profile has.
std::string profile_key(const Labels& labels);

/// The task and the profile that a container belongs to.
struct Task {
  std::string id;
  std::string profile;

  /// Hermes's labels, and a digest for each id that they do not spell exactly.
  Labels labels() const;
  bool owns(const Labels& container) const;
  /// Its directory among the kept files: one path component, which no other id has. Hermes uses the same.
  std::string directory_name() const;
  /// The same in every process, so that the engine lets only one of them create the container.
  std::string container_name(std::string_view salt) const;
  /// Names the task and its profile in a message.
  std::string describe() const;
};

}  // namespace senary::sandbox
