#include <array>

#include "senary/commands/catalog.hpp"
#include "senary/hermes/launch.hpp"

namespace senary::commands {
namespace {

constexpr std::array options{Option{0, "log", nullptr, "Run the slot's logger, from its log/ directory"}};

Result<int> run(const Invocation& call) {
  const Environment environment = TRY(call.has("log") ? hermes::prepare_logger() : hermes::prepare_gateway());
  return chain_load(call.operands, &environment);
}

}  // namespace

constinit const Command senary_gateway_exec{
    .name = "senary gateway exec",
    .summary = "Run a program as the gateway of the slot in the working directory",
    .operands = "PROG [ARGUMENT]...",
    .least_operands = 1,
    .most_operands = unlimited,
    .completes = Completes::programs,
    .options = options,
    .details =
        "For the scripts of a gateway template. It becomes the service user, waits for the profile's lock,\n"
        "loads the container's and the slot's variables, enters the home and sends stderr to the logger.",
    .run = run,
};

}  // namespace senary::commands
