#pragma once

#include <variant>

#include "senary/protocol/settings.hpp"
#include "senary/sys/environment.hpp"

namespace senary::launch {

/// A service as `senary add` is told of it. Every value has been checked, and an empty one is absent.
struct ServiceSpec {
  std::string name = {};
  Strings command = {};
  bool is_oneshot = false;
  /// In byte order, and without `base`, which every added service needs.
  Strings needs = {};
  Strings after = {};
  bool is_manual = false;
  std::string user = {};
  std::string directory = {};
  std::string ready_target = {};
  std::string ready_command = {};
  std::string health_target = {};
  std::string health_command = {};
  bool uses_sd_notify = false;
  std::string pid_file = {};
  /// `on-failure` or `never`.
  std::string restart = {};
  std::string restart_limit = {};
  bool is_critical = false;
  std::string condition = {};
  std::optional<Backoff> backoff = std::nullopt;
  std::optional<int> stop_signal = std::nullopt;
  std::optional<Millis> stop_timeout = std::nullopt;
  std::optional<int> reload_signal = std::nullopt;
  bool kills_leftovers = false;
  std::string log_dir = {};
  /// NAME=VALUE, with each name once.
  Strings variables = {};
  Strings secrets = {};
  Strings env_files = {};
  std::string schedule = {};
  std::optional<Millis> timeout = std::nullopt;
  std::string instances = {};

  std::string logger_name() const { return name + "-log"; }
  bool operator==(const ServiceSpec&) const = default;
};

/// A row of the one table from which the options of `senary add` are parsed, checked, explained, written and read back.
struct SpecOption {
  /// The type of the member decides how a value is read. Only a list may be given more than once.
  using Field = std::variant<bool ServiceSpec::*, std::string ServiceSpec::*, Strings ServiceSpec::*,
                             std::optional<Millis> ServiceSpec::*, std::optional<int> ServiceSpec::*,
                             std::optional<Backoff> ServiceSpec::*>;
  /// What a text has to be.
  enum Form { any, names, user, absolute_path, target, variable, schedule, count, number, assignment, policy };

  const char* name;
  /// What its value is called; nullptr if it takes none.
  const char* value;
  Field field;
  /// The file of the definition that stores it. In a script it is one line among others.
  const char* file;
  const char* help;
  Form form = any;
  /// The options that make no sense beside it.
  const char* conflicts = "";

