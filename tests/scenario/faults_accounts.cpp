#include "support/faults.hpp"
#include "support/test.hpp"

namespace senary::test {
namespace {

constexpr const char* edit = R"sh(
chgrp 998 socket; chgrp 42 etc/gshadow; chmod 640 etc/gshadow
cp -a etc old; cp -a etc new
./with-etc new "$@"
must '! cmp -s old/group new/group'
same() { cmp -s $1 $2 && [ $(stat -c %u:%g:%a $1) = $(stat -c %u:%g:%a $2) ]; }

WITHIN='./with-etc etc'
attempt "$@"
for file in passwd group gshadow; do must "same etc/$file old/$file || same etc/$file new/$file"; done
[ $code = 0 ] || ./with-etc etc "$@"
for file in passwd group gshadow; do must "same etc/$file new/$file"; done
must '[ "$(ls -A etc)" = "$(ls -A new)" ]'
)sh";

void inject_into_edits(Fault kind, size_t sample) {
  const Files files{
      {"with-etc",
       script(R"(exec unshare --mount --propagation private sh -ec 'mount --bind "$0" /etc; exec "$@"' "$@")")},
      {"etc/passwd", "root:x:0:0::/root:/bin/sh\nhermes:x:10000:10000::/opt/data:/bin/sh\n"},
      {"etc/group", "root:x:0:\nhermes:x:10000:\n"},
      {"etc/gshadow", "root:!::\nhermes:!::\n"},
      {"socket", ""},
  };
  for (const char* command : {"remap hermes --uid 99 --gid 100", "join hermes socket"}) {
    INFO(command);
    inject_faults(
        {text("set -- senary account {}\n{}", command, edit), [&] { return std::make_unique<Scratch>(files); }}, kind,
        sample);
  }
}

}  // namespace

TEST_CASE("account edits survive a failed call", "[faults][root]") { inject_into_edits(Fault::error, 8); }

TEST_CASE("account edits survive a failed allocation", "[faults][root]") { inject_into_edits(Fault::allocation, 2); }

TEST_CASE("a killed account edit is finished by the next", "[faults][root]") { inject_into_edits(Fault::kill, 5); }

}  // namespace senary::test
