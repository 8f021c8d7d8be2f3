// Carries out what the two state machines of membership.hpp decide.
#include <poll.h>

#include "senary/container/run_guard.hpp"
#include "senary/supervisor/descriptor_budget.hpp"
#include "senary/supervisor/scanner.hpp"
#include "senary/sys/report.hpp"

namespace senary {

using On = machine::Event::Kind;

/// The pipe into a logger. It exists only once the logger or its producer has started. A logger is ended by closing
/// the pipe, and a producer that starts meanwhile gets a new one.
class LogPipe {
 public:
  using Event = log_input::Event;

  LogPipe(EventLoop& loop, Service& logger)
      : logger_(logger),
        watch_(loop, [this] { handle(Event::readable); }),
        timer_(loop, [this] { handle(Event::timeout); }) {}

  /// Holds a pipe that an earlier supervisor made, unless it has one.
  void adopt(Pipe pipe) {
    if (open_.read) return;
    open_ = std::move(pipe);
    best_effort(ensure_open());
  }

  Result<int> writer() {
    TRY(ensure_open());
    return open_.write.get();
  }

  /// For the logger's next run: the closed pipe while it holds anything, else the open one.
  Result<int> reader() {
    if (has_unread(closed_)) return closed_.get();
    closed_.reset();
    TRY(ensure_open());
    return open_.read.get();
  }

  bool has_unread() const { return has_unread(closed_) || has_unread(open_.read); }
  bool is_last_input() const { return state_.phase == log_input::Phase::draining && !open_.read; }

  void handle(Event event) {
    const log_input::Facts facts{.logger = logger_.up() ? logger_.state().status.pid : 0,
                                 .logger_down = logger_.down(),
                                 .logger_awaits_input = logger_.state().hold == machine::Hold::input,
                                 .open_unread = has_unread(open_.read),
                                 .closed_unread = has_unread(closed_),
                                 .hung_up = closed_ && (wait_for(closed_, POLLIN, now()) & POLLHUP) != 0};
    const log_input::Action action = log_input::step(state_, event, facts, now());
    // A logger that cannot be told of input is started without any.
    timer_.set(update_watch() ? state_.deadline : now());
    switch (action) {
      case log_input::Action::none: return;
      case log_input::Action::start_logger: return logger_.handle({.kind = On::input_arrived});
      case log_input::Action::interrupt: return logger_.handle({.kind = On::interrupt});
      case log_input::Action::discard: close(); return closed_.reset();
      case log_input::Action::close:
        // A logger that has an earlier pipe to finish must get the open one at its next start.
        if (!closed_) close();
        return logger_.handle({.kind = On::input_closed});
    }
  }

 private:
  static bool has_unread(const Fd& pipe) { return pipe && unread_bytes(pipe) > 0; }

  Result<> ensure_open() {
    if (!open_.read) {
      open_ = TRY(descriptor_budget::lasting_pipe());
      best_effort(set_mode(open_.write, shared_pipe_mode, "a log pipe"));
    }
    room_.hold(false);
    return update_watch();
  }

  Result<> update_watch() {
    if (state_.phase == log_input::Phase::awaiting_input && open_.read)
      return watch_.active() ? Result<>() : watch_.start(open_.read);
    watch_.stop();
    return {};
  }

  void close() {
    watch_.stop();
    closed_ = std::exchange(open_, {}).read;
    room_.hold(true);
  }

