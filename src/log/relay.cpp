#include "senary/log/relay.hpp"

#include <poll.h>
#include <unistd.h>

#include <climits>
#include <list>

#include "senary/container/relay_socket.hpp"
#include "senary/log/kept_lines.hpp"
#include "senary/log/lines.hpp"
#include "senary/sys/files.hpp"
#include "senary/sys/report.hpp"
#include "senary/sys/strings.hpp"

namespace senary::log {
namespace {

constexpr size_t read_size = size_t{64} << 10U;
constexpr Millis echo_interval = 1ms;

/// The relay's stdout or stderr.
class Output {
 public:
  explicit Output(int stream) : stream_(stream), is_file_(S_ISREG(inspect(stream).ignoring_error().st_mode)) {}

  int stream() const { return stream_; }

  /// Writes in pieces that a pipe keeps whole, cut at line ends, so that other writers do not break into a line.
  void write(std::string_view bytes) const {
    while (!bytes.empty()) {
      size_t end = is_file_ || bytes.size() <= PIPE_BUF ? bytes.size() : bytes.rfind('\n', PIPE_BUF - 1) + 1;
      if (end == 0) end = std::min(bytes.find('\n'), bytes.size() - 1) + 1;
      if (!write_all(stream_, bytes.substr(0, end), "output")) return;
      bytes.remove_prefix(end);
    }
  }

 private:
  int stream_;
  bool is_file_;
};

/// The length without a last UTF-8 character of which a part is still to come.
size_t length_of_whole_characters(std::string_view bytes) {
  for (size_t back = 1; back <= std::min<size_t>(3, bytes.size()); ++back) {
    const std::string_view end = bytes.substr(bytes.size() - back);
    if (static_cast<unsigned char>(end[0]) >= 0xC2) return utf8_length(end) == 0 ? bytes.size() - back : bytes.size();
  }
  return bytes.size();
}

struct Shared {
  EventLoop& loop;
  KeptLines& kept;
  Labeller labeller;
  std::string buffer = std::string(read_size, '\0');
  bool has_ended_stream = false;
};

class Stream {
 public:
  Stream(Shared& shared, RelayedPipes& pipes, size_t index, const Output& output)
      : shared_(shared),
        label_(pipes.label),
        input_(std::move(pipes.inputs[index])),
        receipt_(index < pipes.receipts.size() ? std::move(pipes.receipts[index]) : Fd()),
        echoes_(pipes.echoes),
        output_(output) {
    fcntl(input_.get(), F_SETFL, O_NONBLOCK);
    if (echoes_) fcntl(receipt_.get(), F_SETFL, O_NONBLOCK);
    report::check(watch_.start(input_));
  }

  bool ended() const { return !input_; }

 private:
  void pump() {
    const ssize_t count = read_some(input_, shared_.buffer);
    if (count < 0 && errno == EAGAIN) return;
    if (count <= 0) return end();
    std::string_view fresh(shared_.buffer.data(), static_cast<size_t>(count));
    if (echoes_) unechoed_ = fresh;
    const bool had_partial = !partial_.empty();
    // The end of a line that has been shown already is no line of its own.
    if (std::exchange(is_within_line_, false) && !had_partial && fresh[0] == '\n') {
      if (shared_.labeller == nullptr) output_.write("\n");
      fresh.remove_prefix(1);
    }
    const size_t whole = fresh.rfind('\n') + 1;
    const size_t first = had_partial && whole > 0 ? fresh.find('\n') + 1 : 0;
    if (first > 0) pass_on(std::exchange(partial_, {}).append(fresh.substr(0, first)));
    if (whole > first) pass_on(fresh.substr(first, whole - first));
    partial_ += fresh.substr(whole);
    if (partial_.size() > longest_line) pass_on_partial();
    // A line that still comes in bulk is not waiting for anything.
    if (partial_.empty() || !had_partial || whole > 0 || count >= PIPE_BUF)
      partial_timer_.set(partial_.empty() ? never : now() + partial_line_delay);
    if (echoes_) echo();
  }

  void echo() {
    const ssize_t count = ::write(receipt_.get(), unechoed_.data(), unechoed_.size());
    echoes_ = count >= 0 || errno == EAGAIN;
    unechoed_.erase(0, echoes_ ? static_cast<size_t>(std::max<ssize_t>(count, 0)) : SIZE_MAX);
    if (unechoed_.empty() && !watch_.active()) report::check(watch_.start(input_));
    if (unechoed_.empty()) return;
    watch_.stop();
    echo_timer_.set(now() + echo_interval);
  }

  void on_partial_due() {
    if (!watch_.active() || unread_bytes(input_) > 0) return partial_timer_.set(now() + echo_interval);
    pass_on_partial();
  }

  void pass_on_partial(bool is_last = false) {
    const size_t length = is_last ? partial_.size() : length_of_whole_characters(partial_);
    if (length == 0) return;
    pass_on(partial_.substr(0, length) + '\n', length);
    partial_.erase(0, length);
    is_within_line_ = true;
  }

  void end() {
    pass_on_partial(true);
    shared_.kept.flush();
    watch_.stop();
    partial_timer_.set(never);
    input_.reset();
    receipt_.reset();
    shared_.has_ended_stream = true;
  }

  /// Only the first `written` bytes were the process's own.
  void pass_on(std::string_view lines, size_t written = SIZE_MAX) const {
    shared_.kept.add(label_, lines);
    if (shared_.labeller == nullptr) return output_.write(lines.substr(0, written));
    std::vector<std::string_view> each;
    for (; !lines.empty(); lines.remove_prefix(each.back().size() + 1))
      each.push_back(lines.substr(0, lines.find('\n')));
    output_.write(shared_.labeller(label_, output_.stream(), each));
  }

  Shared& shared_;
  std::string label_;
  Fd input_;
  Fd receipt_;
  bool echoes_;
  const Output& output_;
  std::string partial_;
  std::string unechoed_;
  /// The start of the present line has been passed on.
  bool is_within_line_ = false;
  Watch watch_{shared_.loop, [this] { pump(); }};
  Timer partial_timer_{shared_.loop, [this] { on_partial_due(); }};
  Timer echo_timer_{shared_.loop, [this] { echo(); }};
};

}  // namespace

Result<> run_relay(FdView socket, const std::string& kept_dir, Labeller labeller) {
  block_signals({SIGPIPE, SIGTERM, SIGINT, SIGHUP, SIGXFSZ});
  raise_descriptor_limit();
  EventLoop loop;
  TRY(loop.open({SIGCHLD}, [](const ReceivedSignal&) {}));
  KeptLines kept(loop, kept_dir);
  Shared shared{.loop = loop, .kept = kept, .labeller = labeller};
  const std::array outputs{Output(STDOUT_FILENO), Output(STDERR_FILENO)};
  std::list<Stream> streams;
  Watch arrivals(loop, [&] {
    auto pipes = RelayedPipes::receive(socket);
    if (pipes.failed_with(EPIPE)) arrivals.stop();
    if (!pipes) return;
    kept.open(pipes->label);
    for (size_t index = 0; index < pipes->inputs.size(); ++index)
      streams.emplace_back(shared, *pipes, index, outputs[index]);
  });
  TRY(arrivals.start(socket));
  while (arrivals.active() || !streams.empty()) {
    loop.turn();
    if (std::exchange(shared.has_ended_stream, false)) streams.remove_if([](const Stream& one) { return one.ended(); });
  }
  return {};
}

}  // namespace senary::log
