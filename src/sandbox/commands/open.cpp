#include <unistd.h>

#include "senary/sandbox/arguments.hpp"
#include "senary/sandbox/commands.hpp"
#include "senary/sandbox/host_files.hpp"
#include "senary/sandbox/opening.hpp"
#include "senary/sandbox/variables.hpp"

namespace senary::sandbox {
namespace {

constexpr auto options = std::to_array<Option>({
    task_option,
    profile_option,
    {0, "fresh", nullptr, "Make a new container even if the task has one"},
    {0, "ephemeral", nullptr, "Have close remove it"},
    {0, "dry-run", nullptr, "Print the engine's arguments for a new container, and do nothing"},
    {0, "cpus", "N", "Limit its processor time, such as 0.5"},
    {0, "memory", "MB", "Limit its memory"},
    {0, "disk", "MB", "Limit its root file system, if the storage driver can"},
    {0, "no-network", nullptr, "Give it no network"},
    {0, "keep-files", nullptr, "Keep /root and /workspace on the host"},
    {0, "volume", "SRC:DST[:ro]", "Mount a path or a named volume; may be repeated"},
    {0, "mount-cwd", nullptr, "Mount the current directory on /workspace"},
    {0, "env", "NAME=VALUE", "Set a variable; may be repeated"},
    {0, "forward-env", "NAME", "Pass on a variable of ours, such as a secret; may be repeated"},
    {0, "as-host-user", nullptr, "Run with our uid and gid"},
    {0, "supervised", nullptr, "Boot the image's services with senary's init"},
});

/// No message quotes what could be a value.
Result<Environment> variables_of(const Invocation& call) {
  const Environment own = Environment::current();
  Environment variables;
  for (const auto& [option, given] : call.options) {
    const bool forwards = option->name == std::string_view("forward-env");
    if (!forwards && option->name != std::string_view("env")) continue;
    const size_t equals = given.find('=');
    const std::string name = given.substr(0, equals);
    if (!forwards && equals == std::string::npos)
      return usage_error("--env needs NAME=VALUE; to pass on a variable of ours, use --forward-env NAME");
    if (!is_variable_name(name))
      return usage_error("invalid variable name {}: use letters, digits and _, with no digit first", quote(name));
    if (name.starts_with(parcel_prefix))
      return usage_error("invalid variable name {}: senary keeps {}* for itself", name, parcel_prefix);
    if (forwards && equals != std::string::npos)
      return usage_error("invalid variable name: --forward-env takes {} alone, with no value", name);
    const auto value = forwards ? own.get(name) : given.substr(equals + 1);
    if (value && !is_utf8(*value))
      return usage_error("the value of {} is not UTF-8, so the engine would alter it", name);
    if (value) {
      variables.set(name, *value);
    } else {
      report::warning("{} is not set, so it is not forwarded", name);
    }
  }
  return variables;
}

Strings inputs_of(const Strings& engine_arguments, const PathBases& bases) {
  constexpr size_t largest_env_file = size_t{1} << 20U;
  Strings words;
  for (const auto& word : engine_arguments) append(words, word.starts_with("--") ? split(word, "=") : Strings{word});
  Strings inputs;
  for (size_t index = 1; index < words.size(); ++index) {
    const std::string& option = words[index - 1];
    const std::string& value = words[index];
    if (option == "--env-file") inputs.push_back(read_file(cwd, value, largest_env_file).ignoring_error());
    if (is_listed(option, "-e --env") && is_variable_name(value)) inputs.emplace_back(variable(value.c_str()));
    if (value.starts_with('.') || value.find("=.") != std::string::npos) inputs.push_back(bases.current);
  }
  return inputs;
}

Result<Settings> settings_of(const Invocation& call) {
  if (call.operands_before_dashes == 0 || call.operands[0].empty() || call.operands[0][0] == '-')
    return usage_error("the name of an image is missing");
  if (call.operands_before_dashes > 1) return usage_error("one image only; the engine's arguments go after --");
  const PathBases bases = TRY(path_bases());
  const Task task = TRY(task_of(call));
  Settings settings{.image = call.operands[0],
                    .task = task,
                    .fresh = call.has("fresh"),
                    .ephemeral = call.has("ephemeral"),
                    .no_network = call.has("no-network"),
                    .hosts_file = find_hosts_file(),
                    .engine_arguments = call.operands_from(1)};
  settings.engine_inputs = inputs_of(settings.engine_arguments, bases);
  const std::string cpus = call.value("cpus").value_or("0");
  if (!parse_thousandths(cpus))
    return usage_error("option --cpus needs a number such as 2 or 0.5, not {}", quote(cpus));
  if (parse_thousandths(cpus) != 0) settings.cpus = cpus;
  settings.memory_mb = TRY(call.number("memory", 0));
  settings.disk_mb = TRY(call.number("disk", 0));
  settings.variables = TRY(variables_of(call));
  for (const auto& given : call.values("volume")) {
    auto volume = parse_volume(given, bases);
    if (!volume) return Error{bad_usage, volume.error().message};
    // A link may lead elsewhere at the next open, or at the container's next start.
    if (volume->is_path()) volume->source = real_path(volume->source).value_or(volume->source);
    settings.volumes.push_back(*volume);
  }
  if (call.has("as-host-user")) settings.user = Owner{getuid(), getgid()};
  if (call.has("mount-cwd")) settings.working_directory = bases.current;
  if (call.has("supervised")) settings.supervisor = TRY(find_supervisor());
  return settings;
}

Result<int> run(const Invocation& call) {
  Settings settings = TRY(settings_of(call));
  std::optional<KeptFiles> kept_files;
  if (call.has("keep-files"))
    settings.kept_files = kept_files.emplace(TRY(KeptFiles::of(settings.task, TRY(path_bases())))).expected_directory();
  // The plan is made without --dry-run too, so that contradictory options are refused before anything is touched.
  auto creation = plan_creation(settings, guess_dialect(find_engine().value_or("")), settings.task.container_name("0"));
  if (!creation) return Error{bad_usage, creation.error().message};
  if (call.has("dry-run")) {
    for (auto& word : creation->arguments) word = for_shell(word);
    TRY(print(join(creation->arguments, " ") + '\n'));
    return 0;
  }
  for (const auto& name : call.values("forward-env")) {
    if (!locates_engine(name) && name != "HERMES_DOCKER_BINARY") unsetenv(name.c_str());
  }
  return with_engine([&](Engine& engine) -> Result<int> {
    TRY(print(TRY(open_container(engine, settings, kept_files)) + '\n'));
    return 0;
  });
}

}  // namespace

constinit const Command open_command{
    .name = "senary-sandbox open",
    .summary = "Reuse or create a task's container, and print its id",
    .operands = "IMAGE [-- ENGINE-ARGUMENT...]",
    .least_operands = 1,
    .most_operands = unlimited,
    .options = options,
    .details =
        "A running container is reused first, then a stopped one. One that allows more than these options,\n"
        "or is of another image, is refused. Kept files are under $TERMINAL_SANDBOX_DIR, else in sandboxes/ of the\n"
        "profile's directory in $HERMES_HOME or ~/.hermes.",
    .run = run,
};

}  // namespace senary::sandbox
