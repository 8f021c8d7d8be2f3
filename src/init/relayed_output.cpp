#include "senary/init/relayed_output.hpp"

#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>

#include "senary/container/boot_state.hpp"
#include "senary/container/tuning.hpp"
#include "senary/supervisor/descriptor_budget.hpp"

namespace senary::init {
namespace {

constexpr Millis retry_interval = 50ms;
constexpr Millis drain_timeout = 5s;

}  // namespace

RelayedOutput::Held::Held(RelayedOutput& owner, RelayedPipes relayed)
    : pipes(std::move(relayed)),
      hangups{Watch(owner.loop_, [&owner, this] { owner.on_hangup(*this, 0); }),
              Watch(owner.loop_, [&owner, this] { owner.on_hangup(*this, 1); })} {
  for (size_t index = 0; index < pipes.inputs.size(); ++index)
    best_effort(hangups[index].start(pipes.inputs[index], Watch::For::hangup));
}

RelayedOutput::RelayedOutput(EventLoop& loop)
    : loop_(loop), retry_(loop, [this] { send_pending(); }), arrival_watch_(loop, [this] { take_arrival(); }) {}

Result<> RelayedOutput::open() {
  const std::string format = tuning_text("SENARY_LOG_FORMAT");
  labels_ = configured_labels();
  if (labels_ != Labels::json && !trim(format).empty() && lowercase(trim(format)) != "text")
    report::warning("SENARY_LOG_FORMAT is {}, not json or text; using text", quote(format));
  pipe_count_ = count_output_pipes(labels_);
  const mode_t mask = umask(0177);
  auto bound = bind_datagram_socket(run_path(relay_socket_file));
  umask(mask);
  // Without it, a oneshot writes where the process that runs it does.
  if (bound) best_effort(arrival_watch_.start(arrivals_ = std::move(*bound)));
  if (labels_ != Labels::json) return {};
  for (int stream = STDOUT_FILENO; stream <= STDERR_FILENO; ++stream) console_[stream - 1] = TRY(duplicate(stream));
  Held& held = *TRY(hold(own_log_label));
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) dup2(held.writers[stream - 1].get(), stream);
  console_format_ = report::set_format(nullptr);
  send(held);
  return {};
}

Result<> RelayedOutput::start_relay() {
  if (relay_) return {};
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) return os_error("create a socket pair");
  to_relay_.reset(ends[0]);
  relay_end_.reset(ends[1]);
  SpawnRequest request{.arguments = {own_executable(), "relay-output", run_path(boot_state::kept_lines_directory)},
                       .redirections = {{relay_end_.get(), 0}}};
  for (int stream = STDOUT_FILENO; console_[0] && stream <= STDERR_FILENO; ++stream)
    request.redirections.push_back({.from = console_[stream - 1].get(), .to = stream});
  if (labels_ != Labels::none) request.arguments.emplace_back(labels_ == Labels::json ? "--json" : "--prefix");
  relay_.emplace(loop_, "output relay", std::move(request), [this] { retry_.set(now()); });
  auto started = relay_->start();
  if (!started) relay_.reset();
  return started;
}

Result<RelayedOutput::Held*> RelayedOutput::hold(const std::string& service) {
  TRY(start_relay());
  for (Held& held : held_) {
    if (!held.writers.empty() && held.pipes.label == service) return &held;
  }
  RelayedPipes pipes{.label = service};
  std::vector<Fd> writers;
  while (writers.size() < pipe_count_) {
    // The relay can be done without, so it leaves the last descriptors to the pipes that cannot.
    Pipe pipe = TRY(descriptor_budget::lasting_pipe(descriptor_budget::Use::new_service));
    best_effort(set_mode(pipe.write, shared_pipe_mode, "a pipe"));
    pipes.inputs.push_back(std::move(pipe.read));
    writers.push_back(std::move(pipe.write));
  }
  Held& held = held_.emplace_back(*this, std::move(pipes));
  held.writers = std::move(writers);
  return &held;
}

void RelayedOutput::connect(const std::string& service, const FileSettings& settings, Launch& launch, bool has_log) {
  if (is_closing_ || (has_log && labels_ != Labels::json)) return;
  if (labels_ == Labels::none && (launch.script() == Script::ready_check || !settings.has("flag-relay-output"))) return;
  const auto held = hold(service);
  if (!report::check(held, service)) return;
  const std::vector<Redirection>& given = launch.plan().redirections;
  const bool has_stdout =
      std::any_of(given.begin(), given.end(), [](const Redirection& one) { return one.to == STDOUT_FILENO; });
  for (int stream = has_stdout ? STDERR_FILENO : STDOUT_FILENO; stream <= STDERR_FILENO; ++stream) {
    const std::vector<Fd>& writers = (*held)->writers;
    if (auto writer = duplicate(stream == STDOUT_FILENO ? writers.front() : writers.back()))
      launch.hand_over(std::move(*writer), stream);
  }
  send(**held);
  retry_.set(now());
}

void RelayedOutput::take_arrival() {
  auto pipes = RelayedPipes::receive(arrivals_);
  if (!pipes || !report::check(descriptor_budget::admit(pipes->inputs.back(), descriptor_budget::Use::pipe))) return;
  held_.emplace_back(*this, std::move(*pipes));
  retry_.set(now());
}

bool RelayedOutput::send(Held& held) {
  if (pid() != 0 && held.sent_to == pid()) return true;
  if (pid() == 0 || !held.pipes.send(to_relay_)) return false;
  held.sent_to = pid();
  held.writers.clear();
  held.pipes.receipts.clear();
  let_go_if_done(held);
  return true;
}

/// Runs only from a timer or between turns, where a Watch may be destroyed.
void RelayedOutput::send_pending() {
  held_.remove_if([](const Held& held) { return held.pipes.inputs.empty(); });
  if (!held_.empty() && !start_relay()) return retry_.set(now() + retry_interval);
  if (pid() == 0) return;
  if (!std::all_of(held_.begin(), held_.end(), [&](Held& held) { return send(held); }))
    return retry_.set(now() + retry_interval);
  if (is_closing_) shutdown(to_relay_.get(), SHUT_WR);
}

void RelayedOutput::on_hangup(Held& held, size_t stream) {
  held.hangups[stream].stop();
  let_go_if_done(held);
}

void RelayedOutput::let_go_if_done(Held& held) {
  std::vector<Fd>& inputs = held.pipes.inputs;
  if (held.hangups[0].active() || held.hangups[1].active() || inputs.empty()) return;
  const bool is_empty = unread_bytes(inputs.front()) + unread_bytes(inputs.back()) == 0;
  if (!is_empty && (pid() == 0 || held.sent_to != pid())) return;
  inputs.clear();
  held.pipes.receipts.clear();
}

void RelayedOutput::close() {
  if (std::exchange(is_closing_, true) || !relay_) return;
  arrival_watch_.stop();
  if (console_format_ != nullptr) report::set_format(console_format_);
  for (int stream = STDOUT_FILENO; console_[0] && stream <= STDERR_FILENO; ++stream)
    dup2(console_[stream - 1].get(), stream);
  relay_->expect_exit();
  retry_.set(now());
}

void RelayedOutput::stop() {
  close();
  const Instant deadline = now() + drain_timeout;
  while (pid() != 0 && now() < deadline) loop_.turn(deadline);
  if (pid() != 0) report::warning("the container's log is not being read, so the services' last output is lost");
  if (relay_) relay_->await_exit(now());
  // These may lead to the catch-all logger, which waits for the end of its input.
  console_ = {};
}

}  // namespace senary::init
