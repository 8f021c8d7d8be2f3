// senary add, and the instances of a longrun.
#include "support/added.hpp"
#include "support/faults.hpp"
#include "support/test.hpp"

namespace senary::test {
namespace {

const std::string listing = "find . -type f -exec cksum {} + | sort; find . | sort";

}  // namespace

TEST_CASE("added services start in order, as their user, with the container's variables and directory", "[add][root]") {
  Container box({{"vault", "hunter2\n"},
                 {"srv/.env", "FROM_FILE=yes\n"},
                 {"srv/show", script("echo \"$@\" $(id -u) $PWD $WHO $KEY $FROM_FILE >/journal")}},
                built("chmod 600 /vault /srv/.env\n"
                      "senary add last --once --needs first,web --cwd /tmp -- /srv/show last\n"
                      "senary add web --user hermes --ready http://localhost:8080/passwd --health file:/etc -- busybox "
                      "httpd -f -p 8080 -h /etc\n"
                      "senary add off --if ABSENT -- sleep 1000\n"
                      "senary add first --once --needs web --user hermes --secret KEY --env-file .env -- ./show first",
                      {.env = {"WHO=me", "KEY_FILE=/vault"}, .directory = "/srv"}));
  CHECK(box.journal() == "first 10000 /srv me hunter2 yes");
  CHECK(box.journal(2) == "last 0 /tmp me cmd");
  CHECK(states(box) == "first=done last=done off=skipped web=up");
  CHECK(box.ok("find /run /etc -type f -exec grep -l 'hunter[2]' {} + 2>&1 || true").empty());
  CHECK_THAT(box.log(), !Contains("hunter2") && !Contains("refused"));
}

TEST_CASE("the words of an added program stay text", "[add][root]") {
  const std::string words = R"sh(-- /show 'a b' '$HOME' "it's" '' '{' '}' '#' '\n' '"' --once "$(printf 'x\r\ny')")sh";
  const std::string kind = GENERATE("", "--once ", "--schedule 'every 1s' ", "--instances 1 ");
  Container box({{"show", script("printf '[%s]' \"$@\" >/tmp/new; mv /tmp/new /tmp/words")}},
                built("senary add a " + kind + words));
  REQUIRE(box.journal() == "cmd");
  box.until("test -e /tmp/words");
  CHECK(box.ok("cat /tmp/words") == "[a b][$HOME][it's][][{][}][#][\\n][\"][--once][x\r\ny]");
}

TEST_CASE("an added service can fork, log to a directory, and be stopped in its own way", "[add][root]") {
  Container box(
      {{"daemon", script("sleep 1000 & echo $! >/tmp/pid")},
       {"talker",
        script("trap 'echo usr1 >/journal; exit' USR1; echo out$SENARY_INSTANCE; echo err >&2; sleep 1000 & wait")}},
      built("senary add forks --pid-file /tmp/pid --critical --backoff 1s,1m -- /daemon\n"
            "senary add talks --instances 2 --log '/var/log/a b/c' --stop-signal usr1 --stop-timeout 30s -- /talker"));
  REQUIRE(box.journal() == "cmd");
  CHECK(box.ok("cd /run/service; cat forks/restart-backoff talks@1/timeout-kill") == "1000 60000\n30000");
  box.until("test \"$(senary logs talks | awk '{ print $NF }' | sort | xargs)\" = 'err err out1 out2'");
  box.ok("senary stop talks");
  CHECK(box.journal(2) == "usr1 usr1");
  box.ok("kill -9 $(cat /tmp/pid)");
  CHECK(box.wait() == 137);
}

TEST_CASE("an added service can have its own reload signal, and leave no worker behind", "[add][root]") {
  Container box(
      {{"master", script("trap 'echo usr2 >/journal' USR2; sleep 1000 & echo $! >/journal; while :; do wait; done")}},
      built("senary add web --reload-signal usr2 --kill-leftovers --backoff 10m -- /master"));
  const Strings first = split(box.journal(2));
  const std::string worker = first[0] == "cmd" ? first[1] : first[0];
  box.ok("senary reload web");
  CHECK(box.journal() == "usr2");
  box.ok("s6-svc -k /run/service/web");
  box.until(text("test ! -e /proc/{}", worker));
}

TEST_CASE("a user's link leads an added service and its logger to nothing of root's", "[add][root]") {
  Container box(
      {{"private/.env", "A=hunter2\n"}},
      {.args = {"sh", "-ec",
                "chmod 700 /private; chown hermes /opt/data; s6-setuidgid hermes ln -s /private /opt/data/link\n"
                "senary add a --user hermes --cwd /opt/data/link --env-file .env -- env\n"
                "senary add b --user hermes --log /opt/data/link -- sleep 1000\n"
                "senary add c --user hermes --log /var/log/new/c -- sleep 1000; exec /init"},
       .prepare = "mkdir -p opt/data"});
  box.await_log("leads through a link of uid 10000");
  box.await_log("/opt/data/link: Permission denied");
  box.until("test -e /var/log/new/c/current");
  CHECK(box.ok("ls -A /private; stat -c %u /var/log/new /var/log/new/c/current") == ".env\n0\n10000");
  CHECK_THAT(box.log(), !Contains("hunter2"));
}

TEST_CASE("a request that is refused writes nothing", "[add]") {
  Scratch image(Files{{"etc/services.d/old/run", idle()}, {rc_d + "c-log/type", "bundle"}});
  image.ok("senary add --root . a --needs b --instances 0 -- true; senary add --root . d@1 --log /shared -- true");
  const std::string before = image.ok(listing);
  const std::vector<std::tuple<std::string, int, std::string>> rows{
      {"a", 1, "--replace"},
      {"base --replace", 1, "built-in"},
      {"user --replace", 1, "already taken"},
      {"old", 1, "services.d/old"},
      {"c --log /l --replace", 1, "c-log already exists"},
      {"../b", 2, "invalid name"},
      {"b --needs a", 2, "cycle"},
      {"b --instances 2 --needs b@1", 2, "cycle"},
      {"d --instances 2", 1, "d@1 is already taken"},
      {"b --log /shared", 1, "already logs to /shared"},
      {"b --needs user", 2, "cycle"},
      {"b c", 2, "one NAME"},
      {"b --ready ftp://x", 2, "invalid target"},
      {"b --health file:x", 2, "absolute"},
      {"b --schedule '0 0 30 2 *'", 2, "never comes"},
      {"b --instances 1001", 2, "0 to 1000"},
      {"b --secret A=hunter2", 2, "only the name"},
      {"b --backoff 5s,1s", 2, "MIN,MAX"},
      {"b --env hunter2", 2, "needs NAME=VALUE"},
      {"b --crit", 2, "unknown option --crit"},
      {"b --backoff 1,30", 2, "1s or 1ms"},
      {"b --stop-timeout 10", 2, "10s or 10ms"},
      {"b --timeout 5s", 2, "--once or --schedule"},
      {"b --ready file:/a --ready-cmd true", 2, "does not go with"},
      {"b --stop-signal LOUD", 2, "unknown signal"},
      {"b --stop-timeout soon", 2, "milliseconds"},
      {"b --user ''", 2, "needs a value"},
      {"b --user x --user y", 2, "given twice"},
      {"b --once --kill-leftovers", 2, "does not go with"}};
  for (const auto& [words, code, cause] : rows) {
    CAPTURE(words);
    const Outcome outcome = image.run("senary add --root . " + words + " -- true");
    CHECK(outcome.code == code);
    CHECK_THAT(outcome.err, Contains(cause) && !Contains("hunter2"));
  }
  CHECK(image.ok(listing) == before);
}

TEST_CASE("senary check sees through what senary add has written", "[add]") {
  Scratch image(Files{{"etc/passwd", "root:x:0:0::/:/bin/sh\n"}, {"srv/job", "\177ELF"}});
  image.ok(
      "chmod +x srv/job; senary add --root . a --user absent --secret A --schedule @daily -- /missing\n"
      "senary add --root . b --cwd /srv -- ./job; senary add --root . c -- ./elsewhere");
  CHECK_THAT(image.run("senary check .").out,
             Contains("unknown user 'absent'") && Contains("/missing") && !Contains("b/run") && !Contains("c/run"));
}

TEST_CASE("a replaced service leaves nothing of its former self, and no member of user is lost", "[add]") {
  const Files old_style{{rc_d + "user/contents", "kept\r\n"}, {rc_d + "user/contents.d/", ""}};
  Scratch replaced(old_style);
  Scratch fresh(old_style);
  replaced.ok("senary add --root . a --log /l --critical -- one; senary add --root . a --replace --once -- two");
  fresh.ok("umask 077; senary add --root . a --once -- two");
  CHECK(replaced.ok(listing) == fresh.ok(listing));
  CHECK(fresh.ok("cd " + rc_d + "; cat user/contents; stat -c %a a a/up") == "kept\na\n755\n644");
}

TEST_CASE("an add that is killed or fails leaves the old service or the new, and can be repeated", "[add][faults]") {
  const Fault kind = GENERATE(Fault::kill, Fault::error);
  const std::string script = text(R"sh(
add() {{ senary add --root "$@"; }}
view() {{ (cd $1; {}); }}
for root in new image; do mkdir -p $root/bin; cp /bin/busybox $root/bin/one; cp /bin/busybox $root/bin/two; done
add image a --critical --log /old -- /bin/one
add new a --log /new -- /bin/two; add new b -- /bin/one
attempt senary add --root image a --replace --log /new -- /bin/two
must 'senary check image >complaint'
must 'add image b -- /bin/one'
must '[ $(cd image/{}; grep -l -e one -e old a/run a-log/run | wc -l) != 1 ]'
must 'add image a --replace --log /new -- /bin/two'
must '[ "$(view image)" = "$(view new)" ]'
)sh",
                                  listing, rc_d);
  inject_faults({.script = script, .place = [] { return std::make_unique<Scratch>(); }}, kind, 24);
}

