#include "senary/sandbox/opening.hpp"

#include <algorithm>
#include <set>

#include "senary/container/boot_state.hpp"
#include "senary/sandbox/arguments.hpp"
#include "senary/sandbox/comparison.hpp"
#include "senary/sandbox/host_files.hpp"
#include "senary/sandbox/image.hpp"
#include "senary/sandbox/inventory.hpp"
#include "senary/sandbox/isolation.hpp"
#include "senary/sandbox/mounts.hpp"
#include "senary/sys/report.hpp"

namespace senary::sandbox {
namespace {

/// How long another call is given between taking the name and starting its container.
constexpr Millis rival_timeout = 15s;
constexpr Millis boot_timeout = 60s;
/// How long an entry point is watched for an early exit, if it is no init and has not yet run `sleep infinity`.
constexpr Millis entry_point_timeout = 3s;
constexpr int most_names = 8;

/// The storage drivers that either enforce a size or refuse it.
constexpr std::array quota_drivers{"overlay2", "overlay", "btrfs", "zfs", "devicemapper", "vfs"};

/// The exit codes of a readiness probe that mean "not yet".
constexpr int still_booting = 3;
constexpr int still_in_entry_point = 4;
/// The exit code of the probe for a workspace that cannot be written. No engine fails with it.
constexpr int unwritable = 5;

/// A shell script that succeeds once the container has got as far as its `sleep infinity`.
std::string readiness_probe(const Container& container) {
  if (container.has(label::supervised)) {
    return text(R"(read -r phase <"${{SENARY_RUN_DIR:-/run}}/{}" && [ "$phase" = running ] || exit {})",
                boot_state::phase_file, still_booting);
  }
  // The shell drops the NUL between the two words.
  return text(R"(for file in /proc/[0-9]*/cmdline; do read -r words <"$file"; )"
              R"(case $words in sleepinfinity | */sleepinfinity) exit 0 ;; esac; done; )"
              R"([ -d /run/s6/basedir ] && exit {}; exit {})",
              still_booting, still_in_entry_point);
}

bool is_unstarted(const Container& container) {
  return container.state == "created" || container.state == "configured" || container.state == "initialized";
}

std::string list_of(const Strings& phrases) {
  constexpr size_t most = 8;
  const std::string first =
      join({phrases.begin(), phrases.begin() + static_cast<ptrdiff_t>(std::min(phrases.size(), most))}, ", and ");
  return printable(phrases.size() > most ? text("{}, and differs in {} more ways", first, phrases.size() - most)
                                         : first);
}

class Opening {
 public:
  Opening(Engine& engine, Settings settings, const std::optional<KeptFiles>& kept_files)
      : engine_(engine), settings_(std::move(settings)), kept_files_(kept_files) {}

  Result<std::string> open() {
    const auto try_once = [&]() -> Result<std::string> {
      if (kept_files_) settings_.kept_files = TRY(kept_files_->locate(engine_));
      return settings_.fresh ? create(settings_.task.container_name(attempt_)) : agree_on_one();
    };
    auto id = try_once();
    if (id.failed_with(EAGAIN)) id = try_once();
    // An entry point that is a script may end in s6-overlay's /init, which only its complaint reveals.
    if (id.failed_with(ECHILD) && lowercase(id.error().message).find("pid 1") != std::string::npos &&
        settings_.supervisor.empty() && !settings_.needs.own_init && remove_own_containers()) {
      settings_.needs.own_init = true;
      id = try_once();
    }
    if (!id) clean_up();
    // A refusal quotes no engine, and a common word that is also a value would garble its remedy.
    if (id || id.failed_with(EPERM) || id.failed_with(EBUSY)) return id;
    return Error{id.error().code, without_values(id.error().message)};
  }

 private:
  /// Every call tries the same name, and the engine gives it to one. The others then find that one's container.
  Result<std::string> agree_on_one() {
    int number = 0;
    for (Instant rival_deadline = now() + rival_timeout; number < most_names + static_cast<int>(unusable_.size());) {
      const std::vector<Container> containers = TRY(containers_of(engine_, settings_.task));
      const bool awaits_rival = now() < rival_deadline;
      const auto is_being_made = [&](const Container& one) {
        return is_unstarted(one) && one.created_at > wall_now() - rival_timeout && awaits_rival;
      };
      if (std::any_of(containers.begin(), containers.end(), is_being_made) && !containers[0].running()) {
        TRY(engine_.pause(poll_interval));
        continue;
      }
      for (const Container& container : containers) {
        if (unusable_.contains(container.id) || is_replaced(container, containers)) continue;
        if (TRY(reuse(container))) return container.id;
      }
      const auto name = [&] { return settings_.task.container_name(text("{}", number)); };
      while (std::any_of(containers.begin(), containers.end(), [&](const auto& one) { return one.name == name(); }))
        ++number;
      auto id = create(name());
      if (!id.failed_with(EEXIST)) return id;
      if (!awaits_rival) {
        // The name belongs to a container that is not the task's.
        ++number;
        rival_deadline = now() + rival_timeout;
      }
      TRY(engine_.pause(poll_interval));
    }
    return failure(EEXIST, "every name for the container of {} is taken", settings_.task.describe());
  }

