#pragma once

#include "senary/control/observer.hpp"
#include "senary/operations/service_list.hpp"
#include "senary/sys/processes.hpp"

namespace senary::operations {

/// What the processes of a service's present run have used.
struct Usage {
  Duration cpu_time = 0ms;
  uint64_t resident_bytes = 0;
};

struct Row {
  std::string name;
  control::Diagnosis diagnosis;
  /// Only `measure_usage` sets it.
  std::optional<Usage> usage = std::nullopt;
};

/// The observer's verdicts, with what only the whole container can add: how oneshots went, what keeps a service from
/// starting, and whether it leaves a daemon behind.
class Overview {
 public:
  explicit Overview(const ServiceList& list);

  Row row_of(const Entry& entry);
  /// Every service. Loggers and the built-in stages of the boot are included only when they are unwell.
  Result<std::vector<Row>> rows();

 private:
  control::Diagnosis of_oneshot(size_t node) const;
  /// What a service waits for when nothing that it needs holds it back.
  std::string predecessor_of(size_t node);
  void add_record(size_t node, control::Diagnosis& found);
  const rc::Assessment& assess(size_t node);
  bool leaves_daemon(const ServiceDir& service);

  const ServiceList& list_;
  const rc::Live* live_;
  bool is_booting_ = false;
  rc::Selection in_boot_;
  std::map<size_t, rc::Assessment> assessments_;
  /// For each node that is owed a start, the service that keeps it from that, however indirectly.
  std::map<size_t, size_t> obstacles_;
  /// When each process that has lost its parent started, read at the first need.
  std::optional<std::vector<WallTime>> orphan_starts_;
};

}  // namespace senary::operations
