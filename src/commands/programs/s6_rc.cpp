#include <algorithm>

#include "senary/commands/catalog.hpp"
#include "senary/protocol/run_directory.hpp"
#include "senary/rc/transition.hpp"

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
    {'e', "hide-essentials", nullptr, "Leave essential services out of a list"},
    {'E', "show-essentials", nullptr, "Keep them in (the default)"},
    {'l', "live", "DIR", "The live state, in place of /run/s6-rc"},
});

enum Exit { incomplete = 1, timed_out = 2, unknown_name = 3, bad_database = 4 };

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

Result<int> diff(const rc::Live& live) {
  std::string lines;
  for (size_t index = 0; index < live.graph().services.size(); ++index) {
    if (!live.graph().services[index].is_longrun()) continue;
    const bool wanted = TRY(TRY(live.service_dir(index)).status()).want_up;
    if (wanted != (live.record(index).standing == rc::Standing::up))
      lines += text("{}{}\n", wanted ? '+' : '-', live.graph().services[index].name());
  }
  TRY(print(lines));
  return lines.empty() ? 0 : incomplete;
}

/// Takes out of `stopping` the essential services that are up, and what they need.
Selection spare_essentials(const rc::Live& live, Selection stopping) {
  Selection essential(stopping.size());
  for (size_t index = 0; index < stopping.size(); ++index) {
    const rc::Node& service = live.graph().services[index];
    essential[index] = stopping[index] && service.definition.essential && live.record(index).counts_as_up();
    if (essential[index])
      report::warning("service {} is marked as essential, not stopping it; -D would", service.name());
  }
  essential = live.graph().closure(essential, Direction::up);
  for (size_t index = 0; index < stopping.size(); ++index) stopping[index] = stopping[index] && !essential[index];
  return stopping;
}

Result<> print_plan(const rc::Live& live, const Selection& selection, Direction direction) {
  rc::Schedule schedule(live.graph(), selection, direction);
  while (const auto service = schedule.next()) {
    const char* verb = direction == Direction::up ? "start" : "stop";
    if (must_move(live, *service, direction)) TRY(print(text("{} {}\n", verb, live.graph().services[*service].name())));
    schedule.done(*service);
  }
  return {};
}

Result<int> change(const Invocation& call, rc::Live& live, const Selection& closed, char mode, bool prune,
                   Instant deadline) {
  const Selection nothing(closed.size());
  const Selection rest = prune ? inverse(closed) : nothing;
  Selection stopping = mode == 'u' ? rest : closed;

  if (mode != 'D') stopping = spare_essentials(live, stopping);

  EventLoop loop;
  TRY(loop.open({SIGCHLD}, [](const ReceivedSignal&) {}));
  block_signals({SIGPIPE});
  raise_descriptor_limit();
  Environment environment = TRY(live.environment());
  rc::Context context{loop, live, std::move(environment)};
  for (const auto& [selection, direction] :
       {std::pair(stopping, Direction::down), {mode == 'u' ? closed : rest, Direction::up}}) {
    if (call.has("dry-run")) {
      TRY(print_plan(live, selection, direction));
      continue;
    }
    rc::Transition transition(context, selection, direction);
    if (!complete(loop, transition, deadline))
      return fail(timed_out, failure(0, "timed out waiting for {}", transition.activity()));
    if (!transition.succeeded()) return incomplete;
  }
  return 0;
}

Result<int> run(const Invocation& call) {
  const std::string& verb = call.operands[0];
  const Strings verbs{"change", "start", "stop", "list", "listall", "diff", "help"};
  if (std::find(verbs.begin(), verbs.end(), verb) == verbs.end())
    return usage_error("unknown command {}{}", quote(verb), suggestion(verb, verbs));
  if (verb == "help") {
    TRY(print(help_text(s6_rc)));
    return 0;
  }
  report::set_verbosity(TRY(call.number("verbosity", 1)));
  const Instant deadline = deadline_after(TRY(call.duration("timeout", 0ms)));
  char mode = call.last_of("udD", 'u');
  if (verb == "start" || (verb == "stop" && mode == 'u')) mode = verb == "start" ? 'u' : 'd';
  const bool changes = verb == "change" || verb == "start" || verb == "stop";

  auto live = rc::Live::open(call.value("live").value_or(run_path("s6-rc")));
  if (!live) return fail(live.failed_with(EPROTO) ? bad_database : 111, within("no live state", live.error()));
  if (changes) {
    const auto locked = live->lock(call.has("block") ? deadline : now());
    if (locked.failed_with(EBUSY)) {
      return fail(call.has("block") ? timed_out : 111,
                  failure(0, "another transition, such as the boot, is under way; -b waits for it"));
    }
    TRY(locked);
  }
  if (verb == "diff") return diff(*live);

  const rc::Graph& graph = live->graph();
  auto selection = graph.select(call.operands_from(1));
  if (!selection) return fail(unknown_name, selection.error());
  for (size_t index = 0; call.has("active") && index < selection->size(); ++index) {
    if (live->record(index).counts_as_up()) (*selection)[index] = true;
  }
  const bool hide_essentials = call.last_of("eE", 'E') == 'e';
  if (verb == "list") return list(graph, mode == 'u' ? *selection : inverse(*selection), hide_essentials);
  const Selection closed = graph.closure(*selection, mode == 'u' ? Direction::up : Direction::down);
  if (verb == "listall") return list(graph, closed, hide_essentials);
  return change(call, *live, closed, mode, verb == "change" && call.has("prune"), deadline);
}

}  // namespace

constinit const Command s6_rc{
    .name = "s6-rc",
    .summary = "Start, stop and list the services of s6-rc.d, following their dependencies",
    .operands = "change|start|stop|list|listall|diff [NAME]...",
    .least_operands = 1,
    .most_operands = unlimited,
    .completes = Completes::services,
    .options = options,
    .details =
        "list prints the selection (with -d, everything else) and listall adds what must move with\n"
        "it. diff prints +NAME or -NAME where the supervisor wants a longrun otherwise than s6-rc.\n"
        "Exits 1 if a transition failed, 2 on timeout, 3 for an unknown name.",
    .run = run,
};

}  // namespace senary::commands
