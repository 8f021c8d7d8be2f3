#include "senary/sys/environment.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "senary/sys/directory.hpp"

namespace senary {
namespace {

/// Linux refuses to exec with a longer entry.
constexpr size_t longest_value = size_t{128} << 10U;
constexpr size_t clamped_length = 4095;

/// Only the first line counts against the limit. The result may go on past that line's end.
Result<std::string> read_first_line(FdView file, const std::string& name) {
  std::string start;
  for (std::array<char, 4096> block; start.size() <= longest_value;) {
    const ssize_t count = read_some(file, block);
    if (count < 0) return os_error("read {}", name);
    const std::string_view piece(block.data(), static_cast<size_t>(count));
    start += piece;
    if (piece.empty() || (piece.find('\n') != std::string_view::npos && start.find('\n') <= longest_value))
      return start;
  }
  return failure(EFBIG, "the first line of {} is larger than the limit of {} bytes", name, longest_value);
}

}  // namespace

std::string_view variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

std::string run_path(std::string_view relative) {
  std::string path(variable("SENARY_RUN_DIR"));
  if (path.empty()) path = "/run";
  return relative.empty() ? path : text("{}/{}", path, relative);
}

bool is_variable_name(std::string_view name) {
  constexpr std::string_view allowed = "0123456789_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
  return !name.empty() && name.find_first_not_of(allowed) == std::string_view::npos && allowed.find(name[0]) > 9;
}

Environment Environment::current() {
  Strings entries;
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) entries.emplace_back(*entry);
  return from(entries);
}

Environment Environment::from(const Strings& entries) {
  Environment environment;
  for (const auto& entry : entries) {
    const size_t equals = entry.find('=');
    if (equals != std::string::npos) environment.values_.emplace(entry.substr(0, equals), entry.substr(equals + 1));
  }
  return environment;
}

std::optional<std::string> Environment::get(const std::string& name) const {
  const auto found = values_.find(name);
  return found == values_.end() ? std::nullopt : std::optional(found->second);
}

void Environment::update(const Environment& other) {
  for (const auto& [name, value] : other.values_) set(name, value);
}

Strings Environment::entries() const {
  Strings entries;
  entries.reserve(values_.size());
  for (const auto& [name, value] : values_) entries.push_back(text("{}={}", name, value));
  return entries;
}

void Environment::install() const {
  clearenv();
  for (const auto& [name, value] : values_) setenv(name.c_str(), value.c_str(), 1);
}

std::string encode_variable(std::string_view value) {
  std::string content(value);
  if (value.empty() || value.back() == '\n') content += '\n';
  return content;
}

Result<std::optional<std::string>> read_variable(FdView dir, const std::string& name, const VariableFormat& format) {
  const Fd file = TRY(open_at(dir, name, O_RDONLY | O_NONBLOCK));
  std::string value;
  if (format.clamp) {
    value.resize(clamped_length);
    const ssize_t count = read_some(file, value);
    if (count < 0) return os_error("read {}", name);
    value.resize(static_cast<size_t>(count));
  } else {
    value = TRY(format.whole_file ? read_all(file, longest_value, name) : read_first_line(file, name));
  }
  if (value.empty()) return std::optional<std::string>();
  if (!format.whole_file) {
    if (value.starts_with("\xFF\xFE") || value.starts_with("\xFE\xFF")) return clean_text(value, name).error();
    if (value.starts_with(utf8_bom)) value.erase(0, utf8_bom.size());
    value.resize(std::min(value.size(), value.find('\n')));
    if (format.chomp) value.resize(value.find_last_not_of(" \t\r") + 1);
  } else if (format.chomp && value.back() == '\n') {
    value.pop_back();
  }
  std::replace(value.begin(), value.end(), '\0', format.nul_becomes);
  return std::optional(std::move(value));
}

Result<> load_variables(Environment& environment, FdView dir, Path path, const VariableFormat& format) {
  const Fd source = TRY(open_directory(dir, path));
  DirectoryReader reader(source);
  while (const char* entry = TRY(reader.next())) {
    const std::string name = entry;
    if (name[0] == '.' || name.find('=') != std::string::npos) continue;
    const auto value = read_variable(source, name, format);
    if (value.failed_with(ENOENT)) continue;
    if (!value) return within(path.c_str(), value.error());
    if (*value) {
      environment.set(name, **value);
    } else {
      environment.unset(name);
    }
  }
  return {};
}

}  // namespace senary
