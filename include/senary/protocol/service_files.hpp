#pragma once

#include <array>
#include <csignal>

#include "senary/protocol/settings.hpp"

namespace senary {

/// A file that a service's author may write. Reading, copying, `senary check` and the manual all follow from the table
/// of these below.
struct ServiceFile {
  enum Type {
    script,
    /// Only its presence counts.
    flag,
    number,
    /// Milliseconds, where 0 means no limit.
    timeout,
    /// Milliseconds, at least 1.
    interval,
    descriptor,
    signal,
    backoff,
    variable,
    user,
    /// One name, or a list of them.
    names,
    command_line,
    /// A number, or `${VARIABLE:-DEFAULT}`.
    count,
    directory,
  };
  enum Place {
    /// The supervisor reads it, and /init copies it from a definition.
    copied,
    /// The supervisor reads it, but a definition cannot have it.
    live_only,
    /// It is read from the definition at boot.
    definition_only,
  };
  enum Origin { s6, senary };

  const char* name;
  Type type;
  Place place;
  Origin origin;
  /// The value of a numeric file that is absent or invalid.
  std::optional<unsigned> fallback;
  const char* help;
};

inline constexpr auto service_files = [] {
  using enum ServiceFile::Type;
  using enum ServiceFile::Place;
  constexpr auto s6 = ServiceFile::s6;
  constexpr auto own = ServiceFile::senary;
  constexpr auto none = std::nullopt;
  return std::to_array<ServiceFile>({
      {"run", script, copied, s6, none, "The service. It starts in its directory and a new session, and gets its name"},
      {"finish", script, copied, s6, none, "Runs after `run` dies. Exit 125 keeps the service down"},
      {"down", flag, live_only, s6, none, "Do not start until asked"},
      {"notification-fd", descriptor, copied, s6, none, "The service is ready once it writes a newline there"},
      {"lock-fd", descriptor, copied, s6, none, "`run` gets a lock there, and waits while an earlier one holds it"},
      {"timeout-kill", timeout, copied, s6, 0, "SIGKILL follows a stop command after this long"},
      {"timeout-finish", timeout, copied, s6, default_finish_timeout.count(), "`finish` gets SIGKILL after this long"},
      {"flag-timeout-killpg", flag, copied, s6, none, "`timeout-kill` kills the whole process group"},
      {"down-signal", signal, copied, s6, SIGTERM, "What `s6-svc -d` and `-r` send"},
      {"reload-signal", signal, copied, s6, SIGHUP, "What `s6-svc -l` and `s6-rc reload` send"},
      {"max-death-tally", number, copied, s6, 100, "How many deaths are remembered, at most 4096"},
      {"flag-newpidns", flag, copied, s6, none, "`run` starts in a new PID namespace"},
      {"data", directory, copied, s6, none,
       "The service's own files. `senary apply` replaces them, so keep no state there"},
      {"env", directory, copied, s6, none, "Likewise, by custom for `s6-envdir`"},
      {"instance", directory, copied, s6, none, "For s6's instance tools"},
      {"instances", directory, copied, s6, none, "Likewise, if it is a directory"},
      {"log", directory, live_only, s6, none, "A service that reads this one's stdout"},
      {"flag-on-demand", flag, live_only, own, none,
       "In `log`: run only from the first output until the service stops"},
      {"restart-backoff", backoff, copied, own, none, "`MIN MAX`: the delay after a crash doubles from MIN to MAX"},
      {"restart-limit", number, copied, own, none, "Give up after this many restarts for crashes in a row"},
      {"restart-code", number, copied, own, none, "`run` exits with this code to be restarted, which is no crash"},
      {"flag-critical", flag, copied, own, none,
       "A crash stops the container, as does a oneshot's failure; with `restart-limit`, giving up does"},
      {"condition-env", variable, copied, own, none,
       "Skip the service unless this variable is `1`, `true`, `yes` or `on`"},
      {"run-as", user, copied, own, none, "`run`, the checks and a oneshot's commands start as this user"},
      {"ready-check", script, copied, own, none, "It is polled until it succeeds, and the service is then ready"},
      {"flag-patient-check", flag, copied, own, none, "`ready-check` keeps trying by itself, and so has no time limit"},
      {"health-check", script, copied, own, none, "Three failures in a row restart the service"},
      {"health-interval", interval, copied, own, 10000, "The time between health checks"},
      {"flag-await-health", flag, copied, own, none,
       "`health-check` is polled until it passes in this run, and only then do its failures count"},
      {"flag-stop-group", flag, copied, own, none,
       "When `run` dies, its process group is [stopped from the top down](services.md#stopping) and waited for"},
      {"flag-relay-output", flag, copied, own, none,
       "It writes to pipes of its own, and `/init` [keeps its last lines](operations.md#senary-logs)"},
      {"flag-kill-leftovers", flag, copied, own, none, "When `run` dies, its process group is killed"},
      {"flag-restart-if-signalled", flag, copied, own, none,
       "A run that exits 0 because a command signalled it is restarted, even if `finish` exits 125"},
      {"flag-may-end", flag, copied, own, none, "If `run` exits 0 and `finish` keeps it down, it is `done`"},
      {"pipe-to", names, live_only, own, none, "Written by `/init`: the service beside this one that reads its stdout"},
      {"flag-piped-input", flag, live_only, own, none, "Written by `/init`: the mark of such a reader"},
      {"type", names, definition_only, s6, none, "`longrun`, `oneshot` or `bundle`"},
      {"contents", names, definition_only, s6, none, "A bundle's members; `contents.d/` has a file for each instead"},
      {"dependencies", names, definition_only, s6, none, "What must be up first; likewise `dependencies.d/`"},
      {"after", names, definition_only, own, none,
       "What it starts after and stops before, if both start or both stop; likewise `after.d/`"},
      {"flag-manual", flag, definition_only, own, none, "It is not part of `user`, and `senary check` does not mind"},
      {"up", command_line, definition_only, s6, none, "What starts a oneshot"},
      {"down", command_line, definition_only, s6, none, "What stops it"},
      {"reload", command_line, definition_only, s6, none, "What `s6-rc reload` runs for it"},
      {"timeout-up", timeout, definition_only, s6, 0, "A start fails after this long"},
      {"timeout-down", timeout, definition_only, s6, 0, "A stop fails after this long"},
      {"producer-for", names, definition_only, s6, none, "The longrun that reads this one's stdout"},
      {"consumer-for", names, definition_only, s6, none, "The longruns whose stdout this one reads"},
      {"pipeline-name", names, definition_only, s6, none, "In the last consumer: a bundle of the whole pipeline"},
      {"instances", count, definition_only, own, none, "How many [copies](services.md#instances) of a longrun to make"},
      {"flag-essential", flag, definition_only, s6, none, "Only `s6-rc -D` and the shutdown stop it"},
  });
}();

/// The first row of that name, or null.
constexpr const ServiceFile* find_service_file(std::string_view name) {
  for (const ServiceFile& file : service_files) {
    if (name == file.name) return &file;
  }
  return nullptr;
}

/// A row of the table. It is made from a literal name, and one that the table lacks does not compile.
class Setting {
 public:
  consteval Setting(const char* name) : file_(*find_service_file(name)) {}
  constexpr Setting(const ServiceFile& file) : file_(file) {}
  const ServiceFile* operator->() const { return &file_; }

 private:
  const ServiceFile& file_;
};

/// The value of a number, timeout, interval, descriptor or signal, or its default if the file is absent.
Result<std::optional<unsigned>> read_number(const SettingsReader& reader, Setting file);

/// The same for a timeout or an interval, where an invalid file gives the default too.
Millis duration_or_default(const SettingsReader& reader, Setting file);

/// Fails if the file is there and its content does not suit its type. Whether a user exists is not looked into.
Result<> validate(const SettingsReader& reader, Setting file);

}  // namespace senary
