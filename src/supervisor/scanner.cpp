#include "senary/supervisor/scanner.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "senary/container/originals.hpp"
#include "senary/container/run_directory.hpp"
#include "senary/container/run_guard.hpp"
#include "senary/container/tuning.hpp"
#include "senary/supervisor/descriptor_budget.hpp"
#include "senary/sys/directory.hpp"
#include "senary/sys/memory.hpp"
#include "senary/sys/report.hpp"

namespace senary {
namespace {

constexpr const char* control_directory = ".s6-svscan";
constexpr const char* catch_all_name = "s6-svscan-log";
constexpr Millis retry_interval = 1s;
/// Lets a `chown -R` finish, since it fails if files are moved while it runs.
constexpr Millis restore_delay = 1s;

/// The identity of a directory; nothing for a file of another kind, or none.
Result<std::optional<FileId>> directory_id(FdView parent, Path path) {
  FileInfo info;
  if (fstatat(parent, path, &info, 0) == 0)
    return S_ISDIR(info.st_mode) ? std::optional(FileId::of(info)) : std::nullopt;
  if (errno == ENOENT && !exists(parent, path, Links::refuse)) return std::optional<FileId>();
  return errno == ENOENT ? failure(ENOENT, "{} is a link to nothing", path.c_str())
                         : os_error("inspect {}", path.c_str());
}

bool worth_retrying(const Error& error) { return is_transient(error.code) || error.code == EBUSY; }

bool wants_supervise_processes() {
  constexpr const char* name = "SENARY_SUPERVISE_PROCESSES";
  return is_true(variable(name).empty() ? container_variable(name).ignoring_error().value_or("") : variable(name));
}

}  // namespace

Scanner::Scanner(EventLoop& loop, const Options& options, Hooks hooks)
    : loop_(loop),
      options_(options),
      hooks_(std::move(hooks)),
      deletions_(loop, [this] { entries_changed(); }),
      control_watch_(loop, [this] { control(control_.take(4096)); }),
      rescan_timer_(loop, [this] { scan(false); }),
      retry_timer_(loop, [this] { scan(true); }),
      restore_timer_(loop, [this] { restore_all(); }),
      stop_timer_(loop, [this] { hooks_.stop_requested('t'); }) {}

Result<> Scanner::open(const std::string& path) {
  dir_ = TRY(open_directory(cwd, path));
  if (fchdir(dir_.get()) != 0) return os_error("enter {}", path);
  if (options_.run_as_owner) delegation_ = Delegation(dir_);
  auto opened = [&]() -> Result<> {
    auto made = make_directory(dir_, control_directory, options_.control_directory_mode);
    const Links links = other_writers_of(TRY(inspect(dir_))).any() ? Links::refuse : Links::follow;
    control_dir_ = made.failed_with(EEXIST) ? TRY(open_directory(dir_, control_directory, links)) : TRY(made);
    TRY(control_.lock(control_dir_, 0600));
    TRY(control_.listen(control_dir_));
    return control_watch_.start(control_.fifo());
  }();
  if (!opened) return within(path, opened.error());
  remove_dangling_links();
  supervise_processes_ = wants_supervise_processes();
  if (supervise_processes_) prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0);
  return {};
}

void Scanner::collect() {
  dropped_.clear();
  while (supervise_processes_) {
    siginfo_t stopped{};
    if (waitid(P_ALL, 0, &stopped, WSTOPPED | WNOHANG) != 0 || stopped.si_pid == 0) break;
    for (const auto& [id, one] : services_) {
      if (one->service_.supervise_pid() == stopped.si_pid) kill(stopped.si_pid, SIGCONT);
    }
  }
}

void Scanner::restore_all() {
  report::check(run_guard::restore_variables());
  for (const auto& [id, one] : services_) {
    if (!is_removed(one->service_.dir())) report::check(one->restore(), one->service_.name());
  }
}

