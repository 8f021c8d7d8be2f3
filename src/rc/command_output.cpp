#include "senary/rc/command_output.hpp"

#include <poll.h>
#include <unistd.h>

#include <algorithm>

#include "senary/container/originals.hpp"
#include "senary/container/run_directory.hpp"
#include "senary/container/run_guard.hpp"

namespace senary::rc {
namespace {

bool has_writer(const Fd& input) { return (wait_for(input, POLLIN, now()) & POLLHUP) == 0; }

}  // namespace

Relay Relay::open(bool echoes) {
  Fd socket = connect_datagram_socket(run_path(relay_socket_file)).ignoring_error();
  if (!run_guard::restore() || !originals::find() || run_guard::was_exposed()) socket.reset();
  return {.socket = std::move(socket), .labels = configured_labels(), .echoes = echoes};
}

CommandOutput::Receipt::Receipt(EventLoop& loop, Fd pipe, int stream)
    : input(std::move(pipe)), output(stream), watch(loop, [this] { take(); }), retry(loop, [this] { take(); }) {
  best_effort(watch.start(input));
}

void CommandOutput::Receipt::take() {
  if (unwritten.empty()) {
    unwritten.resize(unread_bytes(input) + 1);
    unwritten.resize(static_cast<size_t>(std::max<ssize_t>(read_some(input, unwritten), 0)));
    if (unwritten.empty()) return watch.stop();
  }
  std::string_view rest = unwritten;
  for (ssize_t count = 0; !rest.empty() && count >= 0;) {
    count = output.write_some(rest);
    rest.remove_prefix(count >= 0 ? static_cast<size_t>(count) : errno == EAGAIN ? 0 : rest.size());
  }
  unwritten = std::string(rest);
  if (!unwritten.empty()) {
    watch.stop();
    retry.set(now() + 1ms);
  } else if (!watch.active()) {
    best_effort(watch.start(input));
  }
}

CommandOutput::CommandOutput(EventLoop& loop, const Relay& relay, const std::string& label, SpawnRequest& request)
    : pipes_{.label = label, .echoes = relay.echoes} {
  if (relay.socket && connect(loop, relay)) {
    request.redirections.push_back({.from = writers_.front().get(), .to = STDOUT_FILENO});
    request.redirections.push_back({.from = writers_.back().get(), .to = STDERR_FILENO});
  } else {
    pipes_.inputs.clear();
  }
  pipes_.receipts.clear();
}

Result<> CommandOutput::connect(EventLoop& loop, const Relay& relay) {
  for (const size_t count = count_output_pipes(relay.labels); writers_.size() < count;) {
    Pipe pipe = TRY(make_pipe());
    Pipe receipt = TRY(make_pipe());
    best_effort(set_mode(pipe.write, shared_pipe_mode, "a pipe"));
    pipes_.inputs.push_back(std::move(pipe.read));
    pipes_.receipts.push_back(std::move(receipt.write));
    writers_.push_back(std::move(pipe.write));
    receipts_.emplace_back(loop, std::move(receipt.read), static_cast<int>(writers_.size()));
  }
  wait_for(relay.socket, POLLOUT, now() + 1s);
  return pipes_.send(relay.socket);
}

bool CommandOutput::is_echoing_the_rest() const {
  const auto has_bytes = [](const Receipt& one) { return !one.unwritten.empty() || unread_bytes(one.input) > 0; };
  return std::none_of(pipes_.inputs.begin(), pipes_.inputs.end(), has_writer) &&
         std::any_of(receipts_.begin(), receipts_.end(), has_bytes);
}

bool CommandOutput::is_passed_on() const {
  auto receipt = receipts_.begin();
  for (const Fd& input : pipes_.inputs) {
    const bool is_open = has_writer(input);
    const size_t on_its_way = unread_bytes(input) + unread_bytes(receipt->input);
    if (!receipt->unwritten.empty() || (is_open ? on_its_way > 0 : receipt->watch.active())) return false;
    ++receipt;
  }
  return true;
}

}  // namespace senary::rc
