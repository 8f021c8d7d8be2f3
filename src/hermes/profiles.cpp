#include "senary/hermes/profiles.hpp"

#include "senary/sys/directory.hpp"
#include "senary/sys/lock.hpp"

namespace senary::hermes {
namespace {

constexpr Millis writer_timeout = 10s;

}  // namespace

Result<> check_profile_name(std::string_view name) {
  constexpr std::string_view allowed = "abcdefghijklmnopqrstuvwxyz0123456789_-";
  if (name.size() > longest_name) {
    return failure(EINVAL, "invalid profile name {}: it is longer than {} bytes", quote(name), longest_name);
  }
  if (name.empty() || name[0] == '_' || name[0] == '-' || name.find_first_not_of(allowed) != std::string_view::npos) {
    return failure(EINVAL, "invalid profile name {}: use a-z, 0-9, _ and -, starting with a letter or digit",
                   quote(name));
  }
  return {};
}

std::string profile_directory(const std::string& home, std::string_view name) {
  return name == default_profile ? home : text("{}/profiles/{}", home, name);
}

std::string log_directory(const std::string& home, std::string_view name) {
  return text("{}/logs/gateways/{}", home, name);
}

Result<bool> profile_exists(const std::string& home, std::string_view name) {
  if (name == default_profile) return true;
  const auto marker = inspect(cwd, profile_directory(home, name) + "/SOUL.md");
  if (!marker && !is_absent(marker)) return marker.error();
  return static_cast<bool>(marker);
}

std::string active_profile(const std::string& home) {
  const std::string name = lowercase(trim(read_file(cwd, home + "/active_profile", 4096).ignoring_error()));
  return check_profile_name(name) ? name : default_profile;
}

Result<Fd> open_for_writing(const std::string& profile_dir) {
  Fd dir = TRY(open_directory(cwd, profile_dir));
  // Some network file systems cannot lock a directory, which is no reason to refuse the write.
  const auto locked = lock_directory(dir, now() + writer_timeout, profile_dir);
  if (locked.failed_with(EBUSY)) return locked.error();
  return dir;
}

}  // namespace senary::hermes
