#include "senary/check/image.hpp"

#include <unistd.h>

#include <climits>

#include "senary/sys/directory.hpp"

namespace senary::check {
namespace {

/// As in the kernel.
constexpr int most_links = 40;

Result<std::string> read_part(FdView root, const ImageFile& file, off_t start, size_t most) {
  const Fd opened = TRY(open_regular(root, '.' + file.path, O_RDONLY, Links::refuse));
  std::string content(static_cast<size_t>(std::min<uint64_t>(most, static_cast<uint64_t>(file.info.st_size))), '\0');
  const ssize_t size = pread(opened.get(), content.data(), content.size(), start);
  if (size < 0) return os_error("read {}", file.path);
  content.resize(static_cast<size_t>(size));
  return content;
}

}  // namespace

Result<Image> Image::open(const std::string& root) {
  Image image;
  image.root_ = TRY(enter_directory(cwd, root));
  image.prefix_ = root.substr(0, root.find_last_not_of('/') + 1);
  return image;
}

std::optional<ImageFile> Image::find(std::string_view path, bool* leaves) const {
  if (path.size() >= PATH_MAX) return std::nullopt;
  std::string reached;
  std::string rest(path);
  std::optional<FileInfo> info;
  const auto note_leaving = [&] {
    if (leaves != nullptr) *leaves = true;
  };
  int links = 0;
  for (size_t start = 0; start < rest.size();) {
    const size_t end = std::min(rest.find('/', start), rest.size());
    const std::string name = rest.substr(start, end - start);
    start = end + 1;
    if (name.empty() || name == ".") continue;
    if (reached == "/proc" || reached == "/sys" || reached == "/dev" || (info && !S_ISDIR(info->st_mode)))
      return std::nullopt;
    info.reset();
    if (name == "..") {
      if (reached.empty()) note_leaving();
      reached.resize(reached.empty() ? 0 : reached.rfind('/'));
      continue;
    }
    const std::string step = text(".{}/{}", reached, name);
    const auto found = inspect(root_, step, Links::refuse);
    if (!found) return std::nullopt;
    if (!S_ISLNK(found->st_mode)) {
      reached = step.substr(1);
      info = *found;
      continue;
    }
    const auto target = read_link(root_, step);
    if (!target || ++links > most_links) return std::nullopt;
    if (target->starts_with('/')) {
      note_leaving();
      reached.clear();
    }
    rest = *target + rest.substr(end);
    start = 0;
  }
  if (!info) info = inspect(root_, '.' + reached, Links::refuse).ignoring_error();
  return ImageFile{.path = reached.empty() ? "/" : reached, .info = *info};
}

Result<std::string> Image::read(const ImageFile& file, size_t most) const { return read_part(root_, file, 0, most); }

std::string Image::text_of(const std::string& path) const {
  const auto file = find(path);
  return file ? clean_text(read(*file, largest_script).ignoring_error(), path).ignoring_error() : "";
}

std::string Image::tail(const ImageFile& file, size_t size) const {
  return read_part(root_, file, std::max<off_t>(file.info.st_size - static_cast<off_t>(size), 0), size)
      .ignoring_error();
}

Strings Image::entries(const std::string& dir) const {
  const auto found = find(dir);
  Strings paths = found ? list_visible(root_, '.' + found->path).ignoring_error() : Strings();
  for (auto& path : paths) path = text("{}/{}", dir == "/" ? "" : dir, path);
  return paths;
}

}  // namespace senary::check
