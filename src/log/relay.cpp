#include "senary/log/relay.hpp"

#include <unistd.h>

#include <array>
#include <climits>
#include <list>

#include "senary/sys/datagram.hpp"
#include "senary/sys/directory.hpp"
#include "senary/sys/event_loop.hpp"
#include "senary/sys/report.hpp"
#include "senary/sys/trust.hpp"

namespace senary::log {
namespace {

/// A longer line is passed on in pieces, each with its label.
constexpr size_t longest_line = size_t{1} << 20U;
/// Two files of about this size are kept for each service.
constexpr size_t kept_size = size_t{32} << 10U;

/// Writes in pieces that a pipe keeps whole, cut at line ends, so that other writers do not break into a line.
void write_lines(int fd, std::string_view lines) {
  while (!lines.empty()) {
    size_t end = lines.rfind('\n', PIPE_BUF - 1);
    if (end == std::string_view::npos) end = lines.find('\n');
    if (!write_all(fd, lines.substr(0, end + 1), "output")) return;
    lines.remove_prefix(end + 1);
  }
}

Result<> keep(FdView kept_dir, const std::string& label, std::string_view lines) {
  if (lines.size() > kept_size) {
    const size_t cut = lines.find('\n', lines.size() - kept_size) + 1;
    lines.remove_prefix(cut < lines.size() ? cut : lines.size() - kept_size);
  }
  TRY(make_directories(kept_dir, label, 0700));
  const Fd dir = TRY(enter_directory(kept_dir, label, Links::refuse));
  if (static_cast<size_t>(inspect(dir, "current").ignoring_error().st_size) >= kept_size)
    TRY(rename_at(dir, "current", "previous"));
  // A boot script may have given the directory to a user, who could then plant a link.
  const Fd file = TRY(open_regular(dir, "current", O_WRONLY | O_CREAT | O_APPEND, Links::refuse, 0600));
  if (has_second_name(file, TRY(inspect(file)))) return failure(EINVAL, "current has a second hard link");
  return write_all(file, lines, "current");
}

class Stream {
 public:
  Stream(EventLoop& loop, FdView kept_dir, Labeller labeller, std::string label, Fd input, int output)
      : kept_dir_(kept_dir),
        labeller_(labeller),
        label_(std::move(label)),
        input_(std::move(input)),
        output_(output),
        watch_(loop, [this] { pump(); }) {
    fcntl(input_.get(), F_SETFL, O_NONBLOCK);
    report::check(watch_.start(input_));
  }

  bool ended() const { return !input_; }

 private:
  void pump() {
    std::array<char, 65536> buffer;
    const ssize_t count = read_some(input_, buffer);
    if (count < 0 && errno == EAGAIN) return;
    if (count <= 0) return end();
    const std::string_view fresh(buffer.data(), static_cast<size_t>(count));
    const size_t whole = fresh.rfind('\n') + 1;
    if (whole > 0) pass_on(std::exchange(partial_, {}).append(fresh.substr(0, whole)));
    partial_ += fresh.substr(whole);
    if (partial_.size() >= longest_line) pass_on_partial();
  }

  void pass_on_partial() {
    partial_ += '\n';
    pass_on(partial_);
    partial_.clear();
  }

  void end() {
    if (!partial_.empty()) pass_on_partial();
    watch_.stop();
    input_.reset();
  }

  void pass_on(std::string_view lines) const {
    best_effort(keep(kept_dir_, label_, lines));
    std::vector<std::string_view> each;
    for (; !lines.empty(); lines.remove_prefix(each.back().size() + 1))
      each.push_back(lines.substr(0, lines.find('\n')));
    write_lines(output_, labeller_(label_, output_, each));
  }

  FdView kept_dir_;
  Labeller labeller_;
  std::string label_;
  Fd input_;
  int output_;
  std::string partial_;
  Watch watch_;
};

}  // namespace

Result<> run_relay(FdView socket, const std::string& kept_dir, Labeller labeller) {
  block_signals({SIGPIPE, SIGTERM, SIGINT, SIGHUP});
  raise_descriptor_limit();
  best_effort(make_directories(cwd, kept_dir, 0700));
  const Fd kept = enter_directory(cwd, kept_dir, Links::refuse).ignoring_error();
  EventLoop loop;
  TRY(loop.open({SIGCHLD}, [](const ReceivedSignal&) {}));
  std::list<Stream> streams;
  Watch arrivals(loop, [&] {
    auto arrival = receive_datagram(socket, "/init");
    if (arrival.failed_with(EPIPE)) arrivals.stop();
    if (!arrival) return;
    int output = STDOUT_FILENO;
    for (Fd& input : arrival->descriptors)
      streams.emplace_back(loop, kept, labeller, arrival->bytes, std::move(input), output++);
  });
  TRY(arrivals.start(socket));
  while (arrivals.active() || !streams.empty()) {
    loop.turn();
    streams.remove_if([](const Stream& stream) { return stream.ended(); });
  }
  return {};
}

}  // namespace senary::log
