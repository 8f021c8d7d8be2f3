#include "senary/account/database.hpp"
#include "senary/account/edits.hpp"
#include "support/test.hpp"

namespace senary::test {
namespace {

const AccountTexts odd{"# hermes:x:1:1\r\nroot:x:0:0::/:\r\nbad:x::\nbob:x:7:10000::/:\n hermes:x:10000:10000::/h:sh",
                       "users:x:100:bob\r\nshort:x:5\n\nhermes:x:10000:", "users:!::bob\r\nhermes:!::"};

TEST_CASE("a remap changes the ids and no other byte", "[account]") {
  const AccountEdit edit = must(with_ids(odd, "hermes", {99, 123456}));
  CHECK(edit.texts.passwd ==
        "# hermes:x:1:1\r\nroot:x:0:0::/:\r\nbad:x::\nbob:x:7:10000::/:\n hermes:x:99:123456::/h:sh");
  CHECK(edit.texts.group == "users:x:100:bob\r\nshort:x:5\n\nhermes:x:123456:");
  CHECK(edit.texts.gshadow == odd.gshadow);
  CHECK_THAT(join(edit.warnings, "\n"), Contains("bob keeps the old gid"));
  CHECK(must(with_ids(odd, "hermes", {99, 100})).texts.group == odd.group);
  CHECK(must(with_ids(odd, "hermes", {10000, 10000})).texts == odd);
}

TEST_CASE("a remap refuses root's ids, a taken uid and an unknown user", "[account]") {
  CHECK(with_ids(odd, "hermes", {.uid = 0}).failed_with(EINVAL));
  CHECK(with_ids(odd, "hermes", {.gid = 0}).failed_with(EINVAL));
  CHECK(with_ids(odd, "root", {.uid = 5}).failed_with(EPERM));
  CHECK(with_ids(odd, "bad", {.uid = 5}).failed_with(damaged_entry));
  CHECK_THAT(with_ids(odd, "hermes", {.uid = 7}).error().message, Contains("bob"));
}

TEST_CASE("joining extends a group, or makes or moves hostdocker", "[account]") {
  const AccountTexts users = must(with_member(odd, "hermes", 100)).texts;
  CHECK(users.group == "users:x:100:bob,hermes\r\nshort:x:5\n\nhermes:x:10000:");
  CHECK(users.gshadow == "users:!::bob,hermes\r\nhermes:!::");
  CHECK_THAT(must(with_member(odd, "hermes", 5)).texts.group, Contains("\nshort:x:5:hermes\n"));
  const AccountTexts made = must(with_member(odd, "hermes", 998)).texts;
  CHECK(made.group == odd.group + "\nhostdocker:x:998:hermes\n");
  CHECK(made.gshadow == *odd.gshadow + "\nhostdocker:!::hermes\n");
  const AccountTexts moved = must(with_member(made, "hermes", 44)).texts;
  CHECK(moved.group == odd.group + "\nhostdocker:x:44:hermes\n");
  CHECK(moved.gshadow == made.gshadow);
}

TEST_CASE("an edit that was interrupted between two files converges", "[account]") {
  const AccountTexts remapped = must(with_ids(odd, "hermes", {99, 77})).texts;
  CHECK(must(with_ids({odd.passwd, remapped.group, odd.gshadow}, "hermes", {99, 77})).texts == remapped);
  for (const uint32_t gid : {100U, 998U}) {
    const AccountTexts joined = must(with_member(odd, "hermes", gid)).texts;
    CHECK(must(with_member({odd.passwd, odd.group, joined.gshadow}, "hermes", gid)).texts == joined);
    CHECK(must(with_member(joined, "hermes", gid)).texts == joined);
  }
}

}  // namespace
}  // namespace senary::test
