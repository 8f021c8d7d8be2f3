#include "senary/sandbox/kept_files.hpp"

#include <algorithm>
#include <set>

#include "senary/sandbox/host_files.hpp"
#include "senary/sandbox/inventory.hpp"
#include "senary/sys/directory.hpp"
#include "senary/sys/lock.hpp"
#include "senary/sys/report.hpp"

namespace senary::sandbox {
namespace {

/// The owner's profile on one line and, if it has one, its root on a second.
constexpr const char* owner_file = ".senary-owner";
/// With a profile's name after it, an empty file that says that a container of that profile has mounted the directory.
constexpr std::string_view user_prefix = ".senary-used-by-";
/// An empty file that says that the owner is `default` only because the host has shown no sign of another profile.
constexpr const char* presumed_file = ".senary-presumed";
constexpr const char* default_profile = "default";
constexpr Millis lock_timeout = 60s;

/// The directory, once other calls are done with it. It is not open if there is none.
Result<Fd> lock_if_present(const std::string& path) {
  for (;;) {
    auto dir = open_directory(cwd, path);
    if (is_absent(dir)) return Fd();
    if (!dir) return dir;
    // Some network file systems cannot lock a directory.
    if (const auto locked = lock_directory(*dir, now() + lock_timeout, path); locked.failed_with(EBUSY))
      return locked.error();
    if (FileId::of(inspect(cwd, path).ignoring_error()) == FileId::of(TRY(inspect(*dir)))) return dir;
  }
}

bool holds_files(const std::string& directory) {
  const auto is_empty = [&](const char* part) {
    const auto names = list_directory(cwd, text("{}/{}", directory, part));
    return names ? names->empty() : is_absent(names);
  };
  return !is_empty("home") || !is_empty("workspace");
}

bool mounts(const Container& container, const std::string& directory) {
  return std::any_of(container.mounts.begin(), container.mounts.end(),
                     [&](const Mount& mount) { return dir_name(mount.source) == directory; });
}

bool is_profile_home(const std::string& home) { return !home.empty() && base_name(dir_name(home)) == "profiles"; }

std::string hermes_home(const PathBases& bases) {
  const std::string_view given = trim(variable("HERMES_HOME"));
  if (given.empty()) return "";
  const std::string home = bases.absolute(given);
  const std::string target = real_path(home).value_or(home);
  return !is_profile_home(home) && is_profile_home(target) ? target : home;
}

}  // namespace

std::string active_profile() {
  const std::string home = hermes_home({real_path(".").ignoring_error(), std::string(variable("HOME"))});
  return std::string(is_profile_home(home) ? base_name(home) : default_profile);
}

Result<KeptFiles> KeptFiles::of(const Task& task, const PathBases& bases) {
  KeptFiles kept;
  kept.task_ = task;
  if (!variable("TERMINAL_SANDBOX_DIR").empty()) kept.chosen_ = bases.absolute(variable("TERMINAL_SANDBOX_DIR"));
  const std::string home = hermes_home(bases);
  const std::string root = is_profile_home(home) ? dir_name(dir_name(home)) : home;
  kept.usual_root_ = bases.home.empty() ? root : bases.absolute("~/.hermes");
  if (kept.chosen_.empty() && kept.usual_root_.empty())
    return failure(EINVAL, "--keep-files needs TERMINAL_SANDBOX_DIR, HERMES_HOME or HOME to be set");
  const auto real = [](const std::string& path) { return real_path(path).value_or(path); };
  const bool is_usual = !kept.chosen_.empty() || root.empty() || real(root) == real(kept.usual_root_);
  kept.own_ = {profile_key(task.labels()), is_usual ? "" : root};
  kept.common_ = text("{}/docker/{}", kept.chosen_.empty() ? kept.usual_root_ + "/sandboxes" : kept.chosen_,
                      task.directory_name());
  return kept;
}

std::string KeptFiles::directory_of(const Holder& holder) const {
  const std::string task = "/docker/" + task_.directory_name();
  if (!chosen_.empty()) return text("{}/profiles/{}{}", chosen_, holder.profile, task);
  const std::string& root = holder.root.empty() ? usual_root_ : holder.root;
  return text("{}{}/sandboxes{}", root, holder.profile == default_profile ? "" : "/profiles/" + holder.profile, task);
}

std::optional<KeptFiles::Holder> KeptFiles::recorded_owner() const {
  const Strings lines =
      split(read_file(cwd, text("{}/{}", common_, owner_file), 8192, Links::refuse).ignoring_error(), "\r\n");
  if (lines.empty() || Task{lines[0], ""}.directory_name() != lines[0]) return std::nullopt;
  return Holder{lines[0], lines.size() > 1 ? lines[1] : ""};
}

Result<> KeptFiles::record_owner(const Holder& owner) const {
  const std::string content = text("{}\n{}{}", owner.profile, owner.root, owner.root.empty() ? "" : "\n");
  return replace_file(cwd, text("{}/{}", common_, owner_file), content);
}

std::string KeptFiles::expected_directory() const {
  const std::string own = directory_of(own_);
  const auto owner = recorded_owner();
  return owner == own_ || (!owner && !chosen_.empty() && !is_directory(cwd, own)) ? common_ : own;
}

std::string KeptFiles::claim_command() const {
  return text("senary-sandbox claim --task {} --profile PROFILE", for_shell(task_.id));
}

/// Whether we are under another root, and Hermes is also in use under the usual one.
bool KeptFiles::has_two_roots() const {
  return !own_.root.empty() && list_visible(cwd, usual_root_).ignoring_error() != Strings{"sandboxes"};
}

/// Whether anything shows that this host has had more than the one profile `default`.
bool KeptFiles::may_be_anothers(const std::vector<Container>& all) const {
  if (own_.profile != default_profile) return true;
  // senary closes a task's directory to other users, so this one is Hermes's, which keeps only `default` there.
  if (directory_of(own_) == common_ && (inspect(cwd, common_).ignoring_error().st_mode & 077U) != 0) return false;
  for (const std::string& root : {usual_root_, own_.root, chosen_}) {
    if (!root.empty() && !list_visible(cwd, root + "/profiles").ignoring_error().empty()) return true;
  }
  if (has_two_roots()) return true;
  return std::any_of(all.begin(), all.end(),
                     [](const Container& one) { return profile_key(one.labels) != default_profile; });
}

/// Nothing if it is not ours, and we need not know whose.
Result<std::optional<KeptFiles::Holder>> KeptFiles::infer_owner(const std::vector<Container>& all) const {
  std::set<std::string> users;
  bool is_hermes_own = false;
  for (const Container& container : all) {
    if (!mounts(container, common_)) continue;
    users.insert(profile_key(container.labels));
    is_hermes_own = is_hermes_own || !container.labels.contains(label::attempt);
  }
  for (const auto& name : TRY(list_directory(cwd, common_))) {
    if (name.starts_with(user_prefix)) users.insert(name.substr(user_prefix.size()));
  }
  const std::string own = directory_of(own_);
  // Release 0.2.0 ignored HERMES_HOME. So its label names no root, and says `default` for the profile of that variable.
  const bool may_be_mislabelled = !is_hermes_own && users == std::set<std::string>{default_profile} &&
                                  active_profile() == task_.profile && own_.profile != default_profile;
  if (may_be_mislabelled || (!is_hermes_own && users == std::set{own_.profile} && has_two_roots())) users.clear();
  if (users.size() == 1) return std::optional(Holder{*users.begin(), is_hermes_own ? "" : own_.root});
  if (users.empty() && !holds_files(common_)) return {};
  if (own != common_ && !users.empty() && !users.contains(own_.profile)) return {};
  if (users.empty() && !may_be_anothers(all) && (own == common_ || !holds_files(own))) {
    report::warning("taking the kept files in {} for those of the profile default; if they are another's, run: {}",
                    common_, claim_command());
    TRY(touch(cwd, text("{}/{}", common_, presumed_file)));
    return std::optional(own_);
  }
  const Error unsettled =
      failure(EPERM, "{} holds kept files {}; say whose they are with: {}", common_,
              users.empty() ? "whose profile cannot be told"
                            : "that these profiles have shared: " + join({users.begin(), users.end()}, ", "),
              claim_command());
  if (!users.empty() || own == common_ || !holds_files(own)) return unsettled;
  report::warning("{}", unsettled.message);
  return {};
}

Result<> KeptFiles::move_to(const Holder& owner) const {
  const std::string target = directory_of(owner);
  TRY(make_directories(cwd, dir_name(target)));
  // Hermes may have made it and left it empty.
  if (is_directory(cwd, target) && !holds_files(target)) remove_made({target, target + "/home", target + "/workspace"});
  if (const auto moved = rename_directory(cwd, common_, target); !moved)
    return failure(moved.error().code, "{} is profile {}'s, but {}; move its files there by hand, and remove it",
                   common_, owner.profile, moved.error().message);
  report::info("the kept files of profile {} have moved from {} to {}", owner.profile, common_, target);
  return {};
}

Result<std::string> KeptFiles::locate(Engine& engine) const {
  const std::string own = directory_of(own_);
  const Fd lock = TRY(lock_if_present(common_));
  std::optional<Holder> owner = recorded_owner();
  if (owner && owner != own_ && !is_directory(cwd, own) && exists(cwd, text("{}/{}", common_, presumed_file)))
    report::warning("the kept files in {} were taken for those of the profile default; if they are another's, run: {}",
                    common_, claim_command());
  // The usual case, once the owner is known, costs no call of the engine.
  const bool is_in_place = owner && (!chosen_.empty() || (owner == own_) == (own == common_));
  if (!lock || is_in_place) return expected_directory();

  const std::vector<Container> all = TRY(list_containers(engine));
  const auto user = std::find_if(all.begin(), all.end(), [&](const Container& one) { return mounts(one, common_); });
  if (!owner) owner = TRY(infer_owner(all));
  if (!owner) return holds_files(common_) || user != all.end() ? own : expected_directory();
  if (owner != own_ && own != common_) return own;
  if (recorded_owner() != owner) TRY(record_owner(*owner));
  if (owner == own_ && (own == common_ || !chosen_.empty())) return common_;

  // A container that mounts the old path would, at its next start, get whatever is there by then.
  if (owner == own_) return user == all.end() && report::check(move_to(own_)) ? own : common_;
  if (user != all.end()) {
    // A label spells only a plain name exactly.
    const std::string label = label_of(user->labels, label::profile);
    return failure(
        EBUSY,
        "{} holds the kept files of profile {}, and they cannot make way while container {} mounts them; end it with: "
        "senary-sandbox close --remove --task {} --profile {}",
        common_, owner->profile, user->short_id(), for_shell(task_.id),
        is_of_profile(user->labels, label) ? label : "PROFILE");
  }
  TRY(move_to(*owner));
  return own;
}

Result<> KeptFiles::establish(const std::string& directory, Strings& made) const {
  // The container's root can leave setuid programs in there, which other users of the host must not reach.
  TRY(make_unlinked(directory, 0700, made));
  if (directory != common_) return {};
  const Fd lock = TRY(lock_if_present(common_));
  if (const auto owner = recorded_owner())
    return owner == own_ ? Result<>() : failure(EAGAIN, "profile {} has just taken {}", owner->profile, common_);
  TRY(record_owner(own_));
  made.push_back(text("{}/{}", common_, owner_file));
  return {};
}

Result<> KeptFiles::claim() const {
  const Fd lock = TRY(lock_if_present(common_));
  if (!lock) return failure(ENOENT, "there are no kept files to claim at {}", common_);
  if (const auto earlier = recorded_owner(); earlier && earlier != own_)
    report::warning("{} was profile {}'s; to undo this, claim it for that one before the next open", common_,
                    earlier->profile);
  TRY(record_owner(own_));
  return remove_file(cwd, text("{}/{}", common_, presumed_file));
}

void note_user_of_kept_files(const Container& container) {
  for (const Mount& mount : container.mounts) {
    const std::string directory = dir_name(mount.source);
    const bool is_kept =
        is_listed(base_name(mount.source), "home workspace") && base_name(dir_name(directory)) == "docker";
    // This release has settled the owner before it made a container.
    const bool is_of_earlier_release =
        container.labels.contains(label::attempt) && !container.labels.contains(label::variables);
    if (is_kept && is_of_earlier_release && is_directory(cwd, directory) &&
        !exists(cwd, text("{}/{}", directory, owner_file)))
      report::check(touch(cwd, text("{}/{}{}", directory, user_prefix, profile_key(container.labels))));
  }
}

}  // namespace senary::sandbox
