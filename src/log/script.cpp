#include "senary/log/script.hpp"

#include <algorithm>
#include <array>

#include "senary/log/expression.hpp"
#include "senary/protocol/command_line.hpp"

namespace senary::log {
namespace {

Result<Strings> processor_in(const std::string& line) {
  auto words = resolve_command_line(line);
  return words ? words : within("invalid processor " + quote(line), words.error());
}

constexpr uint64_t smallest_file = 4096;
constexpr uint64_t largest_file = 268435455;
/// A status file is padded to its size in memory.
constexpr uint64_t largest_status = 8U << 20U;

Error mistake(std::string_view directive, std::string_view cause) {
  return failure(EINVAL, "invalid directive {}: {}", quote(directive), cause);
}

Result<uint64_t> number_in(std::string_view directive, uint64_t most = UINT32_MAX) {
  if (const auto number = parse_unsigned(directive.substr(1), most)) return *number;
  const char* hint = directive.find('/') != std::string_view::npos ? "; a directory must start with / or ." : "";
  return mistake(directive, text("{} takes a whole number up to {}{}", directive[0], most, hint));
}

class Parser {
 public:
  Result<> take(const std::string& directive);
  Result<Script> finish();

 private:
  Result<> select(Selection::Kind kind, const std::string& directive);
  void act(Action::Kind kind, std::string path = "", size_t size = 0);

  Script script_;
  /// What applies to the next action only.
  Action next_;
  Rotation rotation_;
  std::string prefix_;
  Millis cooldown_ = 2s;
  size_t alert_size_ = 200;
  size_t status_size_ = 1001;
};

Result<> Parser::take(const std::string& directive) {
  if (directive.empty()) return mistake(directive, "it is empty");
  const char letter = directive[0];
  const std::string rest = directive.substr(1);
  const auto unknown = [&] {
    return mistake(directive, "there is no such directive; a directory must start with / or .");
  };
  if (!rest.empty() && std::string_view("ftT12").find(letter) != std::string_view::npos) return unknown();
  script_.unused.push_back(directive);
  switch (letter) {
    case '+': return select(Selection::Kind::select, directive);
    case '-': return select(Selection::Kind::deselect, directive);
    case 'f': return select(Selection::Kind::untouched, directive);
    case 'n': rotation_.most_archives = TRY(number_in(directive)); break;
    case 's': rotation_.file_size = std::clamp(TRY(number_in(directive)), smallest_file, largest_file); break;
    case 'S': rotation_.total_size = TRY(number_in(directive, UINT64_MAX)); break;
    case 'l':
      rotation_.tolerance = TRY(number_in(directive));
      if (rotation_.tolerance <= rotation_.file_size / 2) break;
      return mistake(directive, text("the tolerance is more than half of the file size, {}", rotation_.file_size));
    case 'r': cooldown_ = Millis(TRY(number_in(directive))); break;
    case 'R': rotation_.period = std::chrono::seconds(TRY(number_in(directive))); break;
    case 'E': alert_size_ = TRY(number_in(directive)); break;
    case '^': status_size_ = TRY(number_in(directive, largest_status)); break;
    case 'p': prefix_ = rest.empty() ? "" : rest + ' '; break;
    case '!': rotation_.processor = TRY(processor_in(rest)); break;
    case '?': rotation_.processor = rest.empty() ? Strings() : Strings{"/bin/sh", "-c", rest}; break;
    case 't': next_.tai_stamp = true; break;
    case 'T': next_.readable_stamp = true; break;
    case '1': act(Action::Kind::forward); break;
    case '2': act(Action::Kind::alert, "", alert_size_); break;
    case '=':
      if (rest.empty()) return mistake(directive, "it names no status file");
      act(Action::Kind::status, rest, status_size_);
      break;
    case '.':
    case '/': act(Action::Kind::directory, directive); break;
    default: return unknown();
  }
  return {};
}

Result<> Parser::select(Selection::Kind kind, const std::string& directive) {
  auto pattern = Pattern::compile(directive.substr(1));
  if (!pattern) return pattern.failed_with(EINVAL) ? mistake(directive, pattern.error().message) : pattern.error();
  next_.selections.push_back({kind, std::move(*pattern)});
  return {};
}

void Parser::act(Action::Kind kind, std::string path, size_t size) {
  Action& action = script_.actions.emplace_back(std::exchange(next_, {}));
  action.kind = kind;
  action.prefix = prefix_;
  action.path = std::move(path);
  action.size = size;
  action.cooldown = cooldown_;
  action.rotation = rotation_;
  // A later `s` may have shrunk the file.
  action.rotation.tolerance = std::min(rotation_.tolerance, rotation_.file_size / 2);
  script_.unused.clear();
}

Result<Script> Parser::finish() {
  if (script_.actions.empty()) return failure(EINVAL, "the script has no action: add a directory, 1, 2 or =FILE");
  return std::move(script_);
}

}  // namespace

void Pattern::Free::operator()(regex_t* compiled) const {
  regfree(compiled);
  delete compiled;
}

Result<Pattern> Pattern::compile(const std::string& expression) {
  Pattern pattern;
  // POSIX leaves the empty expression undefined.
  if (expression.empty()) return pattern;
#ifdef __GLIBC__
  const std::string source = TRY(translate_for_glibc(expression));
#else
  const std::string& source = expression;
#endif
  auto compiled = std::make_unique<regex_t>();
  if (const int code = regcomp(compiled.get(), source.c_str(), REG_EXTENDED | REG_NOSUB | REG_NEWLINE)) {
    std::array<char, 128> cause{};
    regerror(code, compiled.get(), cause.data(), cause.size());
    return Error{code == REG_ESPACE ? ENOMEM : EINVAL, cause.data()};
  }
  pattern.compiled_.reset(compiled.release());
  return pattern;
}

Result<Script> parse_script(const Strings& directives) {
  Parser parser;
  for (const auto& directive : directives) TRY(parser.take(directive));
  return parser.finish();
}

}  // namespace senary::log
