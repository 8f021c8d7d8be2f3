// The readers of .env files, probe targets, HTTP answers and instance counts.
#include "senary/launch/env_file.hpp"
#include "senary/launch/instances.hpp"
#include "senary/launch/probe.hpp"
#include "senary/protocol/command_line.hpp"
#include "support/test.hpp"

namespace senary::test {
namespace {

using namespace launch;
using Rows = std::vector<std::pair<std::string, std::string>>;

std::string read_env(const std::string& content) {
  const auto parsed = parse_env_file(content, "f", Environment::from({"OUTER=o", "EMPTY="}));
  if (!parsed) return parsed.error().message;
  Environment variables;
  for (const Assignment& one : parsed->assignments) variables.set(one.name, one.value);
  Strings parts = variables.entries();
  parts.insert(parts.end(), parsed->warnings.begin(), parsed->warnings.end());
  return join(parts, "|");
}

std::string with_crlf(const std::string& content) {
  std::string saved;
  for (const char byte : content) saved += byte == '\n' ? "\r\n" : std::string(1, byte);
  return saved;
}

}  // namespace

TEST_CASE("a .env file is read as people type it, however it was saved", "[helpers]") {
  const Rows rows{
      {"A=1", "A=1"},
      {"# note\n\n  export\tA = two words  # why\nB=", "A=two words|B="},
      {"export=1\nexport export=2", "export=2"},
      {"A=a=b#c\nB=#d\nC= # e", "A=a=b#c|B=#d|C="},
      {"A=$HOME `y` pa$$word 5$\nB=\"$HOME\"", "A=$HOME `y` pa$$word 5$|B=$HOME"},
      {"A=${OUTER}1\nOUTER=2\nB=\"${A} ${OUTER}\"", "A=o1|B=o1 2|OUTER=2"},
      {"A=${X:-a b} ${EMPTY:-c} ${EMPTY-d} ${X-${OUTER}} ${OUTER:-${X}}", "A=a b c  o o"},
      {"A=${OUTER:+a}${X:+b}${EMPTY+c}${EMPTY:+d}${OUTER:?e}", "A=aco"},
      {"A='${OUTER}'\nB=\\${OUTER}\nC=\"\\${OUTER}\\\\${OUTER}\"", "A=${OUTER}|B=${OUTER}|C=${OUTER}\\o"},
      {"A='${OUTER}'\nB=${A}", "A=${OUTER}|B=${OUTER}"},
      {"A=$OUTER", "A=$OUTER|f, line 1: $OUTER stays as it is; write ${OUTER} for its value, or \\$OUTER"},
      {"\nA=${X}", "A=|f, line 2: a variable that it refers to is not set, and counts as empty"},
      {"A=${X:?hunter2}", "f, line 1: it requires X, which has no value"},
      {"A=${X:-hunter2", "f, line 1: a ${ is never closed"},
      {"A=${X%hunter2}", "f, line 1: ${ starts no ${NAME} or ${NAME:-DEFAULT}; write \\${ for those two characters"},
      {"a.b-c=1\n2FA: ${a.b-c}\nexport OUTER", "2FA=1|a.b-c=1"},
      {R"(A='five o\'clock')", "A=five o'clock"},
      {R"(A='say \'hi\'' # it's so)", "A=say 'hi'"},
      {R"(A='a \' # b')", "A=a ' # b"},
      {"A='a \\'b\\'\nC=d'", "A=a 'b'\nC=d"},
      {"A='C:\\dir\\'\nB='\\\\'", "A=C:\\dir\\|B=\\\\"},
      {"A=`a #b`",
       "f, line 1: the value is in backticks, which are quotes to Node and a command to a shell; use \" or '"},
      {"A=b\u00a0c\nB='\u00a0'", "A=b\u00a0c|B=\u00a0"},
      {R"(A='x\n"y" # z')", R"(A=x\n"y" # z)"},
      {R"(A="x\n\"y\" \\ \$ \d" # z)", "A=x\n\"y\" \\ $ \\d"},
      {"A=\"one\n\n# two\"\nB='three\nfour'", "A=one\n\n# two|B=three\nfour"},
      {"A=\"one\\\ntwo\"", "A=onetwo"},
      {R"(A='it'\''s')", "A=it's"},
      {R"(A=it's C:\new)", R"(A=it's C:\new)"},
      {"A=1\nA=2", "A=2"},
      {"A=1\nhunter2", "f, line 2: it is not NAME=VALUE, nor a name that is set"},
      {"A='1\n2'\nmy/name=hunter2", "f, line 3: a name must be letters, digits, dots, dashes and _"},
      {"\nA=\"hunter2\nB=1", "f, line 2: a double quote is never closed"},
      {"A='hunter2", "f, line 1: a single quote is never closed"},
      {"A='hunter'2", "f, line 1: more text follows the closing quote"},
      {"A=“hunter2”", "f, line 1: the value starts with a curly quote; use \" or '"},
      {"# a\rA=1", "f, line 1: it holds a carriage return; save the file with LF or CRLF line ends"},
      {std::string("A=x\0y", 5), "f, line 1: a value cannot hold a NUL byte"}};
  for (const auto& [content, expected] : rows) {
    CAPTURE(content);
    CHECK(read_env(content) == expected);
    CHECK(read_env(std::string(utf8_bom) + with_crlf(content + '\n')) == expected);
  }
  for (const char* pasted : {"\u00a0A=1", "A\u00a0=1", "A=\u00a0'b'", "A=b\u00a0", "A=b\u00a0# c", "A='b'\u200b"})
    CHECK_THAT(read_env(pasted), Contains("no-break or invisible space"));
  std::string bomb = "A=" + std::string(100000, 'x');
  for (int line = 0; line < 100; ++line) bomb += "\nB=${A}";
  CHECK_THAT(read_env(bomb), EndsWith("the limit of 8 MiB"));
  CHECK(read_env("A=" + std::string(131070, 'x')) == "f, line 1: the variable is larger than the limit of 128 KiB");
  CHECK(read_env("\xFF\xFE"
                 "A") == "f is UTF-16 text; save it as UTF-8");
}

TEST_CASE("a probe's target is a host and port, or a path", "[helpers]") {
  const Rows valid{{"tcp://localhost:5432", "127.0.0.1,::1 5432 /"},
                   {"HTTP://[::1]:8080/a b?c=é#d", "::1 8080 /a%20b?c=%C3%A9"},
                   {"http://10.0.0.1?x", "10.0.0.1 80 /?x"},
                   {"unix:///run/a.sock", " 0 /run/a.sock"},
                   {"file:ready", " 0 ready"}};
  for (const auto& [written, expected] : valid) {
    const Target target = must(parse_target(written));
    CHECK(text("{} {} {}", join(addresses_of(target.host, ""), ","), target.port, target.path) == expected);
  }
  const Rows invalid{{"tcp://d b:5432", "a name or a numeric address"},
                     {"tcp://::1:80", "such as 127.0.0.1 or [::1]"},
                     {"tcp://localhost", "needs a port"},
                     {"http://localhost:65536/", "needs a port"},
                     {"tcp://localhost:1/x", "takes no path"},
                     {"https://localhost/", "no TLS"},
                     {"http://localhost/a\r\nX: y", "control character"},
                     {"unix:/" + std::string(107, 'x'), "107 bytes"},
                     {"file:", "needs a path"},
                     {"localhost:80", "use tcp://HOST:PORT"}};
  for (const auto& [written, cause] : invalid) CHECK_THAT(parse_target(written).error().message, Contains(cause));
}

TEST_CASE("an HTTP status is known once its header is whole, after any interim responses", "[helpers]") {
  const std::string answer = "HTTP/1.1 103 Early Hints\r\nLink: x\r\n\r\nHTTP/1.1 204 No Content\r\nA: b\r\n\r\n";
  for (size_t size = 0; size < answer.size(); ++size) CHECK(!must(parse_http_status(answer.substr(0, size))));
  CHECK(must(parse_http_status(answer)) == 204U);
  for (const char* foreign : {"SSH-2.0", "HTTP/1.1 OK\n", "HTTP/1.1 2000\n"}) CHECK(!parse_http_status(foreign));
}

TEST_CASE("a count of instances is a number, or a variable with a default", "[helpers]") {
  CHECK(must(launch::parse_instance_count(" 1000\n")).fallback == 1000);
  const auto count = must(launch::parse_instance_count("${WORKERS:-0}"));
  CHECK(text("{} {}", count.variable, count.fallback) == "WORKERS 0");
  for (const char* bad : {"", "1001", "-1", "2 3", "$W", "${W}", "${W:-}", "${:-1}", "${1:-1}", "${W:-1}x"}) {
    CAPTURE(bad);
    CHECK(!launch::parse_instance_count(bad));
  }
}

TEST_CASE("any word that is quoted for a command line reads back as it was", "[helpers]") {
  std::mt19937 random(1);
  constexpr std::string_view bytes = "a0x \t\n\r\"\\'{}#$\x01\x7f\xe9";
  for (int round = 0; round < 2000; ++round) {
    std::string word;
    for (auto left = random() % 5; left > 0; --left) word += bytes[random() % bytes.size()];
    REQUIRE(must(parse_command_line(quote_word(word) + " end")) == Strings{word, "end"});
  }
}

}  // namespace senary::test
