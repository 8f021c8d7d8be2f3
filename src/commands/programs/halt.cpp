#include "senary/commands/catalog.hpp"
#include "senary/commands/stop_request.hpp"

namespace senary::commands {
namespace {

constexpr auto options = std::to_array<Option>({
    {'w', "wtmp-only", nullptr, "Stop nothing; only check that the caller could"},
    {'i', "interactive", nullptr, "Ask for the host name first, and exit 1 if the answer is wrong"},
    {'f', "force", nullptr, "Accepted, with no effect"},
    {'h', "halt", nullptr, "Likewise"},
    {'p', "poweroff", nullptr, "Likewise"},
    {'r', "reboot", nullptr, "Likewise"},
    {'n', "no-sync", nullptr, "Likewise"},
    {'d', "no-wtmp", nullptr, "Likewise, except that it undoes -w"},
    {'W', "no-wall", nullptr, "Accepted, with no effect"},
});

Result<int> run(const Invocation& call) {
  const auto confirmed = call.has("interactive") ? confirm_host_name() : Result<>();
  if (confirmed.failed_with(ECANCELED)) return fail(1, confirmed.error());
  TRY(confirmed);
  const auto sent = call.last_of("dw", 'd') == 'w' ? check_right_to_stop() : request_stop();
  if (sent.failed_with(EACCES)) return fail(100, sent.error());
  TRY(sent);
  return 0;
}

}  // namespace

constinit const Command halt{
    .name = "halt",
    .summary = "Start the container's shutdown",
    .most_operands = unlimited,
    .options = options,
    .details =
        "It is /run/s6/basedir/bin/halt, and also poweroff and reboot there. The container exits\n"
        "with the code in /run/s6-linux-init-container-results/exitcode. Operands are ignored.\n"
        "Exits 100 if the caller may not stop the container.",
    .run = run,
};

}  // namespace senary::commands
