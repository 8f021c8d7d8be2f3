#include "senary/client/scan_dir.hpp"
#include "senary/commands/catalog.hpp"
#include "senary/sys/directory.hpp"
#include "senary/sys/signals.hpp"

namespace senary::commands {
namespace {

constexpr auto options = std::to_array<Option>({
    {'a', "scan", nullptr, "Scan for new services; a senary scanner has finished when this returns"},
    {'n', "prune", nullptr, "Stop the services that the last scan did not find"},
    {'N', "prune-now", nullptr, "Like -n, without letting their loggers read to the end"},
    {'h', "scan-and-prune", nullptr, "The same as -an"},
    {'t', "terminate", nullptr, "Stop every service, then exit"},
    {'i', "interrupt", nullptr, "The same as -t"},
    {'q', "quit", nullptr, "Like -t, without letting loggers read to the end"},
    {'b', "abort", nullptr, "Exit at once and leave the services running"},
    {'z', "reap", nullptr, "Reap zombies, which senary does unasked"},
});

Result<int> run(const Invocation& call) {
  std::string letters;
  for (const auto& given : call.options) letters += given.option->letter;
  block_signals({SIGPIPE});
  const auto sent = control_scanner(TRY(enter_directory(cwd, call.operands[0])), letters);
  if (sent) return 0;
  return fail(sent.failed_with(ENXIO) ? 100 : 111, within("unable to control " + call.operands[0], sent.error()));
}

}  // namespace

constinit const Command s6_svscanctl{
    .name = "s6-svscanctl",
    .summary = "Send commands to a scanner",
    .operands = "SCANDIR",
    .least_operands = 1,
    .most_operands = unlimited,
    .completes = Completes::directories,
    .options = options,
    .details = "Exits 100 if no scanner listens.",
    .run = run,
};

}  // namespace senary::commands
