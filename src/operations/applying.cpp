#include "senary/operations/applying.hpp"

#include <unistd.h>

#include <list>

#include "senary/container/run_directory.hpp"
#include "senary/definitions/loading.hpp"
#include "senary/operations/moves.hpp"
#include "senary/operations/overview.hpp"
#include "senary/rc/service_directories.hpp"

namespace senary::operations {
namespace {

using rc::Direction;
using rc::Pending;
using rc::Selection;
using Kind = rc::Observed::Kind;

constexpr Millis claim_poll_interval = 10ms;

Result<rc::Observed> observe(const ServiceList& list, Overview& overview, size_t service) {
  const rc::Live& live = *list.live();
  rc::Observed seen{.record = live.record(service)};
  const auto entry = list.find(live.graph().services[service].name());
  if (entry.failed_with(ENOENT)) {
    // Someone has removed its directory, which is made anew.
    seen.kind =
        seen.record.state == rc::State::down && seen.record.pending == Pending::none ? Kind::stopped : Kind::overdue;
    seen.record.is_stale = true;
    return seen;
  }
  if (!entry) return entry.error();
  const control::Diagnosis found = overview.row_of(*entry).diagnosis;
  if (found.state == control::State::unknown) return Error{EIO, found.note};
  const bool is_supervised = entry->dir && found.state != control::State::unsupervised;
  const Status status = is_supervised ? TRY(entry->dir->status()) : Status();
  const bool has_ended = found.state == control::State::failed || found.state == control::State::skipped ||
                         found.reason == control::Diagnosis::Reason::gave_up;
  seen.has_process = status.pid != 0;
  if (status.want_up || found.state == control::State::done) {
    seen.kind = Kind::running;
    seen.is_serving = found.ready;
  } else if (seen.record.pending != Pending::none || (found.state == control::State::down && found.unwell)) {
    seen.kind = Kind::overdue;
  } else if (has_ended) {
    seen.kind = Kind::ended;
    seen.is_serving = seen.record.counts_as_up();
  }
  return seen;
}

class Application {
 public:
  Application(ServiceList& list, rc::Worker& worker) : list_(list), live_(*list.live()), worker_(worker) {}

  /// Changes nothing but what a killed run has left half done.
  Result<const rc::Plan*> prepare(bool is_dry) {
    TRY(worker_.lock(live_));
    TRY(worker_.open(&live_));
    worker_.context().restarting = worker_.context().applying = true;
    if (rc::is_shutting_down()) return failure(ECANCELED, "the container is shutting down");
    if (!is_dry) TRY(await_oneshots());
    directories_ = TRY(rc::ServiceDirectories::open());
    const definitions::Sources sources = definitions::configured_sources();
    const Fd reading = lock_for_reading(sources);
    TRY(read_definitions(sources));
    if (!is_dry) TRY(directories_.conform_to(live_.graph(), worker_.deadline()));
    Overview overview(list_);
    for (size_t service = 0; service < live_.graph().services.size(); ++service)
      observed_.push_back(TRY(observe(list_, overview, service)));
    plan_ = make_plan(live_.graph(), observed_, graph_);
    for (size_t service = 0; service < plan_.services.size(); ++service) {
      if (plan_.services[service].is_changed) TRY(refuse_foreign_scripts(graph_.services[service].definition));
    }
    return &plan_;
  }

  /// Returns whether all went well.
  Result<bool> carry_out() {
    const bool has_stopped = TRY(stop());
    TRY(install());
    const bool has_started = TRY(start());
    if (plan_.is_held_by_failure)
      return failure(ECANCELED,
                     "some services wait for one that has failed; mend it, or try it again with senary start");
    return has_stopped && has_started;
  }