  /// Whether `${NAME}` in its value stands for a variable.
  bool expands() const { return is_listed(name, "env user cwd ready health schedule log env-file pid-file"); }
};

/// Where `log` is stored: in the `run` of the service's logger.
inline constexpr const char* logger_script = "log/run";

inline constexpr auto spec_options = [] {
  using Spec = ServiceSpec;
  using enum SpecOption::Form;
  return std::to_array<SpecOption>({
      {"once", nullptr, &Spec::is_oneshot, "type",
       "Run it once at the boot, and let its dependants wait for its success", any,
       "ready ready-cmd health health-cmd sd-notify pid-file backoff stop-signal stop-timeout reload-signal "
       "kill-leftovers log schedule instances restart restart-limit"},
      {"needs", "NAME,...", &Spec::needs, "dependencies.d", "Start it after these; may be repeated", names},
      {"after", "NAME,...", &Spec::after, "after.d", "Only keep the order with these, at a start and a stop", names},
      {"manual", nullptr, &Spec::is_manual, "flag-manual", "Leave it down until senary start"},
      {"user", "USER", &Spec::user, "run", "Run it as this user, or user:group", user},
      {"cwd", "DIR", &Spec::directory, "run", "Run it there (default: the container's working directory)",
       absolute_path},
      {"ready", "TARGET", &Spec::ready_target, "ready-check", "It is ready once `senary probe TARGET` passes", target,
       "ready-cmd"},
      {"ready-cmd", "LINE", &Spec::ready_command, "ready-check", "It is ready once this line of sh succeeds"},
      {"health", "TARGET", &Spec::health_target, "health-check",
       "Restart it when TARGET has passed, and then fails three times in a row", target, "health-cmd"},
      {"health-cmd", "LINE", &Spec::health_command, "health-check", "The same for a line of sh"},
      {"sd-notify", nullptr, &Spec::uses_sd_notify, "run", "It is ready once it says so through sd_notify", any,
       "ready ready-cmd"},
      {"pid-file", "FILE", &Spec::pid_file, "run", "It starts a daemon, which writes its pid there", any,
       "kill-leftovers instances"},
      {"restart", "WHEN", &Spec::restart, "finish", "always (the default), on-failure or never", policy, "schedule"},
      {"restart-limit", "N", &Spec::restart_limit, "restart-limit", "Give up after N restarts for crashes in a row",
       number, "schedule"},
      {"critical", nullptr, &Spec::is_critical, "flag-critical", "Stop the container if it crashes or fails"},
      {"if", "VARIABLE", &Spec::condition, "condition-env", "Skip it unless this variable is 1, true or yes", variable},
      {"backoff", "MIN,MAX", &Spec::backoff, "restart-backoff", "Double the delay after each crash, from MIN to MAX"},
      {"stop-signal", "SIGNAL", &Spec::stop_signal, "down-signal", "Stop it with this signal (default: SIGTERM)"},
      {"stop-timeout", "TIME", &Spec::stop_timeout, "timeout-kill", "Wait this long for its stop, and then kill it"},
      {"reload-signal", "SIGNAL", &Spec::reload_signal, "reload-signal",
       "What senary reload sends it (default: SIGHUP)"},
      {"kill-leftovers", nullptr, &Spec::kills_leftovers, "flag-kill-leftovers",
       "When it ends, kill at once what it has left behind"},
      {"log", "DIR", &Spec::log_dir, logger_script, "Keep its output in rotated files there", absolute_path},
      {"env", "NAME=VALUE", &Spec::variables, "run", "Give it this variable; may be repeated", assignment},
      {"secret", "NAME", &Spec::secrets, "run", "Give it this secret as a variable; may be repeated", variable},
      {"env-file", "FILE", &Spec::env_files, "run", "Give it the variables of this .env file; may be repeated"},
      {"schedule", "SPEC", &Spec::schedule, "run", "Run it at these times; see senary schedule", schedule,
       "ready ready-cmd health health-cmd sd-notify pid-file critical backoff reload-signal kill-leftovers"},
      {"timeout", "TIME", &Spec::timeout, "run", "End a run of --once or --schedule after this long", any,
       "sd-notify pid-file"},
      {"instances", "COUNT", &Spec::instances, "instances", "Run this many copies: a number, or ${VARIABLE:-NUMBER}",
       count},
  });
}();

const SpecOption* find_spec_option(std::string_view name);

/// How a time is written. The files that the supervisor reads hold bare milliseconds. Where people type, a small bare
/// number is refused, since they may mean seconds.
enum class Times { typed, milliseconds };

/// Checks a value, which is empty for a flag, and stores it. An error's message is to follow the option's name.
Result<> set_option(ServiceSpec& spec, const SpecOption& option, const std::string& value, Times times = Times::typed);

/// Takes an option away, or with an `item` only that of a list: a name, a variable or a file. Returns whether it was
/// there.
bool unset_option(ServiceSpec& spec, const SpecOption& option, const std::optional<std::string>& item = std::nullopt);

/// Replaces the variables in an option's values, and checks the results. An error names the option. `--env` is not
/// among these, since each of its values may use the earlier ones.
Result<> expand_option(ServiceSpec& spec, const SpecOption& option, const Environment& variables);

/// What `set_option` would have to be given to arrive at `spec`; nothing if the option is absent.
Strings values_of(const ServiceSpec& spec, const SpecOption& option, Times times = Times::typed);

Result<> check_service_name(const std::string& name);
Result<> check_command(const Strings& command);
/// Fails if two options of the spec do not go together.
Result<> check_conflicts(const ServiceSpec& spec);

}  // namespace senary::launch
