#include "senary/sys/mounts.hpp"

#include "senary/sys/strings.hpp"

namespace senary {

std::set<std::string> mount_points() {
  std::set<std::string> points;
  for (const auto& line : split(read_file(cwd, "/proc/self/mountinfo", size_t{64} << 20U).ignoring_error(), "\n")) {
    if (Strings fields = split(line, " "); fields.size() > 4) points.insert(std::move(fields[4]));
  }
  return points;
}

std::string escaped_path(FdView file) {
  std::string path;
  for (const char letter : read_link(cwd, text("/proc/self/fd/{}", int{file})).ignoring_error()) {
    const bool is_special = std::string_view(" \t\n\\").find(letter) != std::string_view::npos;
    path += is_special ? text("\\{:03o}", int{letter}) : std::string(1, letter);
  }
  return path;
}

}  // namespace senary
