#pragma once

#include "senary/operations/service_list.hpp"
#include "senary/rc/plan.hpp"
#include "senary/rc/worker.hpp"

/// Starts and stops for which someone is waiting. Each failure is reported with its cause and the end of the service's
/// log.
namespace senary::operations {

/// The steps that `start`, `stop`, `restart` and `apply` share.
class Execution {
 public:
  /// `worker` is open.
  Execution(ServiceList& list, rc::Worker& worker) : list_(list), live_(*list.live()), worker_(worker) {}

  /// Plans the way to `graph`. The caller has taken the lock, and holds it until the plan is recorded.
  Result<> make_plan(rc::Request request, const rc::Graph& graph);
  const rc::Plan& plan() const { return plan_; }
  /// By the graph that was live then.
  const std::vector<rc::Assessment>& observed() const { return observed_; }
  /// Records a stop of the plan, after which `owed` is to hold.
  void request_stop(size_t service, rc::Owed owed);

  /// Returns whether every service has moved, or the error that cut the wait short.
  Result<bool> move(const rc::Selection& goals, rc::Direction direction, const rc::Worker::Condition& is_obsolete = {});
  /// For a restart that has failed. A longrun that it has taken down is left to its supervisor to start, provided that
  /// all it needs is still there. Returns the names of the rest.
  Strings give_up();

 private:
  ServiceList& list_;
  rc::Live& live_;
  rc::Worker& worker_;
  std::vector<rc::Assessment> observed_;
  rc::Plan plan_;
};

/// Gives supervised services the same order, side by side. It fails as `Execution::move` does.
Result<bool> move_directly(const ServiceList& list, rc::Worker& worker, const std::vector<const Entry*>& entries,
                           control::Order order);

/// Whether this process belongs to a service, which a restart may stop.
bool is_called_by_service(const ServiceList& list);

}  // namespace senary::operations
