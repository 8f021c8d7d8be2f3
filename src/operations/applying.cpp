#include "senary/operations/applying.hpp"

#include <unistd.h>

#include "senary/container/originals.hpp"
#include "senary/container/run_directory.hpp"
#include "senary/definitions/loading.hpp"
#include "senary/operations/moves.hpp"
#include "senary/rc/database.hpp"
#include "senary/rc/service_directories.hpp"

namespace senary::operations {
namespace {

using rc::Direction;
using rc::Owed;

class Application {
 public:
  Application(ServiceList& list, rc::Worker& worker) : live_(*list.live()), worker_(worker), execution_(list, worker) {}

  /// Changes nothing but what a killed run has left half done.
  Result<const rc::Plan*> prepare(bool is_dry) {
    TRY(live_.enrol());
    TRY(worker_.open(&live_));
    best_effort(live_.lock_as_s6_rc(false, now()));
    worker_.context().restarting = worker_.context().applying = true;
    directories_ = TRY(rc::ServiceDirectories::open());
    TRY(read_definitions());
    if (!is_dry) TRY(directories_.conform_to(live_.graph(), worker_.deadline()));
    TRY(make_plan());
    if (!is_dry) TRY(reserve_room());
    if (!is_dry) live_.become_applier();
    applier_ = live_.applier();
    live_.unlock();
    planned_at_ = live_.generation();
    return &execution_.plan();
  }

  /// Returns whether all went well.
  Result<bool> carry_out() {
    const auto has_stopped = stop();
    const auto installed = has_stopped ? install() : has_stopped.error();
    if (!installed) execution_.give_up();
    TRY(installed);
    rc::Selection starting;
    for (const rc::Plan::Successor& successor : execution_.plan().services) starting.push_back(successor.starts);
    if (!TRY(execution_.move(starting, Direction::up))) return failure(ECANCELED, "not every service could be started");
    if (execution_.plan().is_held_by_failure)
      return failure(ECANCELED,
                     "some services wait for one that has failed; mend it, or try it again with senary start");
    return has_stopped;
  }

 private:
  /// Takes the lock too, so that no earlier reading can be installed after a later one.
  Result<> read_definitions() {
    const definitions::Sources sources = definitions::configured_sources();
    live_.unlock();
    const Fd reading = lock_for_reading(sources);
    TRY(worker_.lock());
    TRY(refuse_foreign_definitions(sources));
    graph_ = TRY(load_graph(sources));
    snapshots_.clear();
    for (rc::Node& service : graph_.services) {
      auto copy = directories_.copy(service.definition);
      if (!copy) return within(service.name(), copy.error());
      service.digest = copy->digest;
      snapshots_.push_back(std::move(copy->snapshot));
      if (service.is_longrun()) TRY(directories_.check_name(service.name()));
    }
    return {};
  }

  Result<> make_plan() {
    live_.release();
    TRY(execution_.make_plan({}, graph_));
    for (size_t service = 0; service < graph_.services.size(); ++service) {
      if (is_changed(service)) TRY(refuse_foreign_scripts(graph_.services[service].definition));
    }
    return {};
  }

  bool is_changed(size_t service) const { return execution_.plan().services[service].is_changed; }

  Result<> reserve_room() {
    room_.reset();
    if (execution_.plan().changes.empty()) return {};
    rc::Room room{.bytes = 3 * rc::pack_graph(graph_).size()};
    for (size_t service = 0; service < graph_.services.size(); ++service) {
      const rc::Node& node = graph_.services[service];
      if (node.is_longrun() && is_changed(service)) directories_.add_room_for(node.name(), snapshots_[service], room);
    }
    room_ = TRY(directories_.reserve(room));
    return {};
  }

  /// Ends with the lock, and a plan that has nothing left to stop.
  Result<bool> stop() {
    const auto is_superseded = [&] { return live_.applier() != applier_; };
    for (bool is_first = true, all_went_well = true;; is_first = false) {
      TRY(worker_.lock());
      const bool has_new_definitions = is_superseded();
      if (has_new_definitions) TRY(read_definitions());
      applier_ = live_.applier();
      if (!is_first || live_.generation() != planned_at_) TRY(make_plan());
      if (has_new_definitions) TRY(reserve_room());
      if (!request_stops()) return all_went_well;
      const rc::Selection stopping = execution_.plan().to_stop;
      const size_t version = live_.version();
      if (TRY(execution_.move(stopping, Direction::down, is_superseded))) continue;
      all_went_well = false;
      for (size_t service = 0; service < stopping.size() && version == live_.version(); ++service) {
        if (stopping[service] && live_.record(service).state != rc::State::down)
          return failure(ECANCELED, "not every service could be stopped, so the old definitions still hold");
      }
    }
  }

