#include "senary/sandbox/opening.hpp"

#include <algorithm>
#include <set>

#include "senary/protocol/boot_state.hpp"
#include "senary/sandbox/host_files.hpp"
#include "senary/sandbox/inventory.hpp"
#include "senary/sys/report.hpp"

namespace senary::sandbox {
namespace {

/// A creation may include a pull.
constexpr Millis creation_patience = 30min;
/// How long another call is given between taking the name and starting its container.
constexpr Millis rival_patience = 15s;
constexpr Millis boot_patience = 60s;
constexpr Millis poll_interval = 100ms;
constexpr int most_names = 8;

/// The storage drivers that either enforce a size or refuse it.
constexpr std::array honest_drivers{"overlay2", "overlay", "btrfs", "zfs", "devicemapper", "vfs"};

bool is_unstarted(const Container& container) {
  return container.state == "created" || container.state == "configured" || container.state == "initialized";
}

class Opening {
 public:
  Opening(Engine& engine, Settings settings) : engine_(engine), settings_(std::move(settings)) {}

  Result<std::string> open(bool fresh) {
    auto id = fresh ? create(settings_.task.container_name(attempt_)) : agree_on_one();
    if (!id) clean_up();
    if (id) return id;
    return Error{id.error().code, without_values(id.error().message)};
  }

 private:
  /// Every call tries the same name, and the engine gives it to one. The others then find that one's container.
  Result<std::string> agree_on_one() {
    int number = 0;
    for (Instant patient_until = now() + rival_patience; number < most_names + static_cast<int>(unusable_.size());) {
      const std::vector<Container> containers = TRY(containers_of(engine_, settings_.task));
      const bool patient = now() < patient_until;
      const auto is_being_made = [&](const Container& one) {
        return is_unstarted(one) && one.created_at > wall_now() - rival_patience && patient;
      };
      if (std::any_of(containers.begin(), containers.end(), is_being_made) && !containers[0].running()) {
        TRY(engine_.pause(poll_interval));
        continue;
      }
      for (const Container& container : containers) {
        if (!unusable_.contains(container.id) && TRY(reuse(container))) return container.id;
      }
      const auto name = [&] { return settings_.task.container_name(text("{}", number)); };
      while (std::any_of(containers.begin(), containers.end(), [&](const auto& one) { return one.name == name(); }))
        ++number;
      auto id = create(name());
      if (!id.failed_with(EEXIST)) return id;
      if (!patient) {
        // The name is a stranger's.
        ++number;
        patient_until = now() + rival_patience;
      }
      TRY(engine_.pause(poll_interval));
    }
    return failure(EEXIST, "every name for the container of {} is taken", settings_.task.describe());
  }

  /// False if it cannot be made to run.
  Result<bool> reuse(const Container& container) {
    if (settings_.no_network && container.network != "none") {
      if (!container.running()) return false;
      return failure(EPERM, "container {} of {} has a network; remove it with close --remove, or use --fresh",
                     container.short_id(), settings_.task.describe());
    }
    const auto running = container.running() ? await_readiness(container) : restart(container);
    if (running.failed_with(EINTR) || running.failed_with(ETIMEDOUT)) return running.error();
    if (!running) {
      report::warning("{}; not reusing it", without_values(running.error().message));
      unusable_.insert(container.id);
      return false;
    }
    if (has_other_settings(container)) {
      report::warning("reusing container {}, which was made with other options; close --remove it to apply these",
                      container.short_id());
    }
    return true;
  }

  Result<> restart(const Container& container) {
    const auto started = engine_.ask({container.state == "paused" ? "unpause" : "start", container.id}, change_patience,
                                     "start container " + container.short_id());
    if (started.failed_with(EINTR)) return started.error();
    // It may have failed only because another call was quicker.
    if (!started && !TRY(inspect_container(engine_, container.id)).running()) return started.error();
    return await_readiness(container);
  }

  bool has_other_settings(const Container& container) const {
    Environment merged = container.variables;
    merged.update(settings_.variables);
    const std::string digest = label_of(container.labels, label::settings);
    return (!digest.empty() && digest != settings_digest(settings_)) || merged.values() != container.variables.values();
  }

