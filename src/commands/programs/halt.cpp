#include "senary/client/scan_dir.hpp"
#include "senary/commands/catalog.hpp"
#include "senary/protocol/boot_state.hpp"
#include "senary/protocol/run_directory.hpp"
#include "senary/sys/directory.hpp"

namespace senary::commands {
namespace {

constexpr auto options = std::to_array<Option>({
    {'f', "force", nullptr, "Accepted, with no effect"},
    {'h', "halt", nullptr, "Likewise"},
    {'p', "poweroff", nullptr, "Likewise"},
    {'r', "reboot", nullptr, "Likewise"},
    {'n', "no-sync", nullptr, "Likewise"},
    {'d', "no-wtmp", nullptr, "Likewise"},
    {'W', "no-wall", nullptr, "Likewise"},
});

Result<int> run(const Invocation& /*call*/) {
  if (!boot_state::phase()) return failure(ENOENT, "no /init is running on {}", run_path());
  const auto sent = control_scanner(TRY(enter_directory(cwd, run_path("service"))), "t");
  if (!sent) return within("unable to stop the container", sent.error());
  return 0;
}

}  // namespace

constinit const Command halt{
    .name = "halt",
    .summary = "Start the container's shutdown",
    .options = options,
    .details =
        "It is /run/s6/basedir/bin/halt, and also poweroff and reboot there. The container exits\n"
        "with the code in /run/s6-linux-init-container-results/exitcode.",
    .run = run,
};

}  // namespace senary::commands
