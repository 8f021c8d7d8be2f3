#include "senary/launch/secrets.hpp"

#include <unistd.h>

#include <algorithm>
#include <set>

#include "senary/launch/env_file.hpp"
#include "senary/sys/report.hpp"
#include "senary/sys/trust.hpp"

namespace senary::launch {
namespace {

constexpr const char* secrets_directory = "/run/secrets";

struct Content {
  std::string bytes;
  /// We are root, and another user could have written it.
  bool is_untrusted = false;
};

bool names_own_descriptor(std::string_view path) { return path == "/dev/stdin" || path.starts_with("/dev/fd/"); }

/// Also reads a pipe, such as a shell's `<(...)`. Root is not led by a user's link to a file of someone else's.
Result<Content> read_source(const std::string& path) {
  const auto open = [&] { return open_at(cwd, path, O_RDONLY | O_NONBLOCK); };
  Content content;
  Fd file;
  if (is_root() && !names_own_descriptor(path)) {
    Traced traced = TRY(open_unredirected(cwd, path.starts_with('/') ? path : text("{}/{}", TRY(real_path(".")), path),
                                          open, {.read_only = ReadOnly::trusted_once_open}));
    content.is_untrusted = traced.writers.any();
    if (content.is_untrusted && traced.info.st_uid != traced.writers.owner && has_second_name(traced.file, traced.info))
      return failure(EPERM, "{} is a hard link, which another user may have made to a file that is not theirs", path);
    file = std::move(traced.file);
  } else {
    file = TRY(open());
    // The caller has opened it, so only the file itself is known. A pipe is the caller's own doing.
    const FileInfo info = TRY(inspect(file));
    content.is_untrusted = is_root() && S_ISREG(info.st_mode) && other_writers_of(info).any();
  }
  if (fcntl(file.get(), F_SETFL, 0) != 0) return os_error("read {}", path);
  content.bytes = TRY(read_all(file, largest_env_file, path));
  if (S_ISFIFO(TRY(inspect(file)).st_mode) && content.bytes.empty())
    return failure(ENODATA, "nothing was written to the pipe {}", path);
  return content;
}

Result<std::string> read_secret(const std::string& name, const std::string& path) {
  std::string value = TRY(clean_text(TRY(read_source(path)).bytes, path));
  // As in a shell's $(cat FILE), which is how a database's entry point reads the same file.
  value.resize(std::min(value.size(), value.find('\n', value.find_last_not_of(blanks) + 1)));
  if (value.find('\0') != std::string::npos) return failure(EINVAL, "{} holds a NUL byte, which no variable can", path);
  if (!fits_environment(name, value)) return failure(E2BIG, "{} is larger than the limit of 128 KiB", path);
  return value;
}

/// Joins the paths without resolving them, so that `read_source` can refuse a user's link.
std::string path_in(const std::string& directory, const std::string& path) {
  return path.starts_with('/') || directory.empty() ? path : text("{}/{}", directory, path);
}

Strings places_of(const std::string& name) {
  Strings places{text("{}/{}", secrets_directory, name)};
  if (lowercase(name) != name) places.push_back(text("{}/{}", secrets_directory, lowercase(name)));
  return places;
}

/// Returns whether a file has it.
Result<bool> load_secret(Environment& environment, const std::string& name, const std::string& directory) {
  const std::string pointer = name + "_FILE";
  if (const std::string path = environment.get(pointer).value_or(""); !path.empty()) {
    const auto value = read_secret(name, path_in(directory, path));
    if (!value) return within(pointer, value.error());
    environment.set(name, *value);
    // The entry points of many images refuse to start when both are set.
    environment.unset(pointer);
    return true;
  }
  for (const auto& path : places_of(name)) {
    const auto value = read_secret(name, path);
    if (is_absent(value)) continue;
    environment.set(name, TRY(value));
    return true;
  }
  return false;
}

}  // namespace

bool is_root() { return getuid() == 0 || geteuid() == 0; }

Error Withheld::refusal(const std::string& program) const {
  return failure(
      EPERM,
      "refusing to run {} as root with the variables of {}, which another user can change; drop root with --user or "
      "s6-setuidgid, chown the file and its directories to root, or mount it read-only",
      program, file);
}

Result<Strings> load_env_files(Environment& environment, Withheld& withheld, const Strings& files,
                               const std::string& directory) {
  Strings warnings;
  const auto is_withheld = [&](const std::string& name) { return withheld.variables.values().contains(name); };
  for (const auto& path : files) {
    const Content content = TRY(read_source(path_in(directory, path)));
    if (content.is_untrusted && withheld.file.empty()) withheld.file = path_in(directory, path);
    Environment known = environment;
    known.update(withheld.variables);
    const EnvFile parsed = TRY(parse_env_file(content.bytes, path, known));
    warnings.insert(warnings.end(), parsed.warnings.begin(), parsed.warnings.end());
    for (const auto& [name, value, references] : parsed.assignments) {
      if (content.is_untrusted || std::any_of(references.begin(), references.end(), is_withheld)) {
        withheld.variables.set(name, value);
      } else {
        withheld.variables.unset(name);
        environment.set(name, value);
      }
    }
  }
  return warnings;
}

Result<> load_files_and_secrets(Environment& environment, Withheld& withheld, const Strings& files,
                                const Strings& secrets, const std::string& directory) {
  for (const auto& warning : TRY(load_env_files(environment, withheld, files, directory)))
    report::warning("{}", warning);
  return load_secrets(environment, withheld, secrets, directory);
}

Result<> load_secrets(Environment& environment, Withheld& withheld, const Strings& secrets,
                      const std::string& directory) {
  const std::set<std::string> names(secrets.begin(), secrets.end());
  for (const auto& [name, value] : withheld.variables.values()) {
    // These are meant for senary while it is root. To pass them over in silence would give a wrong result.
    if (name.starts_with("SENARY_") || (name.ends_with("_FILE") && names.contains(name.substr(0, name.rfind('_')))))
      return failure(EPERM, "another user can change {}, so root does not take {} from it", withheld.file, name);
  }
  for (const auto& name : names) {
    const auto is_loaded = load_secret(environment, name, directory);
    if (!is_loaded) return within("secret " + name, is_loaded.error());
    if (*is_loaded) {
      withheld.variables.unset(name);
    } else if (!withheld.variables.get(name) && !environment.get(name)) {
      return failure(ENOENT, "secret {0}: it is missing: {0}_FILE is not set, there is no {1}, and {0} is not set",
                     name, join(places_of(name), " or "));
    }
  }
  return {};
}

}  // namespace senary::launch
