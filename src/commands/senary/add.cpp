#include <algorithm>

#include "senary/commands/catalog.hpp"
#include "senary/definitions/instances.hpp"
#include "senary/definitions/service_spec.hpp"
#include "senary/launch/probe.hpp"
#include "senary/launch/schedule.hpp"
#include "senary/sys/signals.hpp"

namespace senary::commands {
namespace {

constexpr size_t longest_name = 200;
/// Well below what a definition's file may hold, even if every byte has to be escaped.
constexpr size_t longest_command = size_t{128} << 10U;

constexpr auto options = std::to_array<Option>({
    {0, "once", nullptr, "Run it once at the boot, and let its dependants wait for its success"},
    {0, "needs", "NAME,...", "Start it after these; may be repeated"},
    {0, "user", "USER", "Run it as this user, or user:group"},
    {0, "cwd", "DIR", "Run it there (default: the container's working directory)"},
    {0, "ready", "TARGET", "It is ready once `senary probe TARGET` passes"},
    {0, "health", "TARGET", "Restart it when TARGET fails three times in a row"},
    {0, "sd-notify", nullptr, "It is ready once it says so through sd_notify"},
    {0, "pid-file", "FILE", "It goes into the background, and writes its pid there"},
    {0, "critical", nullptr, "Stop the container if it crashes"},
    {0, "if", "VARIABLE", "Skip it unless this variable is 1, true or yes"},
    {0, "backoff", "MIN,MAX", "Double the delay after each crash, from MIN to MAX"},
    {0, "stop-signal", "SIGNAL", "Stop it with this signal (default: SIGTERM)"},
    {0, "stop-timeout", "TIME", "Kill it if it has not stopped after this long"},
    {0, "reload-signal", "SIGNAL", "What senary reload sends it (default: SIGHUP)"},
    {0, "kill-leftovers", nullptr, "When it ends, kill the workers that it has left behind"},
    {0, "log", "DIR", "Keep its output in rotated files there"},
    {0, "secret", "NAME", "Give it this secret as a variable; may be repeated"},
    {0, "env-file", "FILE", "Give it the variables of this .env file; may be repeated"},
    {0, "schedule", "SPEC", "Run it at these times; see senary schedule"},
    {0, "instances", "COUNT", "Run this many copies: a number, or ${VARIABLE:-NUMBER}"},
    {0, "replace", nullptr, "Replace a definition of that name"},
    {0, "root", "DIR", "Write into the image that lies there"},
});

/// An option, and those that make no sense beside it.
constexpr std::array<std::pair<const char*, const char*>, 4> conflicts{{
    {"once",
     "ready health sd-notify pid-file critical backoff stop-signal stop-timeout reload-signal kill-leftovers "
     "log schedule instances"},
    {"schedule", "ready health sd-notify pid-file critical backoff reload-signal kill-leftovers"},
    {"sd-notify", "ready"},
    {"pid-file", "kill-leftovers"},
}};

bool has_control_character(std::string_view value) { return printable(value) != value; }

Result<> check_name(const std::string& name) {
  const bool is_valid = !name.empty() && name.size() <= longest_name && !has_control_character(name) &&
                        name.find_first_of("/, ") == std::string::npos && name.find_first_of(".#-") != 0 &&
                        !name.starts_with("s6rc-") && !name.starts_with("s6-rc-");
  if (is_valid) return {};
  return failure(
      EINVAL,
      "invalid name {}: it has up to {} bytes, no slash, comma or blank, and does not start with . # - s6rc- "
      "or s6-rc-",
      quote(name), longest_name);
}

Result<> check_variable(const char* option, const std::string& name) {
  if (is_variable_name(name)) return {};
  // Someone may have typed NAME=VALUE, and the value may be a secret.
  return failure(EINVAL, "--{} needs only the name of a variable: letters, digits and _, with no digit first", option);
}

Result<> check_target(const char* option, const std::string& written) {
  const launch::Target target = TRY(launch::parse_target(written));
  if (target.path.starts_with('/') || (target.kind == launch::Target::Kind::socket && target.path.starts_with('@')))
    return {};
  return failure(EINVAL, "--{} needs an absolute path in {}", option, quote(written));
}

Result<Millis> parse_time(const char* option, const std::string& written) {
  const auto time = parse_duration(written, 1ms);
  if (time && time->count() <= UINT32_MAX) return *time;
  return failure(EINVAL, "--{} needs milliseconds or a time such as 30s, up to 49 days, not {}", option,
                 quote(written));
}

Result<Backoff> parse_backoff(const std::string& written) {
  const Strings bounds = split(written, ", :");
  if (bounds.size() == 1 || bounds.size() == 2) {
    const Millis least = TRY(parse_time("backoff", bounds.front()));
    const Millis most = TRY(parse_time("backoff", bounds.back()));
    if (least > 0ms && least <= most) return Backoff{.least = least, .most = most};
  }
  return failure(EINVAL, "--backoff needs MIN,MAX with MIN from 1 ms to MAX, such as 1s,30s, not {}", quote(written));
}

Result<std::string> normal_signal_name(const std::string& written) {
  const auto signal = parse_signal(written);
  if (!signal || *signal == 0) return failure(EINVAL, "unknown signal {}", quote(written));
  return signal_name(*signal);
}

Result<> check_options(const Invocation& call) {
  for (const auto& [option, others] : conflicts) {
    for (const auto& other : call.has(option) ? split(others) : Strings()) {
      if (call.has(other)) return failure(EINVAL, "--{} does not go with --{}", other, option);
    }
  }
  for (const auto& [option, value] : call.options) {
    const std::string_view name = option->name;
    if (option->value != nullptr && value.empty()) return failure(EINVAL, "--{} needs a value", name);
    if (name == "secret" || name == "if") TRY(check_variable(option->name, value));
    if (name == "ready" || name == "health") TRY(check_target(option->name, value));
    if (name == "schedule") TRY(launch::parse_schedule(value));
    if (name == "instances") TRY(definitions::parse_instance_count(value));
    if ((name == "cwd" || name == "log") && !value.starts_with('/'))
      return failure(EINVAL, "--{} needs an absolute path, not {}", name, quote(value));
    const Strings parts = split(value, ":");
    if (name == "user" &&
        (parts.size() > 2 || join(parts, ":") != value || split(value).size() != 1 || value[0] == '-'))
      return failure(EINVAL, "--user needs a user or user:group, not {}", quote(value));
    const bool may_repeat = name == "needs" || name == "secret" || name == "env-file" || option->value == nullptr;
    if (!may_repeat && call.value(name) != value) return failure(EINVAL, "--{} is given twice", name);
  }
  if (call.has("instances") && call.has("pid-file")) return failure(EINVAL, "instances cannot share a --pid-file");
  return {};
}

Result<definitions::ServiceSpec> read_spec(const Invocation& call) {
  if (call.operands_before_dashes != 1) return failure(EINVAL, "give one NAME, and put -- before the program");
  TRY(check_name(call.operands[0]));
  TRY(check_options(call));
  const auto value = [&](const char* name) { return call.value(name).value_or(""); };
  definitions::ServiceSpec spec{.name = call.operands[0],
                                .command = call.operands_from(1),
                                .is_oneshot = call.has("once"),
                                .needs = split(join(call.values("needs"), ","), ", "),
                                .user = value("user"),
                                .directory = value("cwd"),
                                .ready_target = value("ready"),
                                .health_target = value("health"),
                                .uses_sd_notify = call.has("sd-notify"),
                                .pid_file = value("pid-file"),
                                .is_critical = call.has("critical"),
                                .kills_leftovers = call.has("kill-leftovers"),
                                .condition = value("if"),
                                .log_dir = value("log"),
                                .secrets = call.values("secret"),
                                .env_files = call.values("env-file"),
                                .schedule = value("schedule"),
                                .instances = value("instances")};
  if (spec.command[0].empty()) return failure(EINVAL, "the program's name is empty");
  if (join(spec.command, " ").size() > longest_command)
    return failure(EINVAL, "the command is longer than the limit of {} bytes; put it in a script", longest_command);
  for (const auto& need : spec.needs) TRY(check_name(need));
  if (call.has("backoff")) spec.backoff = TRY(parse_backoff(value("backoff")));
  if (call.has("stop-timeout")) spec.stop_timeout = TRY(parse_time("stop-timeout", value("stop-timeout")));
  if (call.has("stop-signal")) spec.stop_signal = TRY(normal_signal_name(value("stop-signal")));
  if (call.has("reload-signal")) spec.reload_signal = TRY(normal_signal_name(value("reload-signal")));
  return spec;
}

void warn_of_likely_slips(const definitions::ServiceSpec& spec) {
  const std::string& program = spec.command[0];
  if (program.substr(0, program.find('/')).find_first_of(" =") != std::string::npos)
    report::warning(
        "no shell reads the command, so its first word is taken whole as a program's name; see env or sh -c");
  if (spec.stop_timeout > 0ms && spec.stop_timeout < 1s)
    report::warning("--stop-timeout is {} ms; for seconds, add an s", spec.stop_timeout->count());
}

Result<int> run(const Invocation& call) {
  const auto spec = read_spec(call);
  if (!spec) return usage_error("{}", spec.error().message);
  std::string root = call.value("root").value_or("");
  if (!root.empty() && !is_directory(cwd, root)) return usage_error("--root needs a directory, not {}", quote(root));
  while (root.ends_with('/')) root.pop_back();
  const auto added = definitions::add_service(*spec, root, call.has("replace"));
  if (added.failed_with(ELOOP)) return usage_error("{}", added.error().message);
  TRY(added);
  warn_of_likely_slips(*spec);
  return 0;
}

}  // namespace

constinit const Command senary_add{
    .name = "senary add",
    .group = "Images and accounts",
    .summary = "Write the definition of a service",
    .operands = "NAME -- PROGRAM [ARGUMENT]...",
    .least_operands = 2,
    .most_operands = unlimited,
    .completes = Completes::files,
    .options = options,
    .details =
        "For a Dockerfile: the service starts at the next boot or senary apply, with the container's variables.\n"
        "No shell reads PROGRAM's words. A time is milliseconds, or has a unit as in 30s.\nExits 1 if NAME is taken.",
    .run = run,
};

}  // namespace senary::commands
