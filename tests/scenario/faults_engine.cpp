#include "support/faults.hpp"
#include "support/test.hpp"

namespace senary::test {
namespace {

constexpr const char* life_of_a_service = R"sh(
$INJECT s6-svscan -d 3 scan 3>started 2>complaint &
await 'test -s started'
# A refusal is taken at its word: a setting falls back to its default, and a directory waits for the next scan.
ready='true true' rescan=
if [ "$FAULT" = EACCES ]; then ready='true .*' rescan='s6-svscanctl -an scan'; fi
is_ready() { s6-svstat -o up,ready scan/web | grep -qx "$ready" && [ "$(s6-svstat -p scan/web)" = "$(tail -n 1 runs)" ]; }

NUDGE=$rescan
mv web other scan
s6-svscanctl -a scan
await 'is_ready && s6-svok scan/other'
first=$(tail -n 1 runs)
kill -KILL $first
await '[ $(tail -n 1 runs) != $first ] && is_ready'
s6-svc -d scan/web
await '[ "$(s6-svstat -o up,wantedup scan/web)" = "false false" ] && flock -n lock true'
[ "$FAULT" = EACCES ] || await '[ $(wc -l <finishes) = 2 ]'
mv scan/web gone
s6-svscanctl -an scan
await '! s6-svok gone && ! s6-svok gone/log'

must '[ ! -e twice ] && [ $(wc -l <runs) = 2 ]'
[ "$FAULT" = EACCES ] || must 'grep -v finish log | cmp - runs && [ $(grep -c finish log) = 2 ] && [ ! -e other-ran ]'
await 's6-svc -u scan/other && [ -e other-ran ] && [ $(s6-svstat -o up scan/other) = true ]'
)sh";

Experiment engine() {
  const Files files{
      {"scan/", ""},
      {"web/run", script(R"(cd "${JOURNAL%/*}"; exec 9>lock; flock -n 9 || touch twice
trap '' PIPE; echo $$; echo $$ >>runs; echo >&3; exec sleep 1000)")},
      {"web/finish", script(R"(echo finish; echo >>"${JOURNAL%/*}/finishes")")},
      {"web/notification-fd", "3"},
      {"web/restart-backoff", "10 10"},
      {"web/log/run", script(R"(exec cat >>"${JOURNAL%/*}/log")")},
      {"other/run", script(R"(touch "${JOURNAL%/*}/other-ran"; exec sleep 1000)")},
      {"other/down", ""},
  };
  return {life_of_a_service, [files] { return std::make_unique<Scratch>(files); }, "epoll_wait"};
}

}  // namespace

TEST_CASE("the engine heals after a failed call", "[faults]") { inject_faults(engine(), Fault::error, 16); }

TEST_CASE("the engine heals after a failed allocation", "[faults]") { inject_faults(engine(), Fault::allocation, 2); }

}  // namespace senary::test
