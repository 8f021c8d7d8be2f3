#include <algorithm>

#include "senary/commands/catalog.hpp"
#include "senary/container/run_directory.hpp"
#include "senary/rc/worker.hpp"

namespace senary::commands {
namespace {

using rc::Direction;
using rc::Selection;

constexpr auto options = std::to_array<Option>({
    {'u', "up", nullptr, "Bring services up (the default)"},
    {'d', "down", nullptr, "Bring services down, apart from essential ones"},
    {'D', "force-down", nullptr, "Bring services down, essential ones too"},
    {'a', "active", nullptr, "Add the services that are up to the selection"},
    {'p', "prune", nullptr, "Also move everything else the other way"},
    {'b', "block", nullptr, "Wait for another transition to end instead of failing"},
    {'t', "timeout", "MS", "Give up after MS milliseconds"},
    {'v', "verbosity", "N", "0 errors, 1 warnings (the default), 2 each transition"},
    {'n', "dry-run", "MS", "Print the transitions instead of making them"},
    {'e', "hide-essentials", nullptr, "Leave essential services out of a list, or with -d stop them too"},
    {'E', "show-essentials", nullptr, "Keep them in, and running (the default)"},
    {'l', "live", "DIR", "The live state, in place of /run/s6-rc"},
    {0, "all-down", nullptr, "The same as -D"},
    {0, "add", nullptr, "The same as -a"},
    {0, "without-essentials", nullptr, "The same as -e"},
    {0, "with-essentials", nullptr, "The same as -E"},
    {0, "livedir", "DIR", "The same as -l"},
    {0, "no-lock", nullptr, "Go ahead although another transition is under way"},
});

enum Exit { incomplete = 1, timed_out = 2, unknown_name = 3, bad_database = 4, system_failure = 111 };

/// What the options ask for. Later ones overrule earlier ones, under either of their names.
struct Request {
  Direction direction = Direction::up;
  bool ignores_essentials = false;
  bool adds_active = false;
  std::string live = run_path("s6-rc");