  /// Returns false if the container cannot be made to run.
  Result<bool> reuse(const Container& container) {
    if (container.is_being_removed()) return false;
    const Differences differences = compare(container, settings_, TRY(wanted_image(container)));
    if (!differences.excesses.empty()) {
      // It is only the next best, after one that cannot run.
      if (!unusable_.empty()) return false;
      return failure(EPERM,
                     "container {} of {} is not what you ask for: it {}; use --fresh for a new one beside it, or end "
                     "it with close --remove",
                     container.short_id(), settings_.task.describe(), list_of(differences.excesses));
    }
    const auto running = container.running() ? await_readiness(container) : restart(container);
    if (running.failed_with(EINTR) || running.failed_with(ETIMEDOUT)) return running.error();
    if (!running) {
      report::warning("{}; not reusing it", without_values(running.error().message));
      unusable_.insert(container.id);
      return false;
    }
    if (!differences.lacks.empty())
      report::warning("reusing container {}, although it {}; close --remove it to apply your options",
                      container.short_id(), list_of(differences.lacks));
    TRY(warn_if_unwritable(container));
    return true;
  }

  Result<> restart(const Container& container) {
    if (const auto checked = check_binds(settings_, container.mounts); !checked && container.exited())
      return within("unable to start container " + container.short_id(), checked.error());
    Strings arguments{container.state == "paused" ? "unpause" : "start"};
    append(arguments, without_default_mounts(TRY(engine_.dialect())));
    arguments.push_back(container.id);
    const auto started = engine_.ask(arguments, change_timeout, "start container " + container.short_id());
    if (started.failed_with(EINTR)) return started.error();
    // It may have failed only because another call was quicker.
    if (!started && !TRY(inspect_container(engine_, container.id)).running()) return started.error();
    return await_readiness(container);
  }

  /// If the name no longer leads to any image, the container's own has had it last.
  Result<Image> wanted_image(const Container& container) {
    auto image = TRY(inspect_image(engine_, settings_.image));
    if (!image && container.image == settings_.image) image = TRY(inspect_image(engine_, container.image_id));
    return image ? Result<Image>(*image) : fetch_image(engine_, settings_);
  }

  /// Fetches and examines the image, and makes the kept directories. Only the first call does anything.
  Result<> prepare() {
    if (is_prepared_) return {};
    TRY(check_sources(settings_));
    for (const Volume& volume : settings_.volumes) {
      if (!volume.is_path() && volume.source.size() == 1 && !engine_.is_podman())
        return failure(EINVAL, "Docker would take the volume {} for a drive letter; use a longer name",
                       quote(volume.source));
    }
    image_ = TRY(fetch_image(engine_, settings_));
    settings_.additions = TRY(probe_host(engine_, settings_, image_));
    settings_.needs = TRY(examine_image(engine_, settings_, image_));
    for (const Volume& volume : kept_volumes(settings_)) {
      if (kept_files_) TRY(kept_files_->establish(settings_.kept_files, made_));
      TRY(make_unlinked(volume.source, 0755, made_));
    }
    TRY(chown_kept_files(engine_, settings_));
    is_prepared_ = true;
    return {};
  }

  /// Fails with EEXIST if the name is taken.
  Result<std::string> create(const std::string& name) {
    TRY(prepare());
    Reply reply = TRY(run(name));
    if (reply.code != 0 && settings_.disk_mb != 0) {
      const std::string refusal = reply.complaint();
      TRY(remove_own_containers());
      settings_.has_no_quotas = true;
      reply = TRY(run(name));
      if (reply.code == 0) report::warning("the container has no disk quota: {}", without_values(refusal));
    }
    if (reply.code != 0) {
      const bool is_tmpfs_full = reply.says("no space left") && reply.says("tmpfs");
      return failure(EIO, "unable to create a container: {}{}", reply.complaint(),
                     is_tmpfs_full
                         ? "; podman copies the image's files into each tmpfs, so raise --memory or use --keep-files"
                         : "");
    }
    // The engine may warn that a limit is not enforced. If it had to pull, most of its lines are about progress.
    for (const auto& line : split(reply.err, "\r\n")) {
      if (!image_.was_pulled || lowercase(line).find("warn") != std::string::npos)
        report::warning("{}", without_values(line.starts_with("WARNING: ") ? line.substr(line.find(' ') + 1) : line));
    }

    const Strings words = split(reply.out);
    const std::string id = words.empty() ? name : words.back();
    auto found = inspect_container(engine_, id);
    // With --rm, one that exits at once may be gone already.
    if (found.failed_with(ESRCH)) return failure(ECHILD, "container {} exited as soon as it started", id.substr(0, 12));
    const Container container = TRY(std::move(found));
    if (settings_.disk_mb != 0 && !settings_.has_no_quotas &&
        std::count(quota_drivers.begin(), quota_drivers.end(), container.storage_driver) == 0)
      report::warning("the storage driver {} may not enforce the disk quota", quote(container.storage_driver));
    TRY(await_readiness(container));
    TRY(warn_if_unwritable(container));
    return container.id;
  }

