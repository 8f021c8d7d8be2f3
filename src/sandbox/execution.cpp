#include "senary/sandbox/execution.hpp"

#include <sys/wait.h>

#include "senary/sandbox/guard.hpp"
#include "senary/sys/report.hpp"

namespace senary::sandbox {
namespace {

/// Between SIGTERM and SIGKILL, and between further tries.
constexpr Millis grace = 1s;
constexpr int most_kills = 3;

class Run {
 public:
  Run(Engine& engine, const Container& container) : engine_(engine), container_(container) {}

  Result<int> run(const Execution& execution) {
    const auto guarded = guard_.post();
    if (guarded.failed_with(ETIMEDOUT)) return guarded.error();
    TRY(engine_.pause(1ms));
    Strings arguments{"exec", "-i"};
    // Or podman would take two bytes of the input for an order to detach.
    if (engine_.is_podman()) arguments.emplace_back("--detach-keys=");
    if (!execution.directory.empty()) arguments.insert(arguments.end(), {"-w", execution.directory});
    arguments.push_back(container_.id);
    for (const Strings& words :
         {guarded ? guarded_prefix(token_, container_.has(label::supervised)) : Strings(), execution.command})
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

}  // namespace

Result<int> execute(Engine& engine, const Container& container, const Execution& execution) {
  return Run(engine, container).run(execution);
}

}  // namespace senary::sandbox
