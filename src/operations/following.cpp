#include "senary/operations/following.hpp"

#include <poll.h>
#include <sys/inotify.h>
#include <unistd.h>

#include <cstring>
#include <set>

#include "senary/container/run_directory.hpp"
#include "senary/sys/event_loop.hpp"
#include "senary/sys/report.hpp"
#include "senary/sys/shared_output.hpp"

namespace senary::operations {
namespace {

using control::Event;

/// The most letters that a supervisor sends at once. A FIFO with less room than that may have turned some away.
constexpr size_t longest_notification = 128;
/// After a look at all services there is a pause this many times as long, so that a stream of changes to thousands of
/// them cannot keep a processor busy.
constexpr int pause_factor = 4;
/// A new service that never stops changing holds up the others for at most this many readings of its files.
constexpr int most_rereads = 10;

class Follower {
 public:
  Follower(const std::optional<std::string>& scan_dir, const Strings& names, EventFormat format)
      : scan_dir_(scan_dir), names_(names), format_(format) {}

  Result<> run() {
    block_signals({SIGPIPE});
    TRY(loop_.open({SIGCHLD}, [](const ReceivedSignal&) {}));
    stop_signals_ = TRY(SignalQueue::open({SIGINT, SIGTERM, SIGHUP}));
    Watch stop(loop_, [this] { is_over_ = true; });
    TRY(stop.start(stop_signals_.fd()));
    // A file cannot be watched, and its reader never leaves.
    Watch hangup(loop_, [this] { is_over_ = true; });
    best_effort(hangup.start(STDOUT_FILENO, Watch::For::hangup));

    list_ = TRY(ServiceList::open(scan_dir_));
    TRY(names_.empty() ? list_.names() : Strings());
    TRY(list_.find_all(names_));
    inotify_.reset(inotify_init1(IN_NONBLOCK | IN_CLOEXEC));
    if (!inotify_) return os_error("use inotify");
    Watch changes(loop_, [this] { take_changes(); });
    TRY(changes.start(inotify_));
    live_watch_ = watch(run_path("s6-rc"), IN_MODIFY | IN_MOVED_TO).value_or(-1);
    TRY(relist());
    look_at_records();
    has_begun_ = true;
    while (!is_over_) {
      loop_.turn();
      if (now() >= look_at_) TRY(look());
    }
    for (auto& [name, service] : services_) pump(service);
    return write_error_.code == EPIPE || write_error_.code == 0 ? Result<>() : write_error_;
  }

 private:
  struct Followed {
    Followed(Follower& owner, Entry entry, Listener subscription)
        : name(std::move(entry.name)),
          dir(std::move(*entry.dir)),
          listener(std::move(subscription)),
          watch(owner.loop_, [&owner, this] { owner.pump(*this); }) {}

    std::string name;
    ServiceDir dir;
    Listener listener;
    Watch watch;
    size_t capacity = 0;
    control::EventDecoder decoder;
  };

  /// What was last seen of a service of s6-rc.
  struct Recorded {
    WallTime changed_at;
    /// For a oneshot.
    bool is_up = false;
  };

  Result<int> watch(const std::string& dir, uint32_t events) const {
    const int number = inotify_add_watch(inotify_.get(), dir.c_str(), events | IN_MASK_ADD);
    if (number < 0) return os_error("watch {}", dir);
    return number;
  }

  void take_changes() {
    std::array<char, 4096> buffer;
    const ssize_t size = read_some(inotify_, buffer);
    inotify_event change{};
    for (ssize_t offset = 0; offset < size; offset += static_cast<ssize_t>(sizeof change + change.len)) {
      std::memcpy(&change, buffer.data() + offset, sizeof change);
      must_relist_ = must_relist_ || change.wd != live_watch_ || (change.mask & IN_MODIFY) == 0;
      const char* name = buffer.data() + offset + sizeof change;
      if ((change.mask & IN_Q_OVERFLOW) != 0) print("", {{Event::Kind::missed, wall_now()}});
      if (scan_watches_.contains(change.wd) && (change.mask & (IN_CREATE | IN_MOVED_TO)) != 0 && name[0] != '.' &&
          names_.empty())
        arrivals_.insert(name);
    }
    look_at_ = pause_ends_at_;
    alarm_.set(look_at_);
  }

  /// It runs between turns, where a Watch may be destroyed.
  Result<> look() {
    const Instant began = now();
    time_blocked_ = 0ms;
    look_at_ = never;
    if (std::exchange(must_relist_, false)) {
      TRY(relist());
    } else if (list_.live() != nullptr) {
      TRY(list_.live()->reload());
    }
    look_at_records();
    pause_ends_at_ = now() + pause_factor * (now() - began - time_blocked_);
    return {};
  }

