#include "senary/protocol/execline.hpp"

#include <algorithm>

#include "senary/sys/exec.hpp"
#include "senary/sys/files.hpp"

namespace senary {

std::optional<Strings> own_execlineb(const Strings& arguments) {
  const std::string directory = dir_name(own_executable());
  if (!exists(cwd, directory + "/execlineb") || !exists(cwd, directory + "/export")) return std::nullopt;
  const std::string_view path = variable("PATH").empty() ? default_search_path : variable("PATH");
  const Strings on_path = split(path, ":");
  Strings command;
  if (std::find(on_path.begin(), on_path.end(), directory) == on_path.end()) {
    // In front, because some systems have other programs named cd, umask and wait.
    command = {directory + "/export", "PATH", text("{}:{}", directory, path)};
  }
  command.push_back(directory + "/execlineb");
  command.insert(command.end(), arguments.begin(), arguments.end());
  return command;
}

}  // namespace senary
