#include <algorithm>

#include "fuzz/target.hpp"
#include "senary/log/lines.hpp"
#include "senary/log/script.hpp"
#include "senary/log/syslog_line.hpp"

namespace senary::fuzz {
namespace {

/// The C library compiles expressions, in time and memory that grow exponentially with nested repetitions.
bool is_costly(std::string_view directive) {
  const auto repeats = [](char byte) { return byte == '+' || byte == '*' || byte == '?'; };
  return directive.find_first_of("+-") == 0 &&
         (directive.size() > 16 || directive.find_first_of("{\\") != std::string_view::npos ||
          std::count_if(directive.begin() + 1, directive.end(), repeats) > 2);
}

std::string split_plainly(std::string_view input, size_t limit) {
  std::string lines;
  while (!input.empty()) {
    std::string_view line = take(input, '\n');
    for (; limit != 0 && line.size() > limit; line.remove_prefix(limit)) lines.append(line.substr(0, limit)) += '\n';
    lines.append(line) += '\n';
  }
  return lines;
}

}  // namespace

/// The input has a directive on each line.
void log_script(std::string_view input) {
  Strings directives;
  size_t actions = 0;
  while (!input.empty()) {
    std::string_view line = take(input, '\n');
    const std::string& directive = directives.emplace_back(take(line, '\0'));
    if (is_costly(directive)) return;
    if (directive.find_first_of("12=./") == 0) ++actions;
  }
  const auto script = log::parse_script(directives);
  if (!script) return ENSURE(script.failed_with(EINVAL) && printable(script.error().message) == script.error().message);
  ENSURE(actions > 0 && script->actions.size() == actions);
  for (const auto& action : script->actions)
    ENSURE(action.rotation.file_size >= 4096 && action.rotation.tolerance <= action.rotation.file_size / 2);
  directives.resize(directives.size() - script->unused.size());
  const auto used = log::parse_script(directives);
  ENSURE(used && used->unused.empty() && used->actions.size() == actions);
}

/// The first byte chooses the limit and the second the size of a read. Each of the first few `*` is a long run.
void log_lines(std::string_view input) {
  if (input.size() < 2) return;
  constexpr size_t longest = log::LineSplitter::longest_piece;
  const size_t choice = static_cast<unsigned char>(input[0]);
  const size_t limit = choice < 128 ? choice : longest + choice - 192;
  std::string content;
  for (const char byte : input.substr(2))
    content.append(byte == '*' && content.size() < 2 * longest ? longest - 8 : 1, byte);
  const size_t read_size = (size_t{1} + static_cast<unsigned char>(input[1])) * (content.size() > 8192 ? 257 : 1);

  log::LineSplitter splitter(limit);
  std::string lines;
  bool at_start = true;
  const auto drain = [&] {
    while (const auto piece = splitter.next()) {
      ENSURE(piece->starts_line == at_start && piece->bytes.size() <= longest);
      at_start = piece->ends_line;
      lines.append(piece->bytes).append(at_start ? "\n" : "");
    }
  };
  for (std::string_view rest = content; !rest.empty(); drain()) {
    const std::span<char> room = splitter.room();
    const size_t count = rest.copy(room.data(), std::min(room.size(), read_size));
    splitter.received(count);
    rest.remove_prefix(count);
  }
  splitter.finish();
  drain();
  for (size_t at = 0; (at = content.find('\0', at)) != std::string::npos;) content[at] = '\n';
  ENSURE(lines == split_plainly(content, limit));
}

/// No sender can make two lines of one message, or a longer one than the limit allows.
void syslog(std::string_view input) {
  constexpr size_t longest = 76;
  constexpr size_t most_added = 24;
  for (const bool raw : {false, true}) {
    const std::string line = log::syslog_line(input, {.raw = raw, .longest = longest});
    ENSURE(line.empty() == input.empty());
    ENSURE(line.empty() || line.find('\n') == line.size() - 1);
    ENSURE(line.find('\0') == std::string::npos && line.size() <= longest + most_added);
  }
}

}  // namespace senary::fuzz
