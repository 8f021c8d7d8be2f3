#pragma once

#include "senary/sys/environment.hpp"
#include "senary/sys/files.hpp"

namespace senary::hermes {

/// The snapshot of a template, following links. It leaves out `down` and whatever a supervisor made there.
Result<std::string> load_template(const std::string& path);

/// What sets one slot apart from another.
struct SlotContent {
  /// The files of data/, each one line.
  std::map<std::string, std::string> data;
  Environment variables;
  bool down = true;
};

/// In data/, marks a slot that was made for an existing profile and goes when that does.
inline constexpr const char* follows_profile = "follows-profile";

/// Fills an empty directory: the template, the content, and the skeleton that lets its owner control it.
Result<> write_slot(FdView dir, std::string_view source, const SlotContent& content);

/// One line from a slot's data/.
Result<std::string> read_slot_data(FdView slot, std::string_view name);

/// Changes a slot's env/ from `before` to `after`. A gateway that starts meanwhile sees no partial value.
Result<> update_slot_variables(FdView slot, const Environment& before, const Environment& after);

}  // namespace senary::hermes
