#include "senary/definitions/service_spec.hpp"

#include "senary/protocol/command_line.hpp"

namespace senary::definitions {
namespace {

/// Some of these run as root after an env file has set PATH, so all are named by their paths.
constexpr const char* senary = "/command/senary";
constexpr const char* notification_fd = "3";

/// execline needs no shell in the image, and substitutes nothing unless it is asked to.
std::string script(const std::string& lines) { return "#!/command/execlineb -P\n" + lines; }

std::string line(Strings words) {
  for (auto& word : words) word = quote_word(word);
  return join(words, " ") + '\n';
}

std::string environment_line(const ServiceSpec& spec) {
  Strings words{senary, "with-env"};
  if (spec.directory.empty()) words.emplace_back("--workdir");
  for (const auto& file : spec.env_files) {
    const bool is_in_cwd = !file.starts_with('/') && !spec.directory.empty();
    words.insert(words.end(), {"--file", is_in_cwd ? text("{}/{}", spec.directory, file) : file});
  }
  for (const auto& name : spec.secrets) words.insert(words.end(), {"--secret", name});
  words.emplace_back("--");
  return words.size() == 3 ? "" : line(words);
}

bool is_ready_with_pid_file(const ServiceSpec& spec) {
  return !spec.pid_file.empty() && !spec.uses_sd_notify && spec.ready_target.empty();
}

/// Each line executes the next. The scheduler comes early, so that each run reads its secrets anew.
std::string chain(const ServiceSpec& spec) {
  std::string lines = line({"/command/with-contenv"});
  if (!spec.log_dir.empty()) lines += line({"/command/fdmove", "-c", "2", "1"});
  if (!spec.schedule.empty()) {
    Strings words{senary, "schedule", spec.schedule, "--"};
    if (!spec.stop_signal.empty()) words.insert(words.begin() + 2, {"--stop-signal", spec.stop_signal});
    lines += line(words);
  }
  if (spec.uses_sd_notify) lines += line({"/command/s6-notify-fd-from-socket", "-3", notification_fd});
  lines += environment_line(spec);
  if (!spec.user.empty()) lines += line({senary, "run-as", spec.user});
  if (!spec.directory.empty()) lines += line({"/command/execline-cd", spec.directory});
  if (!spec.pid_file.empty()) {
    Strings words{"/command/s6-background-watch", "--", spec.pid_file};
    if (is_ready_with_pid_file(spec)) words.insert(words.begin() + 1, {"-d", notification_fd});
    lines += line(words);
  }
  return lines + line(spec.command);
}

}  // namespace

DefinitionFiles service_files_of(const ServiceSpec& spec) {
  DefinitionFiles files{{"type", spec.is_oneshot ? "oneshot\n" : "longrun\n"}, {"dependencies.d/base", ""}};
  const auto set = [&](const char* file, const std::string& value) {
    if (!value.empty()) files[file] = value + '\n';
  };
  for (const auto& need : spec.needs) files["dependencies.d/" + need] = "";
  set("condition-env", spec.condition);
  if (spec.is_oneshot) {
    files["up"] = chain(spec);
    return files;
  }
  files["run"] = script(chain(spec));
  if (!spec.ready_target.empty()) files["ready-check"] = script(line({senary, "probe", "--quiet", spec.ready_target}));
  if (!spec.health_target.empty()) files["health-check"] = script(line({senary, "probe", spec.health_target}));
  if (spec.uses_sd_notify || is_ready_with_pid_file(spec)) set("notification-fd", notification_fd);
  if (spec.is_critical) files["flag-critical"] = "";
  if (spec.kills_leftovers) files["flag-kill-leftovers"] = "";
  set("reload-signal", spec.reload_signal);
  if (spec.backoff) set("restart-backoff", text("{} {}", spec.backoff->least.count(), spec.backoff->most.count()));
  if (spec.stop_timeout) set("timeout-kill", text("{}", spec.stop_timeout->count()));
  if (spec.schedule.empty()) set("down-signal", spec.stop_signal);
  if (!spec.log_dir.empty()) set("producer-for", spec.logger_name());
  set("instances", spec.instances);
  return files;
}

DefinitionFiles logger_files_of(const ServiceSpec& spec) {
  Strings entering{senary, "with-log-dir", spec.log_dir};
  if (!spec.user.empty()) entering.insert(entering.begin() + 2, {"--user", spec.user});
  const std::string lines = line({"/command/with-contenv"}) + line(entering) +
                            line({"/command/s6-log", "-b", "n20", "s1000000", "T", spec.log_dir});
  DefinitionFiles files{
      {"type", "longrun\n"}, {"dependencies.d/base", ""}, {"consumer-for", spec.name + '\n'}, {"run", script(lines)}};
  if (!spec.condition.empty()) files["condition-env"] = spec.condition + '\n';
  return files;
}

}  // namespace senary::definitions
