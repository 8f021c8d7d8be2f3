#include "senary/supervisor/scanned_service.hpp"

#include "senary/protocol/run_guard.hpp"
#include "senary/supervisor/deletion_watch.hpp"
#include "senary/supervisor/scanner.hpp"

namespace senary {
namespace {

using On = machine::Event::Kind;

/// As s6-svscan would respawn an s6-supervise that has exited.
constexpr Millis resupervise_interval = 1s;
/// A little longer than its service's, and still within the second.
constexpr Millis deleted_logger_grace = 800ms;

}  // namespace

ScannedService::ScannedService(Scanner& scanner, FileId id, Fd dir, Influence entry, std::string name)
    : scanner_(scanner),
      id_(id),
      service_(scanner.loop(), *this, scanner.delegation(), std::move(dir), entry, std::move(name)),
      timer_(scanner.loop(), [this] { on_timer(); }) {}

ScannedService::~ScannedService() {
  if (logger_ != nullptr) logger_->producer_ = nullptr;
  if (producer_ != nullptr) producer_->logger_ = nullptr;
}

void ScannedService::attach_logger(ScannedService& logger) {
  if (logger_ != nullptr) logger_->producer_ = nullptr;
  logger_ = &logger;
  logger.producer_ = this;
  logger.is_logger_ = true;
  // At once, so that the next service finds the pipe's descriptors reserved.
  logger.input();
}

void ScannedService::begin() {
  began_at_ = now();
  if (const Survivor* survivor = service_.survivor(); survivor != nullptr && (is_logger_ || logger_ != nullptr)) {
    auto pipe = survivor->reopen_pipe(is_logger_ ? 0 : 1);
    if (pipe) (is_logger_ ? this : logger_)->input().adopt(std::move(*pipe));
  }
  service_.begin();
}

LogPipe& ScannedService::input() {
  if (!input_) input_ = std::make_unique<LogPipe>(scanner_.loop(), service_);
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
  if (consumer == nullptr || !consumer->reads_pipe())
    return failure(EAGAIN, "pipe-to names no supervised service with flag-piped-input");
  // Nor read root's output, by giving a slot the consumer's name.
  if (consumer->installed_as_.empty() && TRY(consumer->service_.ownership().file_identity()))
    return failure(EPERM, "pipe-to names a user's service");
  return &consumer->input();
}

Result<> ScannedService::connect(Launch& launch) {
  const bool is_run = launch.script() == Script::run;
  if (is_run && reads_pipe()) launch.redirect(TRY(input().reader()), 0);
  if (scanner_.is_catch_all(*this) && scanner_.options().console >= 0) launch.redirect(scanner_.options().console, 2);
  if (LogPipe* pipe = TRY(output())) {
    launch.redirect(TRY(pipe->writer()), 1);
  } else if (!is_logger_ && !scanner_.is_catch_all(*this) && scanner_.hooks().connect_unlogged) {
    scanner_.hooks().connect_unlogged(service_.name(), launch);
  }
  return {};
}

Result<bool> ScannedService::restore() {
  const bool restored = !installed_as_.empty() && TRY(run_guard::restore_service(service_.dir(), installed_as_));
  return (producer_ != nullptr && TRY(producer_->restore())) || restored;
}

Result<std::optional<uid_t>> ScannedService::script_owner() {
  TRY(scanner_.restore_run_directory());
  TRY(restore());
  auto owner = service_.ownership().process_owner(producer_ != nullptr ? &producer_->service_.ownership() : nullptr);
  if ((!owner || *owner) && TRY(restore())) return failure(EAGAIN, "its directory is being given to another user");
  return owner;
}

bool ScannedService::may_be_survived() const { return scanner_.options().may_be_survived; }

bool ScannedService::intercept(char letter) {
  // When the whole tree is going down, the end of a pipeline reads all that was written before it stops.
  if (letter != 'd' || !scanner_.closing() || is_logger_ || !input_ || !service_.up()) return false;
  service_.command('O');
  input_->wind_down(LogPipe::Urgency::prompt);
  return true;
}

bool ScannedService::await_input() {
  if (!is_logger_) return false;
  input().await_input();
  return true;
}

void ScannedService::before_death() {
  // Whoever hears that the service has finished, and then waits for its logger, must not find that one still idle.
  if (logger_ != nullptr && logger_->input_) logger_->input_->start_logger_if_due();
}

void ScannedService::stop_container(int code) { scanner_.hooks().critical_exit(service_.name(), code); }

void ScannedService::retire(Exit how) {
  retiring_ = true;
  if (how == Exit::deleted)
    timer_.set(std::min(timer_.deadline(), now() + (is_logger_ ? deleted_logger_grace : deleted_service_grace)));
  // A logger whose service stays would wait for ever for the end of its input.
  const bool producer_stays = producer_ != nullptr && !producer_->retiring_ && !producer_->dropped_;
  if (!is_logger_ || producer_stays || how == Exit::immediate) service_.handle({On::retire});
  changed();
}

void ScannedService::changed() {
  if (input_) input_->logger_changed();
  if (service_.released() && !dropped_) {
    if (retiring_ || scanner_.closing() || !scanner_.is_listed(*this)) {
      dropped_ = true;
      timer_.set(never);
      scanner_.drop(*this);
      if (logger_ != nullptr) logger_->retiring_ = true;
    } else if (timer_.deadline() == never) {
      timer_.set(began_at_ + resupervise_interval);
    }
  }
  if (is_logger_) review_input();
  if (logger_ != nullptr && logger_->retiring_ && logger_->service_.released()) logger_->changed();
  if (logger_ != nullptr) logger_->review_input();
}

void ScannedService::review_input() {
  if (service_.released()) return;
  const bool producer_gone = producer_ == nullptr || producer_->dropped_;
  if (!retiring_ || !producer_gone) {
    const bool stopped = producer_gone || (producer_->service_.down() && !producer_->service_.state().status.want_up);
    if (stopped && input_ && service_.settings().has("flag-on-demand")) input_->wind_down(LogPipe::Urgency::patient);
    return;
  }
  input().wind_down(LogPipe::Urgency::patient);
  if (service_.state().leaving || service_.released()) return;
  if (service_.down() && input_->has_unread() && service_.state().status.want_up && drain_attempts_-- > 0) {
    service_.command('u');
  } else if (service_.down() || (service_.up() && input_->all_closed())) {
    service_.command('x');
  }
}

void ScannedService::on_timer() {
  if (retiring_) {
    service_.command('K');
    service_.handle({On::retire});
  } else if (scanner_.closing() || !scanner_.is_listed(*this)) {
    changed();
  } else if (service_.acquire()) {
    begin();
  } else {
    timer_.set(now() + resupervise_interval);
  }
}

}  // namespace senary
