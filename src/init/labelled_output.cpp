#include "senary/init/labelled_output.hpp"

#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>

#include "senary/container/boot_state.hpp"
#include "senary/container/tuning.hpp"
#include "senary/supervisor/descriptor_budget.hpp"
#include "senary/sys/datagram.hpp"
#include "senary/sys/report.hpp"

namespace senary::init {
namespace {

constexpr Millis retry_interval = 50ms;
constexpr Millis drain_timeout = 5s;

struct Streams {
  std::array<Fd, 2> read_ends;
  std::vector<Fd> write_ends;
};

Result<Streams> make_streams() {
  Streams streams;
  for (Fd& read_end : streams.read_ends) {
    // Labels can be done without, so they leave the last descriptors to the pipes that cannot.
    Pipe pipe = TRY(descriptor_budget::lasting_pipe(descriptor_budget::Use::new_service));
    best_effort(set_mode(pipe.write, shared_pipe_mode, "a pipe"));
    read_end = std::move(pipe.read);
    streams.write_ends.push_back(std::move(pipe.write));
  }
  return streams;
}

Result<> hand_to_relay(FdView socket, std::string_view label, const std::array<Fd, 2>& streams) {
  return send_datagram(socket, label, std::array{streams[0].get(), streams[1].get()}, "the output relay");
}

}  // namespace

std::vector<Fd> pipes_to_relay(FdView socket, const std::string& label) {
  auto streams = make_streams();
  return streams && hand_to_relay(socket, label, streams->read_ends) ? std::move(streams->write_ends)
                                                                     : std::vector<Fd>();
}

LabelledOutput::Held::Held(LabelledOutput& owner, std::string service, std::array<Fd, 2> read_ends,
                           std::vector<Fd> write_ends)
    : label(std::move(service)),
      streams(std::move(read_ends)),
      writers(std::move(write_ends)),
      hangups{Watch(owner.loop_, [&owner, this] { owner.on_hangup(*this, 0); }),
              Watch(owner.loop_, [&owner, this] { owner.on_hangup(*this, 1); })} {}

LabelledOutput::LabelledOutput(EventLoop& loop) : loop_(loop), retry_(loop, [this] { send_pending(); }) {}

Result<> LabelledOutput::start() {
  const std::string format = tuning_text("SENARY_LOG_FORMAT");
  const bool is_json = is_json_format(format);
  if (!is_json && !trim(format).empty() && lowercase(trim(format)) != "text")
    report::warning("SENARY_LOG_FORMAT is {}, not json or text; using text", quote(format));
  if (!is_json && !is_true(tuning_text("SENARY_LOG_PREFIX"))) return {};
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) return os_error("create a socket pair");
  to_relay_.reset(ends[0]);
  relay_end_.reset(ends[1]);
  SpawnRequest request{.arguments = {own_executable(), "relay-output", run_path(boot_state::kept_lines_directory)},
                       .redirections = {{relay_end_.get(), 0}}};
  for (int stream = STDOUT_FILENO; is_json && stream <= STDERR_FILENO; ++stream) {
    console_[stream - 1] = TRY(duplicate(stream));
    request.redirections.push_back({.from = console_[stream - 1].get(), .to = stream});
  }
  if (is_json) request.arguments.emplace_back("--json");
  relay_.emplace(loop_, "output relay", std::move(request), [this] { retry_.set(now()); });
  auto started = relay_->start();
  if (!started) relay_.reset();
  return started && is_json ? label_own_output() : started;
}

Result<> LabelledOutput::label_own_output() {
  Held& held = *TRY(hold(own_log_label));
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) dup2(held.writers[stream - 1].get(), stream);
  console_format_ = report::set_format(nullptr);
  send(held);
  return {};
}

Result<LabelledOutput::Held*> LabelledOutput::hold(const std::string& service) {
  for (Held& held : held_) {
    if (!held.writers.empty() && held.label == service) return &held;
  }
  Streams streams = TRY(make_streams());
  Held& held = held_.emplace_back(*this, service, std::move(streams.read_ends), std::move(streams.write_ends));
  for (size_t index = 0; index < held.streams.size(); ++index)
    best_effort(held.hangups[index].start(held.streams[index], Watch::For::hangup));
  return &held;
}

void LabelledOutput::connect(const std::string& service, Launch& launch, bool has_log) {
  if (!relay_ || is_closing_ || (has_log && !console_[0])) return;
  const auto held = hold(service);
  if (!report::check(held, service)) return;
  const std::vector<Redirection>& given = launch.plan().redirections;
  const bool has_stdout =
      std::any_of(given.begin(), given.end(), [](const Redirection& one) { return one.to == STDOUT_FILENO; });
  for (int stream = has_stdout ? STDERR_FILENO : STDOUT_FILENO; stream <= STDERR_FILENO; ++stream) {
    if (auto writer = duplicate((*held)->writers[stream - 1])) launch.hand_over(std::move(*writer), stream);
  }
  send(**held);
  retry_.set(now());
}

bool LabelledOutput::send(Held& held) {
  if (held.sent_to == pid()) return true;
  if (pid() == 0 || !hand_to_relay(to_relay_, held.label, held.streams)) return false;
  held.sent_to = pid();
  held.writers.clear();
  let_go_if_done(held);
  return true;
}

/// Runs only from a timer or between turns, where a Watch may be destroyed.
void LabelledOutput::send_pending() {
  held_.remove_if([](const Held& held) { return !held.streams[0]; });
  if (pid() == 0) return;
  if (!std::all_of(held_.begin(), held_.end(), [&](Held& held) { return send(held); }))
    return retry_.set(now() + retry_interval);
  if (is_closing_) shutdown(to_relay_.get(), SHUT_WR);
}

void LabelledOutput::on_hangup(Held& held, size_t stream) {
  held.hangups[stream].stop();
  let_go_if_done(held);
}

void LabelledOutput::let_go_if_done(Held& held) {
  if (held.hangups[0].active() || held.hangups[1].active()) return;
  const bool is_empty = unread_bytes(held.streams[0]) + unread_bytes(held.streams[1]) == 0;
  if (is_empty || (pid() != 0 && held.sent_to == pid())) held.streams = {};
}

void LabelledOutput::close() {
  if (!relay_ || std::exchange(is_closing_, true)) return;
  if (console_format_ != nullptr) report::set_format(console_format_);
  for (int stream = STDOUT_FILENO; console_[0] && stream <= STDERR_FILENO; ++stream)
    dup2(console_[stream - 1].get(), stream);
  relay_->expect_exit();
  retry_.set(now());
}

void LabelledOutput::stop() {
  close();
  if (relay_) relay_->await_exit(now() + drain_timeout);
  // These may lead to the catch-all logger, which waits for the end of its input.
  console_ = {};
}

}  // namespace senary::init