void Scanner::remove_dangling_links() {
  for (const auto& name : list_visible(dir_).ignoring_error()) {
    if (inspect(dir_, name).failed_with(ENOENT)) best_effort(remove_file(dir_, name));
  }
}

void Scanner::control(std::string_view letters) {
  const auto any_of = [&](const char* wanted) { return letters.find_first_of(wanted) != std::string_view::npos; };
  if (letters.find_first_not_of("zabhitqnN\n") != std::string_view::npos && now() > last_complaint_ + 1s) {
    last_complaint_ = now();
    report::warning("ignoring an unknown control command in {}", quote(letters));
  }
  if (any_of("ah")) scan(false);
  if (any_of("hnN")) prune_due_ = any_of("N") ? ScannedService::Exit::immediate : ScannedService::Exit::orderly;
  prune();
  for (const char letter : {'t', 'i', 'q', 'b'}) {
    if (letters.find(letter) != std::string_view::npos) hooks_.stop_requested(letter);
  }
}

void Scanner::prune() {
  if (!prune_due_) return;
  const ScannedService::Exit how = *prune_due_;
  if (last_complete_scan_ == scans_) prune_due_.reset();
  retire_where(how, [&](ScannedService& one) { return !is_listed(one); });
}

void Scanner::scan(bool quiet) {
  if (closing_) return;
  ++scans_;
  report::check(run_guard::restore_if_guarding());
  bool retry = false;
  const auto listed = [&]() -> Result<> {
    if (lseek(dir_.get(), 0, SEEK_SET) != 0) return os_error("rewind the scan directory");
    DirectoryReader reader(dir_);
    const auto take = [&](const char* name) {
      const auto visited = visit(name);
      if (visited) return;
      if (!quiet) report_refusal(name, visited.error());
      retry = retry || worth_retrying(visited.error());
    };
    // If there is no room for all, those that are wanted up get it.
    Strings wanted_down;
    while (const char* name = TRY(reader.next())) {
      if (name[0] == '.') continue;
      if (exists(dir_, text("{}/down", name), Links::refuse)) {
        wanted_down.emplace_back(name);
      } else {
        take(name);
      }
    }
    for (const auto& name : wanted_down) take(name.c_str());
    return {};
  }();
  // What a broken listing did not reach must not pass for removed.
  if (report::check(listed)) last_complete_scan_ = scans_;
  retry_timer_.set(retry || (!listed && worth_retrying(listed.error())) ? now() + retry_interval : never);
  rescan_timer_.set(deadline_after(options_.rescan_interval));
  prune();
  // A directory that this scan has found cannot have been removed.
  retire_where(ScannedService::Exit::deleted,
               [&](ScannedService& one) { return one.seen_in_ != scans_ && is_removed(one.service_.dir()); });
}

void Scanner::report_refusal(const char* name, const Error& cause) {
  if (now() >= refusals_since_ + 1s) {
    recent_refusals_.clear();
    refusals_since_ = now();
  }
  const auto [message, is_new] = recent_refusals_.insert(text("unable to supervise {}: {}", name, cause.message));
  if (is_new) report::warning("{}", *message);
}

