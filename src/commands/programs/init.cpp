#include "senary/init/init.hpp"

#include "senary/boot/sequencer.hpp"
#include "senary/cli/json.hpp"
#include "senary/commands/catalog.hpp"
#include "senary/container/tuning.hpp"

namespace senary::commands {

constinit const Command init{
    .name = "init",
    .summary = "Boot a container from s6-overlay's files, run CMD, and shut down in order",
    .operands = "[CMD [ARGUMENT]...]",
    .most_operands = unlimited,
    .completes = Completes::programs,
    .raw_arguments = true,
    // With S6_CMD_ARG0, `docker run IMAGE --help` is meant for the image's program.
    .passes_all_on = [] { return !variable("S6_CMD_ARG0").empty(); },
    .details =
        "Reads /etc/s6-overlay/s6-rc.d, /etc/cont-init.d, /etc/services.d and /etc/cont-finish.d.\n"
        "Clears and uses /run/s6, /run/s6-rc and /run/service; SENARY_RUN_DIR stands in for /run.\n"
        "Exits with CMD's code, or with that in /run/s6-linux-init-container-results/exitcode.",
    .run =
        [](const Invocation& call) {
          if (is_json_format(variable("SENARY_LOG_FORMAT"))) report::set_format(json_report_line);
          return senary::init::run_init(call.operands, senary::boot::run_sequencer);
        },
};

}  // namespace senary::commands