  /// Returns whether there is anything to wait for.
  bool request_stops() {
    bool is_any_active = false;
    worker_.context().removed.clear();
    for (size_t service = 0; service < live_.graph().services.size(); ++service) {
      if (!execution_.plan().to_stop[service]) continue;
      const rc::Assessment& seen = execution_.observed()[service];
      execution_.request_stop(service, seen.is_wanted() ? Owed::restart : seen.has_ended() ? Owed::apply : seen.owed);
      is_any_active = is_any_active || seen.is_active;
      if (const std::string& name = live_.graph().services[service].name(); !graph_.find(name))
        worker_.context().removed.insert(name);
    }
    worker_.context().planned_at = live_.generation();
    return is_any_active;
  }

  Result<> install() {
    const rc::Plan& plan = execution_.plan();
    room_.reset();
    live_.release();
    std::vector<rc::Record> records;
    for (size_t service = 0; service < plan.services.size(); ++service) {
      const rc::Node& node = graph_.services[service];
      const auto [former, is_changed, owed, starts] = plan.services[service];
      if (former && plan.to_stop[*former] && live_.record(*former).state != rc::State::down)
        live_.set(*former, rc::State::down);
      if (former && starts) live_.request(*former, execution_.observed()[*former], false, live_.record(*former).owed);
      if (node.is_longrun() && is_changed) {
        if (former) live_.edit(*former).is_stale = true;
        TRY(live_.save());
        const auto installed = directories_.install(node.name(), snapshots_[service]);
        if (!installed) return within(node.name(), installed.error());
      }
      rc::Record& record = records.emplace_back(former ? live_.record(*former) : rc::Record{.changed_at = wall_now()});
      record.owed = owed;
      record.is_stale = false;
    }
    snapshots_ = {};
    TRY(live_.replace_graph(std::move(graph_), std::move(records)));
    worker_.context().planned_at = live_.generation();
    TRY(directories_.conform_to(live_.graph(), worker_.deadline()));
    best_effort(originals::compact());
    return {};
  }

  rc::Live& live_;
  rc::Worker& worker_;
  Execution execution_;
  rc::ServiceDirectories directories_;
  /// The new graph until it is live, and the files of each of its longruns.
  rc::Graph graph_;
  Strings snapshots_;
  Fd room_;
  /// Who had planned an apply last when the definitions were read, and the generation of the first plan.
  rc::Ticket applier_ = 0;
  uint32_t planned_at_ = 0;
};

}  // namespace

Result<int> apply_definitions(bool is_dry, Instant deadline, const std::function<Result<>(const rc::Plan&)>& show) {
  ServiceList list = TRY(ServiceList::open(run_path("service")));
  if (list.live() == nullptr)
    return failure(ENOENT, "no services of s6-rc.d are live in {}; they are once senary's /init has read them",
                   run_path());
  // Even root must not, since it would run the commands of a user's database and leave files that /init cannot change.
  if (const uid_t owner = TRY(inspect(cwd, list.live()->dir())).st_uid; owner != geteuid())
    return failure(EACCES, "only uid {}, which /init runs as, can apply definitions", owner);
  // A service may ask for its own restart, and take the command down with it.
  const rc::Worker::Options options{
      .deadline = deadline, .attended = true, .outlives_command = true, .outlives_signals = is_called_by_service(list)};
  return rc::Worker::run(options, [&](rc::Worker& worker) {
    Application application(list, worker);
    const auto plan = application.prepare(is_dry);
    const auto shown = plan ? show(**plan) : plan.error();
    if (!shown) report::error(failure(0, "{}; nothing was changed", shown.error().message));
    if (!shown || is_dry) return shown ? 0 : 1;
    const auto outcome = application.carry_out();
    if (!outcome) report::error(failure(0, "{}; the next senary apply goes on from here", outcome.error().message));
    return outcome && *outcome ? 0 : 1;
  });
}

}  // namespace senary::operations
