#include "senary/launch/note_file.hpp"

#include <unistd.h>

#include "senary/protocol/settings.hpp"
#include "senary/sys/directory.hpp"

namespace senary::launch {

NoteFile::NoteFile(const char* path, pid_t run) : prefix_(text("{} ", run)) {
  const auto dir = enter_directory(cwd, dir_name(path), Links::refuse);
  auto file =
      dir ? open_regular(*dir, std::string(base_name(path)), O_RDWR | O_CREAT, Links::refuse, 0644) : dir.error();
  if (file && inspect(*file).ignoring_error().st_nlink == 1) file_ = std::move(*file);
}

void NoteFile::write(std::string_view line) const {
  // A reader takes only the first line, so it does not see the end of a longer one from before.
  const std::string content = (prefix_ + printable(line)).substr(0, largest_setting - 1) + '\n';
  if (pwrite(file_.get(), content.data(), content.size(), 0) < 0) return;
  [[maybe_unused]] const int cut = ftruncate(file_.get(), static_cast<off_t>(content.size()));
}

std::optional<std::string> NoteFile::read() const {
  lseek(file_.get(), 0, SEEK_SET);
  const std::string content = read_all(file_, largest_setting, "a note").ignoring_error();
  if (!content.starts_with(prefix_) || content.find('\n') == std::string::npos) return std::nullopt;
  return content.substr(prefix_.size(), content.find('\n') - prefix_.size());
}

}  // namespace senary::launch
