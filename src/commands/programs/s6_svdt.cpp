#include "senary/client/service_dir.hpp"
#include "senary/commands/catalog.hpp"
#include "senary/sys/signals.hpp"

namespace senary::commands {
namespace {

constexpr auto options = std::to_array<Option>({
    {'S', "symbolic", nullptr, "Give signals by name (the default)"},
    {'s', "numeric", nullptr, "Give signals by number"},
    {'n', "max-entries", "N", "Print only the latest N deaths"},
});

Result<int> run(const Invocation& call) {
  const size_t most = TRY(call.number("max-entries", most_deaths));
  const bool numeric = call.last_of("Ss", 'S') == 's';
  const auto deaths = TRY(TRY(ServiceDir::open(call.operands[0])).deaths());
  std::string lines;
  for (const Death& death : std::span(deaths).last(std::min(most, deaths.size()))) {
    const std::string signal = numeric ? text("{}", death.signal) : signal_name(death.signal);
    lines += text("{} {}\n", stamp_label(death.at),
                  death.signal != 0 ? "signal " + signal : text("exitcode {}", death.exit_code));
  }
  TRY(print(lines));
  return 0;
}

}  // namespace

constinit const Command s6_svdt{
    .name = "s6-svdt",
    .summary = "Print when and how a service has died, oldest first",
    .operands = "SERVICEDIR",
    .least_operands = 1,
    .most_operands = unlimited,
    .completes = Completes::service_paths,
    .options = options,
    .run = run,
};

}  // namespace senary::commands