  Result<> relist() {
    list_ = TRY(ServiceList::open(scan_dir_));
    const Strings scan_dirs = list_.scan_dirs();
    for (const auto& dir : scan_dirs) {
      // A nested scanner's directory may be closed to us, or gone already.
      const auto added = watch(dir, IN_CREATE | IN_DELETE | IN_MOVE);
      if (added) scan_watches_.insert(*added);
      if (!added && (dir == scan_dirs[0] || !(is_absent(added) || added.failed_with(EACCES)))) return added.error();
    }
    std::set<std::string> present;
    nodes_.clear();
    for (const auto& name : names_.empty() ? TRY(list_.names()) : names_) {
      auto entries = list_.find_all({name});
      if (!entries && is_transient(entries.error().code)) return entries.error();
      for (Entry& entry : std::move(entries).ignoring_error()) {
        if (!present.insert(entry.name).second) continue;
        if (entry.node && !list_.live()->graph().services[*entry.node].is_builtin())
          nodes_[list_.live()->graph().services[*entry.node].name()] = *entry.node;
        if (entry.dir) TRY(follow(std::move(entry)));
      }
    }
    for (const auto& name : std::exchange(arrivals_, {})) {
      const auto is_in = [&](const std::string& dir) { return exists(cwd, text("{}/{}", dir, name), Links::refuse); };
      // It has come and gone between two looks.
      if (!services_.contains(name) && std::none_of(scan_dirs.begin(), scan_dirs.end(), is_in))
        print(name, {{Event::Kind::missed, wall_now()}});
    }
    for (auto service = services_.begin(); service != services_.end();) {
      if (!present.contains(service->first)) pump(service->second);
      service = present.contains(service->first) ? std::next(service) : services_.erase(service);
    }
    return {};
  }

  Result<> follow(Entry entry) {
    const std::string name = entry.name;
    if (const auto known = services_.find(name); known != services_.end()) {
      if (FileId::of(TRY(inspect(known->second.dir.fd()))) == FileId::of(TRY(inspect(entry.dir->fd())))) return {};
      pump(known->second);
      services_.erase(known);
    }
    auto listener = subscribe(*entry.dir);
    if (!listener) return pass_over(name, listener.error());
    Followed& service = services_.try_emplace(name, *this, std::move(entry), std::move(*listener)).first->second;
    TRY(service.watch.start(service.listener.fd()));
    // The pages of all a user's pipes have one limit, past which the supervisor's own would be made smaller.
    fcntl(service.listener.fd(), F_SETPIPE_SZ, getpagesize());
    service.capacity = static_cast<size_t>(std::max(fcntl(service.listener.fd(), F_GETPIPE_SZ), getpagesize()));
    auto seen = control::observe(service.dir).ignoring_error();
    // Letters that are waiting would repeat what the files tell, so they are dropped and the files read again.
    for (int left = most_rereads; has_begun_ && left > 0 && !service.listener.take().empty(); --left)
      seen = control::observe(service.dir).ignoring_error();
    if (has_begun_) print(name, service.decoder.tell_past(seen, wall_now()));
    if (!has_begun_) service.decoder.skip_past(seen);
    return {};
  }

  /// If it fails, a change to the directory brings another try. A supervisor makes `supervise/` once `event/` is whole.
  Result<Listener> subscribe(const ServiceDir& service) const {
    const auto attempt = [&] { return exists(service.fd(), "supervise") ? service.listen() : Error{ENOENT, ""}; };
    if (auto listener = attempt()) return listener;
    TRY(watch(service.path(), IN_CREATE | IN_MOVED_TO | IN_ATTRIB));
    return attempt();
  }

  Result<> pass_over(const std::string& name, const Error& cause) {
    if (cause.code == ENOENT) return {};
    if (is_transient(cause.code)) return cause;
    const Error refusal = failure(cause.code, "{}{}", cause.message,
                                  cause.code == EACCES ? "; root can allow it with senary delegate" : "");
    if (!has_begun_ && std::find(names_.begin(), names_.end(), name) != names_.end()) return refusal;
    if (refused_.insert(name).second) report::warning("{}", refusal.message);
    return {};
  }

  void pump(Followed& service) {
    const size_t waiting = unread_bytes(service.listener.fd());
    std::string letters;
    // A FIFO gets its room back only once it is empty.
    for (std::string more; letters.size() < 2 * service.capacity && !(more = service.listener.take()).empty();)
      letters += more;
    if (letters.empty()) return;
    auto seen = control::observe(service.dir).ignoring_error();
    const bool has_overflowed = std::max(waiting, letters.size()) + longest_notification > service.capacity;
    // After an overflow, the files tell of later runs than the letters do.
    auto events = service.decoder.tell(letters, has_overflowed ? control::Observation() : seen, wall_now());
    if (has_overflowed) {
      std::erase_if(events, [](const Event& one) { return one.kind == Event::Kind::down; });
      events.push_back({Event::Kind::missed, wall_now()});
      service.decoder.skip_past(seen);
    }
    print(service.name, events);
  }

