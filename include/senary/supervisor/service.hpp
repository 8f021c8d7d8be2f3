#pragma once

#include "senary/account/group_stop.hpp"
#include "senary/supervisor/adopted_process.hpp"
#include "senary/supervisor/supervise_process.hpp"
#include "senary/sys/event_loop.hpp"

namespace senary {

/// One supervised directory: feeds its state machine with events and carries out the effects.
class Service {
 public:
  /// What a service needs from whoever runs it.
  class Host {
   public:
    virtual ~Host() = default;
    /// Adds the script's standard streams.
    virtual Result<> connect(Launch& /*launch*/) { return {}; }
    /// The user whom the scripts must run as, if any. It is asked before each start of one.
    virtual Result<std::optional<uid_t>> script_owner() { return std::optional<uid_t>(); }
    /// Whether the service could outlive this supervisor and meet another.
    virtual bool may_be_survived() const { return true; }
    /// Whether every service is about to be stopped for good.
    virtual bool is_closing() const { return false; }
    /// Returns true to deal with a control letter itself.
    virtual bool intercept(char /*letter*/) { return false; }
    /// Asks for an `input_arrived` event. Returns false if the service has no input to wait for.
    virtual bool await_input() { return false; }
    /// Called before the death of a script is made known.
    virtual void before_death() {}
    /// `run` has died by itself. The status says how.
    virtual void died_unasked() {}
    virtual void stop_container(int code) = 0;
    /// Called after every event, when it is safe to send more.
    virtual void changed() = 0;
  };

  Service(EventLoop& loop, Host& host, Delegation& delegation, Fd dir, OtherWriters entry, std::string name);
  Service(const Service&) = delete;
  Service& operator=(const Service&) = delete;
  ~Service();

  /// Gives the service a process `s6-supervise NAME` while it is supervised. Call it before `begin`.
  void use_supervise_process() { parent_ = std::make_unique<SuperviseProcess>(loop_, dir_, name_); }
  /// The pid of that process, or 0.
  pid_t supervise_pid() const { return parent_ ? parent_->pid() : 0; }

  /// Takes the directory's lock and FIFO. EBUSY if it is supervised already.
  Result<> acquire();
  /// Begins supervision, after `acquire`. `run` starts at the loop's next turn.
  void begin();
  /// Remakes a deleted supervise/control.
  void repair();

  /// Takes the outcome of a spawn that is under way, without waiting. If it has reported no error, it has started.
  void settle_spawn();

  void handle(const machine::Event& event);
  void command(char letter) { handle({.kind = machine::Event::Kind::command, .value = letter}); }

  const machine::State& state() const { return state_; }
  /// The running `run`, if an earlier supervisor started it.
  const AdoptedProcess* adopted() const { return adopted_.get(); }
  bool up() const { return state_.phase == machine::Phase::up; }
  bool released() const { return state_.phase == machine::Phase::released; }
  /// Neither running nor about to start.
  bool down() const { return state_.phase == machine::Phase::down && !spawning_; }

  const std::string& name() const { return name_; }
  void rename(std::string name);
  FdView dir() const { return dir_; }
  const Ownership& ownership() const { return ownership_; }
  Ownership& ownership() { return ownership_; }
  const FileSettings& settings() const { return settings_; }
  void warn(std::string_view message) const;

 private:
  /// A child whose exec is still to come.
  struct Spawning {
    Script script;
    Child child;
    /// After this it counts as started.
    Instant deadline;
  };

  void apply(const machine::Event& event);
  /// It is stopping for good, and has no `finish` that could read its status or its tally.
  bool is_in_last_stop() const;
  void carry_out(const machine::Effects& effects);
  void perform(const machine::Effect& effect);
  Result<> deliver(const machine::Effect& signal) const;
  void warn_if_failed(const Result<>& result) const;
  void flush();
  void release();
  void arm_timer();
  void on_timer();
  GroupStop& group_stop(const machine::Effect& effect);
  Instant next_look_at_leftovers() const { return leftovers_ && state_.leftovers ? leftovers_->next_look() : never; }
  void look_for_leftovers();
  void read_commands();
  void read_notification();
  void close_notification();

  void take_over();
  void adopted_died();
  void spawn_run();
  void spawn_finish(pid_t group);
  void spawn(Script script, Strings arguments);
  Result<Child> launch(Script script, Strings arguments);
  void spawned(Script script, pid_t pid);
  void spawn_failed(Script script, const Error& error);
  void child_died(Script script, int wait_status);
  void kill_check();

  EventLoop& loop_;
  Host& host_;
  Fd dir_;
  std::string name_;
  Ownership ownership_;
  FileSettings settings_;
  SuperviseDir files_;
  machine::State state_;

  /// The parent of `run` and `finish`, unless that is this process.
  std::unique_ptr<SuperviseProcess> parent_;
  std::optional<Spawning> spawning_;
  std::unique_ptr<AdoptedProcess> adopted_;
  Fd notification_;
  pid_t check_pid_ = 0;
  /// The process group of a run that is ending or has died.
  std::unique_ptr<GroupStop> leftovers_;

  bool unpublished_ = false;
  bool publish_failure_reported_ = false;
  /// Events that could not be sent for want of a descriptor or memory.
  std::string unsent_events_;
  /// When to try again to publish the status or send those events.
  Instant flush_at_ = never;

  Timer timer_;
  Watch control_watch_;
  Watch notification_watch_;
  /// For a spawn's report, or the death of an adopted process.
  Watch spawn_watch_;
};

}  // namespace senary
