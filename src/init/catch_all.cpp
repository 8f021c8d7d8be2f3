#include "senary/init/catch_all.hpp"

#include <unistd.h>

#include "senary/account/privileges.hpp"
#include "senary/container/tuning.hpp"
#include "senary/sys/directory.hpp"

namespace senary::init {
namespace {

constexpr Millis drain_timeout = 2s;

}  // namespace

Result<> CatchAll::start() {
  const unsigned mode = tuning_number("S6_LOGGING", 0);
  if (mode == 0) return {};
  const std::string path = run_path("uncaught-logs");
  const Fd dir = TRY(make_directory(cwd, path, 02750));
  Pipe pipe = TRY(make_pipe());

  best_effort(set_mode(pipe.write, shared_pipe_mode, "the log pipe"));
  input_ = std::move(pipe.read);
  console_out_ = TRY(duplicate(STDOUT_FILENO));
  console_err_ = TRY(duplicate(STDERR_FILENO));

  SpawnRequest request{
      .arguments = {own_executable(), "catch-all-log", "--script=" + tuning_text("S6_LOGGING_SCRIPT"), path},
      .redirections = {{input_.get(), 0}, {console_out_.get(), 1}, {console_err_.get(), 2}}};
  if (mode == 1) request.arguments.emplace_back("--console");
  if (const std::string user = tuning_text("S6_CATCHALL_USER"); !user.empty() && geteuid() == 0) {
    const auto identity = resolve_identity(user);
    if (!identity) return within("S6_CATCHALL_USER", identity.error());
    TRY(set_owner(dir, {identity->uid, identity->gid}, path));
    request.prepare = [identity = *identity] { return become(identity); };
  }
  logger_.emplace(loop_, "catch-all logger", std::move(request));
  TRY(logger_->start());
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) dup2(pipe.write.get(), stream);
  return {};
}

void CatchAll::close() {
  if (!logger_) return;
  logger_->expect_exit();
  dup2(console_out_.get(), STDOUT_FILENO);
  dup2(console_err_.get(), STDERR_FILENO);
}

void CatchAll::stop() {
  close();
  if (logger_) logger_->await_exit(now() + drain_timeout);
}

}  // namespace senary::init
