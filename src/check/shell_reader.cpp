#include "senary/check/shell_reader.hpp"

#include "senary/sys/environment.hpp"

namespace senary::check {
namespace {

/// Stands for the end of the text, which holds no NUL.
constexpr char end_of_text = '\0';
constexpr std::string_view ends_a_word = " \t\n;&|()<>";

bool is_one_of(char byte, std::string_view bytes) { return bytes.find(byte) != std::string_view::npos; }
bool is_digit(char byte) { return byte >= '0' && byte <= '9'; }
bool is_name_byte(char byte) { return is_digit(byte) || byte == '_' || ((byte | 0x20) >= 'a' && (byte | 0x20) <= 'z'); }

/// A word, and how it was written.
struct Token {
  Word word;
  std::string_view source = {};
  bool has_quotes = false;
  /// It holds an expansion that the shell splits at blanks.
  bool splits = false;

  void append(const Word& part) {
    word.text += part.text;
    word.weaken(part.certainty);
  }
};

struct HereDocument {
  std::string delimiter;
  bool strips_tabs;
  bool expands;
};

/// An open `{`, `(`, `if`, `case` or loop.
struct Compound {
  std::string_view function;
  bool is_conditional = false;
};

/// What has been read of one simple command.
struct Pending {
  ShellCommand command;
  Words assignments;
  bool follows_and_or = false;

  bool is_empty() const { return command.words.empty() && assignments.empty(); }
};

class Reader {
 public:
  Reader(std::string_view script, const ShellVariables& variables, ShellListener& listener, size_t line)
      : rest_(script.substr(0, script.find(end_of_text))), variables_(variables), listener_(listener), line_(line) {}

  std::optional<size_t> read() {
    commands(end_of_text);
    return unclosed_;
  }

 private:
  // Bytes.

  char peek(size_t ahead = 0) const { return ahead < rest_.size() ? rest_[ahead] : end_of_text; }

  char take() {
    const char byte = peek();
    if (byte != end_of_text) rest_.remove_prefix(1);
    if (byte == '\n') ++line_;
    return byte;
  }

  bool accept(std::string_view bytes) {
    if (!rest_.starts_with(bytes)) return false;
    for (size_t left = bytes.size(); left > 0; --left) take();
    return true;
  }

  void skip_blanks() {
    while (accept(" ") || accept("\t") || accept("\\\n")) {
    }
  }

  void skip_comment() {
    if (peek() != '#') return;
    while (peek() != end_of_text && peek() != '\n' && !(in_backquotes_ && peek() == '`')) take();
  }

  /// Skips blanks, comments and line ends.
  void skip_lines() {
    for (skip_blanks(), skip_comment(); accept("\n"); skip_blanks(), skip_comment()) here_documents();
  }

  /// Starts something that `leave` ends, and returns its line.
  size_t enter() {
    if (++depth_ > deepest_nesting) {
      unclosed_ = unclosed_.value_or(line_);
      rest_ = {};
    }
    return line_;
  }

  void leave(char closer, size_t first_line) {
    --depth_;
    if (take() != closer) unclosed_ = unclosed_.value_or(first_line);
  }

  // Words.

  bool at_word() const {
    if (is_one_of(peek(), "<>")) return peek(1) == '(';
    return peek() != end_of_text && !is_one_of(peek(), ends_a_word) && !(in_backquotes_ && peek() == '`');
  }

  Token token() {
    skip_blanks();
    Token token{.word = {.text = "", .line = line_}};
    const std::string_view start = rest_;
    while (at_word()) {
      const char byte = peek();
      if (accept("<(") || accept(">(")) {
        substitution(')');
        token.word.weaken(Certainty::unknown);
        continue;
      }
      unquoted_piece(token);
      const bool is_negation = byte == '!' && token.word.text.size() == 1;
      if (byte == '=' && accept("(")) {
        array(token);
      } else if (is_one_of(byte, "?*+@!") && !is_negation && accept("(")) {
        brackets(')');
        token.word.weaken(Certainty::unknown);
      }
    }
    token.source = start.substr(0, start.size() - rest_.size());
    return token;
  }

  void unquoted_piece(Token& token) {
    const char byte = peek();
    if (accept("\\\n")) return;
    token.has_quotes = token.has_quotes || is_one_of(byte, "\\'\"");
    if (accept("\\")) {
      if (peek() != end_of_text) token.word.text += take();
    } else if (accept("'")) {
      single_quotes(token, false);
    } else if (accept("$'")) {
      single_quotes(token, true);
    } else if (accept("\"") || accept("$\"")) {
      double_quotes(token, '"');
    } else if (expansion(token)) {
      token.splits = true;
    } else {
      if (is_one_of(byte, "*?{~")) token.word.weaken(Certainty::guessed);
      token.word.text += take();
    }
  }

