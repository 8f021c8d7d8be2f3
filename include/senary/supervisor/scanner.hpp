#pragma once

#include <map>
#include <set>

#include "senary/supervisor/death_report.hpp"
#include "senary/supervisor/deletion_watch.hpp"
#include "senary/supervisor/membership.hpp"
#include "senary/supervisor/service.hpp"

namespace senary {

class LogPipe;
class Scanner;

/// A service under a scanner, with its pipe and its logger or producer. membership.hpp has its states.
class ScannedService final : public Service::Host {
 public:
  /// How a service is retired, as `retire`, `retire_now` and `deleted` of `membership::Event` describe it.
  enum class Exit { orderly, immediate, deleted };

  ScannedService(Scanner& scanner, FileId id, Fd dir, OtherWriters entry, std::string name);
  ~ScannedService() override;

 private:
  friend class Scanner;

  void attach_logger(ScannedService& logger);
  void begin();
  void handle(membership::Event event);
  membership::Facts facts() const;
  bool is_retired() const { return state_.is_retired(); }
  /// If /init installed the directory, or the producer's, and a user could have changed it, writes it anew.
  /// Returns whether it did.
  Result<bool> restore();

  LogPipe& input();
  bool reads_pipe() const;
  Result<LogPipe*> output();

  Result<> connect(Launch& launch) override;
  Result<std::optional<uid_t>> script_owner() override;
  bool may_be_survived() const override;
  bool intercept(char letter) override;
  bool await_input() override;
  bool is_closing() const override;
  void before_death() override;
  void died_unasked() override;
  void stop_container(int code) override;
  void changed() override;

  Scanner& scanner_;
  FileId id_;
  Service service_;
  membership::State state_;
  /// The last scan that found it.
  unsigned seen_in_ = 0;
  bool is_logger_ = false;
  /// The name under which /init installed the directory, if it did.
  std::string installed_as_;
  std::unique_ptr<LogPipe> input_;
  DeathReport deaths_;
  ScannedService* logger_ = nullptr;
  ScannedService* producer_ = nullptr;
  Timer timer_;
};

/// Supervises every service directory in a scan directory, on a loop that the caller turns.
class Scanner {
 public:
  struct Options {
    size_t most_services = SIZE_MAX;
    size_t longest_name = 255;
    /// 0 for no periodic scan.
    Millis rescan_interval = 0ms;
    /// Becomes stderr of the catch-all logger, `s6-svscan-log`.
    int console = -1;
    bool run_as_owner = false;
    mode_t control_directory_mode = 0700;
    /// Record each process, so that another scanner can take over if this one is killed.
    bool may_be_survived = false;
    /// Say when a service dies and nobody has asked for that.
    bool reports_deaths = false;
  };

  struct Hooks {
    /// The control letter `t`, `i`, `q` or `b`.
    std::function<void(char letter)> stop_requested;
    std::function<void(const std::string& service, int code)> critical_exit;
    /// May give a script a stdout, unless it has one, and a stderr. `has_log` is set for loggers and their services.
    std::function<void(const Service& service, Launch& launch, bool has_log)> connect_output = {};
  };

  Scanner(EventLoop& loop, const Options& options, Hooks hooks);

  /// Enters the directory, for the whole process, and takes its lock. EBUSY if a scanner is running there.
  Result<> open(const std::string& path);

  /// Acts on control letters. A prune waits for the scan, whatever their order.
  void control(std::string_view letters);

  /// Has the effect of the letter `t`, once the event being handled is over.
  void request_stop() { stop_timer_.set(now()); }

  /// Runs `.s6-svscan/SIGNAME`, if there is one that may be run.
  bool run_signal_script(int signal);
  /// Replaces this process with a script of `.s6-svscan/`. ENOENT if there is none.
  Error exec_script(const char* name);

  /// From now on nothing new is supervised, and what is let go of stays so.
  void close();
  /// Closes, and retires everything but the catch-all logger.
  void retire_all(ScannedService::Exit how);
  /// Leaves the catch-all logger to exit at the end of its input, or stops it.
  void retire_catch_all(ScannedService::Exit how);

  /// Lets go of every service as it is, so that no script is started any more.
  void abandon_all();

  /// Frees the services that have been let go of, and resumes an `s6-supervise` that has been stopped. Call it between
  /// turns of the loop.
  void collect();
  bool empty() const { return services_.empty(); }
  bool only_catch_all_left() const { return services_.size() == (catch_all_ != nullptr ? 1 : 0); }
  bool closing() const { return closing_; }

 private:
  friend class ScannedService;
  using Owned = std::unique_ptr<ScannedService>;

  bool is_listed(const ScannedService& service) const { return service.seen_in_ >= last_complete_scan_; }
  /// The service in the directory `name` beside `dir`.
  ScannedService* find_sibling(FdView dir, const std::string& name);
  void drop(ScannedService& service);
  void scan(bool quiet);
  /// Says the same thing at most once a second, however often scans are asked for.
  void report_refusal(const char* name, const Error& cause);
  Result<> visit(const std::string& name);
  Result<Owned> adopt(FdView parent, const std::string& entry, OtherWriters writers, const std::string& name);
  ScannedService* find(FileId id);
  void enrol(Owned service);
  void remove_dangling_links();
  void entries_changed();
  void restore_all();
  void prune();
  template <class Predicate>
  void retire_where(ScannedService::Exit how, Predicate predicate);
  Result<SpawnRequest> script_request(const std::string& name, Environment& environment);

  EventLoop& loop_;
  Options options_;
  Hooks hooks_;
  Fd dir_;
  Fd control_dir_;
  ControlPoint control_;
  Delegation delegation_;
  std::map<FileId, Owned> services_;
  std::vector<Owned> dropped_;
  ScannedService* catch_all_ = nullptr;
  unsigned scans_ = 0;
  unsigned last_complete_scan_ = 0;
  bool closing_ = false;
  /// SENARY_SUPERVISE_PROCESSES.
  bool supervise_processes_ = false;
  /// A pruning that was asked for stays due until a scan has seen the whole directory.
  std::optional<ScannedService::Exit> prune_due_;
  Instant last_complaint_;
  std::set<std::string> recent_refusals_;
  Instant refusals_since_;
  DeletionWatch deletions_;
  Watch control_watch_;
  Timer rescan_timer_;
  Timer retry_timer_;
  Timer restore_timer_;
  Timer stop_timer_;
};

}  // namespace senary