Result<> Scanner::visit(const std::string& name) {
  const auto id = directory_id(dir_, name);
  if (!id && may_be_there(id)) {
    for (auto& [key, known] : services_) {
      if (known->service_.name() != name) continue;
      known->seen_in_ = scans_;
      if (known->logger_ != nullptr) known->logger_->seen_in_ = scans_;
    }
  }
  if (!id) return id.error();
  if (!*id) return {};
  if (name.size() > options_.longest_name)
    return failure(ENAMETOOLONG, "its name is longer than {} bytes", options_.longest_name);

  Owned new_service;
  ScannedService* service = find(**id);
  if (service == nullptr) {
    new_service = TRY(adopt(dir_, name, {}, name));
    service = new_service.get();
  } else if (service->seen_in_ == scans_ || service->is_logger_) {
    return {};
  } else if (service->is_retired()) {
    return failure(EBUSY, "it is still being stopped");
  } else {
    // A service's name is an argument of its scripts, so a user does not get to choose that of root's.
    if (service->service_.name() != name && service->restore() &&
        (!delegation_.active() || service->service_.ownership().writers().ignoring_error().owner)) {
      service->service_.rename(name);
    }
    service->service_.repair();
  }
  service->seen_in_ = scans_;

  const FdView dir = service->service_.dir();
  const auto log_id = SettingsReader(dir).absent("log") ? std::optional<FileId>() : directory_id(dir, "log");
  ScannedService* logger = service->logger_;
  Result<Owned> new_logger = log_id ? Result<Owned>() : log_id.error();
  if (logger != nullptr && (log_id ? *log_id == logger->id_ : may_be_there(log_id))) {
    logger->seen_in_ = scans_;
    logger->service_.rename(service->service_.name() + "/log");
    logger->service_.repair();
  } else if (log_id && *log_id && **log_id != service->id_ && find(**log_id) == nullptr) {
    TRY(service->restore());
    const auto writers = delegation_.possible() ? service->service_.ownership().directory_writers() : OtherWriters();
    new_logger = writers ? adopt(dir, "log", *writers, name + "/log") : writers.error();
  }
  // Rather than start without its logger, a new service waits for both to be possible.
  if (!new_logger && worth_retrying(new_logger.error())) return within("log", new_logger.error());
  if (new_logger && *new_logger) service->attach_logger(**new_logger);
  if (new_service) enrol(std::move(new_service));
  if (!new_logger) return within("log", new_logger.error());
  if (*new_logger) enrol(std::move(*new_logger));
  return {};
}

Result<Scanner::Owned> Scanner::adopt(FdView parent, const std::string& entry, OtherWriters writers,
                                      const std::string& name) {
  if (services_.size() >= options_.most_services)
    return failure(EMLINK, "the limit of {} services is reached", options_.most_services);
  if (!has_memory_to_spare()) return failure(ENOMEM, "memory is short");
  Fd dir = TRY(open_directory(parent, entry));
  TRY(descriptor_budget::admit(dir, descriptor_budget::Use::new_service));
  const FileId id = FileId::of(TRY(inspect(dir)));
  if (find(id) != nullptr) return failure(EAGAIN, "it changed during the scan");
  // What /init installed is root's, whoever has been given the way to it.
  const bool is_installed = TRY(run_guard::is_installed(dir, name));
  if (is_installed) {
    TRY(run_guard::restore_service(dir, name));
    writers = {};
  } else if (delegation_.possible()) {
    const Traced traced = TRY(trace_path(parent, entry));
    if (!traced.file || FileId::of(traced.info) != id) return failure(EAGAIN, "it changed during the scan");
    writers.include(traced.writers);
  }
  if (parent == dir_.get()) deletions_.watch_parent_of(entry);
  auto service = std::make_unique<ScannedService>(*this, id, std::move(dir), writers, name);
  if (is_installed) service->installed_as_ = name;
  // A link of services.d runs in place, where a later chown may reach it.
  if (!is_installed && delegation_.possible() &&
      read_link(cwd, run_path("s6/legacy-services/" + name.substr(0, name.find('/')))))
    service->service_.ownership().always_judge();
  if (supervise_processes_) service->service_.use_supervise_process();
  TRY(service->service_.acquire());
  return service;
}

void Scanner::enrol(Owned service) {
  ScannedService& enrolled = *service;
  services_.emplace(enrolled.id_, std::move(service));
  enrolled.seen_in_ = scans_;
  const bool may_be_catch_all = catch_all_ == nullptr && enrolled.service_.name() == catch_all_name;
  if (may_be_catch_all && !enrolled.service_.ownership().process_owner(nullptr).value_or(0)) catch_all_ = &enrolled;
  enrolled.begin();
}

ScannedService* Scanner::find(FileId id) {
  const auto found = services_.find(id);
  return found == services_.end() ? nullptr : found->second.get();
}

