// senary check fails for what cannot start, and names files that do nothing.
#include "support/added.hpp"
#include "support/test.hpp"

namespace senary::test {
namespace {

struct Row {
  std::string steps;
  /// Empty if there is to be no finding.
  std::string finding;
};

void expect(const std::vector<Row>& rows) {
  Container box({{"app/serve", script("true")}}, {.args = {"sleep", "1000"}});
  const std::string prelude =
      text(R"sh(rm -rf /{0} /etc/cont-init.d /app/.env; mkdir -p /{0}a /{0}user/contents.d /etc/cont-init.d; cd /{0}
add() {{ senary add a --replace "$@"; }}
longrun() {{ echo longrun >a/type; printf '#!/bin/sh\n%s\n' "$1" >a/run; touch user/contents.d/a; }}
oneshot() {{ echo oneshot >a/type; echo "$1" >a/up; touch user/contents.d/a; }}
boot() {{ printf '#!/bin/sh\n%s\n' "$1" >/etc/cont-init.d/b; chmod +x /etc/cont-init.d/b; }}
)sh",
           rc_d);
  for (const auto& [steps, finding] : rows) {
    CAPTURE(steps);
    const Outcome outcome = box.run(prelude + steps + "\nsenary check");
    CHECK_THAT(outcome.out, Contains(finding));
    CHECK(outcome.out.empty() == finding.empty());
    CHECK(outcome.code == (finding.find("error") != std::string::npos ? 1 : 0));
  }
}

}  // namespace

TEST_CASE("check fails for a program, user or group that is misspelt", "[check][root]") {
  expect({{"add -- slep 1", "error: it uses slep"},
          {"add -- 'sleep 1'", "error: it uses sleep 1"},
          {"add --once -- /app/serv", "error: it uses /app/serv"},
          {"add -- sh -c 'slep 1'", "error: it uses slep"},
          {"add --ready-cmd 'pg_isredy -q' -- sleep 1", "error: it uses pg_isredy"},
          {"add --user hemres -- sleep 1", "error: unknown user 'hemres'"},
          {"add --once --user hermes:vidoe -- sleep 1", "error: unknown group 'vidoe'"},
          {"longrun 'exec s6-setuidgid hermes slep 1'", "error: it uses slep"},
          {"longrun 'exec s6-setuidgid hermes:vidoe sleep 1'", "error: unknown group 'vidoe'"},
          {"longrun 'cd /tmp || exit 1; exec s6-setuidgid hemres sleep 1'", "error: unknown user 'hemres'"},
          {"longrun 'cd /tmp; slep 1'", "error: it uses slep"},
          {"longrun 'exec s6-envuidgid hemres true'", "error: unknown user 'hemres'"},
          {"boot 'adduser -D app # see git'; add --user ap -- slep", "error: it uses slep"},
          {"boot 'adduser -D app'; add --user ap -- true", "error: unknown user 'ap'"},
          {"longrun 'export TZ=Asia/Tokyo; exec senary schedule @daily -- true'", "error: TZ is 'Asia/Tokyo'"},
          {"touch /app/.env; chown hermes /app/.env; add --user root:root --env-file /app/.env -- true",
           "error: another user can change"},
          {"oneshot 'slep 1'", "error: it uses slep"},
          {"oneshot 's6-setuidgid hemres true'", "error: unknown user 'hemres'"},
          {"oneshot 'forx -P 2 n { a b } true'", "error: the execline that senary bundles refuses forx -P"},
          {"oneshot 'forx -p -o 0 n { a b } true'", ""},
          {"export TZ=Europe/Berlin; add --schedule @daily -- true", "error: TZ is 'Europe/Berlin'"},
          {"export TZ=Europe/Berlin; longrun 'exec senary schedule @daily -- true'", "error: TZ is 'Europe/Berlin'"},
          {"echo TZ=Asia/Tokyo >/app/.env; add --env-file /app/.env --schedule @daily -- true",
           "error: TZ is 'Asia/Tokyo'"},
          {"echo 'A=\"' >/app/.env; add --env-file /app/.env -- true", "error: /app/.env, line 1"}});
}

TEST_CASE("check only warns of what a boot step may create or a volume bring", "[check][root]") {
  expect({{"add -- /data/bin/serve", "warning: it uses /data/bin/serve"},
          {"PATH=/venv/bin:$PATH; add -- gunicorn", "warning: it uses gunicorn"},
          {"boot 'adduser -D app'; add --user app -- true", "warning: unknown user 'app'"},
          {"boot 'tar -xf /seed.tar'; add -- gunicorn", "warning: it uses gunicorn"},
          {"longrun 'optional; exec sleep 1'", "warning: it uses optional"},
          {"longrun 'if test -z \"$ON\"; then exec sleep 1; fi; exec optional'", "warning: it uses optional"},
          {"echo PATH=/app >/app/.env; add --env-file /app/.env -- serve", ""},
          {"boot 'adduser -D \"$NAME\"'; add --user app -- true", "warning: unknown user 'app'"},
          {"longrun 'cp -r /etc/. /app; exec /app/other'", "warning: it uses /app/other"},
          {"longrun 'exec s6-envdir /config gunicorn'", "warning: it uses gunicorn"},
          {"longrun 'test -n \"$ON\" || sleep infinity; exec optional'", "warning: it uses optional"},
          {"echo GIVEN_LATER >/app/.env; add --env-file /app/.env -- true", "warning: /app/.env, line 1"},
          {"add --cwd /data -- true", "warning: its directory /data"},
          {"touch /app/.env; chown hermes /app/.env; longrun 'exec senary with-env --file /app/.env -- true'",
           "warning: another user can change"},
          {"touch /app/.env; chown hermes /app/.env; longrun 'exec senary with-env --file /app/.env -- senary run-as "
           "hermes true'",
           ""},
          {"add --env-file /config/.env -- serve", "warning: it uses serve"}});
}

TEST_CASE("check names a file that is nearly a service file, or has no effect where it is", "[check][root]") {
  expect({{"longrun true; echo hermes >a/run_as",
           "run_as: warning: it is ignored, so the service runs as root; rename it to run-as"},
          {"oneshot true; echo hermes >a/Run-As.txt", "rename it to run-as"},
          {"longrun true; mkdir a/dependancies.d", "rename it to dependencies.d"},
          {"longrun true; touch a/critical", "rename it to flag-critical"},
          {"longrun true; touch a/run.txt a/README a/helper.sh", ""},
          {"oneshot true; touch a/restart-limit", "restart-limit: warning: it has no effect in a oneshot"},
          {"longrun true; touch a/down", "down: warning: it has no effect in a longrun's definition"},
          {"longrun true; echo 1s >a/health-interval", "without a health-check"}});
}

}  // namespace senary::test
