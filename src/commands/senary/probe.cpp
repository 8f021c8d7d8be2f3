#include "senary/launch/probe.hpp"

#include "senary/commands/catalog.hpp"

namespace senary::commands {
namespace {

constexpr auto options = std::to_array<Option>({
    {'t', "timeout", "TIME", "Fail after this long (default 4s)"},
    {'q', "quiet", nullptr, "Do not say why it failed"},
});

Result<int> run(const Invocation& call) {
  const Millis timeout = TRY(call.duration("timeout", launch::usual_probe_timeout));
  if (timeout == 0ms) return usage_error("--timeout must be at least 1");
  const auto target = launch::parse_target(call.operands[0]);
  if (!target) return usage_error("{}", target.error().message);
  const auto passed = probe(*target, now() + timeout);
  if (passed) return 0;
  return call.has("quiet") ? 1 : fail(1, passed.error());
}

}  // namespace

constinit const Command senary_probe{
    .name = "senary probe",
    .group = "In run scripts",
    .summary = "Tell whether a port, a web page, a socket or a file is there",
    .operands = "TARGET",
    .least_operands = 1,
    .most_operands = 1,
    .options = options,
    .details =
        "TARGET is tcp://HOST:PORT, http://HOST:PORT/PATH (2xx and 3xx pass), unix:PATH or file:PATH.\n"
        "HOST is localhost, a name in /etc/hosts, or an address such as [::1]. Exits 1 if it does not pass.",
    .run = run,
};

}  // namespace senary::commands
