#include "senary/definitions/draft.hpp"

#include <unistd.h>

#include <algorithm>
#include <set>

#include "senary/sys/directory.hpp"
#include "senary/sys/lock.hpp"
#include "senary/sys/mounts.hpp"

namespace senary::definitions {
namespace {

constexpr size_t largest_list = size_t{1} << 20U;
constexpr Millis lock_timeout = 30s;
/// The boot skips names that start with a dot.
constexpr const char* draft_name = ".senary-add";

Result<> join_user_bundle(FdView source, const std::string& name) {
  // The file `contents` counts only while `contents.d` is empty, so an entry there would hide the image's members.
  if (exists(source, "user/contents") && TRY(list_visible(source, "user/contents.d")).empty()) {
    std::string list = TRY(clean_text(TRY(read_file(source, "user/contents", largest_list)), "user/contents"));
    const Strings lines = split(list, "\n");
    if (std::any_of(lines.begin(), lines.end(), [&](const auto& line) { return trim(line) == name; })) return {};
    if (!list.empty() && !list.ends_with('\n')) list += '\n';
    return replace_file(TRY(open_directory(source, "user")), "contents", list + name + '\n');
  }
  TRY(make_directories(source, "user/contents.d"));
  if (!exists(source, "user/type")) TRY(replace_file(source, "user/type", "bundle\n"));
  return touch(source, "user/contents.d/" + name);
}

/// Takes names out of the list `kind` of a definition, in both its forms.
Result<> strike_out(const std::string& dir, const std::string& kind, const std::set<std::string>& names) {
  for (const auto& entry : list_visible(cwd, text("{}/{}.d", dir, kind)).ignoring_error()) {
    if (names.contains(entry)) TRY(remove_tree(TRY(open_directory(cwd, text("{}/{}.d", dir, kind))), entry));
  }
  const auto content = read_file(cwd, text("{}/{}", dir, kind), largest_list);
  if (!content) return {};
  Strings lines = split(TRY(clean_text(*content, kind)), "\n");
  if (std::erase_if(lines, [&](const std::string& line) { return names.contains(std::string(trim(line))); }) == 0)
    return {};
  return replace_file(TRY(open_directory(cwd, dir)), kind, lines.empty() ? "" : join(lines, "\n") + '\n');
}

/// Makes a second tree of the same files, which so keep their owners, modes and times.
Result<> link_tree(FdView from_parent, const std::string& from_name, FdView to_parent, const std::string& to_name) {
  const Fd from = TRY(open_directory(from_parent, from_name, Links::refuse));
  const FileInfo info = TRY(inspect(from));
  const Fd to = TRY(make_directory(to_parent, to_name, 0700));
  for (const auto& name : TRY(list_directory(from))) {
    if (S_ISDIR(TRY(inspect(from, name, Links::refuse)).st_mode)) {
      TRY(link_tree(from, name, to, name));
    } else if (linkat(from.get(), name.c_str(), to.get(), name.c_str(), 0) != 0) {
      return os_error("keep {}/{}", from_name, name);
    }
  }
  if (geteuid() == 0) TRY(set_owner(to, {.uid = info.st_uid, .gid = info.st_gid}, to_name));
  return set_mode(to, info.st_mode & 07777U, to_name);
}

/// Replacing or removing the definition would delete the files of a volume.
Result<> refuse_mounts(FdView source, const std::string& name) {
  const auto dir = enter_directory(source, name, Links::refuse);
  if (!dir) return {};
  const std::string path = escaped_path(*dir);
  for (const std::string& point : mount_points()) {
    if (point == path || point.starts_with(path + '/'))
      return failure(EBUSY, "something is mounted on {}, so {} can be neither changed nor removed", point, name);
  }
  return {};
}

std::string in_draft(const std::string& name, const std::string& file) {
  return text("{}/{}/{}", draft_name, name, file);
}

Result<> write_file(FdView source, const std::string& path, const std::string& content, std::optional<mode_t> mode) {
  TRY(make_directories(source, dir_name(path)));
  return create_file(source, path, content, mode.value_or(content.starts_with("#!") ? 0755 : 0644));
}

}  // namespace

Draft::~Draft() {
  if (source_) best_effort(remove_tree(source_, draft_name));
}

Result<Strings> Draft::open(const Sources& sources) {
  path_ = services_directory(sources);
  bundles_path_ = bundles_directory(sources);
  has_own_bundles_ = !sources.bundle_dir.empty();
  Fd source = TRY(open_directory(cwd, path_));
  TRY(lock_directory(source, now() + lock_timeout, path_));
  source_ = std::move(source);
  best_effort(remove_tree(source_, draft_name));
  const Strings earlier = TRY(list_visible(source_, pending_directory));
  if (exists(source_, pending_directory)) TRY(in_source(move_pending_into_place()));
  return earlier;
}

Result<> Draft::write(const std::string& name, const DefinitionFiles& files) {
  for (const auto& [file, content] : files)
    TRY(in_source(write_file(source_, in_draft(name, file), content, std::nullopt)));
  return {};
}

Result<> Draft::rewrite(const std::string& name, const DefinitionFiles& before, const DefinitionFiles& after) {
  if (const auto target = read_link(source_, name))
    return failure(EINVAL, "{}/{} is a link to {}; edit the files there, or use senary add --replace", path_, name,
                   *target);
  for (const char* list : {"dependencies.d", "after.d"}) {
    const auto in_list = [&](const DefinitionFiles& files) {
      DefinitionFiles part = files;
      std::erase_if(part, [&](const auto& file) { return dir_name(file.first) != list; });
      return part;
    };
    if (in_list(before) != in_list(after) && read_link(source_, text("{}/{}", name, list)))
      return failure(EINVAL, "{}/{}/{} is a link, which others may share; edit it by hand", path_, name, list);
  }
  TRY(refuse_mounts(source_, name));
  TRY(in_source(make_directories(source_, draft_name)));
  TRY(in_source(link_tree(source_, name, source_, text("{}/{}", draft_name, name))));
  TRY(remove_file(source_, in_draft(name, unlisted_mark)));
  for (const auto& [file, content] : before) {
    if (after.contains(file)) continue;
    TRY(in_source(remove_file(source_, in_draft(name, file))));
    unlinkat(source_.get(), dir_name(in_draft(name, file)).c_str(), AT_REMOVEDIR);
  }
  for (const auto& [file, content] : after) {
    if (before.contains(file) && before.at(file) == content) continue;
    const std::string path = in_draft(name, file);
    const auto former = inspect(source_, path);
    if (former && !before.contains(file) && !content.empty() &&
        read_file(source_, path, largest_list).value_or("") != content)
      return failure(EEXIST, "{}/{}/{} is your own, and would be replaced; move it away first", path_, name, file);
    TRY(in_source(remove_file(source_, path)));
    TRY(in_source(write_file(source_, path, content, former ? std::optional(former->st_mode & 0777U) : std::nullopt)));
  }
  return {};
}

Result<> Draft::leave_unlisted(const std::string& name) {
  return in_source(touch(source_, in_draft(name, unlisted_mark)));
}

Result<> Draft::remove(const std::string& name) {
  TRY(in_source(make_directories(source_, draft_name)));
  return in_source(touch(source_, text("{}/{}", draft_name, name)));
}

Result<> Draft::commit() {
  for (const auto& name : TRY(list_visible(source_, draft_name))) TRY(refuse_mounts(source_, name));
  TRY(in_source(rename_directory(source_, draft_name, pending_directory)));
  return in_source(move_pending_into_place());
}

/// Each step leaves what readers see as it is. An old definition is neither exchanged nor renamed away, since an
/// overlay file system refuses that for a directory from an earlier layer.
Result<> Draft::move_pending_into_place() {
  const Strings names = TRY(list_visible(source_, pending_directory));
  const auto pending = [](const std::string& name) { return text("{}/{}", pending_directory, name); };
  std::set<std::string> removed;
  for (const auto& name : names) {
    if (!S_ISDIR(TRY(inspect(source_, pending(name), Links::refuse)).st_mode)) removed.insert(name);
  }
  for (const std::string& parent : removed.empty() ? Strings() : Strings{path_, bundles_path_}) {
    for (const auto& name : TRY(list_visible(cwd, parent))) {
      for (const char* kind : {"contents", "after"}) TRY(strike_out(text("{}/{}", parent, name), kind, removed));
    }
  }
  for (const auto& name : names) {
    const auto has = [&](const char* file) { return exists(source_, text("{}/{}", pending(name), file)); };
    // A logger joins no bundle, since it is started because its service needs it.
    if (has("flag-manual")) {
      for (const std::string& parent : {path_, bundles_path_}) TRY(strike_out(parent + "/user", "contents", {name}));
    } else if (!removed.contains(name) && !has("consumer-for") && !has(unlisted_mark)) {
      if (has_own_bundles_) TRY(make_directories(cwd, bundles_path_));
      TRY(join_user_bundle(TRY(open_directory(cwd, has_own_bundles_ ? bundles_path_ : path_)), name));
    }
    TRY(remove_tree(source_, name));
    TRY(removed.contains(name) ? remove_file(source_, pending(name)) : rename_directory(source_, pending(name), name));
    if (!removed.contains(name)) TRY(remove_file(source_, text("{}/{}", name, unlisted_mark)));
  }
  return remove_tree(source_, pending_directory);
}

}  // namespace senary::definitions
