#include "senary/definitions/recipe.hpp"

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

std::string environment_line(const Recipe& recipe) {
  Strings words{senary, "with-env"};
  if (recipe.directory.empty()) words.emplace_back("--workdir");
  for (const auto& file : recipe.env_files) {
    const bool is_in_cwd = !file.starts_with('/') && !recipe.directory.empty();
    words.insert(words.end(), {"--file", is_in_cwd ? text("{}/{}", recipe.directory, file) : file});
  }
  for (const auto& name : recipe.secrets) words.insert(words.end(), {"--secret", name});
  words.emplace_back("--");
  return words.size() == 3 ? "" : line(words);
}

bool is_ready_with_pid_file(const Recipe& recipe) {
  return !recipe.pid_file.empty() && !recipe.uses_sd_notify && recipe.ready_target.empty();
}

/// Each line executes the next. The scheduler comes early, so that each run reads its secrets anew.
std::string chain(const Recipe& recipe) {
  std::string lines = line({"/command/with-contenv"});
  if (!recipe.log_dir.empty()) lines += line({"/command/fdmove", "-c", "2", "1"});
  if (!recipe.schedule.empty()) {
    Strings words{senary, "schedule", recipe.schedule, "--"};
    if (!recipe.stop_signal.empty()) words.insert(words.begin() + 2, {"--stop-signal", recipe.stop_signal});
    lines += line(words);
  }
  if (recipe.uses_sd_notify) lines += line({"/command/s6-notify-fd-from-socket", "-3", notification_fd});
  lines += environment_line(recipe);
  if (!recipe.user.empty()) lines += line({senary, "run-as", recipe.user});
  if (!recipe.directory.empty()) lines += line({"/command/execline-cd", recipe.directory});
  if (!recipe.pid_file.empty()) {
    Strings words{"/command/s6-background-watch", "--", recipe.pid_file};
    if (is_ready_with_pid_file(recipe)) words.insert(words.begin() + 1, {"-d", notification_fd});
    lines += line(words);
  }
  return lines + line(recipe.command);
}

}  // namespace

DefinitionFiles service_files_of(const Recipe& recipe) {
  DefinitionFiles files{{"type", recipe.is_oneshot ? "oneshot\n" : "longrun\n"}, {"dependencies.d/base", ""}};
  const auto set = [&](const char* file, const std::string& value) {
    if (!value.empty()) files[file] = value + '\n';
  };
  for (const auto& need : recipe.needs) files["dependencies.d/" + need] = "";
  set("condition-env", recipe.condition);
  if (recipe.is_oneshot) {
    files["up"] = chain(recipe);
    return files;
  }
  files["run"] = script(chain(recipe));
  if (!recipe.ready_target.empty())
    files["ready-check"] = script(line({senary, "probe", "--quiet", recipe.ready_target}));
  if (!recipe.health_target.empty()) files["health-check"] = script(line({senary, "probe", recipe.health_target}));
  if (recipe.uses_sd_notify || is_ready_with_pid_file(recipe)) set("notification-fd", notification_fd);
  if (recipe.is_critical) files["flag-critical"] = "";
  if (recipe.kills_leftovers) files["flag-kill-leftovers"] = "";
  set("reload-signal", recipe.reload_signal);
  if (recipe.backoff)
    set("restart-backoff", text("{} {}", recipe.backoff->least.count(), recipe.backoff->most.count()));
  if (recipe.stop_timeout) set("timeout-kill", text("{}", recipe.stop_timeout->count()));
  if (recipe.schedule.empty()) set("down-signal", recipe.stop_signal);
  if (!recipe.log_dir.empty()) set("producer-for", recipe.logger_name());
  set("instances", recipe.instances);
  return files;
}

DefinitionFiles logger_files_of(const Recipe& recipe) {
  Strings entering{senary, "with-log-dir", recipe.log_dir};
  if (!recipe.user.empty()) entering.insert(entering.begin() + 2, {"--user", recipe.user});
  const std::string lines = line({"/command/with-contenv"}) + line(entering) +
                            line({"/command/s6-log", "-b", "n20", "s1000000", "T", recipe.log_dir});
  DefinitionFiles files{
      {"type", "longrun\n"}, {"dependencies.d/base", ""}, {"consumer-for", recipe.name + '\n'}, {"run", script(lines)}};
  if (!recipe.condition.empty()) files["condition-env"] = recipe.condition + '\n';
  return files;
}

}  // namespace senary::definitions