ScannedService* Scanner::find_sibling(FdView dir, const std::string& name) {
  const auto id = directory_id(dir, "../" + name).ignoring_error();
  return id ? find(*id) : nullptr;
}

void Scanner::drop(ScannedService& service) {
  if (catch_all_ == &service) catch_all_ = nullptr;
  if (auto node = services_.extract(service.id_)) dropped_.push_back(std::move(node.mapped()));
}

template <class Predicate>
void Scanner::retire_where(ScannedService::Exit how, Predicate predicate) {
  std::vector<ScannedService*> chosen;
  for (auto& [id, service] : services_) {
    if (predicate(*service)) chosen.push_back(service.get());
  }
  using Event = membership::Event;
  const Event event = how == ScannedService::Exit::orderly   ? Event::retire
                      : how == ScannedService::Exit::deleted ? Event::deleted
                                                             : Event::retire_now;
  // Loggers come last, since how each leaves depends on whether its service does.
  for (const bool loggers : {false, true}) {
    for (ScannedService* service : chosen) {
      if (service->is_logger_ == loggers) service->handle(event);
    }
  }
}

void Scanner::entries_changed() {
  if (originals::descriptor() >= 0) restore_timer_.set(std::min(restore_timer_.deadline(), now() + restore_delay));
  retire_where(ScannedService::Exit::deleted, [](ScannedService& one) { return is_removed(one.service_.dir()); });
}

void Scanner::close() {
  closing_ = true;
  deletions_.wind_down();
  rescan_timer_.set(never);
  retry_timer_.set(never);
}

void Scanner::retire_all(ScannedService::Exit how) {
  close();
  retire_where(how, [&](ScannedService& one) { return &one != catch_all_; });
}

void Scanner::abandon_all() {
  close();
  while (!services_.empty()) {
    ScannedService& first = *services_.begin()->second;
    first.service_.handle({.kind = machine::Event::Kind::abandon});
    drop(first);
  }
}

void Scanner::retire_catch_all(ScannedService::Exit how) {
  if (catch_all_ == nullptr) return;
  if (how == ScannedService::Exit::orderly) return catch_all_->service_.command('x');
  catch_all_->handle(membership::Event::retire_now);
}

Result<SpawnRequest> Scanner::script_request(const std::string& name, Environment& environment) {
  if (!exists(control_dir_, name)) return failure(ENOENT, "there is no {}/{}", control_directory, name);
  TRY(run_guard::restore_if_guarding());
  environment = with_guarded_path(Environment::current());
  SpawnRequest request{.arguments = {text("{}/{}", control_directory, name)}, .options = {.environment = &environment}};
  if (!delegation_.active()) return request;
  OtherWriters writers = TRY(trace_path(control_dir_, name)).writers;
  writers.include(other_writers_of(TRY(inspect(control_dir_))));
  if (writers.any())
    return failure(EPERM, "refusing to run {}/{}: a user other than root can change it", control_directory, name);
  // The owner of the scan directory may have put another directory in its place.
  request.arguments = {text("/proc/self/fd/{}/{}", control_dir_.get(), name)};
  request.redirections = {{.from = control_dir_.get(), .to = control_dir_.get()}};
  return request;
}

bool Scanner::run_signal_script(int signal) {
  const std::string name = signal_name(signal);
  if ((inspect(control_dir_, name).ignoring_error().st_mode & 0111U) == 0) return false;
  Environment environment;
  const auto request = script_request(name, environment);
  return report::check(request) && report::check(start_child(*request));
}

Error Scanner::exec_script(const char* name) {
  Environment environment;
  const auto request = script_request(name, environment);
  if (!request) return request.error();
  if (!request->redirections.empty()) fcntl(control_dir_.get(), F_SETFD, 0);
  // Signals that came while they were blocked were meant for the scanner.
  while (take_signal({}, now()) != 0) continue;
  unblock_all_signals();
  return exec_program(request->arguments, &environment);
}

}  // namespace senary
