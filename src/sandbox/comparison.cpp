#include "senary/sandbox/comparison.hpp"

#include <algorithm>

#include "senary/sandbox/arguments.hpp"
#include "senary/sandbox/isolation.hpp"
#include "senary/sandbox/mounts.hpp"

namespace senary::sandbox {
namespace {

bool has(const Strings& list, const std::string& item) {
  return std::find(list.begin(), list.end(), item) != list.end();
}

class Comparison {
 public:
  Comparison(const Container& container, const Settings& settings) : container_(container), settings_(settings) {}

  Differences run(const Image& image) {
    // Everything else would differ with it.
    if (image.id != container_.image_id) {
      const std::string_view had = base_name(container_.image);
      const std::string_view wanted = base_name(settings_.image);
      const bool has_moved = had == wanted || had == text("{}:latest", wanted);
      return {{text("is of {} image {}", has_moved ? "an earlier" : "the", quote(container_.image))}, {}};
    }
    // They may allow anything. If they are the same, what they mention is taken to have been asked for.
    if (label_of(container_.labels, label::engine_arguments) != engine_arguments_digest(settings_))
      excess("was made with other arguments for the engine");
    compare_user(image);
    compare_mounts(image);
    compare_variables(image);
    compare_limits();
    if (!is_own()) compare_profile(image);
    if (container_.has(label::ephemeral) != settings_.ephemeral)
      lack(settings_.ephemeral ? "is not ephemeral" : "is ephemeral");
    return found_;
  }

 private:
  /// Neither Hermes nor release 0.2.0 has made it.
  bool is_own() const { return container_.labels.contains(label::variables); }
  void excess(std::string phrase) { found_.excesses.push_back(std::move(phrase)); }
  void lack(std::string phrase) { found_.lacks.push_back(std::move(phrase)); }

  void compare_user(const Image& image) {
    const std::string wanted = settings_.user ? text("{}:{}", settings_.user->uid, settings_.user->gid) : image.user;
    const bool is_same = container_.user == wanted || (names_root(wanted) && names_root(container_.user));
    if (!is_same && !settings_.engine_option("--user -u --userns"))
      excess("runs as " + quote(container_.user.empty() ? "root" : container_.user));
  }

  /// The volume that a mount stands for. The kept home may be mounted a second time, on the home of the image's user.
  std::optional<Volume> wanted_for(const Mount& mount, const std::vector<Volume>& wanted) const {
    if (!settings_.kept_files.empty() && mount.source == settings_.kept_files + "/home" &&
        mount.destination.starts_with("/home"))
      return Volume{mount.source, mount.destination};
    for (const Volume& volume : wanted) {
      // Hermes and release 0.2.0 leave the links in a source.
      const bool is_same = volume.source == mount.source || (!is_own() && mount.source.starts_with('/') &&
                                                             real_path(mount.source).ignoring_error() == volume.source);
      if (is_same && volume.destination == mount.destination) return volume;
    }
    return std::nullopt;
  }

  /// senary's own files, which may have been installed elsewhere since.
  bool is_senarys(const Mount& mount) const {
    const bool is_supervisor = container_.has(label::supervised) && !settings_.supervisor.empty() &&
                               (mount.destination == mounted_senary || mount.destination == dir_name(mounted_senary));
    return !mount.is_writable &&
           (is_supervisor || (mount.destination == hosts_path && mount.source.ends_with("/senary-sandbox/hosts")));
  }