  void single_quotes(Token& token, bool has_escapes) {
    const size_t first_line = enter();
    while (peek() != end_of_text && peek() != '\'') {
      if (has_escapes && accept("\\")) token.word.weaken(Certainty::unknown);
      if (peek() != end_of_text) token.word.text += take();
    }
    leave('\'', first_line);
  }

  /// Also reads the body of a here-document, which ends with the text.
  void double_quotes(Token& token, char closer) {
    const size_t first_line = enter();
    while (peek() != end_of_text && peek() != closer) {
      if (accept("\\\n") || expansion(token)) continue;
      if (peek() == '\\' && is_one_of(peek(1), "$`\"\\")) take();
      token.word.text += take();
    }
    leave(closer, first_line);
  }

  /// The items of `NAME=( )` become one value.
  void array(Token& token) {
    const size_t first_line = enter();
    for (skip_lines(); at_word(); skip_lines()) {
      const Word item = this->token().word;
      if (item.text.find_first_of(blanks) != std::string::npos) token.word.weaken(Certainty::guessed);
      token.append(item);
      token.word.text += ' ';
    }
    leave(')', first_line);
  }

  /// Passes over arithmetic, a subscript or a group in a pattern, but for the substitutions in it.
  void brackets(char closer) {
    const size_t first_line = enter();
    while (peek() != end_of_text && peek() != closer) {
      Token ignored;
      if (accept(closer == ')' ? "(" : "[")) {
        brackets(closer);
      } else {
        unquoted_piece(ignored);
      }
    }
    leave(closer, first_line);
  }

  /// Reads an expansion, if one starts here.
  bool expansion(Token& token) {
    if (!in_backquotes_ && accept("`")) {
      append_value(token, substitution('`'));
    } else if (rest_.starts_with("$((") && accept("$(")) {
      brackets(')');
      token.append(unknown_value());
    } else if (accept("$(")) {
      append_value(token, substitution(')'));
    } else if (accept("${")) {
      parameter(token);
    } else if (peek() == '$' && (is_name_byte(peek(1)) || is_one_of(peek(1), "@*#?$!-"))) {
      take();
      append_value(token, variables_.get(is_digit(peek()) ? std::string(1, take()) : parameter_name()));
    } else {
      return false;
    }
    return true;
  }

  /// Once the values of a script have used up its allowance, the rest count as unknown.
  void append_value(Token& token, const Word& value) {
    if (value.text.size() > allowance_) return token.append(unknown_value());
    allowance_ -= value.text.size();
    token.append(value);
  }

  std::string parameter_name() {
    std::string name;
    while (is_name_byte(peek())) name += take();
    if (name.empty() && is_one_of(peek(), "@*#?$!-")) name += take();
    return name;
  }

  void parameter(Token& token) {
    const size_t first_line = enter();
    const std::string name = parameter_name();
    std::string operation;
    if (accept("[@]")) {
      token.splits = true;
      token.has_quotes = false;
    } else if (accept("[")) {
      if (name != "BASH_SOURCE") operation = "[";
      brackets(']');
    }
    if (accept(":")) operation += ':';
    if (peek() != '}' && peek() != end_of_text && !is_one_of(peek(), "$\"'\\`")) operation += take();
    Token operand;
    while (peek() != end_of_text && peek() != '}') {
      // A lone apostrophe, as in "${NAME:?isn't set}", opens nothing.
      const std::string_view ahead = rest_.substr(1, 200);
      if (peek() == '\'' && ahead.find('\'') >= ahead.find('\n')) {
        take();
      } else {
        unquoted_piece(operand);
      }
    }
    leave('}', first_line);
    const Word value = variables_.expand(name, operation, operand.word);
    if (operation == ":=" || operation == "=") listener_.on_assignment(name, value);
    append_value(token, value);
  }

  /// Reads commands up to `closer`, and returns what the last would print.
  Word substitution(char closer) {
    const size_t first_line = enter();
    const bool was_in_backquotes = std::exchange(in_backquotes_, closer == '`');
    const Word directory = variables_.get("PWD");
    const size_t outer_floor = std::exchange(floor_, compounds_.size());
    open(false);
    output_ = unknown_value();
    commands(closer);
    compounds_.resize(floor_);
    floor_ = outer_floor;
    listener_.on_assignment("PWD", directory);
    in_backquotes_ = was_in_backquotes;
    leave(closer, first_line);
    return output_;
  }