  /// The directory of --mount-cwd keeps its owner, and release 0.1.0 left every workspace to root.
  Result<> warn_if_unwritable(const Container& container) {
    const auto is_workspace = [](const Volume& volume) { return volume.destination == workspace; };
    if (container.user.empty() || std::any_of(settings_.volumes.begin(), settings_.volumes.end(), is_workspace))
      return {};
    const std::string probe = text("[ ! -d {0} ] || [ -w {0} ] || exit {1}", workspace, unwritable);
    if (TRY(engine_.call({"exec", container.id, "sh", "-c", probe}, change_timeout)).code != unwritable) return {};
    report::warning("the user {} cannot write {} in container {}; close --remove it, and open it again{}",
                    quote(container.user), workspace, container.short_id(),
                    settings_.working_directory.empty() ? "" : " with --as-host-user");
    return {};
  }

  Result<Reply> run(const std::string& name) {
    const Creation creation = TRY(plan_creation(settings_, TRY(engine_.dialect()), name, attempt_));
    has_run_ = true;
    Reply reply =
        TRY(engine_.call(creation.arguments, creation_timeout, creation.variables.parcels, creation.variables.file));
    if (reply.code != 0 && reply.says(name) && reply.says("already in use"))
      return failure(EEXIST, "the name {} is taken", name);
    return reply;
  }

  /// Waits until the container takes commands and, if it has an init with services, has booted.
  Result<> await_readiness(const Container& container) {
    const std::string probe = readiness_probe(container);
    for (const Instant began = now();;) {
      const int code = TRY(engine_.call({"exec", container.id, "sh", "-c", probe}, change_timeout)).code;
      const auto current = inspect_container(engine_, container.id);
      if (!current && !current.failed_with(ESRCH)) return current.error();
      if (!current || !current->running()) return explain_exit(container);
      if (code != still_booting && code != still_in_entry_point) return {};
      // A container that has run for long is not waited for again. The engine's clock may be ahead of ours.
      const Duration age = std::max<Duration>(now() - began, wall_now() - current->started_at.value_or(wall_now()));
      if (code == still_in_entry_point && age >= entry_point_timeout) return {};
      if (age >= boot_timeout) break;
      TRY(engine_.pause(poll_interval));
    }
    report::warning("container {} is still booting; {} says why", container.short_id(),
                    container.has(label::supervised) ? "senary status in it" : "the engine's log");
    return {};
  }

  Error explain_exit(const Container& container) {
    const Reply log = engine_.call({"logs", "--tail", "3", container.id}, query_timeout).ignoring_error();
    const std::string last_words = log.code != 0 ? "" : join(split(log.out + log.err, "\r\n"), "; ");
    return failure(
        ECHILD, "container {} exited as soon as it started{}{}", container.short_id(),
        last_words.empty() ? "" : text(" ({})", last_words),
        container.has(label::supervised)
            ? ""
            : "; the image needs 'sleep infinity', and an entry point that runs it (or add -- --entrypoint=)");
  }

  Result<> remove_own_containers() {
    for (const Container& own : TRY(list_containers(engine_, {{label::attempt, attempt_}})))
      TRY(remove_container(engine_, own));
    return {};
  }

  void clean_up() {
    if (has_run_) report::check(remove_own_containers());
    if (made_.empty()) return;
    // A concurrent call may have mounted them.
    const auto users = list_containers(engine_, {{label::task, label_value(settings_.task.id)}}).ignoring_error();
    if (std::none_of(users.begin(), users.end(), [](const Container& one) { return !one.exited(); }))
      remove_made(made_);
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
  const std::optional<KeptFiles>& kept_files_;
  const std::string attempt_ = random_suffix(16);
  std::set<std::string> unusable_;
  Strings made_;
  bool is_prepared_ = false;
  Image image_;
  bool has_run_ = false;
};

}  // namespace

Result<std::string> open_container(Engine& engine, const Settings& settings,
                                   const std::optional<KeptFiles>& kept_files) {
  return Opening(engine, settings, kept_files).open();
}

}  // namespace senary::sandbox