  void look_at_records() {
    for (auto known = recorded_.begin(); known != recorded_.end();) {
      const bool has_left = !nodes_.contains(known->first);
      if (has_left && known->second.is_up) print(known->first, {{Event::Kind::down, wall_now()}});
      known = has_left ? recorded_.erase(known) : std::next(known);
    }
    std::multimap<WallTime, size_t> changed;
    for (const auto& [name, node] : nodes_) {
      const WallTime changed_at = list_.live()->record(node).changed_at;
      if (std::exchange(recorded_[name].changed_at, changed_at) != changed_at) changed.emplace(changed_at, node);
    }
    for (const auto& [time, node] : changed) {
      const std::string& name = list_.live()->graph().services[node].name();
      const rc::Record& record = list_.live()->record(node);
      Recorded& known = recorded_[name];
      const auto events = list_.live()->graph().services[node].is_longrun() ? verdict_on_longrun(name, record)
                                                                            : events_of_oneshot(record, known.is_up);
      if (has_begun_) print(name, events);
    }
  }

  static std::vector<Event> events_of_oneshot(const rc::Record& record, bool& is_up) {
    std::vector<Event> events;
    if (record.state == rc::State::stopping) return events;
    const auto exit = record.wait_status ? std::optional(shell_exit_code(*record.wait_status)) : std::nullopt;
    // It may have been stopped and started again between two looks.
    if (std::exchange(is_up, record.state == rc::State::up)) events.push_back({Event::Kind::down, record.changed_at});
    if (is_up) events.push_back({Event::Kind::up, record.changed_at, 0, exit});
    if (record.state == rc::State::failed) events.push_back({Event::Kind::failed, record.changed_at, 0, exit});
    return events;
  }

  std::vector<Event> verdict_on_longrun(const std::string& name, const rc::Record& record) {
    const auto service = services_.find(name);
    const bool has_verdict = record.state == rc::State::failed || record.state == rc::State::down;
    if (!has_begun_ || !has_verdict || service == services_.end()) return {};
    pump(service->second);
    const auto verdict = record.state == rc::State::failed ? Event::Kind::failed : Event::Kind::down;
    if (!service->second.decoder.is_news(verdict)) return {};
    return {{verdict, record.changed_at}};
  }

  /// Waits for room, unless a signal comes.
  void print(const std::string& name, const std::vector<Event>& events) {
    std::string lines;
    for (const Event& event : events) lines += format_(name, event);
    const Instant began = now();
    for (std::string_view rest = lines; !rest.empty() && write_error_.code == 0;) {
      const ssize_t count = output_.write_some(rest);
      std::array<pollfd, 2> awaited{{{STDOUT_FILENO, POLLOUT, 0}, {stop_signals_.fd(), POLLIN, 0}}};
      if (count >= 0) {
        rest.remove_prefix(static_cast<size_t>(count));
      } else if (errno != EAGAIN && errno != EINTR) {
        write_error_ = os_error("write to stdout");
        is_over_ = true;
      } else if (poll(awaited.data(), awaited.size(), -1) > 0 && awaited[0].revents == 0) {
        break;
      }
    }
    time_blocked_ += now() - began;
  }

  const std::optional<std::string>& scan_dir_;
  const Strings& names_;
  EventFormat format_;
  EventLoop loop_;
  SignalQueue stop_signals_;
  SharedOutput output_{STDOUT_FILENO};
  Error write_error_;
  ServiceList list_;
  Fd inotify_;
  int live_watch_ = -1;
  std::set<int> scan_watches_;
  /// The names that have appeared in a scan directory since the last look.
  std::set<std::string> arrivals_;
  std::map<std::string, Followed> services_;
  /// The services of s6-rc that are followed, and their places in the graph of `list_`.
  std::map<std::string, size_t> nodes_;
  std::map<std::string, Recorded> recorded_;
  std::set<std::string> refused_;
  bool has_begun_ = false;
  bool is_over_ = false;
  bool must_relist_ = false;
  Instant look_at_ = never;
  Instant pause_ends_at_ = now();
  Duration time_blocked_ = 0ms;
  /// It only ends the loop's turn.
  Timer alarm_{loop_, [] {}};
};

}  // namespace

Result<> follow_events(const std::optional<std::string>& scan_dir, const Strings& names, EventFormat format) {
  return Follower(scan_dir, names, format).run();
}

}  // namespace senary::operations
