#include "support/gateways.hpp"

#include <unistd.h>

#include "support/test.hpp"

namespace senary::test {
namespace {

constexpr const char* hermes = R"sh(name=default
[ "$1" != -p ] || name=$2
echo "hello $*"
echo "complaint" >&2
[ "$name" != broken ] || exit 78
[ ! -e hook ] || . ./hook
echo "$name" >"$JOURNAL"
exec sleep 1000)sh";

}  // namespace

Files profile(const std::string& name, const std::string& state) {
  Files files{{text("home/profiles/{}/SOUL.md", name), ""}};
  if (!state.empty()) files[text("home/profiles/{}/gateway_state.json", name)] = state;
  return files;
}

Gateways::Gateways(Scanner scanner, const Files& files)
    : Scratch(files + Files{{"home/", ""}, {"scan/", ""}, {"bin/hermes", script(hermes)}}) {
  if (geteuid() == 0) ok("chown -R nobody: home");
  if (scanner == Scanner::none) return;
  const char* programs = scanner == Scanner::debian ? "/usr/bin:/bin" : "$PATH";
  start(text("PATH=$PWD/bin:{}; exec s6-svscan -d 3 scan 3>journal", programs));
  journal();
}

Outcome Gateways::run(const std::string& commands) {
  return Scratch::run(text("export HERMES_HOME=$PWD/home S6_PROFILE_GATEWAY_SCANDIR=$PWD/scan\n{}\n{}",
                           geteuid() == 0 ? R"(senary() { command senary "$@" --user nobody; })" : "", commands));
}

std::string Gateways::listed(const std::string& name, const std::string& key) {
  return ok(
      text(R"(senary gateway list --json | sed -nE '/"profile": "{}"/s/.*"{}": ("[^"]*"|[^,}}]*).*/\1/p')", name, key));
}

}  // namespace senary::test
