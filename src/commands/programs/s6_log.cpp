#include <algorithm>
#include <array>

#include "senary/commands/catalog.hpp"
#include "senary/log/logger.hpp"

namespace senary::commands {
namespace {

constexpr unsigned least_line_limit = 48;

constexpr auto options = std::to_array<Option>({
    {'d', "notification-fd", "FD", "Write a newline to FD once every directory is open"},
    {'q', "quiet", nullptr, "Print no warnings"},
    {'v', "verbose", nullptr, "Undo one -q"},
    {'b', "block", nullptr, "Read no more until all output is written"},
    {'p', "protect", nullptr, "Ignore SIGTERM"},
    {'l', "line-limit", "BYTES", "Split longer lines (default 8192, at least 48; 0: never)"},
    {'t', "last-line-timeout", "MS", "When told to stop, wait this long for a line to end (default 2000; 0: for ever)"},
});

unsigned verbosity(const Invocation& call) {
  unsigned level = 1;
  for (const auto& given : call.options) {
    if (given.option->letter == 'v') ++level;
    if (given.option->letter == 'q' && level > 0) --level;
  }
  return level;
}

Result<int> run(const Invocation& call) {
  report::set_verbosity(verbosity(call));
  log::LoggerOptions settings{.blocking = call.has("block"), .ignores_sigterm = call.has("protect")};
  const unsigned line_limit = TRY(call.number("line-limit", static_cast<unsigned>(settings.line_limit)));
  settings.line_limit = line_limit == 0 ? 0 : std::max(line_limit, least_line_limit);
  settings.last_line_timeout = TRY(call.duration("last-line-timeout", settings.last_line_timeout));
  settings.readiness = TRY(call.descriptor("notification-fd"));

  const auto script = log::parse_script(call.operands);
  if (!script) return fail(script.failed_with(EINVAL) ? 100 : 111, script.error());
  if (!script->unused.empty())
    report::warning("ignoring {}, which no action follows", quote(join(script->unused, " ")));
  TRY(log::run_logger(*script, settings));
  return 0;
}

}  // namespace

constinit const Command s6_log{
    .name = "s6-log",
    .summary = "Select, stamp and store the lines of stdin in rotated log directories",
    .operands = "DIRECTIVE...",
    .least_operands = 1,
    .most_operands = unlimited,
    .completes = Completes::directories,
    .options = options,
    .details =
        "Selections (every line starts selected):\n"
        "  +REGEX  select    -REGEX  deselect    f  select the lines that no action has taken\n"
        "Settings for the actions that follow:\n"
        "  nCOUNT    archives to keep (10)           sBYTES    size of a file (99999)\n"
        "  SBYTES    size of all archives (0: any)   lBYTES    rotate this far below s (2000)\n"
        "  RSECONDS  also rotate this often (0: no)  rMS       pause before a retry (2000)\n"
        "  EBYTES    length of an alert (200)        ^BYTES    size of a status file (1001)\n"
        "  !COMMAND  filter archives, as execline    ?COMMAND  the same, by /bin/sh\n"
        "  pPREFIX   put PREFIX before each line\n"
        "  t, T      put a TAI64N stamp, or the local time, before each line (next action only)\n"
        "Actions:\n"
        "  /DIR, ./DIR  log directory    1  stdout    2  alert on stderr    =FILE  status file\n"
        "\n"
        "SIGALRM rotates every directory. SIGTERM and SIGHUP stop it at the end of a line.\n"
        "Exits 100 if the script is invalid and 111 if a directory is locked or cannot be opened.",
    .run = run,
};

}  // namespace senary::commands
