#include "senary/sandbox/volume.hpp"

#include <algorithm>

#include "senary/sandbox/task.hpp"

namespace senary::sandbox {
namespace {

Strings steps_of(std::string_view path) {
  Strings steps = split(path, "/");
  std::erase(steps, ".");
  return steps;
}

}  // namespace

std::string PathBases::absolute(std::string_view path) const {
  const bool from_home = !home.empty() && (path == "~" || path.starts_with("~/"));
  const std::string_view base = from_home ? home : path.starts_with('/') ? std::string_view() : current;
  Strings steps;
  for (auto& step : steps_of(text("{}/{}", base, path.substr(from_home ? 1 : 0)))) {
    if (step != "..") {
      steps.push_back(std::move(step));
    } else if (!steps.empty()) {
      steps.pop_back();
    }
  }
  return text("/{}", join(steps, "/"));
}

Result<Volume> parse_volume(std::string_view given, const PathBases& bases) {
  const auto invalid = [&](std::string_view cause) {
    return failure(EINVAL, "invalid volume {}: {}; write SRC:DST or SRC:DST:ro", quote(given), cause);
  };
  const Strings parts = split(given, ":");
  const auto colons = static_cast<size_t>(std::count(given.begin(), given.end(), ':'));
  if (colons == 0) return invalid("it has no colon");
  if (colons > 2) return invalid("it has too many colons");
  if (parts.size() != colons + 1) return invalid("a part of it is empty");

  const Strings steps = steps_of(parts[1]);
  if (!parts[1].starts_with('/')) return invalid("DST is not an absolute path");
  if (steps.empty()) return invalid("DST is the root directory");
  if (std::find(steps.begin(), steps.end(), "..") != steps.end()) return invalid("DST contains ..");

  const std::string& source = parts[0];
  const bool is_path = source.find('/') != std::string::npos || source[0] == '.' || source == "~";
  if (!is_path && label_value(source) != source.substr(0, label_value(source).size()))
    return invalid("SRC is neither a path nor the name of a volume");

  Volume volume{is_path ? bases.absolute(source) : source, "/" + join(steps, "/"), colons == 2 ? parts[2] : ""};
  for (const auto& option : split(volume.options, ",")) {
    if (option != "ro" && option != "rw" && option != "z" && option != "Z")
      return invalid(text("{} is not ro, rw, z or Z", quote(option)));
  }
  return volume;
}

Result<std::string> volume_argument(const Volume& volume) {
  if (volume.source.find(':') != std::string::npos)
    return failure(EINVAL, "unable to mount {}: the engine takes no path with a colon", quote(volume.source));
  return text("{}:{}{}{}", volume.source, volume.destination, volume.options.empty() ? "" : ":", volume.options);
}

}  // namespace senary::sandbox