  // Commands.

  void commands(char closer) {
    Pending pending;
    for (skip_blanks(), skip_comment(); peek() != end_of_text && peek() != closer; skip_blanks(), skip_comment()) {
      if (at_word()) {
        word(pending);
      } else if (is_one_of(peek(), "<>") || rest_.starts_with("&>")) {
        redirection(pending.command);
      } else if (accept("(")) {
        parenthesis(pending);
      } else {
        separator(pending);
      }
    }
    finish(pending);
  }

  void separator(Pending& pending) {
    const bool continues = pending.is_empty() && peek() == '\n';
    const bool follows_and_or = pending.follows_and_or;
    finish(pending);
    if (accept("&&") || accept("||")) {
      pending.follows_and_or = true;
    } else if (accept(";;&") || accept(";;") || accept(";&")) {
      patterns();
    } else {
      pending.follows_and_or = follows_and_or && (continues || peek() == '|');
      if (take() == '\n') here_documents();
    }
  }

  void parenthesis(Pending& pending) {
    if (peek() == '(' && pending.is_empty()) return brackets(')');
    skip_blanks();
    if (!accept(")")) {
      substitution(')');
    } else if (pending.command.words.size() == 1) {
      pending.command.words.clear();
      define(last_word_);
    }
  }

  void word(Pending& pending) {
    const Token next = token();
    const std::string_view source = next.source;
    const bool is_descriptor = parse_unsigned(source) || (source.starts_with('{') && source.ends_with('}'));
    if (is_descriptor && is_one_of(peek(), "<>")) return;
    if (pending.is_empty() && keyword(source, pending)) return;
    Words& words = pending.command.words;
    const bool declares = !words.empty() && is_listed(words[0].text, "export readonly local declare typeset");
    const size_t name_end = source.find_first_of("=+[");
    if ((words.empty() || declares) && source.find('=') != std::string_view::npos &&
        is_variable_name(source.substr(0, name_end))) {
      return pending.assignments.push_back(next.word);
    }
    last_word_ = source;
    if (!next.splits || next.has_quotes) return words.push_back(next.word);
    for (auto& field : split(next.word.text))
      words.push_back({.text = std::move(field), .certainty = next.word.certainty, .line = next.word.line});
  }

  bool keyword(std::string_view name, Pending& pending) {
    if (name == "{") {
      open(pending.follows_and_or);
    } else if (is_listed(name, "if while until")) {
      open(true);
    } else if (is_listed(name, "} fi done esac")) {
      close();
    } else if (name == "for" || name == "select") {
      loop_head();
    } else if (name == "case") {
      open(true);
      token();
      skip_lines();
      token();
      patterns();
    } else if (name == "function") {
      define(token().source);
    } else if (name == "[[") {
      test(pending.command.words);
    } else {
      return is_listed(name, "then else elif do ! coproc");
    }
    return true;
  }

  void define(std::string_view function) {
    next_function_ = function;
    listener_.on_function(function);
  }

  void open(bool is_conditional) {
    const std::string_view function = std::exchange(next_function_, {});
    const Compound& outer = compounds_.back();
    compounds_.push_back({.function = function.empty() ? outer.function : function,
                          .is_conditional = is_conditional || outer.is_conditional || !function.empty()});
  }

  void close() {
    if (compounds_.size() > floor_ + 1) compounds_.pop_back();
  }

  /// The loop's variable stands for all of its values at once, separated by blanks.
  void loop_head() {
    open(true);
    const std::string name(token().source);
    skip_lines();
    if (name.empty()) return;
    Token values{.word = {.text = "", .certainty = Certainty::guessed}};
    if (token().source != "in") values.word.weaken(Certainty::unknown);
    for (skip_blanks(); values.word.certainty != Certainty::unknown && at_word() && peek() != '#'; skip_blanks()) {
      const Word value = token().word;
      if (value.certainty != Certainty::unknown) values.word.text += (values.word.text.empty() ? "" : " ") + value.text;
    }
    if (values.word.text.empty()) values.append(unknown_value());
    listener_.on_assignment(name, values.word);
  }

  /// Passes over the patterns of one branch of a `case`, or over its `esac`.
  void patterns() {
    skip_lines();
    if (!accept("(") && token().source == "esac") return close();
    do {
      token();
      skip_blanks();
    } while (accept("|"));
    accept(")");
  }

