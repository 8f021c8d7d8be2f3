#include <bitset>

#include "senary/client/service_dir.hpp"
#include "senary/commands/catalog.hpp"
#include "senary/sys/signals.hpp"

namespace senary::commands {
namespace {

struct Causes {
  std::bitset<256> codes;
  std::bitset<256> signals;

  bool include(const Death& death) const {
    return codes[static_cast<uint8_t>(death.exit_code)] ||
           (death.signal != 0 && signals[static_cast<uint8_t>(death.signal)]);
  }
};

Result<Causes> parse_causes(std::string_view list) {
  Causes causes;
  for (const auto& item : split(list, ",; \n\r\t")) {
    if (item[0] < '0' || item[0] > '9') {
      const auto signal = parse_signal(item);
      if (!signal) return usage_error("invalid signal {}", quote(item));
      causes.signals.set(static_cast<uint8_t>(*signal));
      continue;
    }
    const size_t dash = item.find('-');
    const auto first = parse_unsigned(item.substr(0, dash), 255);
    const auto last = dash == std::string::npos ? first : parse_unsigned(item.substr(dash + 1), 255);
    if (!first || !last || *last < *first) {
      return usage_error("invalid exit code {}: expected 0 to 255, or a rising range of those", quote(item));
    }
    for (uint64_t code = *first; code <= *last; ++code) causes.codes.set(code);
  }
  return causes;
}

Result<int> run(const Invocation& call) {
  const auto seconds = parse_unsigned(call.operands[0]);
  const auto count = parse_unsigned(call.operands[1]);
  if (!seconds) return usage_error("SECONDS must be a whole number, not {}", quote(call.operands[0]));
  if (count.value_or(0) == 0) return usage_error("COUNT must be a number from 1 up, not {}", quote(call.operands[1]));
  const Causes causes = TRY(parse_causes(call.operands[2]));
  const size_t limit = std::min<size_t>(*count, most_deaths);
  const WallTime since = wall_now() - std::chrono::seconds(*seconds);

  const auto service = ServiceDir::open(".");
  auto deaths = service ? service->deaths() : service.error();
  report::check(deaths);
  size_t matches = 0;
  for (const Death& death : std::move(deaths).ignoring_error()) {
    if (death.at < since || !causes.include(death) || ++matches < limit) continue;
    report::info("PERMANENT FAILURE triggered after {} events involving {} in the last {} seconds", limit,
                 death.signal != 0 ? text("signal {}", death.signal) : text("exit code {}", death.exit_code), *seconds);
    return 125;
  }
  return call.operands.size() > 3 ? chain_load(call.operands_from(3)) : 0;
}

}  // namespace

constinit const Command s6_permafailon{
    .name = "s6-permafailon",
    .summary = "In a finish script, give up on a service that dies too often",
    .operands = "SECONDS COUNT CAUSES [PROGRAM [ARGUMENT]...]",
    .least_operands = 3,
    .most_operands = unlimited,
    .completes = Completes::programs,
    .details =
        "Exits 125 if the service died COUNT times in the last SECONDS of one of CAUSES; else runs PROGRAM.\n"
        "CAUSES lists exit codes, ranges and signals: 1,101-103,SIGSEGV,sig6",
    .run = run,
};

}  // namespace senary::commands
