#pragma once

#include "senary/sys/strings.hpp"

// The commands that are scripts in s6-overlay are scripts in an image's tree too. So an image can move, copy, edit or
// overwrite one without touching the executable. src/build/install.mk writes them.
namespace senary::command_script {

inline constexpr std::string_view paths =
    "/init /command/logutil-service /command/printcontenv /command/with-contenv /command/with-retries";

/// The `#!` line gives the executable this and the command's name. The kernel adds the script's path.
inline constexpr std::string_view option = "--as=";

inline std::string first_line(std::string_view name) { return text("#!/command/senary {}{}\n", option, name); }

/// The second line does the same for a shell, which runs the script once it has been edited.
inline std::string content(std::string_view name) {
  return text("{}exec /command/senary {} \"$@\"\n", first_line(name), name);
}

}  // namespace senary::command_script