 private:
  /// A command that has outlasted its transition has yet to record its outcome, on which the plan depends.
  Result<> await_oneshots() {
    std::optional<size_t> busy;
    Timer next_look(worker_.loop(), [] {});
    const auto is_quiet = [&] {
      busy.reset();
      for (size_t service = 0; !busy && service < live_.graph().services.size(); ++service) {
        if (live_.record(service).is_moving() && live_.is_busy(service)) busy = service;
      }
      next_look.set(now() + claim_poll_interval);
      return !busy;
    };
    const auto activity = [&] { return live_.graph().services[*busy].name() + " to finish an earlier command"; };
    if (!is_quiet()) report::info("waiting for {}", activity());
    TRY(worker_.await(is_quiet, activity, worker_.deadline()));
    return live_.reload();
  }

  Result<> read_definitions(const definitions::Sources& sources) {
    TRY(refuse_foreign_definitions(sources));
    graph_ = TRY(load_graph(sources));
    for (rc::Node& service : graph_.services) {
      auto copy = directories_.copy(service.definition);
      if (!copy) return within(service.name(), copy.error());
      service.digest = copy->digest;
      snapshots_.push_back(std::move(copy->snapshot));
      if (service.is_longrun()) TRY(directories_.check_name(service.name()));
    }
    return {};
  }

  Result<bool> move(Selection moving, Direction direction) {
    const Selection all(moving.size(), true);
    moving.flip();
    return move_in_order(list_, worker_, all, direction, std::move(moving));
  }

  Result<bool> stop() {
    for (size_t service = 0; service < observed_.size(); ++service) {
      const rc::Observed& seen = observed_[service];
      if (!plan_.to_stop[service] || seen.kind == Kind::stopped || seen.record.pending != Pending::none) continue;
      TRY(live_.mark(service, seen.kind == Kind::running ? Pending::restart : Pending::start, seen.record.is_stale));
    }
    const bool has_stopped = TRY(move(plan_.to_stop, Direction::down));
    for (size_t service = 0; service < observed_.size(); ++service) {
      if (plan_.to_stop[service] && live_.record(service).state != rc::State::down)
        return failure(ECANCELED, "not every service could be stopped, so the old definitions still hold");
    }
    return has_stopped;
  }

  Result<> install() {
    std::vector<rc::Record> records;
    for (size_t service = 0; service < plan_.services.size(); ++service) {
      const rc::Node& node = graph_.services[service];
      const rc::Plan::Successor& successor = plan_.services[service];
      const auto former = successor.former;
      rc::Record& record = records.emplace_back(former ? live_.record(*former) : rc::Record{.changed_at = wall_now()});
      if (node.is_longrun() && successor.is_changed) {
        if (former) TRY(live_.mark(*former, record.pending, true));
        const auto installed = directories_.install(node.name(), snapshots_[service]);
        if (!installed) return within(node.name(), installed.error());
      }
      // s6-rc's record does not follow a longrun that has crashed, and a transition passes over one that says "up".
      if (successor.pending != Pending::none && former && !observed_[*former].is_serving)
        record.state = rc::State::down;
      record.pending = successor.pending;
      record.is_stale = false;
    }
    snapshots_ = {};
    TRY(live_.replace_graph(std::move(graph_), std::move(records)));
    return directories_.conform_to(live_.graph(), worker_.deadline());
  }

  Result<bool> start() {
    Selection starting;
    for (const rc::Plan::Successor& successor : plan_.services) starting.push_back(successor.starts);
    if (!TRY(move(starting, Direction::up))) return failure(ECANCELED, "not every service could be started");
    std::list<Entry> started;
    std::vector<const Entry*> on_trial;
    for (size_t service = 0; service < starting.size(); ++service) {
      const rc::Node& node = live_.graph().services[service];
      if (starting[service] && node.is_longrun())
        on_trial.push_back(&started.emplace_back(TRY(list_.find(node.name()))));
    }
    return hold_trial(worker_, on_trial);
  }

  ServiceList& list_;
  rc::Live& live_;
  rc::Worker& worker_;
  rc::ServiceDirectories directories_;
  /// The new graph until it is live, and the files of each of its longruns.
  rc::Graph graph_;
  Strings snapshots_;
  /// By the old graph.
  std::vector<rc::Observed> observed_;
  rc::Plan plan_;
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
