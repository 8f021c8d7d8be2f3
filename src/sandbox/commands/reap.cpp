#include "senary/sandbox/commands.hpp"
#include "senary/sandbox/inventory.hpp"
#include "senary/sandbox/kept_files.hpp"

namespace senary::sandbox {
namespace {

constexpr auto options = std::to_array<Option>({
    profile_option,
    {0, "older-than", "SECONDS", "How long ago it must have exited (default: 600)"},
});

Result<int> run(const Invocation& call) {
  const std::string profile = TRY(task_of(call)).profile;
  const Millis age = TRY(call.duration("older-than", 10min, 1s));
  return with_engine([&](Engine& engine) -> Result<int> {
    int code = 0;
    const std::vector<Container> all = TRY(list_containers(engine, {{label::profile, label_value(profile)}}));
    const WallTime limit = wall_now() - age;
    for (const Container& container : all) {
      if (!is_reapable(container, profile, limit)) continue;
      // Without this one, `exec` would go back to a container that may allow more.
      const auto would_return = [&](const Container& older) {
        return !is_reapable(older, profile, limit) && is_replaced(older, {container});
      };
      if (container.has(label::fresh) && std::any_of(all.begin(), all.end(), would_return)) continue;
      note_user_of_kept_files(container);
      // The removal is not forced, so the engine spares a container that has been started since it was listed.
      const auto removed = engine.ask({"rm", "-v", container.id}, change_timeout, "remove " + container.short_id());
      if (removed.failed_with(EINTR) || removed.failed_with(ETIMEDOUT)) return removed.error();
      if (removed) TRY(print(container.id + '\n'));
      if (removed || removed.failed_with(ESRCH)) continue;
      const auto since = inspect_container(engine, container.id);
      if (since ? since->exited() : !since.failed_with(ESRCH)) {
        report::error(removed.error());
        code = 1;
      }
    }
    return code;
  });
}

}  // namespace

constinit const Command reap_command{
    .name = "senary-sandbox reap",
    .summary = "Remove a profile's containers that exited a while ago, and print their ids",
    .options = options,
    .details =
        "It never removes a running container, another profile's, or one whose time of exit is unknown.\n"
        "One that --fresh has made stays for as long as the one that it replaced.",
    .run = run,
};

}  // namespace senary::sandbox
