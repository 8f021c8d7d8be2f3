#include "senary/operations/reloading.hpp"

#include <unistd.h>

#include <set>

#include "senary/account/acting_as.hpp"
#include "senary/protocol/control.hpp"
#include "senary/protocol/service_files.hpp"
#include "senary/rc/worker.hpp"
#include "senary/sys/processes.hpp"
#include "senary/sys/signals.hpp"

namespace senary::operations {
namespace {

/// The code of the errors for a service that has nothing to reload.
constexpr int nothing_to_reload = ESRCH;

/// The process itself if it handles the signal. Otherwise, if it is a shell, those behind it that do.
std::vector<pid_t> find_handlers(pid_t process, int signal) {
  const bool is_wrapper = is_shell(process);
  // A shell that ignores the signal, as mysqld_safe does, does nothing with it.
  if (handles_signal(process, signal) && !(is_wrapper && ignores_signal(process, signal))) return {process};
  const std::vector<ProcessInfo> children = is_wrapper ? live_children(process) : std::vector<ProcessInfo>();
  std::vector<pid_t> handlers;
  for (const ProcessInfo& child : children) {
    if (child.group != getpgid(process) && children.size() > 1) continue;
    for (const pid_t handler : find_handlers(child.pid, signal)) handlers.push_back(handler);
  }
  return handlers;
}

/// The signal would end a process that has no handler for it, such as the shell in front of the program.
Result<> signal_handlers(const ServiceDir& service, pid_t leader) {
  const auto signal = static_cast<int>(*TRY(read_number(service.settings(), "reload-signal")));
  const auto handlers = find_handlers(leader, signal);
  if (handlers == std::vector{leader}) return service.send("l");
  if (handlers.empty()) {
    return failure(nothing_to_reload,
                   "it has no handler for {}, which would end it; restart it, or give it another "
                   "--reload-signal",
                   signal_name(signal));
  }
  // The pid came from a file, which is only as trustworthy as its owner.
  const uid_t owner = TRY(inspect(service.fd(), "supervise/status", Links::refuse)).st_uid;
  for (const pid_t handler : handlers)
    TRY(owner == 0 ? send_signal(handler, signal) : send_signal_as(owner, handler, signal));
  return {};
}

Result<> signal_longrun(const ServiceDir& service) {
  const control::Diagnosis found = control::examine(service);
  if (found.state == control::State::unknown) return Error{EACCES, found.note};
  // One that is not ready may have no handler yet, and the signal would end it.
  if (found.pid == 0 || found.state != control::State::up)
    return failure(nothing_to_reload, "it is not up, but {}", name_of(found.state));
  if (service.under_senary())
    return service.settings().flag("flag-stop-group") ? signal_handlers(service, found.pid) : service.send("l");
  // Stock s6 has had the letter only since 2.14, and ignores one that it does not know.
  const auto signal = static_cast<int>(*TRY(read_number(service.settings(), "reload-signal")));
  return service.send(std::string(1, letter_of_signal(signal).value_or('l')));
}

Result<> check_oneshot(const rc::Live& live, size_t service) {
  if (live.graph().services[service].definition.reload.empty())
    return failure(nothing_to_reload, "it is a oneshot with no reload file");
  if (live.record(service).state != rc::State::up) return failure(nothing_to_reload, "it is not up");
  return {};
}

int complain(const std::string& name, const std::string& cause) {
  report::error(failure(0, "unable to reload {}: {}", name, cause));
  return 1;
}

Result<int> run_oneshots(rc::Worker& worker, rc::Live& live, const Strings& names) {
  const auto enrolled = live.enrol();
  if (enrolled.failed_with(EACCES))
    return failure(EACCES, "only the user that /init runs as can reload the oneshot {}", names[0]);
  TRY(enrolled);
  TRY(worker.open(&live));
  int code = 0;
  TRY(worker.reload(names, [&](const std::string& name, const std::string& problem) {
    if (!problem.empty()) code = complain(name, problem);
  }));
  return code;
}

}  // namespace

int reload_services(ServiceList& list, const Strings& names, Instant deadline) {
  int code = 0;
  std::set<std::string> done;
  Strings oneshots;
  for (const auto& name : names) {
    auto entries = list.find_all({name});
    if (!entries) code = complain(name, entries.error().message);
    const bool is_bundle = entries && !list.find(name);
    size_t passed_over = 0;
    for (size_t index = 0; entries && index < entries->size(); ++index) {
      const Entry& entry = (*entries)[index];
      if (!done.insert(entry.name).second) continue;
      const auto reloaded = entry.dir ? signal_longrun(*entry.dir) : check_oneshot(*list.live(), *entry.node);
      if (reloaded && !entry.dir) oneshots.push_back(entry.name);
      if (is_bundle && reloaded.failed_with(nothing_to_reload)) {
        if (++passed_over == entries->size()) code = complain(name, "none of its services has anything to reload");
      } else if (!reloaded) {
        code = complain(entry.name, reloaded.error().message);
      }
    }
  }
  if (oneshots.empty()) return code;
  return std::max(code, rc::Worker::run({.deadline = deadline, .attended = true}, [&](rc::Worker& worker) {
                    const auto outcome = run_oneshots(worker, *list.live(), oneshots);
                    if (!outcome) report::error(outcome.error());
                    return outcome ? *outcome : 1;
                  }));
}

}  // namespace senary::operations
