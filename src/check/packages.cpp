#include "senary/check/packages.hpp"

namespace senary::check {
namespace {

constexpr size_t largest_list = size_t{64} << 20U;

/// A package may list /bin/x for what lies in /usr/bin.
std::string without_usr(std::string_view path) { return std::string(path.substr(path.starts_with("/usr/") ? 4 : 0)); }

Strings lines_of(const Image& image, const std::string& path) {
  const auto file = image.find(path);
  return file ? split(image.read(*file, largest_list).ignoring_error(), "\n") : Strings();
}

}  // namespace

PackagedFiles::PackagedFiles(const Image& image) {
  for (const auto& list : image.entries("/var/lib/dpkg/info")) {
    if (!list.ends_with(".list")) continue;
    for (const auto& path : lines_of(image, list)) add(path);
  }
  // In apk's database, `F:` names a directory, and each `R:` after it a file there.
  std::string dir;
  for (const auto& line : lines_of(image, "/lib/apk/db/installed")) {
    if (line.starts_with("F:")) dir = line.substr(2, 4096);
    if (line.starts_with("R:")) add(text("/{}/{}", dir, line.substr(2)));
  }
}

void PackagedFiles::add(std::string_view path) { paths_.insert(without_usr(path)); }

bool PackagedFiles::contains(std::string_view path) const { return paths_.contains(without_usr(path)); }

}  // namespace senary::check
