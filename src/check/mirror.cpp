#include "senary/check/mirror.hpp"

#include <set>

#include "senary/sys/directory.hpp"
#include "senary/sys/environment.hpp"

namespace senary::check {
namespace {

/// The paths that the readers may open.
struct Survey {
  const Image& image;
  Strings directories = {};
  Strings files = {};
  std::set<std::string> packages = {};
  bool leaves = false;

  /// Below a service directory, only `log` and the lists of names, such as `contents.d`, are read.
  void add(const std::string& path, int depth) {
    const auto file = image.find(path, &leaves);
    if (!file || !file->is_directory()) return files.push_back(path);
    // The names of s6-overlay's versions are links to one directory.
    if (depth == 0 && path.starts_with("/package/") && !packages.insert(file->path).second) return;
    directories.push_back(path);
    if (depth > 2 || (depth == 2 && !path.ends_with(".d") && !path.ends_with("/log"))) return;
    for (const auto& entry : image.entries(path)) add(entry, depth + 1);
  }
};

}  // namespace

Mirror::~Mirror() {
  if (is_temporary_) best_effort(remove_tree(cwd, prefix_));
}

Result<> Mirror::reflect(const Image& image, const Strings& paths) {
  prefix_ = image.prefix();
  if (prefix_.empty()) return {};
  Survey survey{.image = image};
  for (const auto& path : paths) {
    if (!path.starts_with('/') || (path + '/').find("/../") != std::string::npos)
      return failure(EINVAL, "{} is not a plain absolute path, so it may lead out of the image", quote(path));
    survey.add(path, 0);
  }
  if (!survey.leaves) return {};

  const std::string root = TRY(real_path(prefix_));
  const std::string_view temporary = variable("TMPDIR");
  prefix_ = text("{}/senary-check-{}", temporary.empty() ? "/tmp" : temporary, random_suffix(12));
  TRY(make_directory(cwd, prefix_, 0700));
  is_temporary_ = true;
  for (const auto& dir : survey.directories) TRY(make_directories(cwd, prefix_ + dir));
  for (const auto& path : survey.files) {
    TRY(make_directories(cwd, prefix_ + dir_name(path)));
    // What leads to nothing in the image leads to nothing here, and keeps its name in a list.
    const auto file = image.find(path);
    const auto linked = make_link(file ? root + file->path : prefix_ + "/.absent", cwd, prefix_ + path);
    if (!linked.failed_with(EEXIST)) TRY(Result<>(linked));
  }
  return {};
}

}  // namespace senary::check
