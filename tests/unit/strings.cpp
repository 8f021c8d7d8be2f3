#include "senary/sys/strings.hpp"

#include "senary/sys/clock.hpp"
#include "support/test.hpp"

namespace senary::test {

TEST_CASE("numbers are digits only and within bounds", "[strings]") {
  CHECK(parse_unsigned("4294967295") == 4294967295U);
  for (const char* bad : {"", "-1", "+1", " 1", "1 ", "1x", "0x1", "4294967296", "99999999999999999999999"}) {
    CHECK_FALSE(parse_unsigned(bad));
  }
}

TEST_CASE("printable text keeps UTF-8 and escapes everything else", "[strings]") {
  CHECK(printable("caf\xC3\xA9 \xF0\x9F\x90\x88") == "caf\xC3\xA9 \xF0\x9F\x90\x88");
  CHECK(printable("a\n\x1B[0m\xFF\xC2\x9B\xED\xA0\x80\xC3") == R"(a\x0a\x1b[0m\xff\xc2\x9b\xed\xa0\x80\xc3)");
}

TEST_CASE("text from a Windows editor is cleaned or refused by name", "[strings]") {
  CHECK(must(clean_text("\xEF\xBB\xBFone\r\ntwo\r", "file")) == "one\ntwo");
  CHECK_THAT(clean_text(std::string("\xFF\xFE\x33\0", 4), "file").error().message, Contains("file is UTF-16"));
}

TEST_CASE("a mistyped word gets the nearest candidate", "[strings]") {
  const Strings words{"start", "status", "stop"};
  CHECK(suggestion("stauts", words) == "; did you mean status?");
  CHECK(suggestion("frobnicate", words).empty());
}

TEST_CASE("packed strings keep empty items", "[strings]") {
  const Strings items{"a b", "", "c\n", ""};
  CHECK(unpack_strings(pack_strings(items)) == items);
}

TEST_CASE("a duration has units, and a bare number only the one that its reader gives", "[strings]") {
  CHECK(parse_duration("1h30m") == 90min);
  CHECK(parse_duration("1.5h") == 90min);
  CHECK(parse_duration("5 minutes") == 5min);
  CHECK(parse_duration("250ms") == 250ms);
  CHECK(parse_duration("15", 1s) == 15s);
  for (const char* bad : {"", "15", "s", "-1s", "1.5ms", "1x", "1h30", "400d", "99999999999999999999s"}) {
    CAPTURE(bad);
    CHECK_FALSE(parse_duration(bad));
  }
}

}  // namespace senary::test
