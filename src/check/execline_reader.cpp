#include "senary/check/execline_reader.hpp"

#include "senary/protocol/command_line.hpp"

namespace senary::check {
namespace {

/// Takes the words of one block from the front of `rest`.
Words take_block(std::span<Token>& rest, int depth) {
  Words words;
  while (!rest.empty()) {
    Token token = std::move(rest.front());
    rest = rest.subspan(1);
    if (token.is_brace && token.text == "}" && depth > 0) break;
    Word& word = words.emplace_back(Word{.text = std::move(token.text), .line = token.line});
    if (word.contains("$")) word.weaken(Certainty::unknown);
    word.is_block = token.is_brace && word.text == "{";
    if (word.is_block && depth == deepest_nesting) rest = {};
    if (word.is_block) word.block = take_block(rest, depth + 1);
  }
  return words;
}

}  // namespace

Words read_execline(std::string_view script, size_t first_line) {
  Tokens tokens = lex_execline(script, first_line);
  std::span<Token> rest = tokens.words;
  return take_block(rest, 0);
}

}  // namespace senary::check
