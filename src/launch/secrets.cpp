#include "senary/launch/secrets.hpp"

#include <unistd.h>

#include <set>

#include "senary/launch/env_file.hpp"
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
  if (geteuid() == 0 && !names_own_descriptor(path)) {
    Traced traced =
        TRY(open_unredirected(cwd, path.starts_with('/') ? path : text("{}/{}", TRY(real_path(".")), path), open));
    content.is_untrusted = traced.writers.any();
    file = std::move(traced.file);
  } else {
    file = TRY(open());
  }
  if (fcntl(file.get(), F_SETFL, 0) != 0) return os_error("read {}", path);
  content.bytes = TRY(read_all(file, largest_env_file, path));
  if (S_ISFIFO(TRY(inspect(file)).st_mode) && content.bytes.empty())
    return failure(ENODATA, "nothing was written to the pipe {}", path);
  return content;
}

Result<std::string> read_secret(const std::string& name, const std::string& path) {
  std::string value = TRY(clean_text(TRY(read_source(path)).bytes, path));
  if (value.ends_with('\n')) value.pop_back();
  if (value.find('\0') != std::string::npos) return failure(EINVAL, "{} holds a NUL byte, which no variable can", path);
  if (!fits_environment(name, value)) return failure(E2BIG, "{} is larger than the limit of 128 KiB", path);
  return value;
}

/// Joins the paths without resolving them, so that `read_source` can refuse a user's link.
std::string path_in(const std::string& directory, const std::string& path) {
  return path.starts_with('/') || directory.empty() ? path : text("{}/{}", directory, path);
}

Result<> load_secret(Environment& environment, const std::string& name, const std::string& directory) {
  const std::string pointer = name + "_FILE";
  if (const std::string path = environment.get(pointer).value_or(""); !path.empty()) {
    const auto value = read_secret(name, path_in(directory, path));
    if (!value) return within(pointer, value.error());
    environment.set(name, *value);
    // The entry points of many images refuse to start when both are set.
    environment.unset(pointer);
    return {};
  }
  Strings places{text("{}/{}", secrets_directory, name)};
  if (lowercase(name) != name) places.push_back(text("{}/{}", secrets_directory, lowercase(name)));
  for (const auto& path : places) {
    const auto value = read_secret(name, path);
    if (is_absent(value)) continue;
    if (!value) return value.error();
    environment.set(name, *value);
    return {};
  }
  if (environment.get(name)) return {};
  return failure(ENOENT, "it is missing: {} is not set, there is no {}, and {} is not set", pointer,
                 join(places, " or "), name);
}

}  // namespace

Result<> load_files_and_secrets(Environment& environment, const Strings& files, const Strings& secrets,
                                const std::string& directory) {
  const std::set<std::string> names(secrets.begin(), secrets.end());
  for (const auto& path : files) {
    const Content content = TRY(read_source(path_in(directory, path)));
    const Environment variables = TRY(parse_env_file(content.bytes, path));
    for (const auto& [name, value] : variables.values()) {
      // These would choose what root reads, or how it drops its privileges.
      const bool steers_root =
          name.starts_with("SENARY_") || (name.ends_with("_FILE") && names.contains(name.substr(0, name.rfind('_'))));
      if (content.is_untrusted && steers_root)
        return failure(EPERM, "another user can change {}, so root does not take {} from it", path, name);
    }
    environment.update(variables);
  }
  for (const auto& name : names) {
    if (const auto loaded = load_secret(environment, name, directory); !loaded)
      return within("secret " + name, loaded.error());
  }
  return {};
}

}  // namespace senary::launch
