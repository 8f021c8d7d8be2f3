#pragma once

#include "senary/sys/files.hpp"
#include "senary/sys/strings.hpp"

namespace senary::hermes {

inline constexpr const char* state_file = "gateway_state.json";
inline constexpr size_t largest_state_file = size_t{1} << 20U;

/// What gateway_state.json says. A null is absent, and a value that is no string is described in JSON's terms.
struct State {
  /// The operator's wish, `desired_state`.
  std::optional<std::string> desired = std::nullopt;
  /// The gateway's last word, `gateway_state`.
  std::optional<std::string> reported = std::nullopt;
  /// The process that said it.
  std::optional<std::string> pid = std::nullopt;
  std::optional<std::string> start_time = std::nullopt;
  /// Whom a multiplexing gateway serves.
  Strings served_profiles = {};

  /// The wish, else the last word, in which `draining` and `degraded` count as `running`.
  std::optional<std::string> summary() const;
  bool wants_up() const { return summary() == "running"; }
};

enum class Wish { stopped, running };

/// EINVAL unless `content` is a JSON object.
Result<State> parse_state(std::string_view content);

/// `content`, a JSON object, with the wish and its time set and every other key in its place.
Result<std::string> with_wish(std::string_view content, Wish wish, WallTime at);

/// ENOENT if the profile has no state file.
Result<State> read_state(const std::string& profile_dir);

/// Writes the wish atomically and durably, first setting a corrupt file aside. With no directory it does nothing.
Result<> record_wish(const std::string& profile_dir, Wish wish);

/// The same unless the file has that wish already. A rewrite could undo what a live gateway writes at that moment.
Result<> ensure_wish(const std::string& profile_dir, Wish wish);

/// Whether the process with this pid has said that it is running.
bool reports_running(const std::string& profile_dir, pid_t pid);

/// Tells the gateway with this pid that the signal which is about to come is no accident.
Result<> announce_stop(const std::string& profile_dir, pid_t pid);

/// How the profile's last gateway ended, by Hermes's own record: `clean`, `unclean` or `unknown`.
const char* read_prior_exit(const std::string& profile_dir);

}  // namespace senary::hermes
