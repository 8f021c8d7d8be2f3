#pragma once

#include <memory>

#include "senary/supervisor/log_pipe.hpp"

namespace senary {

class Scanner;

/// A service under a scanner: its pipe, its logger or producer, and how it leaves the tree.
class ScannedService final : public Service::Host {
 public:
  ScannedService(Scanner& scanner, FileId id, Fd dir, Influence entry, std::string name);
  ~ScannedService() override;

  Service& service() { return service_; }
  FileId id() const { return id_; }
  ScannedService* logger() const { return logger_; }
  bool is_logger() const { return is_logger_; }
  void attach_logger(ScannedService& logger);
  void begin();

  /// Marks the directory as one that /init installed under the service's present name.
  void mark_installed() { installed_as_ = service_.name(); }
  /// Writes such a directory, and that of its producer, anew if a user could have changed it. Returns whether it did.
  Result<bool> restore();

  enum class Exit {
    /// Stop the service. A logger first reads what its service has written.
    orderly,
    /// Stop loggers at once too.
    immediate,
    /// The directory is gone: orderly, but SIGKILL soon follows.
    deleted,
  };
  /// Lets go of the service for good, once it is down. Mark all that go together before retiring any.
  void mark_retiring() { retiring_ = true; }
  void retire(Exit how);
  bool retiring() const { return retiring_; }

  /// The last scan that found it.
  unsigned seen_in = 0;

 private:
  Result<> connect(Launch& launch) override;
  Result<std::optional<uid_t>> script_owner() override;
  bool may_be_survived() const override;
  bool intercept(char letter) override;
  bool await_input() override;
  void before_death() override;
  void stop_container(int code) override;
  void changed() override;

  LogPipe& input();
  bool reads_pipe() const;
  Result<LogPipe*> output();
  void review_input();
  void on_timer();

  Scanner& scanner_;
  FileId id_;
  Service service_;
  std::unique_ptr<LogPipe> input_;
  ScannedService* logger_ = nullptr;
  ScannedService* producer_ = nullptr;
  std::string installed_as_;
  bool is_logger_ = false;
  bool retiring_ = false;
  bool dropped_ = false;
  /// How often a retiring logger that is down may still be started for what is left in its pipe.
  int drain_attempts_ = 2;
  Instant began_at_;
  Timer timer_;
};

}  // namespace senary
