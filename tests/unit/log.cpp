#include "senary/log/archives.hpp"
#include "senary/log/lines.hpp"
#include "senary/protocol/tai64n.hpp"
#include "support/test.hpp"

namespace senary::test {
namespace {

std::string split_at_once(std::string_view input, size_t limit) {
  std::string output;
  size_t length = 0;
  for (const char byte : input) {
    const bool ends = byte == '\n' || byte == '\0';
    if (!ends && limit != 0 && length == limit) {
      output += '\n';
      length = 0;
    }
    output += ends ? '\n' : byte;
    length = ends ? 0 : length + 1;
  }
  return length > 0 ? output + '\n' : output;
}

std::string split_in_reads(std::string_view input, size_t limit, std::mt19937& random) {
  log::LineSplitter splitter(limit);
  std::string output;
  bool consistent = true;
  const auto drain = [&] {
    while (const auto piece = splitter.next()) {
      consistent = consistent && piece->starts_line == (output.empty() || output.ends_with('\n')) &&
                   piece->bytes.size() <= log::LineSplitter::longest_piece;
      output.append(piece->bytes).append(piece->ends_line ? "\n" : "");
    }
  };
  while (!input.empty()) {
    const auto room = splitter.room();
    const size_t count = input.copy(room.data(), 1 + random() % (random() % 2 == 0 ? 50 : room.size()));
    input.remove_prefix(count);
    splitter.received(count);
    drain();
  }
  splitter.finish();
  drain();
  CHECK(consistent);
  return output;
}

}  // namespace

TEST_CASE("lines are the same however the input is cut into reads", "[log]") {
  constexpr size_t piece = log::LineSplitter::longest_piece;
  std::mt19937 random(1);
  for (const size_t limit : {size_t{0}, size_t{48}, piece, piece + 1, 2 * piece}) {
    for (int round = 0; round < 8; ++round) {
      const std::vector<size_t> lengths{0, 1, 47, 48, 49, 96, piece - 1, piece, piece + 1, 2 * piece, 3 * piece + 5};
      std::string input;
      for (int line = 0; line < 8; ++line) {
        input.append(lengths[random() % lengths.size()], static_cast<char>('a' + line));
        if (line < 7 || round % 2 == 0) input += random() % 4 == 0 ? '\0' : '\n';
      }
      CAPTURE(limit, round);
      CHECK((split_in_reads(input, limit, random) == split_at_once(input, limit)));
    }
  }
}

TEST_CASE("only a newline or a NUL ends a line, wherever it falls", "[log]") {
  std::mt19937 random(1);
  for (const char end : {'\n', '\0'}) {
    std::string input;
    for (size_t length = 0; length <= 48; ++length) input.append(length, length % 2 == 0 ? '\x8a' : '\x80') += end;
    for (int byte = 0; byte < 256; ++byte) input += static_cast<char>(byte);
    for (int round = 0; round < 8; ++round) CHECK((split_in_reads(input, 0, random) == split_at_once(input, 0)));
  }
}

TEST_CASE("log settings stay in force, but stamps are for one action", "[log]") {
  const auto script =
      must(log::parse_script({"n3", "s1", "t", "pweb:", "!gzip", "/a", "s999999999", "?", "./b", "p", "1", "T"}));
  REQUIRE(script.actions.size() == 3);
  const auto& first = script.actions[0];
  const auto& second = script.actions[1];
  CHECK(first.tai_stamp);
  CHECK(first.rotation.file_size == 4096);
  CHECK(first.rotation.processor == Strings{"gzip"});
  CHECK_FALSE(second.tai_stamp);
  CHECK(second.prefix == "web: ");
  CHECK(second.rotation.most_archives == 3);
  CHECK(second.rotation.file_size == 268435455);
  CHECK(second.rotation.processor.empty());
  CHECK(script.actions[2].prefix.empty());
  CHECK(script.unused == Strings{"T"});
  CHECK(must(log::parse_script({"l40000", "s4096", "/a"})).actions[0].rotation.tolerance == 2048);
}

TEST_CASE("a mistake in a log script is quoted", "[log]") {
  for (const char* directive :
       {"", "n", "n-1", "s1k", "n4294967296", "l50000", "+(", "tt", "12", "=", "e", "logs/a", "^999999999"}) {
    const auto script = log::parse_script({directive, "/a"});
    CHECK(script.failed_with(EINVAL));
    CHECK_THAT(script.error().message, Contains(quote(directive)));
  }
  CHECK_THAT(log::parse_script({"n3", "T"}).error().message, Contains("no action"));
}

TEST_CASE("archive names advance whatever the clock does", "[log]") {
  const WallTime time(1'700'000'000s);
  CHECK(log::next_archive_label(time, "") == stamp_label(time));
  CHECK(log::next_archive_label(time, stamp_label(time - 1ns) + ".u") == stamp_label(time));
  CHECK(log::next_archive_label(time, stamp_label(time) + ".s") == stamp_label(time + 1ns));
  CHECK(log::next_archive_label(time, stamp_label(time + 1h - 1ns) + ".s") == stamp_label(time + 1h));
  CHECK(log::next_archive_label(time, "@7fffffffffffffff00000001.s") == "@7fffffffffffffff00000002");
}

}  // namespace senary::test
