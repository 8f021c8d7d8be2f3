#pragma once

#include "senary/client/service_dir.hpp"
#include "senary/rc/graph.hpp"
#include "senary/rc/record.hpp"
#include "senary/sys/environment.hpp"

namespace senary::rc {

/// The running container's services and the record of each, kept in /run/s6-rc.
///
/// Anyone may read it. To change it, a process enrols and takes the lock, which it holds only to plan and to record.
/// Records are written in place, so that needs no free space.
class Live {
 public:
  /// Writes the state for a boot, in which all that the boot starts is owed. The result is enrolled and locked.
  static Result<Live> create(Graph graph, const Environment& environment);
  /// ENOENT if no boot has made one.
  static Result<Live> open(const std::string& dir);

  const Graph& graph() const { return graph_; }
  const std::string& dir() const { return dir_; }
  std::string service_path(const std::string& name) const { return text("{}/servicedirs/{}", dir_, name); }
  Result<ServiceDir> service_dir(const std::string& name) const { return ServiceDir::open(service_path(name)); }
  /// The variables that oneshots get, whoever starts them.
  Result<Environment> environment() const;

  /// Reads the graph anew if it has been replaced, and then the records.
  Result<> refresh();
  /// It changes with the graph, and then every index of a service is void.
  size_t version() const { return version_; }
  /// Reads the records anew, without the tickets of processes that have ended.
  Result<> reload();
  /// Frees the graph for a long wait, until `refresh`. The database stays open, so its removal does no harm.
  void shelve();
  const Record& record(size_t service) const { return records_[service]; }
  /// A longrun that has lost its directory is stale, and owed a start unless it was down.
  Result<Assessment> assess(size_t service) const;
  /// Why a service's last transition failed or was skipped.
  std::string problem(size_t service) const;

  /// Takes the lock that s6-rc documents. Other commands share it, and go on if they cannot have it.
  Result<> lock_as_s6_rc(bool is_exclusive, Instant deadline);
  void unlock_as_s6_rc() { s6_rc_lock_.reset(); }
  /// Opens the files for changes. EACCES for all but the user that /init runs as.
  Result<> enrol();
  /// Takes the lock without waiting, and catches up with the changes of others. EBUSY if someone else has it.
  Result<> lock();
  /// Saves first.
  void unlock();
  Ticket ticket() const { return ticket_; }
  /// It grows with every hold of the lock in which something has changed.
  uint32_t generation() const { return header_.generation; }
  /// The process that has planned an apply last.
  Ticket applier() const { return header_.applier; }

  // These need the lock. Nothing reaches the file before `save`.
  Record& edit(size_t service);
  /// Ends any claim on it too.
  Record& set(size_t service, State state, std::optional<int> wait_status = std::nullopt);
  /// Asks for a stop or a start, in place of any earlier request. `owed` is what the record is to say of a start.
  void request(size_t service, const Assessment& seen, bool must_stop, Owed owed);
  /// Lets what this process holds down start again.
  void release();
  /// Lets its requests lapse, as they do when it ends.
  void withdraw();
  void become_applier();
  void set_problem(size_t service, std::string_view problem);
  Result<> save();
  /// Where a command that is spawned next puts itself on record, which it does even if this process is killed.
  FdView birth_record(size_t service) const;
  /// Takes effect in one step, with a record for each new service. A record that differs from its namesake's gets a
  /// slot that the old graph does not use, so the old graph stays whole until then.
  Result<> replace_graph(Graph graph, std::vector<Record> records);
  /// For the end of the boot. A oneshot that is up has run its scripts as they are now, whatever boot scripts made of
  /// them.
  Result<> renew_digests();

 private:
  struct Header {
    uint32_t generation = 0;
    /// The generation in which the graph was last written.
    uint32_t graph_written = 0;
    Ticket applier = 0;
  };

  void touch_header();
  void put(size_t slot, const Record& record);
  Result<> write_database(const Graph& graph);
  Result<> read_records();
  bool is_alive(Ticket ticket);
  std::string problem_path(const std::string& name) const;

  std::string dir_;
  Graph graph_;
  size_t version_ = 0;
  Header header_;
  std::vector<Record> records_;
  /// The state file as it was last read or written, and the records that have changed since, by slot.
  std::string packed_;
  std::map<size_t, Record*> unsaved_;
  /// Whether the header has been changed in this hold of the lock, and whether that is saved.
  bool has_changed_ = false;
  bool is_header_saved_ = true;
  /// The tickets that the records name, and the commands that have lost their movers. Their end is a change too.
  std::map<Ticket, bool> tickets_;
  std::vector<pid_t> orphans_;
  /// Those of this process, which a full disk has kept from their files.
  std::map<std::string, std::string> problems_;
  Ticket ticket_ = 0;
  Fd state_;
  /// Its first byte is the lock, and each process locks the byte of its ticket for as long as it lives.
  Fd claims_;
  Fd s6_rc_lock_;
  Fd shelved_;
};

}  // namespace senary::rc
