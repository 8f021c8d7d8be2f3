#include <sys/wait.h>

#include "senary/sandbox/commands.hpp"
#include "senary/sandbox/guard.hpp"
#include "senary/sandbox/inventory.hpp"

namespace senary::sandbox {
namespace {

constexpr int timed_out = 124;
/// The engines use the same code, which stands out from a command's own.
constexpr int could_not_run = 125;

constexpr auto options = std::to_array<Option>({
    task_option,
    profile_option,
    {0, "cwd", "DIR", "Run it there (default: /workspace)"},
    {0, "timeout", "SECONDS", "End it after this long (default: 0, never)"},
});

/// The time between SIGTERM and SIGKILL, and between further tries.
constexpr Millis grace = 1s;
constexpr int most_kills = 3;

struct Execution {
  Strings command;
  /// An absolute path, or empty for the container's working directory.
  std::string directory;
  /// 0 means none.
  Millis timeout;
};

class GuardedCommand {
 public:
  GuardedCommand(Engine& engine, const Container& container) : engine_(engine), container_(container) {}

  /// Runs a command on our standard streams and returns its exit code. At the timeout, or on a signal, it ends the
  /// command and all that it has started, and returns `timed_out` or 128 plus the signal.
  Result<int> run(const Execution& execution) {
    // Docker prints its own errors on the command's stdout, so the guard meets them first. Only the lack of a shell
    // lets the command go ahead without a guard.
    const auto guarded = guard_.start(execution.directory);
    if (!guarded && !guarded.failed_with(ENOEXEC)) return guarded.error();
    TRY(engine_.pause(1ms));
    Strings arguments{"exec", "-i"};
    // Without this, podman would take two bytes of the input for an order to detach.
    if (engine_.is_podman()) arguments.emplace_back("--detach-keys=");
    if (!execution.directory.empty()) arguments.insert(arguments.end(), {"-w", execution.directory});
    arguments.push_back(container_.id);
    for (const Strings& words : {guarded ? guarded_prefix(token_, container_) : Strings(), execution.command})
      arguments.insert(arguments.end(), words.begin(), words.end());

    client_ = TRY(engine_.start(arguments));
    const auto status = engine_.await(client_, deadline_after(execution.timeout));
    if (status && WIFEXITED(*status)) return WEXITSTATUS(*status);
    // A client that dies, as of SIGPIPE when our reader has gone, leaves the command running.
    if (status) client_ = 0;
    const int cut_short = status.failed_with(EINTR) ? 128 + engine_.interruption() : timed_out;
    const int code = status ? shell_exit_code(*status) : cut_short;
    const auto ended = guarded ? end_command() : guarded;
    if (client_ != 0) discard(client_);
    // Whoever has stopped reading the command's output must not hold up our exit.
    report::never_block(grace);
    if (code == timed_out) report::warning("the command has timed out");
    if (!ended) report::error(within("the command may still be running", ended.error()));
    return code;
  }

 private:
  Result<> end_command() {
    TRY(signal_everyone("TERM"));
    await_client();
    // The engine may have been slow to start it, so this is repeated while its client lasts.
    for (int kills = 0; kills == 0 || (client_ != 0 && kills < most_kills); ++kills) {
      TRY(signal_everyone("KILL"));
      await_client();
    }
    return {};
  }

  Result<> signal_everyone(std::string_view name) {
    for (const auto& uid : TRY(guard_.signal(name))) TRY(Guard(engine_, container_.id, token_, uid).signal(name));
    return {};
  }

  void await_client() {
    if (client_ != 0 && engine_.await(client_, now() + grace)) client_ = 0;
  }

  Engine& engine_;
  const Container& container_;
  const std::string token_ = "senary-" + random_suffix(12);
  Guard guard_{engine_, container_.id, token_};
  pid_t client_ = 0;
};

Result<int> run(const Invocation& call) {
  const Task task = TRY(task_of(call));
  const auto directory = call.value("cwd");
  const Millis timeout = TRY(call.duration("timeout", 0ms, 1s));
  const Execution execution{
      .command = call.operands,
      .directory = directory ? PathBases{.current = workspace, .home = "/root"}.absolute(*directory) : "",
      .timeout = timeout};
  const auto code = with_engine([&](Engine& engine) -> Result<int> {
    const std::vector<Container> containers = TRY(containers_of(engine, task));
    if (containers.empty()) return failure(ESRCH, "{} has no container; run senary-sandbox open", task.describe());
    if (!containers[0].running()) {
      return failure(ESRCH, "the container of {} is not running ({}); run senary-sandbox open", task.describe(),
                     containers[0].state);
    }
    return GuardedCommand(engine, containers[0]).run(execution);
  });
  return code ? *code : fail(could_not_run, code.error());
}

}  // namespace

constinit const Command exec_command{
    .name = "senary-sandbox exec",
    .summary = "Run a command in a task's container",
    .operands = "[--] PROGRAM [ARGUMENT]...",
    .least_operands = 1,
    .most_operands = unlimited,
    .completes = Completes::programs,
    .options = options,
    .details =
        "Passes on stdin, stdout, stderr and the exit code. A timeout (124) or an interrupt (130) ends the command\n"
        "and all that it has started. Exits 125 if the engine, a running container or DIR is missing.",
    .run = run,
};

}  // namespace senary::sandbox
