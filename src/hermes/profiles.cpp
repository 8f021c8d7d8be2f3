#include "senary/hermes/profiles.hpp"

#include "senary/sys/directory.hpp"
#include "senary/sys/lock.hpp"

namespace senary::hermes {
namespace {

constexpr Millis writer_patience = 10s;
constexpr size_t largest_kept_variables = size_t{1} << 20U;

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

Result<Fd> open_for_writing(const std::string& profile_dir) {
  Fd dir = TRY(open_directory(cwd, profile_dir));
  // Some network file systems cannot lock a directory, which is no reason to refuse the write.
  const auto locked = lock_directory(dir, now() + writer_patience, profile_dir);
  if (locked.failed_with(EBUSY)) return locked.error();
  return dir;
}

Result<Environment> read_kept_variables(const std::string& profile_dir) {
  const std::string path = text("{}/{}", profile_dir, kept_variables_file);
  const auto packed = read_file(cwd, path, largest_kept_variables);
  if (is_absent(packed)) return Environment();
  if (!packed) return packed.error();
  const Strings entries = unpack_strings(*packed);
  for (const std::string_view entry : entries) {
    const size_t equals = entry.find('=');
    if (equals > longest_name || !is_variable_name(entry.substr(0, equals))) {
      return failure(EINVAL, "{} has an entry that is not NAME=VALUE; remove the file and register again", path);
    }
  }
  return Environment::from(entries);
}

Result<> keep_variables(const std::string& profile_dir, const Environment& variables) {
  const std::string packed = pack_strings(variables.entries());
  if (packed.size() > largest_kept_variables) return failure(E2BIG, "the variables take more than 1 MiB");
  const auto dir = open_for_writing(profile_dir);
  if (is_absent(dir)) return {};
  if (!dir) return dir.error();
  const auto kept = packed.empty() ? remove_file(*dir, kept_variables_file)
                                   : replace_file(*dir, kept_variables_file, packed, {.mode = 0600, .durable = true});
  return kept ? kept : within(profile_dir, kept.error());
}

Result<> remove_stale_files(const std::string& profile_dir) {
  const auto lock = open_regular(cwd, text("{}/{}", profile_dir, gateway_lock), O_RDONLY);
  if (!lock && !is_absent(lock)) return lock.error();
  // Holding it keeps a gateway from starting, and writing these files anew, between the test and the removal.
  if (lock && lock_for_process(*lock, LockKind::shared, now(), gateway_lock).failed_with(EBUSY)) return {};
  const auto first = remove_file(cwd, profile_dir + "/gateway.pid");
  TRY(remove_file(cwd, profile_dir + "/processes.json"));
  return first;
}

}  // namespace senary::hermes
