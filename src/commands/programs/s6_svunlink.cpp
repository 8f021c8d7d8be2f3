#include "senary/client/scan_dir.hpp"
#include "senary/client/waiting.hpp"
#include "senary/commands/catalog.hpp"
#include "senary/sys/directory.hpp"

namespace senary::commands {
namespace {

constexpr auto options = std::to_array<Option>({
    {'X', "no-wait", nullptr, "Do not wait"},
    {'t', "timeout", "MS", "Stop waiting after MS milliseconds, and still exit 0"},
});

Result<int> run(const Invocation& call) {
  const Instant deadline = deadline_after(TRY(call.duration("timeout", 0ms)));
  const std::string& name = call.operands[1];
  if (name.empty() || name[0] == '.' || name.find('/') != std::string::npos) {
    return usage_error("invalid service name {}", quote(name));
  }
  const Fd scan_dir = TRY(enter_directory(cwd, call.operands[0]));
  if (const auto entry = inspect(scan_dir, name, Links::refuse); entry && S_ISDIR(entry->st_mode)) {
    report::warning("{}/{} is a directory and not a link, so it stays supervised", call.operands[0], name);
    return 0;
  }
  std::vector<ServiceDir> parts;
  for (const std::string& part : {name, name + "/log"}) {
    if (auto service = ServiceDir::open(part, scan_dir)) parts.push_back(std::move(*service));
  }
  std::vector<Waiter> waiters;
  if (!call.has("no-wait")) {
    for (const auto& part : parts) waiters.push_back(TRY(Waiter::start(part, Goal::released)));
  }
  TRY(remove_file(scan_dir, name));
  const auto told = control_scanner(scan_dir, "an");
  if (told.failed_with(ENXIO)) return 0;
  TRY(told);
  wait_until(waiters, Quorum::all, deadline);
  return 0;
}

}  // namespace

constinit const Command s6_svunlink{
    .name = "s6-svunlink",
    .summary = "Remove a service's link from a scan directory and wait until it has stopped",
    .operands = "SCANDIR NAME",
    .least_operands = 2,
    .most_operands = 2,
    .completes = Completes::directories,
    .options = options,
    .run = run,
};

}  // namespace senary::commands