  explicit Request(const Invocation& call) {
    for (const GivenOption& given : call.options) {
      const auto is = [&](char letter, std::string_view other_name = {}) {
        return given.option->letter == letter || given.option->name == other_name;
      };
      if (is('u')) direction = Direction::up;
      if (is('d') || is('D', "all-down")) direction = Direction::down;
      if (is('D', "all-down") || is('e', "without-essentials")) ignores_essentials = true;
      if (is('E', "with-essentials")) ignores_essentials = false;
      if (is('a', "add")) adds_active = true;
      if (is('l', "livedir")) live = given.value;
    }
  }
};

Selection inverse(Selection selection) {
  selection.flip();
  return selection;
}

Result<int> list(const rc::Graph& graph, const Selection& selection, bool hide_essentials) {
  std::string names;
  for (size_t index = 0; index < selection.size(); ++index) {
    const rc::Node& service = graph.services[index];
    if (selection[index] && !(hide_essentials && service.definition.essential)) names += service.name() + '\n';
  }
  TRY(print(names));
  return 0;
}

/// A start that nobody has waited out counts once its supervisor has seen it through.
bool is_active(const rc::Live& live, size_t service) {
  const rc::Record& record = live.record(service);
  if (record.state != rc::State::starting || record.is_busy()) return record.counts_as_up();
  return live.assess(service).ignoring_error().is_serving();
}

Result<int> diff(const rc::Live& live) {
  std::string lines;
  for (size_t index = 0; index < live.graph().services.size(); ++index) {
    const rc::Node& node = live.graph().services[index];
    if (!node.is_longrun()) continue;
    const bool wanted = TRY(TRY(live.service_dir(node.name())).status()).want_up;
    if (wanted != (is_active(live, index) && live.record(index).state != rc::State::skipped))
      lines += text("{}{}\n", wanted ? '+' : '-', node.name());
  }
  TRY(print(lines));
  return lines.empty() ? 0 : incomplete;
}

/// Takes out of `stopping` the essential services that are up, and what they need.
Selection spare_essentials(const rc::Live& live, Selection stopping) {
  Selection essential(stopping.size());
  for (size_t index = 0; index < stopping.size(); ++index) {
    const rc::Node& service = live.graph().services[index];
    essential[index] = stopping[index] && service.definition.essential && is_active(live, index);
    if (essential[index])
      report::warning("service {} is marked as essential, not stopping it; -D would", service.name());
  }
  essential = live.graph().closure(essential, Direction::up);
  for (size_t index = 0; index < stopping.size(); ++index) stopping[index] = stopping[index] && !essential[index];
  return stopping;
}

Result<> print_plan(const rc::Live& live, const Selection& selection, Direction direction) {
  definitions::DependencyOrder schedule(live.graph(), selection, direction);
  const bool is_up = direction == Direction::up;
  while (const auto service = schedule.next()) {
    const bool was_started = live.record(*service).state == rc::State::up;
    if (is_up ? !was_started : was_started || TRY(live.assess(*service)).is_active)
      TRY(print(text("{} {}\n", is_up ? "start" : "stop", live.graph().services[*service].name())));
    schedule.done(*service);
  }
  return {};
}

/// As in s6-rc, a service that the record has as up is left alone, whatever its supervisor says.
Result<> request_starts(rc::Live& live, const Selection& selection) {
  for (size_t service = 0; service < selection.size(); ++service) {
    if (!selection[service]) continue;
    rc::Assessment seen = TRY(live.assess(service));
    const bool is_up = seen.record.state == rc::State::up;
    if (is_up && !seen.record.is_held_down()) continue;
    if (seen.caught_up == rc::State::up) seen.caught_up.reset();
    const bool is_owed = seen.owed != rc::Owed::none && seen.owed != rc::Owed::need;
    live.request(service, seen, false, is_owed ? seen.owed : rc::Owed::request);
  }
  return {};
}

Result<int> change(rc::Worker& worker, const Selection& stopping, const Selection& starting, bool is_dry) {
  rc::Live& live = worker.context().live;
  const size_t version = live.version();
  for (const auto& [selection, direction] : {std::pair(stopping, Direction::down), {starting, Direction::up}}) {
    if (std::find(selection.begin(), selection.end(), true) == selection.end()) continue;
    if (is_dry) {
      TRY(print_plan(live, selection, direction));
      continue;
    }
    TRY(worker.lock());
    if (live.version() != version) return failure(ECANCELED, "senary apply has changed the services meanwhile");
    if (direction == Direction::down) request_stops(live, selection);
    if (direction == Direction::up) TRY(request_starts(live, selection));
    worker.context().planned_at = live.generation();
    if (!TRY(worker.move(selection, direction))->succeeded()) return incomplete;
  }
  return 0;
}

Result<int> reload(rc::Worker& worker, const Selection& selection, bool is_dry) {
  Strings names;
  for (size_t service = 0; service < selection.size(); ++service) {
    if (selection[service]) names.push_back(worker.context().live.graph().services[service].name());
    if (selection[service] && is_dry) TRY(print(text("reload {}\n", names.back())));
  }
  int code = 0;
  if (is_dry) return code;
  TRY(worker.reload(names, [&](const std::string& name, const std::string& problem) {
    if (problem.empty()) return report::info("service {} successfully reloaded", name);
    report::warning("unable to reload service {}: {}", name, problem);
    code = incomplete;
  }));
  return code;
}

/// `worker` is null for the verbs that only read.
Result<int> perform(const Invocation& call, const Request& request, rc::Live& live, rc::Worker* worker) {
  const std::string& verb = call.operands[0];
  if (verb == "diff") return diff(live);
  if (worker != nullptr) {
    TRY(live.enrol());
    TRY(worker->open(&live));
    TRY(worker->lock());
    live.unlock();
  }
  const rc::Graph& graph = live.graph();
  auto selection = graph.select(call.operands_from(1));
  if (!selection) return fail(unknown_name, selection.error());
  for (size_t index = 0; request.adds_active && index < selection->size(); ++index) {
    if (is_active(live, index)) (*selection)[index] = true;
  }
  const bool up = verb == "start" || (verb != "stop" && request.direction == Direction::up);
  if (verb == "list") return list(graph, up ? *selection : inverse(*selection), request.ignores_essentials);
  const Selection closed = graph.closure(*selection, up ? Direction::up : Direction::down);
  if (worker == nullptr) return list(graph, closed, request.ignores_essentials);

  if (verb == "reload") return reload(*worker, *selection, call.has("dry-run"));
  const Selection rest = verb == "change" && call.has("prune") ? inverse(closed) : Selection(closed.size());
  const Selection& stopping = up ? rest : closed;
  return change(*worker, request.ignores_essentials ? stopping : spare_essentials(live, stopping), up ? closed : rest,
                call.has("dry-run"));
}

int lock_and_perform(const Invocation& call, const Request& request, rc::Live& live, rc::Worker& worker) {
  const auto locked = live.lock_as_s6_rc(true, call.has("block") && !call.has("no-lock") ? worker.deadline() : now());
  const bool is_busy = locked.failed_with(EBUSY);
  if (is_busy && !call.has("no-lock")) {
    return fail(call.has("block") ? timed_out : system_failure,
                failure(0, "another transition, such as the boot, is under way; -b waits for it"));
  }
  const auto code = locked || is_busy ? perform(call, request, live, &worker) : locked.error();
  if (code) return *code;
  if (code.failed_with(EINTR) || code.failed_with(ECANCELED)) return fail(incomplete, code.error());
  return fail(code.failed_with(ETIMEDOUT) ? timed_out : system_failure, code.error());
}

Result<int> run(const Invocation& call) {
  const std::string& verb = call.operands[0];
  const Strings verbs{"change", "start", "stop", "reload", "list", "listall", "diff", "help"};
  if (std::find(verbs.begin(), verbs.end(), verb) == verbs.end())
    return usage_error("unknown command {}{}", quote(verb), suggestion(verb, verbs));
  if (verb == "help") {
    TRY(print(help_text(s6_rc)));
    return 0;
  }
  report::set_verbosity(TRY(call.number("verbosity", 1)));
  const Instant deadline = deadline_after(TRY(call.duration("timeout", 0ms)));
  const Request request(call);
  auto live = rc::Live::open(request.live);
  if (!live)
    return fail(live.failed_with(EPROTO) ? bad_database : system_failure, within("no live state", live.error()));
  if (verb.starts_with("list") || verb == "diff") return perform(call, request, *live, nullptr);
  return rc::Worker::run({.deadline = deadline, .on_signal = rc::Interruption::withdraw},
                         [&](rc::Worker& worker) { return lock_and_perform(call, request, *live, worker); });
}

}  // namespace

constinit const Command s6_rc{
    .name = "s6-rc",
    .summary = "Start, stop, reload and list the services of s6-rc.d, following their dependencies",
    .operands = "change|start|stop|reload|list|listall|diff [NAME]...",
    .least_operands = 1,
    .most_operands = unlimited,
    .completes = Completes::services,
    .options = options,
    .details =
        "list prints the selection (with -d, everything else) and listall adds what must move with\n"
        "it. diff prints +NAME or -NAME where the supervisor wants a longrun otherwise than s6-rc.\n"
        "reload sends a longrun its reload-signal, and runs a oneshot's reload.\n"
        "Exits 1 if a transition failed or was interrupted, 2 on timeout, 3 for an unknown name.",
    .run = run,
};

}  // namespace senary::commands
