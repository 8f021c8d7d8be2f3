#pragma once

#include "senary/client/service_dir.hpp"
#include "senary/rc/graph.hpp"
#include "senary/sys/environment.hpp"

namespace senary::rc {

/// How a service stands for s6-rc. For a longrun this is what s6-rc last did; its supervisor knows how it is doing.
enum class State : char {
  down = 'd',
  starting = 's',
  up = 'u',
  stopping = 'p',
  failed = 'f',
  /// Its condition is not met. For its dependants that is as good as up.
  skipped = 'k',
  /// These two are down although nobody wants that: the boot never got to it, or a restart did not bring it back.
  missed_by_boot = 'b',
  left_by_restart = 'r',
  /// A restart has timed out while it was stopping, and it is wanted up again. What needs it still waits for it.
  reviving = 'v',
};

/// A start that `senary apply` has decided on and not yet made. It lets a later run finish what a killed one began.
enum class Pending {
  none,
  start,
  /// The service was running, so it may do without a need that was stopped behind s6-rc's back.
  restart,
};

struct Record {
  State state = State::down;
  /// How a oneshot's last command ended. A longrun that a restart has left down has one if it had ended by then.
  std::optional<int> wait_status = std::nullopt;
  WallTime changed_at;
  Pending pending = Pending::none;
  /// `senary apply` has begun to rewrite its directory, which may now match no definition.
  bool is_stale = false;

  bool counts_as_up() const { return state == State::up || state == State::skipped || state == State::reviving; }
  bool is_moving() const { return state == State::starting || state == State::stopping; }
};

/// The running container's services and how each stands, kept in /run/s6-rc.
class Live {
 public:
  /// Writes the state for a boot, with everything down.
  static Result<Live> create(Graph graph, const Environment& environment);
  /// ENOENT if no boot has made one.
  static Result<Live> open(const std::string& dir);

  const Graph& graph() const { return graph_; }
  const std::string& dir() const { return dir_; }
  std::string service_path(size_t service) const;
  Result<ServiceDir> service_dir(size_t service) const { return ServiceDir::open(service_path(service)); }
  /// The variables that oneshots get, whoever starts them.
  Result<Environment> environment() const;

  /// Takes the lock that transitions need, and refreshes. EBUSY at the deadline.
  Result<> lock(Instant deadline);
  void unlock() { lock_.reset(); }
  /// Reads the graph anew if `senary apply` has replaced it, and then the state.
  Result<> refresh();
  /// It changes with the graph, and then every index of a service is void.
  size_t version() const { return version_; }
  /// Takes effect in one step, with a record for each new service. A record that differs from its namesake's gets a
  /// slot that the old graph does not use, so whoever still has that graph reads and writes nothing of the new.
  Result<> replace_graph(Graph graph, std::vector<Record> records);
  /// For the end of the boot. A oneshot that is up has run its scripts as they are now, whatever boot scripts made of
  /// them.
  Result<> renew_digests();
  /// Reads the state anew. A oneshot whose transition has died with nothing left running has failed to move.
  Result<> reload();

  /// A oneshot's command may outlast the lock, so whoever runs it holds a claim on the oneshot until the outcome is
  /// recorded. The claim ends with its process. Without room for a file there is none. It returns false only if another
  /// process has it.
  bool claim(size_t service);
  void note_process(size_t service, pid_t pid);
  void release(size_t service) { claims_.erase(service); }
  /// Whether a oneshot is claimed, or the command of a dead claimant still runs.
  bool is_busy(size_t service) const { return look_at_claim(service).ignoring_error().is_busy; }

  /// The other processes that hold the lock or a claim. The caller must not hold the lock.
  std::vector<pid_t> workers() const;

  /// Frees the graph for a long wait, until `refresh`. The database stays open, so its removal does no harm.
  void shelve();

  const Record& record(size_t service) const { return records_[service]; }
  /// Writes in place, so it needs no free space.
  void set(size_t service, State state, std::optional<int> wait_status = std::nullopt);

  /// Sets the two notes of `senary apply`, which `set` leaves alone.
  Result<> mark(size_t service, Pending pending, bool is_stale);

  /// Why a service's last transition failed or was skipped.
  std::string problem(size_t service) const;
  void set_problem(size_t service, std::string_view problem);

 private:
  struct Claim {
    bool is_busy = false;
    pid_t holder = 0;
  };

  size_t slot(size_t service) const { return graph_.services[service].slot; }
  Result<> write_database(const Graph& graph);
  Result<> read_records();
  Result<> write_record(size_t slot, const Record& record) const;
  Result<Claim> look_at_claim(size_t service) const;

  std::string dir_;
  Graph graph_;
  size_t version_ = 0;
  std::vector<Record> records_;
  /// Those of this process by slot, which a full disk may have kept from their files.
  std::map<size_t, std::string> problems_;
  std::map<size_t, Fd> claims_;
  Fd state_;
  Fd lock_;
  Fd shelved_;
};

}  // namespace senary::rc
