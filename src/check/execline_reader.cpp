#include "senary/check/execline_reader.hpp"

namespace senary::check {
namespace {

class Reader {
 public:
  Reader(std::string_view script, size_t line) : rest_(script), line_(line) {}

  Words block(int depth) {
    Words words;
    for (skip_gaps(); !rest_.empty(); skip_gaps()) {
      const char first = rest_[0];
      Word word = next_word();
      if (first == '}' && word.text == "}" && depth > 0) break;
      if (first == '{' && word.text == "{") {
        if (depth == deepest_nesting) rest_ = {};
        word.is_block = true;
        word.block = block(depth + 1);
      }
      words.push_back(std::move(word));
    }
    return words;
  }

 private:
  bool at_blank() const { return static_cast<unsigned char>(rest_[0]) <= ' '; }

  char take() {
    const char byte = rest_[0];
    rest_.remove_prefix(1);
    if (byte == '\n') ++line_;
    return byte;
  }

  void skip_gaps() {
    for (bool in_comment = false; !rest_.empty(); take()) {
      in_comment = rest_[0] == '#' || (in_comment && rest_[0] != '\n');
      if (!in_comment && !at_blank() && !rest_.starts_with("\\\n")) return;
    }
  }

  Word next_word() {
    Word word{.text = "", .line = line_};
    for (bool quoted = false; !rest_.empty() && (quoted || !at_blank());) {
      char byte = take();
      if (byte == '"') {
        quoted = !quoted;
        continue;
      }
      if (byte == '\\' && !rest_.empty()) {
        byte = take();
        if (quoted && byte == '\n') continue;
        if (quoted && (byte == 'n' || byte == 't')) byte = byte == 'n' ? '\n' : '\t';
        if (quoted && byte >= '0' && byte <= '9') word.weaken(Certainty::unknown);
      }
      if (byte == '$') word.weaken(Certainty::unknown);
      word.text += byte;
    }
    return word;
  }

  std::string_view rest_;
  size_t line_;
};

}  // namespace

Words read_execline(std::string_view script, size_t first_line) { return Reader(script, first_line).block(0); }

}  // namespace senary::check
