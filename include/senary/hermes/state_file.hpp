#pragma once

#include "senary/sys/files.hpp"
#include "senary/sys/strings.hpp"

namespace senary::hermes {

inline constexpr const char* state_file = "gateway_state.json";
inline constexpr size_t largest_state_file = size_t{1} << 20U;
inline constexpr size_t deepest_state_file = 256;

/// What gateway_state.json says. A null is absent, and a value that is no string is described in JSON's terms.
struct State {
  /// The operator's wish, `desired_state`.
  std::optional<std::string> desired = std::nullopt;
  /// The gateway's last word, `gateway_state`.
  std::optional<std::string> reported = std::nullopt;

  bool wants_up() const;
  std::optional<std::string> summary() const { return desired ? desired : reported; }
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

}  // namespace senary::hermes
