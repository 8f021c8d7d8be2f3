#include "senary/init/labelled_output.hpp"

#include <sys/socket.h>

#include <algorithm>

#include "senary/protocol/boot_state.hpp"
#include "senary/protocol/tuning.hpp"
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
  if (!is_true(tuning_text("SENARY_LOG_PREFIX"))) return {};
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) return os_error("create a socket pair");
  to_relay_.reset(ends[0]);
  relay_end_.reset(ends[1]);
  relay_.emplace(
      loop_, "output relay",
      SpawnRequest{.arguments = {own_executable(), "relay-output", run_path(boot_state::kept_lines_directory)},
                   .redirections = {{relay_end_.get(), 0}}},
      [this] { retry_.set(now()); });
  auto started = relay_->start();
  if (!started) relay_.reset();
  return started;
}

void LabelledOutput::connect(const std::string& service, Launch& launch) {
  if (!relay_ || is_closing_) return;
  auto held = std::find_if(held_.begin(), held_.end(),
                           [&](const Held& one) { return !one.writers.empty() && one.label == service; });
  if (held == held_.end()) {
    auto streams = make_streams();
    if (!report::check(streams, service)) return;
    held = held_.emplace(held, *this, service, std::move(streams->read_ends), std::move(streams->write_ends));
    for (size_t index = 0; index < held->streams.size(); ++index)
      best_effort(held->hangups[index].start(held->streams[index], Watch::For::hangup));
  }
  for (size_t index = 0; index < held->writers.size(); ++index) {
    if (auto writer = duplicate(held->writers[index]))
      launch.hand_over(std::move(*writer), static_cast<int>(index) + 1);
  }
  send(*held);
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
  if (!relay_) return;
  is_closing_ = true;
  relay_->expect_exit();
  retry_.set(now());
}

void LabelledOutput::stop() {
  close();
  if (relay_) relay_->await_exit(now() + drain_timeout);
}

}  // namespace senary::init