TEST_CASE("the boot sees all of an add that was killed after it had taken effect", "[add][root]") {
  Container box(
      {},
      built("senary add a -- sh -c 'echo old >/journal'; senary add --root /tmp a --once -- " + say("new") +
            text("\ncd /{0}; mkdir .senary-pending; mv /tmp/{0}a .senary-pending; rm a/type user/contents.d/a", rc_d)));
  CHECK(box.journal(2) == "new cmd");
}

TEST_CASE("an edited run is read back, and a bad line of it stops the start", "[add][root]") {
  Container box({}, built("senary add a -- sleep 1000"));
  REQUIRE(box.journal() == "cmd");
  CHECK(box.ok("cat /proc/$(s6-svstat -p /run/service/a)/comm") == "sleep");
  const std::string run = "/" + rc_d + "a/run";
  box.ok(text("echo 'user hermes' >>{0}; sed -i 's/$/\\r/' {0}; senary apply", run));
  CHECK(box.ok("stat -c %u /proc/$(s6-svstat -p /run/service/a)") == "10000");
  CHECK(box.run(text("echo 'usr root' >>{}; senary apply", run)).code == 1);
  box.await_log("line 4: unknown key 'usr'");
  CHECK_THAT(box.run("senary check").out, Contains("line 4: unknown key 'usr'"));
}

