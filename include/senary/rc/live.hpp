#pragma once

#include "senary/client/service_dir.hpp"
#include "senary/rc/graph.hpp"
#include "senary/sys/environment.hpp"

namespace senary::rc {

enum class Standing : char {
  down = 'd',
  starting = 's',
  up = 'u',
  stopping = 'p',
  failed = 'f',
  /// Its condition is not met. For its dependants that is as good as up.
  skipped = 'k',
};

struct Record {
  Standing standing = Standing::down;
  /// How a oneshot's last command ended.
  std::optional<int> wait_status;
  WallTime changed_at;

  bool counts_as_up() const { return standing == Standing::up || standing == Standing::skipped; }
};

/// The running container's services and how each stands, kept in /run/s6-rc.
class Live {
 public:
  /// Writes the state for a boot, with everything down, and links each longrun into the scan directory.
  static Result<Live> create(Graph graph, const Environment& environment);
  /// ENOENT if no boot has made one.
  static Result<Live> open(const std::string& dir);

  const Graph& graph() const { return graph_; }
  const std::string& dir() const { return dir_; }
  Result<ServiceDir> service_dir(size_t service) const;
  /// The variables that oneshots get, whoever starts them.
  Result<Environment> environment() const;

  /// Takes the lock that transitions need, and reads the state anew. EBUSY at the deadline.
  Result<> lock(Instant deadline);
  void unlock() { lock_.reset(); }

  /// Frees the graph for a long wait, until `unshelve`. The database stays open, so its removal does no harm.
  void shelve();
  Result<> unshelve();

  const Record& record(size_t service) const { return records_[service]; }
  /// Writes in place, so it needs no free space.
  void set(size_t service, Standing standing, std::optional<int> wait_status = std::nullopt);

  /// Why a service's last transition failed or was skipped.
  std::string problem(size_t service) const;
  void set_problem(size_t service, std::string_view problem);

 private:
  Result<> read_records();

  std::string dir_;
  Graph graph_;
  std::vector<Record> records_;
  /// Those of this process, which a full disk may have kept from their files.
  std::map<size_t, std::string> problems_;
  Fd state_;
  Fd lock_;
  Fd shelved_;
};

}  // namespace senary::rc
