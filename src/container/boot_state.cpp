#include "senary/container/boot_state.hpp"

#include <unistd.h>

#include <array>

#include "senary/container/run_directory.hpp"
#include "senary/sys/files.hpp"

namespace senary::boot_state {
namespace {

constexpr std::array<std::string_view, 3> phase_words{"booting", "running", "closing"};

Result<> overwrite(const char* file, const std::string& content) {
  const std::string path = run_path(file);
  const auto opened = open_regular(cwd, path, O_WRONLY, Links::refuse);
  if (opened.failed_with(ENOENT)) return create_file(cwd, path, content, 0644);
  if (!opened) return opened.error();
  TRY(write_all(*opened, content, path));
  if (ftruncate(opened->get(), static_cast<off_t>(content.size())) != 0) return os_error("truncate {}", path);
  return {};
}

std::string first_word(const char* file) {
  const Strings words = split(read_file(cwd, run_path(file), 4096).value_or(""));
  return words.empty() ? "" : words[0];
}

}  // namespace

Result<> set_phase(Phase phase) { return overwrite(phase_file, text("{}\n", phase_words[static_cast<size_t>(phase)])); }

Result<> set_exit_code(int code) { return overwrite(exit_code_file, text("{}\n", code)); }

std::optional<Phase> phase() {
  const std::string word = first_word(phase_file);
  for (size_t index = 0; index < phase_words.size(); ++index) {
    if (phase_words[index] == word) return static_cast<Phase>(index);
  }
  return std::nullopt;
}

std::optional<int> exit_code() {
  const auto code = parse_unsigned(first_word(exit_code_file));
  return code ? std::optional(static_cast<int>(*code & 0xFFU)) : std::nullopt;
}

}  // namespace senary::boot_state
