#include "senary/operations/logs.hpp"

#include <map>

#include "senary/commands/catalog.hpp"
#include "senary/commands/service_options.hpp"

namespace senary::commands {
namespace {

constexpr auto options = std::to_array<Option>({
    {'n', "lines", "N", "Print the last N lines of each (default 100)"},
    {'f', "follow", nullptr, "Then print new lines as they come"},
    scandir_option,
});

/// Services that write to the same log, as the instances of a longrun may, give one source. The members of a bundle
/// that have no log are passed over. Returns whether every name has one.
bool find_sources(const operations::ServiceList& list, const Strings& names, std::vector<LogSource>& sources) {
  bool has_all = true;
  std::map<std::string, size_t> places;
  for (const auto& name : names) {
    const auto members = list.find_all({name});
    Result<> found = members ? failure(ENOENT, "{} stands for no service", name) : members.error();
    Strings without;
    const size_t first = sources.size();
    for (size_t index = 0; members && index < members->size(); ++index) {
      const operations::Entry& member = (*members)[index];
      auto source = find_log(list, member);
      if (!source) without.push_back(member.name);
      if (source || !found) found = source ? Result<>() : source.error();
      if (!source) continue;
      const auto [place, is_new] = places.emplace(source->dir, sources.size());
      if (is_new) sources.push_back(std::move(*source));
      if (place->second >= first) sources[place->second].label = text("[{}] ", printable(is_new ? member.name : name));
    }
    if (found && !without.empty()) report::warning("no log is kept of {}", join(without, ", "));
    if (!found) report::error(found.error());
    has_all = has_all && found;
  }
  return has_all;
}

Result<int> run(const Invocation& call) {
  const size_t count = TRY(call.number("lines", 100));
  const auto list = TRY(operations::ServiceList::open(call.value("scandir")));
  std::vector<LogSource> sources;
  const bool has_all = find_sources(list, call.operands, sources);
  if (sources.size() == 1 && call.operands.size() == 1) sources[0].label.clear();
  LogPrinter printer(call.has("follow"));
  for (const LogSource& source : sources) TRY(printer.add(source, count));
  if (has_all && call.has("follow")) TRY(printer.follow());
  return has_all ? 0 : 1;
}

}  // namespace

constinit const Command senary_logs{
    .name = "senary logs",
    .group = services_group,
    .summary = "Print the end of services' logs",
    .operands = "NAME...",
    .least_operands = 1,
    .most_operands = unlimited,
    .completes = Completes::services,
    .options = options,
    .details =
        "Reads the directory of the service's s6-log, across rotations. For a service with no logger,\n"
        "it reads the recent lines that /init keeps of added services, and of all with SENARY_LOG_PREFIX=1.\n"
        "The lines of several logs are labelled. What it has to leave out is said on stderr.",
    .run = run,
};

}  // namespace senary::commands