  /// EEXIST if the name is taken.
  Result<std::string> create(const std::string& name) {
    TRY(check_sources(settings_));
    TRY(make_kept_directories(settings_, made_directories_));
    const bool was_present = TRY(image_is_present());
    if (!was_present && !has_run_) report::info("the engine does not have {}, and may pull it", settings_.image);

    Reply reply = TRY(run(name));
    if (reply.code != 0 && !was_present && !TRY(image_is_present()))
      return failure(ENOENT, "the image {} was not found: {}", quote(settings_.image), reply.complaint());
    if (reply.code != 0 && settings_.disk_mb != 0) {
      const std::string refusal = reply.complaint();
      TRY(remove_own_containers());
      settings_.disk_mb = 0;
      reply = TRY(run(name));
      if (reply.code == 0) report::warning("the container has no disk quota: {}", without_values(refusal));
    }
    if (reply.code != 0) return failure(EIO, "unable to create a container: {}", reply.complaint());
    // Such as that a limit is not enforced. After a pull, it is mostly progress.
    for (const auto& line : split(reply.err, "\r\n")) {
      if (was_present || lowercase(line).find("warn") != std::string::npos) report::warning("{}", without_values(line));
    }

    const Strings words = split(reply.out);
    const Container container = TRY(inspect_container(engine_, words.empty() ? name : words.back()));
    if (settings_.disk_mb != 0 &&
        std::count(honest_drivers.begin(), honest_drivers.end(), container.storage_driver) == 0)
      report::warning("the storage driver {} may not enforce the disk quota", quote(container.storage_driver));
    TRY(await_readiness(container));
    return container.id;
  }

  Result<bool> image_is_present() {
    return TRY(engine_.call({"image", "inspect", settings_.image}, query_patience)).code == 0;
  }

  Result<Reply> run(const std::string& name) {
    // The engines differ only over another user.
    const Dialect dialect = settings_.user ? TRY(engine_.dialect()) : Dialect::docker;
    const Creation creation = TRY(plan_creation(settings_, dialect, name, attempt_));
    has_run_ = true;
    Reply reply = TRY(engine_.call(creation.arguments, creation_patience, creation.variables, creation.input));
    if (reply.code != 0 && reply.says(name) && reply.says("already in use"))
      return failure(EEXIST, "the name {} is taken", name);
    return reply;
  }

  /// Waits until the container takes commands and, if it is supervised, has booted.
  Result<> await_readiness(const Container& container) {
    const bool supervised = container.has(label::supervised);
    const std::string probe =
        supervised ? text(R"(read -r phase <"${{SENARY_RUN_DIR:-/run}}/{}" && [ "$phase" = running ] || exit 3)",
                          boot_state::phase_file)
                   : ":";
    for (const Instant deadline = now() + boot_patience; now() < deadline;) {
      const int code = TRY(engine_.call({"exec", container.id, "sh", "-c", probe}, change_patience)).code;
      if (!TRY(inspect_container(engine_, container.id)).running()) return explain_exit(container);
      if (!supervised || code != 3) return {};
      TRY(engine_.pause(poll_interval));
    }
    report::warning("container {} is still booting; senary status in it says why", container.short_id());
    return {};
  }

  Error explain_exit(const Container& container) {
    const Reply log = engine_.call({"logs", "--tail", "3", container.id}, query_patience).ignoring_error();
    const std::string last_words = join(split(log.out + log.err, "\r\n"), "; ");
    return failure(
        ECHILD, "container {} exited as soon as it started{}{}", container.short_id(),
        last_words.empty() ? "" : text(" ({})", last_words),
        container.has(label::supervised)
            ? ""
            : "; the image needs 'sleep infinity', and an entry point that runs it (or add -- --entrypoint=)");
  }

  Result<> remove_own_containers() {
    for (const Container& own : TRY(list_containers(engine_, {{label::attempt, attempt_}})))
      TRY(engine_.ask({"rm", "-f", "-v", own.id}, change_patience, "remove container " + own.short_id()));
    return {};
  }

  void clean_up() {
    if (has_run_) report::check(remove_own_containers());
    if (made_directories_.empty()) return;
    // A concurrent call may have mounted them.
    const auto users = list_containers(engine_, {{label::task, label_value(settings_.task.id)}}).ignoring_error();
    if (std::none_of(users.begin(), users.end(), [](const Container& one) { return !one.exited(); }))
      remove_directories(made_directories_);
  }

  /// An engine may quote a variable. Values too short to be secrets would only garble the message.
  std::string without_values(std::string message) const {
    for (const auto& [name, value] : settings_.variables.values()) {
      for (const auto& line : split(value, "\r\n")) {
        for (size_t at = 0; line.size() >= 4 && (at = message.find(line, at)) != std::string::npos; at += 3)
          message.replace(at, line.size(), "***");
      }
    }
    return message;
  }

  Engine& engine_;
  Settings settings_;
  const std::string attempt_ = random_suffix(16);
  std::set<std::string> unusable_;
  Strings made_directories_;
  bool has_run_ = false;
};

}  // namespace

Result<std::string> open_container(Engine& engine, const Settings& settings, bool fresh) {
  return Opening(engine, settings).open(fresh);
}

}  // namespace senary::sandbox