  Service& logger_;
  log_input::State state_;
  Pipe open_;
  /// The read end of a pipe that we no longer write to.
  Fd closed_;
  /// It is held while there is no open pipe.
  descriptor_budget::Reservation room_;
  Watch watch_;
  Timer timer_;
};

ScannedService::ScannedService(Scanner& scanner, FileId id, Fd dir, OtherWriters entry, std::string name)
    : scanner_(scanner),
      id_(id),
      service_(scanner.loop_, *this, scanner.delegation_, std::move(dir), entry, std::move(name)),
      timer_(scanner.loop_, [this] { handle(membership::Event::timeout); }) {}

ScannedService::~ScannedService() {
  if (logger_ != nullptr) logger_->producer_ = nullptr;
  if (producer_ != nullptr) producer_->logger_ = nullptr;
}

void ScannedService::attach_logger(ScannedService& logger) {
  if (logger_ != nullptr) logger_->producer_ = nullptr;
  logger_ = &logger;
  logger.producer_ = this;
  logger.is_logger_ = true;
  // Reserve the pipe's descriptors now, before the next service can take them.
  logger.input();
}

void ScannedService::begin() {
  handle(membership::Event::began);
  if (const AdoptedProcess* adopted = service_.adopted(); adopted != nullptr && (is_logger_ || logger_ != nullptr)) {
    auto pipe = adopted->reopen_pipe(is_logger_ ? 0 : 1);
    if (pipe) (is_logger_ ? this : logger_)->input().adopt(std::move(*pipe));
  }
  service_.begin();
}

membership::Facts ScannedService::facts() const {
  using Facts = membership::Facts;
  Facts facts{.service = Facts::Service::changing,
              .want_up = service_.state().status.want_up,
              .leaving = service_.state().leaving,
              .listed = !scanner_.closing_ && scanner_.is_listed(*this),
              .is_logger = is_logger_};
  if (service_.released()) facts.service = Facts::Service::released;
  if (service_.down()) facts.service = Facts::Service::down;
  if (service_.up()) facts.service = Facts::Service::up;
  if (!is_logger_) return facts;
  bool producer_stopped = true;
  if (producer_ != nullptr && producer_->state_.phase == membership::Phase::dropped) {
    facts.producer = Facts::Producer::dropped;
  } else if (producer_ != nullptr) {
    facts.producer = producer_->is_retired() ? Facts::Producer::retired : Facts::Producer::staying;
    producer_stopped = producer_->service_.down() && !producer_->service_.state().status.want_up;
  }
  facts.unneeded = producer_stopped && service_.settings().has("flag-on-demand");
  facts.has_unread = input_->has_unread();
  facts.sees_last_input = input_->is_last_input();
  return facts;
}

void ScannedService::handle(membership::Event event) {
  const membership::Action action = membership::step(state_, event, facts(), now());
  timer_.set(state_.deadline);
  switch (action) {
    case membership::Action::none: return;
    case membership::Action::start: return service_.command('u');
    case membership::Action::kill: service_.command('K'); [[fallthrough]];
    case membership::Action::stop: return service_.handle({.kind = On::retire});
    case membership::Action::release: return service_.command('x');
    case membership::Action::close_input: return input().handle(LogPipe::Event::close);
    case membership::Action::supervise_again:
      if (service_.acquire()) begin();
      return;
    case membership::Action::drop:
      scanner_.drop(*this);
      if (logger_ != nullptr) logger_->handle(membership::Event::changed);
  }
}

void ScannedService::changed() {
  if (input_) input_->handle(LogPipe::Event::logger_changed);
  handle(membership::Event::changed);
  // A logger that has been enrolled, but has yet to begin, would look as if it had been let go of.
  if (logger_ != nullptr && !logger_->service_.released()) logger_->handle(membership::Event::changed);
}

LogPipe& ScannedService::input() {
  if (!input_) input_ = std::make_unique<LogPipe>(scanner_.loop_, service_);
  return *input_;
}

bool ScannedService::reads_pipe() const { return is_logger_ || service_.settings().has("flag-piped-input"); }

Result<LogPipe*> ScannedService::output() {
  if (logger_ != nullptr) return &logger_->input();
  const auto consumer_name = TRY(service_.settings().word("pipe-to"));
  if (!consumer_name) return Result<LogPipe*>(nullptr);
  // A user must not write into a pipe that root reads.
  if (TRY(script_owner())) return failure(EPERM, "pipe-to is refused in a user's service");
  ScannedService* consumer = scanner_.find_sibling(service_.dir(), *consumer_name);
  if (consumer != nullptr) TRY(consumer->restore());
  if (consumer == nullptr || !consumer->reads_pipe())
    return failure(EAGAIN, "pipe-to names no supervised service with flag-piped-input");
  // Nor may a user read root's output by giving a slot the consumer's name.
  if (consumer->installed_as_.empty() && TRY(consumer->service_.ownership().file_identity()))
    return failure(EPERM, "pipe-to names a user's service");
  return &consumer->input();
}

Result<> ScannedService::connect(Launch& launch) {
  const bool is_catch_all = scanner_.catch_all_ == this;
  if (launch.script() == Script::run && reads_pipe()) launch.redirect(TRY(input().reader()), 0);
  if (is_catch_all && scanner_.options_.console >= 0) launch.redirect(scanner_.options_.console, 2);
  LogPipe* pipe = TRY(output());
  if (pipe != nullptr) launch.redirect(TRY(pipe->writer()), 1);
  if (!is_catch_all && scanner_.hooks_.connect_output)
    scanner_.hooks_.connect_output(service_, launch, pipe != nullptr || is_logger_);
  return {};
}

Result<bool> ScannedService::restore() {
  const bool restored = !installed_as_.empty() && TRY(run_guard::restore_service(service_.dir(), installed_as_));
  return (producer_ != nullptr && TRY(producer_->restore())) || restored;
}

Result<std::optional<uid_t>> ScannedService::script_owner() {
  TRY(run_guard::restore_if_guarding());
  TRY(restore());
  auto owner = service_.ownership().process_owner(producer_ != nullptr ? &producer_->service_.ownership() : nullptr);
  if ((!owner || *owner) && TRY(restore())) return failure(EAGAIN, "its directory is being given to another user");
  return owner;
}

bool ScannedService::may_be_survived() const { return scanner_.options_.may_be_survived; }

bool ScannedService::is_closing() const { return scanner_.closing_; }

bool ScannedService::intercept(char letter) {
  // The end of a pipeline reads all that was written before it stops, if its pipe is going to go with it.
  const bool is_leaving = scanner_.closing_ || service_.state().leaving;
  if (letter != 'd' || !is_leaving || is_logger_ || !input_ || !service_.up()) return false;
  service_.command('O');
  // The shutdown itself limits the wait for an added logger.
  const bool is_prompt = scanner_.closing_ && !service_.settings().has("flag-stop-group");
  input_->handle(is_prompt ? LogPipe::Event::close_promptly : LogPipe::Event::close);
  return true;
}

bool ScannedService::await_input() {
  if (is_logger_) input_->handle(LogPipe::Event::awaited);
  return is_logger_;
}

void ScannedService::before_death() {
  // A client that hears of the service's end, and then waits for its logger, must not find the logger still idle.
  if (logger_ == nullptr || !logger_->input_->has_unread()) return;
  logger_->input_->handle(LogPipe::Event::readable);
  logger_->service_.settle_spawn();
}

void ScannedService::died_unasked() {
  const machine::State& state = service_.state();
  const FileSettings& settings = service_.settings();
  // A run may ask not to be restarted and then exit, and the end of a critical one is told with that of the container.
  if (!scanner_.options_.reports_deaths || scanner_.closing_ ||
      (!state.status.want_up && state.status.wait_status == 0) ||
      (state.status.want_up && settings.has("flag-critical") && !settings.number("restart-limit")))
    return;
  const auto line = deaths_.line_for(state.status.wait_status, state.history.has_ended_well, now());
  const auto level = state.status.wait_status == 0 ? report::Level::info : report::Level::warning;
  if (line) report::emit(level, text("service {} {}", service_.name(), *line));
}

void ScannedService::stop_container(int code) { scanner_.hooks_.critical_exit(service_.name(), code); }

}  // namespace senary
