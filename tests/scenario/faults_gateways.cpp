#include "support/faults.hpp"
#include "support/gateways.hpp"
#include "support/test.hpp"

namespace senary::test {
namespace {

/// Gateway `a` is the subject, and `other` a bystander.
constexpr const char* before = R"sh(
state=home/profiles/a/gateway_state.json
chmod 600 $state
# Taking turns, so that this look does not hold the lock just as the gateway wants it.
is_gone() { flock home/turn flock -n home/$1.lock true; }
is_up() { [ "$(s6-svstat -o up scan/gateway-$1)" = true ] && ! is_gone $1; }
converge() { attempt senary "$@" --user nobody; [ $code = 0 ] || senary "$@"; }
start() { senary gateway register $1 --start; await "grep -qx $1 home/runs"; }
start other
)sh";

constexpr const char* after = R"sh(
# What root cannot read is set aside, not dropped.
if [ ! -e $state.corrupt ] || [ "$FAULT" != EACCES ]; then
  must 'grep -q precious $state && [ $(stat -c %a $state) = 600 ]'
fi
must 'grep -q precious $state* && [ ! -e home/twice ] && [ $(grep -c other home/runs) = 1 ] && is_up other'
senary gateway unregister other
must 'is_gone other && ! ls -A scan | grep -vE "^(.s6-svscan|gateway-(a|default))$"'
)sh";

const std::map<std::string, const char*> commands{
    {"register", R"sh(
converge gateway register a --start --env COLOUR=red
await 'grep -qx ared home/runs && is_up a'
must 'grep -q running $state'
# A caller who may control the gateway but not write its slot is only warned.
[ ! -e scan/gateway-a/down ] || must '[ $FAULT = EACCES ] && grep -q "unable to remove down" complaint')sh"},
    {"unregister", R"sh(
start a
converge gateway unregister a
must 'is_gone a && [ ! -e scan/gateway-a ] && grep -q "last words" home/logs/gateways/a/current'
grep -q stopped $state || must 'grep -qiE "$CAUSE" complaint')sh"},
    {"start", R"sh(
senary gateway register a
converge gateway start a
await 'is_up a'
must 'grep -q running $state')sh"},
    {"stop", R"sh(
start a
converge gateway stop a
must 'is_gone a && grep -q stopped $state && grep -q precious $state*')sh"},
    {"reconcile", R"sh(
senary gateway register orphan
rm -r home/profiles/orphan
attempt senary reconcile --user nobody
senary reconcile
# A profile whose files are refused gets a slot that stays down.
if [ "$FAULT" = EACCES ] && grep -qE 'counts as stopped|stays down' complaint; then senary gateway start a; fi
await 'is_up a'
must '[ ! -e scan/gateway-orphan ] && s6-svok scan/gateway-default')sh"},
};

void inject_into(const std::string& command, Fault kind, size_t sample) {
  const char* wish = command == "reconcile" ? "running" : "stopped";
  Files files = profile("a", text(R"({{"precious": 1, "desired_state": "{}"}})", wish)) + profile("other");
  if (command == "reconcile") files = files + profile("orphan");
  const char* hook = R"sh(home=${JOURNAL%/*}/home
exec 9>>"$home/$name.lock"; flock "$home/turn" flock -n 9 || touch "$home/twice"
trap 'echo last words; exit' TERM
sleep 1000 9>&- &
echo "$name$COLOUR" >>"$home/runs"; wait)sh";
  files =
      files +
      Files{{"home/hook", hook}, {"home/runs", ""}, {"home/turn", ""}, {"home/a.lock", ""}, {"home/other.lock", ""}};
  INFO(command);
  inject_faults({text("{}{}{}", before, commands.at(command), after),
                 [&] { return std::make_unique<Gateways>(Scanner::senary, files); }},
                kind, sample);
}

/// Wherever it strikes, the variables read the same, and no file but theirs holds them.
void inject_into_migration(Fault kind, size_t sample) {
  const Files old{{"home/.senary-gateway.env", pack_strings({"A=hush", "B=new"})}};
  const Files both = old + Files{{"home/.senary/.env", pack_strings({"B=old"})}};
  const char* steps = R"sh(
# With a slot in place, the pass does little but migrate.
mkdir scan/gateway-default
attempt senary reconcile --user nobody
must '! grep -rl hush home | grep -vE "/(\.env|\.senary-gateway\.env)$"'
rm -rf scan/gateway-default; senary reconcile
must '[ "$(grep -h . scan/gateway-default/env/A scan/gateway-default/env/B | xargs)" = "hush new" ]'
must '[ "$(grep -rl hush home)" = home/.senary/.env ]')sh";
  for (const Files& files : {old, both})
    inject_faults({steps, [&] { return std::make_unique<Gateways>(Scanner::none, files); }}, kind, sample);
}

}  // namespace

TEST_CASE("register survives a failed call", "[faults][root]") { inject_into("register", Fault::error, 8); }
TEST_CASE("unregister survives a failed call", "[faults][root]") { inject_into("unregister", Fault::error, 8); }
TEST_CASE("gateway start survives a failed call", "[faults][root]") { inject_into("start", Fault::error, 4); }
TEST_CASE("gateway stop survives a failed call", "[faults][root]") { inject_into("stop", Fault::error, 6); }
TEST_CASE("reconcile survives a failed call", "[faults][root]") { inject_into("reconcile", Fault::error, 8); }

TEST_CASE("gateway commands survive a failed allocation", "[faults][root]") {
  for (const auto& command : commands) inject_into(command.first, Fault::allocation, 1);
}

TEST_CASE("the migration of variables survives a failed call", "[faults][root]") {
  inject_into_migration(Fault::error, 4);
}
TEST_CASE("the migration of variables survives a kill", "[faults][root]") { inject_into_migration(Fault::kill, 4); }

TEST_CASE("a killed gateway command leaves wish and state in agreement", "[faults][root]") {
  constexpr const char* steps = R"sh(
senary gateway {} a
attempt senary gateway {} a --user nobody
flock scan/gateway-a true || :
wanted=false; ! grep -q running home/profiles/a/gateway_state.json || wanted=true
await '[ "$(s6-svstat -o up scan/gateway-a || echo false)" = $wanted ]')sh";
  for (const std::string_view command : {"start", "stop", "restart", "unregister"}) {
    INFO(command);
    const std::string script = text(steps, command == "start" ? "register" : "start", command);
    inject_faults({script, [] { return std::make_unique<Gateways>(Scanner::senary, profile("a", "{}")); }}, Fault::kill,
                  3);
  }
}

TEST_CASE("a killed register is finished by the next", "[faults][root]") { inject_into("register", Fault::kill, 5); }
TEST_CASE("a killed unregister is finished by the next", "[faults][root]") {
  inject_into("unregister", Fault::kill, 5);
}
TEST_CASE("a killed reconcile is finished by the next", "[faults][root]") { inject_into("reconcile", Fault::kill, 5); }

}  // namespace senary::test