  void compare_mounts(const Image& image) {
    const std::vector<Volume> wanted = wanted_volumes(settings_).ignoring_error();
    Strings present;
    for (const Mount& mount : container_.mounts) {
      const auto volume = wanted_for(mount, wanted);
      const bool is_read_only = volume && has(split(volume->options, ","), "ro");
      if (volume || is_senarys(mount)) present.push_back(mount.destination);
      if (is_read_only && mount.is_writable) excess(text("can write to {} on {}", mount.source, mount.destination));
      if (volume && !is_read_only && !mount.is_writable) lack("cannot write to " + mount.destination);
      const bool is_images = mount.is_anonymous() && has(image.volumes, mount.destination);
      if (volume || is_senarys(mount) || is_images || has(container_.masks, mount.destination)) continue;
      const bool is_wanted_otherwise = std::any_of(
          wanted.begin(), wanted.end(), [&](const Volume& one) { return one.destination == mount.destination; });
      if (!is_wanted_otherwise &&
          (settings_.engine_mentions(mount.destination) || settings_.engine_option("--volumes-from")))
        continue;
      excess(text("mounts {} on {}", mount.source, mount.destination));
      present.push_back(mount.destination);
    }
    for (const Volume& volume : wanted) {
      if (has(present, volume.destination)) continue;
      if (!settings_.kept_files.empty() && dir_name(volume.source) == settings_.kept_files) {
        excess("does not keep " + volume.destination);
      } else {
        lack(text("does not mount {} on {}", volume.source, volume.destination));
      }
    }
  }

  void compare_variables(const Image& image) {
    const Strings given = split(label_of(container_.labels, label::variables), ",");
    const Environment present = unpack(container_.variables);
    for (const auto& [name, value] : present.values()) {
      const auto wanted = settings_.variables.get(name);
      if (wanted == value) continue;
      const bool is_engines = is_basic_variable(name) || value.empty() || settings_.engine_mentions(name) ||
                              settings_.engine_option("--env-file --env-host --http-proxy");
      if (has(given, name) || (image.variables.get(name) != value && !is_engines)) {
        excess(text("has {} {}", wanted ? "another value in" : "the variable", name));
      } else if (wanted) {
        lack("has another value in " + name);
      }
    }
    for (const auto& [name, value] : settings_.variables.values()) {
      if (!present.get(name)) lack("lacks the variable " + name);
    }
  }

  void compare_limit(const char* kind, uint64_t present, uint64_t wanted) {
    if (present == wanted) return;
    if (wanted != 0 && (present == 0 || present > wanted))
      return excess(text("has {} limit on {}", present == 0 ? "no" : "a higher", kind));
    lack(text("has a lower limit on {}", kind));
  }

  void compare_limits() {
    if (settings_.no_network && container_.network != "none") excess("has a network");
    if (!settings_.no_network && container_.has(label::no_network)) lack("has no network");
    if (!settings_.engine_option("--memory -m"))
      compare_limit("memory", container_.memory_bytes, uint64_t{settings_.memory_mb} << 20U);
    // In thousandths, rounded up as the option is.
    if (!settings_.engine_option("--cpus"))
      compare_limit("processor time", (container_.nano_cpus + 999'000) / 1'000'000,
                    parse_thousandths(settings_.cpus).value_or(0));
    compare_limit("disk space", parse_unsigned(label_of(container_.labels, label::disk)).value_or(container_.disk_mb),
                  settings_.disk_mb);
  }

  /// For a container of Hermes's, or of an earlier release's.
  void compare_profile(const Image& image) {
    Settings judged = settings_;
    judged.needs.is_unprivileged = !names_root(image.user);
    Strings surplus = container_.capabilities;
    std::erase_if(surplus,
                  [granted = granted_capabilities(judged)](const std::string& name) { return has(granted, name); });
    if (!surplus.empty()) excess("has the capabilities " + join(surplus, ", "));
    if (container_.pids_limit == 0 || container_.pids_limit > most_pids) excess(text("allows over {} pids", most_pids));
    for (const auto& device : container_.devices) excess("has the device " + device);
    append(found_.excesses, container_.weaknesses);
    if (container_.memory_bytes != 0) lack("lets files in its tmpfs use up its memory");
  }

  const Container& container_;
  const Settings& settings_;
  Differences found_;
};

}  // namespace

Differences compare(const Container& container, const Settings& settings, const Image& image) {
  return Comparison(container, settings).run(image);
}

}  // namespace senary::sandbox
