#include "senary/client/scan_dir.hpp"
#include "senary/commands/catalog.hpp"
#include "senary/commands/service_options.hpp"
#include "senary/container/boot_state.hpp"
#include "senary/container/tuning.hpp"
#include "senary/operations/overview.hpp"
#include "senary/rc/timeline.hpp"
#include "senary/sys/directory.hpp"

namespace senary::commands {
namespace {

constexpr std::array options{scandir_option};

Result<int> run(const Invocation& call) {
  const auto list = TRY(operations::ServiceList::open(call.value("scandir")));
  std::string problems;
  const auto phase = call.has("scandir") ? std::nullopt : boot_state::phase();
  if (phase == boot_state::Phase::booting) problems += "the boot is not complete\n";
  if (phase == boot_state::Phase::closing) problems += "the container is shutting down\n";
  // The hook is no service, and only the timeline knows how it went.
  const bool has_hook = phase && !tuning_text("S6_STAGE2_HOOK").empty();
  const auto steps = has_hook ? rc::read_timeline().ignoring_error().steps : std::vector<rc::BootStep>();
  if (!steps.empty() && steps[0].name == rc::hook_step && steps[0].outcome == rc::BootStep::Outcome::failed)
    problems += "S6_STAGE2_HOOK has failed\n";
  bool can_list = true;
  for (const auto& path : list.scan_dirs()) {
    const auto scan_dir = enter_directory(cwd, path);
    can_list = can_list && scan_dir;
    if (!scan_dir || !scanner_listens(*scan_dir).value_or(true))
      problems += text("no scanner is running on {}\n", printable(path));
  }
  for (const auto& [name, found, usage] :
       can_list ? TRY(operations::Overview(list).rows()) : std::vector<operations::Row>()) {
    if (!found.unwell) continue;
    problems += printable(text("{}: {}{}{}", name, name_of(found.state), found.note.empty() ? "" : ": ", found.note));
    problems += '\n';
  }
  TRY(print(problems));
  return problems.empty() ? 0 : 1;
}

}  // namespace

constinit const Command senary_health{
    .name = "senary health",
    .group = services_group,
    .summary = "Exit 0 if all is well, for HEALTHCHECK",
    .options = options,
    .details =
        "All is well once the boot is complete and no service has failed, is crash-looping, fails\n"
        "its health-check, or is wanted up but not ready. Otherwise it prints a line for each and exits 1.",
    .run = run,
};

}  // namespace senary::commands