TEST_CASE("a switch is read in its usual spellings, and any other value is named", "[add][root]") {
  Container box(
      {}, built("for name in a b c d e f g; do senary add $name --if $name -- sleep 1000; done",
                {.env = {"a=true ", "b=Yes\r", "c=on", "d=\"1\"", "e=off", "f=ture", "g=postgres://a:hunter2@db"}}));
  REQUIRE(box.journal() == "cmd");
  CHECK(states(box) == "a=up b=up c=up d=up e=skipped f=skipped g=skipped");
  box.await_log("g is a text of 23 bytes");
  box.await_log("f is 'ture'");
  CHECK_THAT(box.log(), !Contains("warning: e is") && !Contains("hunter2"));
}

TEST_CASE("a uid needs no account, and the bundles may be elsewhere", "[add][root]") {
  Container box(
      {}, built("senary add a --user 4321 --log /tmp/log -- sh -c 'echo $(id -u) $(id -G) >/tmp/id; exec sleep 1000'",
                {.env = {"S6_RUNTIME_BUNDLEDIR=/bundles"}}));
  REQUIRE(box.journal() == "cmd");
  box.until("grep -x '4321 65534' /tmp/id");
  box.ok("test -e /bundles/user/contents.d/a");
}

TEST_CASE("a damaged line of an account file is named", "[add][root]") {
  Container box({}, {.args = {"sleep", "1000"}});
  box.ok(
      "printf 'app:x:1000:video::/:/bin/sh\\none:x:1:1::/:/bin/shtwo:x:2:2::/:/bin/sh\\n' >>/etc/passwd; echo web:x:: "
      ">>/etc/group");
  CHECK_THAT(box.run("senary account remap app --uid 1001").err, Contains("line 4 of /etc/passwd"));
  for (const auto& [who, line] : std::map<std::string, std::string>{{"app", "line 4 of /etc/passwd"},
                                                                    {"1000", "line 4 of /etc/passwd"},
                                                                    {"two", "line 5 of /etc/passwd"},
                                                                    {"hermes:web", "line 6 of /etc/group"}}) {
    CHECK_THAT(box.run(text("senary run-as {} true", who)).err, Contains(line));
    CHECK_THAT(box.run(text("s6-setuidgid {} true", who)).err, Contains(line));
    CHECK_THAT(box.run(text("senary add a --replace --user {} -- true; senary check", who)).out, Contains(line));
  }
}