  /// Within `[[ ]]`, operators only separate words.
  void test(Words& words) {
    words.push_back({.text = "[[", .line = line_});
    while (peek() != end_of_text && !(in_backquotes_ && peek() == '`')) {
      if (!at_word()) {
        if (take() == '\n') skip_lines();
        continue;
      }
      const Token next = token();
      if (next.source == "]]") return;
      words.push_back(next.word);
    }
    unclosed_ = unclosed_.value_or(words[0].line);
  }

  void redirection(ShellCommand& command) {
    if (accept("<<<")) {
      token();
    } else if (accept("<<")) {
      const bool strips_tabs = accept("-");
      const Token delimiter = token();
      here_documents_.push_back(
          {.delimiter = delimiter.word.text, .strips_tabs = strips_tabs, .expands = !delimiter.has_quotes});
    } else {
      accept("&");
      Words& files = take() == '>' ? command.files_written : command.files_read;
      if (is_one_of(peek(), ">&|")) take();
      files.push_back(token().word);
    }
  }

  /// Passes over the bodies that start on this line, but for the substitutions in them.
  void here_documents() {
    for (const HereDocument& document : std::exchange(here_documents_, {})) {
      std::string_view after = rest_;
      size_t body_size = 0;
      size_t lines = 0;
      for (bool ended = false; !ended && !after.empty(); ++lines) {
        std::string_view line = after.substr(0, after.find('\n'));
        after.remove_prefix(std::min(after.size(), line.size() + 1));
        while (document.strips_tabs && line.starts_with('\t')) line.remove_prefix(1);
        ended = line == document.delimiter;
        if (!ended) body_size = rest_.size() - after.size();
      }
      const size_t next_line = line_ + lines;
      rest_ = rest_.substr(0, document.expands ? body_size : 0);
      Token ignored;
      double_quotes(ignored, end_of_text);
      rest_ = after;
      line_ = next_line;
    }
  }

  void finish(Pending& pending) {
    ShellCommand& command = pending.command;
    command.function = compounds_.back().function;
    command.is_conditional = compounds_.back().is_conditional || pending.follows_and_or;
    const std::string_view program = command.words.empty() ? std::string_view() : command.words[0].text;
    const bool lasts = program.empty() || is_listed(program, "export readonly declare typeset");
    for (Word& assignment : pending.assignments) {
      const std::string name = assignment.text.substr(0, assignment.text.find_first_of("=+["));
      if (!assignment.text.starts_with(name + '=') && name != "PATH") assignment.weaken(Certainty::unknown);
      assignment.text.erase(0, assignment.text.find('=') + 1);
      assign(name, assignment, command.is_conditional || !lasts);
    }
    if (program == "cd" || program == "pushd") {
      Word directory = command.words.back();
      if (!directory.text.starts_with('/')) directory.weaken(Certainty::unknown);
      assign("PWD", directory, command.is_conditional);
    } else if (is_listed(program, "read unset local")) {
      for (const Word& name : WordSpan(command.words).subspan(1)) {
        if (name.text != "PATH") assign(name.text, unknown_value(), false);
      }
    }
    if (!command.words.empty() && !is_listed(program, "tr xargs head")) output_ = variables_.output_of(command.words);
    if (!command.words.empty() || !command.files_read.empty() || !command.files_written.empty())
      listener_.on_command(command);
    pending = {};
  }

  void assign(const std::string& name, Word value, bool is_conditional) {
    if (is_conditional) value.weaken(Certainty::guessed);
    listener_.on_assignment(name, value);
  }

  std::string_view rest_;
  const ShellVariables& variables_;
  ShellListener& listener_;
  size_t line_;
  /// How many bytes expansions may still add, so that the work stays in proportion to the text.
  size_t allowance_ = 4 * rest_.size() + 1024;
  int depth_ = 0;
  bool in_backquotes_ = false;
  std::optional<size_t> unclosed_;
  std::vector<HereDocument> here_documents_;
  std::vector<Compound> compounds_{Compound()};
  /// The place in `compounds_` of the innermost subshell, which no keyword can close.
  size_t floor_ = 0;
  std::string_view last_word_;
  /// The function whose body is the next compound command.
  std::string_view next_function_;
  Word output_;
};

}  // namespace

std::optional<size_t> read_shell(std::string_view script, const ShellVariables& variables, ShellListener& listener,
                                 size_t first_line) {
  return Reader(script, variables, listener, first_line).read();
}

}  // namespace senary::check
