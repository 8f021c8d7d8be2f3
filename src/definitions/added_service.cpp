#include "senary/definitions/added_service.hpp"

#include "senary/launch/spec_script.hpp"
#include "senary/launch/surroundings.hpp"
#include "senary/launch/time_limit.hpp"
#include "senary/protocol/command_line.hpp"
#include "senary/protocol/service_files.hpp"
#include "senary/sys/directory.hpp"
#include "senary/sys/processes.hpp"
#include "senary/sys/signals.hpp"

namespace senary::definitions {
namespace {

using launch::SpecOption;
using launch::Times;

constexpr std::array scripts{"run", "ready-check", "health-check", "finish"};
constexpr std::string_view usual_source = "/etc/s6-overlay/s6-rc.d/";

/// Whether the option has a file to itself, which holds its one value or is a flag.
bool has_own_file(const SpecOption& option) {
  const ServiceFile* file = find_service_file(option.file);
  return file != nullptr && file->type != ServiceFile::script && file->type != ServiceFile::names;
}

/// Returns whether the file is a script of the launcher's.
Result<bool> read_script(const std::string& dir, const char* file, ServiceSpec& spec) {
  return load_spec_script(text("{}/{}", dir, file), file, spec);
}

Result<> read_own_file(const SettingsReader& files, const SpecOption& option, ServiceSpec& spec) {
  if (!files.flag(option.file)) return {};
  const std::string value = option.value != nullptr ? TRY(files.word(option.file)).value_or("") : "";
  const auto taken = set_option(spec, option, value, Times::milliseconds);
  return taken ? taken : failure(EINVAL, "{} {}", option.file, taken.error().message);
}

}  // namespace

DefinitionFiles service_files_of(const ServiceSpec& spec) {
  DefinitionFiles files{{"type", spec.is_oneshot ? "oneshot\n" : "longrun\n"}, {"dependencies.d/base", ""}};
  for (const auto& need : spec.needs) files["dependencies.d/" + need] = "";
  for (const auto& earlier : spec.after) files["after.d/" + earlier] = "";
  for (const char* script : scripts) {
    if (std::string content = write_spec_script(spec, script); !content.empty()) files[script] = std::move(content);
  }
  for (const SpecOption& option : launch::spec_options) {
    for (const auto& value : has_own_file(option) ? values_of(spec, option, Times::milliseconds) : Strings())
      files[option.file] = value.empty() ? "" : value + '\n';
  }
  if (spec.is_oneshot) {
    files["up"] = text("{} launch {}\n", launch::launcher_path, quote_word(text("{}{}/run", usual_source, spec.name)));
    return files;
  }
  files["flag-stop-group"] = files["flag-relay-output"] = "";
  if (!spec.restart.empty()) files["flag-may-end"] = "";
  if (spec.restart == "on-failure") files["flag-restart-if-signalled"] = "";
  if (!spec.ready_target.empty() && spec.ready_command.empty()) files["flag-patient-check"] = "";
  if (files.contains("health-check")) files["flag-await-health"] = "";
  if (spec.uses_sd_notify || (!spec.pid_file.empty() && !files.contains("ready-check")))
    files["notification-fd"] = "3\n";
  if (!spec.log_dir.empty()) files["producer-for"] = spec.logger_name() + '\n';
  return files;
}

DefinitionFiles logger_files_of(const ServiceSpec& spec) {
  DefinitionFiles files{{"type", "longrun\n"},
                        {"dependencies.d/base", ""},
                        {"flag-stop-group", ""},
                        {"consumer-for", spec.name + '\n'},
                        {"run", write_spec_script(spec, launch::logger_script)}};
  if (!spec.condition.empty()) files["condition-env"] = spec.condition + '\n';
  return files;
}

Result<std::optional<ServiceSpec>> read_service_spec(const std::string& dir) {
  ServiceSpec spec{.name = std::string(base_name(dir))};
  if (!TRY(read_script(dir, "run", spec))) return std::optional<ServiceSpec>();
  for (const char* check : std::span(scripts).subspan(1)) TRY(read_script(dir, check, spec));
  const Fd opened = TRY(enter_directory(cwd, dir));
  const SettingsReader files(opened);
  spec.is_oneshot = lowercase(TRY(files.word("type")).value_or("")) == "oneshot";
  spec.needs = TRY(list_visible(opened, "dependencies.d"));
  std::erase(spec.needs, "base");
  spec.after = TRY(list_visible(opened, "after.d"));
  for (const SpecOption& option : launch::spec_options) {
    const auto taken = has_own_file(option) ? read_own_file(files, option, spec) : Result<>();
    if (!taken) return within(dir, taken.error());
  }
  if (TRY(files.word("producer-for")) == spec.logger_name())
    spec.log_dir = added_log_directory(text("{}/{}", dir_name(dir), spec.logger_name())).value_or("");
  return std::optional(std::move(spec));
}

std::optional<std::string> added_log_directory(const std::string& dir) {
  ServiceSpec logger;
  return read_script(dir, "run", logger) && !logger.log_dir.empty() ? std::optional(logger.log_dir) : std::nullopt;
}

std::optional<std::string> resolved_log_directory(const std::string& dir) {
  ServiceSpec logger;
  const auto resolved = read_script(dir, "run", logger) && !logger.log_dir.empty() ? resolve(logger) : Error();
  return resolved ? std::optional(resolved->log_dir) : std::nullopt;
}

bool launches_spec(const Strings& command) {
  return command.size() == 3 && command[0] == launch::launcher_path && command[1] == "launch" &&
         command[2].ends_with("/run");
}

std::string program_of(const Strings& command) {
  ServiceSpec spec;
  if (launches_spec(command)) best_effort(read_script(dir_name(command[2]), "run", spec));
  bool is_operand = false;
  for (const std::string& word : spec.command.empty() ? command : spec.command) {
    const std::string name(base_name(word));
    if (word.starts_with('-')) return "";
    if (std::exchange(is_operand, false)) continue;
    is_operand = is_listed(name, "cd s6-envuidgid s6-setuidgid umask");
    if (is_operand || is_listed(name, "exec with-contenv") || is_listed(name, usual_shells)) continue;
    const bool is_wrapper = name == "env" || exists(cwd, text("{}/{}", dir_name(own_executable()), name));
    return is_wrapper ? "" : word;
  }
  return "";
}

bool has_timed_out(const Strings& command, int wait_status) {
  return launches_spec(command) && shell_exit_code(wait_status) == launch::timed_out_code;
}

}  // namespace senary::definitions