TEST_CASE("a longrun's instances are a bundle for dependants and commands", "[instances][root]") {
  const auto [count, workers] = GENERATE(std::pair("", "w@1=up w@2=up"), std::pair("1", "w@1=up"), std::pair("0", ""));
  const Files worker{
      {"instances", "\xEF\xBB\xBF${WORKERS:-2}\r\n"},
      {"notification-fd", "3"},
      {"run-as", "hermes"},
      {"run", "#!/command/with-contenv sh\necho $1:$SENARY_INSTANCE >>/tmp/ran; echo >&3; exec sleep 1000\n"},
      {"finish", script("echo finish$SENARY_INSTANCE >>/tmp/ran")}};
  Container box(
      definition("first", "oneshot", reporting_oneshot("first")) + longrun("w", worker, "first") +
          oneshot("after", reporting_oneshot("after"), "w"),
      {.env = {text("WORKERS={}", count)}, .run_mount = {"noexec"}, .prepare = "touch tmp/ran; chmod 666 tmp/ran"});
  // With no copies, what needs the longrun still waits for what that needs.
  REQUIRE(box.journal(3) == "+first +after cmd");
  CHECK(states(box) == trim(text("after=done first=done {}", workers)));
  box.ok("senary stop w");
  const Strings ran{"", "finish1 w@1:1", "finish1 finish2 w@1:1 w@2:2"};
  CHECK(box.ok("sort /tmp/ran | xargs") == ran[split(workers).size()]);
  CHECK_THAT(states(box), Contains("first=done") && !Contains("=up"));
}

TEST_CASE("a bad count of instances is named by check and at the boot", "[instances][root]") {
  const auto [written, cause] = GENERATE(std::pair("many", "invalid instances 'many'"),
                                         std::pair("${WORKERS:-1}", "WORKERS is '1001', which is not a number"));
  Container box(longrun("w", {{"run", idle()}, {"instances", written}}),
                {.args = {"sh", "-c", "senary check | grep -c w/instances:.error >/journal; exec /init"},
                 .env = {"WORKERS=1001"}});
  CHECK(box.journal() == "1");
  CHECK(box.wait() != 0);
  CHECK_THAT(box.log(), Contains("w/instances: " + std::string(cause)));
}

}  // namespace senary::test
