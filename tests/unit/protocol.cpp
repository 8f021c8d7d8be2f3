#include <csignal>

#include "senary/protocol/history.hpp"
#include "senary/protocol/settings.hpp"
#include "senary/protocol/status.hpp"
#include "senary/sys/directory.hpp"
#include "support/shell.hpp"
#include "support/test.hpp"

namespace senary::test {

TEST_CASE("a stamp counts from 2^62 plus the leap seconds", "[protocol]") {
  const WallTime time(1s + 2ns);
  CHECK(stamp_label(time) == "@400000000000002600000002");
  CHECK(parse_stamp_label("@400000000000002600000002 text") == time);
  CHECK(unpack_stamp(pack_stamp(time)) == time);
  CHECK(readable_stamp(time, Zone::utc) == "1970-01-01 00:00:01.000000002");
}

TEST_CASE("the status record reads the same in both of s6's layouts", "[protocol]") {
  const Status status{WallTime(5s), WallTime(6s), 0x010203, 0x4E00, true, false, true, false};
  const std::string record = pack_status(status);
  CHECK(record.substr(24) == std::string("\0\0\0\0\0\1\2\3\x4E\0\5\0\0\1\2\3\x4E\0\5", 19));
  CHECK(must(unpack_status(record)) == status);
  CHECK(must(unpack_status(record.substr(0, 35))) == status);
  CHECK(must(unpack_status(record.substr(0, 32) + record.substr(24, 8) + record.substr(40))) == status);
  CHECK_THAT(unpack_status("short").error().message, Contains("5 bytes"));
}

TEST_CASE("a history survives its file and ignores unknown keys", "[protocol]") {
  const History history{3, 2, 1500ms, WallTime(9s), "why", "a=b", true, true};
  CHECK(unpack_history("later=1\n" + pack_history(history)) == history);
}

TEST_CASE("settings are read as people save them", "[protocol]") {
  const std::string content = GENERATE("15", "15\n", " 15 \r\n", "\xEF\xBB\xBF\x31\x35\r\n", "\n\t15\n\n");
  Scratch here({{"number", content}, {"signal", "sigHup\r\n"}});
  const Fd dir = must(open_directory(cwd, here.dir()));
  const SettingsReader settings(dir);
  CHECK(must(settings.duration("number")) == 15ms);
  CHECK(must(settings.signal("number")) == SIGTERM);
  CHECK(must(settings.signal("signal")) == SIGHUP);
  CHECK_FALSE(must(settings.number("absent")));
}

TEST_CASE("a bad setting is named, and quoted unless it is a link", "[protocol]") {
  Scratch here({{"word", "three"},
                {"wide", std::string("\xFF\xFE\x33\0", 4)},
                {"huge", std::string(5000, '1')},
                {"folder/", ""}});
  here.ok("ln -s word link; mkfifo fifo");
  const Fd dir = must(open_directory(cwd, here.dir()));
  const auto message = [&](const char* name) { return SettingsReader(dir).number(name).error().message; };
  CHECK(message("word") == "invalid word 'three': expected a whole number");
  CHECK(message("link") == "invalid link: expected a whole number");
  CHECK_THAT(message("wide"), Contains("wide is UTF-16"));
  CHECK_THAT(message("huge"), Contains("huge is larger"));
  CHECK_THAT(message("folder"), Contains("folder is not a regular file"));
  CHECK_THAT(message("fifo"), Contains("fifo is not a regular file"));
}

}  // namespace senary::test
