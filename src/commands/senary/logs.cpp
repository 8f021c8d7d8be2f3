#include "senary/operations/logs.hpp"

#include <csignal>

#include "senary/client/log_tail.hpp"
#include "senary/commands/catalog.hpp"
#include "senary/commands/service_options.hpp"

namespace senary::commands {
namespace {

constexpr auto options = std::to_array<Option>({
    {'n', "lines", "N", "Print the last N lines (default 100)"},
    {'f', "follow", nullptr, "Then print new lines as they come"},
    scandir_option,
});

/// A bundle has a log if all its members write to the same one, as the instances of a longrun may.
Result<operations::LogSource> find_shared_log(const operations::ServiceList& list, const std::string& name) {
  const auto members = TRY(list.find_all({name}));
  if (members.empty()) return failure(ENOENT, "{} stands for no service", name);
  auto source = TRY(find_log(members.front()));
  for (const auto& member : members) {
    if (find_log(member).ignoring_error().dir != source.dir)
      return failure(EINVAL, "the services of {} share no log; name one, such as {}", name, members.front().name);
  }
  return source;
}

Result<int> run(const Invocation& call) {
  const size_t count = TRY(call.number("lines", 100));
  const auto list = TRY(operations::ServiceList::open(call.value("scandir")));
  const auto source = TRY(find_shared_log(list, call.operands[0]));
  const ActingAs acting = TRY(source.act());
  LogPosition end;
  TRY(print(TRY(read_log_tail(cwd, source.dir, count, SIZE_MAX, &end))));
  if (call.has("follow")) TRY(follow_log(source.dir, std::move(end), print));
  return 0;
}

}  // namespace

constinit const Command senary_logs{
    .name = "senary logs",
    .group = services_group,
    .summary = "Print the end of a service's log",
    .operands = "NAME",
    .least_operands = 1,
    .most_operands = 1,
    .completes = Completes::services,
    .options = options,
    .details =
        "Reads the directory of the service's s6-log, across rotations. For a service with no logger,\n"
        "it reads the recent lines that /init keeps with SENARY_LOG_PREFIX=1.",
    .run = run,
};

}  // namespace senary::commands
