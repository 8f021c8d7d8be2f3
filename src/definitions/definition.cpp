#include "senary/definitions/definition.hpp"

#include <algorithm>
#include <set>

#include "senary/container/tuning.hpp"
#include "senary/definitions/added_service.hpp"
#include "senary/definitions/instances.hpp"
#include "senary/definitions/scripts.hpp"
#include "senary/launch/spec_script.hpp"
#include "senary/protocol/command_line.hpp"
#include "senary/protocol/service_files.hpp"
#include "senary/sys/directory.hpp"
#include "senary/sys/exec.hpp"
#include "senary/sys/lock.hpp"
#include "senary/sys/report.hpp"

namespace senary::definitions {
namespace {

constexpr size_t largest_text = size_t{1} << 20U;

bool is_user_bundle(std::string_view name) { return name == "user" || name == "user2"; }

class DefinitionReader {
 public:
  DefinitionReader(const std::string& path, FdView dir, Findings& findings)
      : dir_(dir),
        settings_(dir),
        findings_(findings),
        definition_{.name = std::string(base_name(path)), .dir = path} {}

  Definition read() {
    if (!read_type()) return definition_;
    definition_.essential = has("flag-essential");
    read_instances();
    if (definition_.type == Type::bundle) {
      definition_.contents = references("contents");
      return definition_;
    }
    definition_.dependencies = references("dependencies");
    definition_.after = references("after");
    definition_.is_manual = has("flag-manual");
    definition_.timeout_up = timeout("timeout-up");
    definition_.timeout_down = timeout("timeout-down");
    if (definition_.type == Type::oneshot) read_oneshot();
    if (definition_.type == Type::longrun) read_longrun();
    return definition_;
  }

  /// For a directory that has the name of a built-in.
  void add_to(Definition& builtin) {
    const bool is_bundle = builtin.type == Type::bundle;
    std::vector<Reference>& list = is_bundle ? builtin.contents : builtin.dependencies;
    for (Reference& added : references(is_bundle ? Setting("contents") : Setting("dependencies")))
      list.push_back(std::move(added));
    for (const char* file : {"up", "down"}) {
      if (!has(file)) continue;
      findings_.warning(path(file), text("it is ignored, since {} is built into senary", builtin.name),
                        "move what it adds to a oneshot of its own");
    }
  }

 private:
  std::string path(std::string_view file) const { return text("{}/{}", definition_.dir, file); }

  /// A look that fails is an error, so that it does not pass for the file's absence.
  bool has(const char* file) {
    const auto found = inspect(dir_, file);
    if (!found && may_be_there(found)) findings_.error(path(file), found.error().message, "make it readable");
    return may_be_there(found);
  }

  /// Nothing if the file is absent or unreadable.
  std::optional<std::string> content(const char* file) {
    if (settings_.absent(file)) return std::nullopt;
    const auto raw = read_file(dir_, file, largest_text);
    if (raw.failed_with(ENOENT)) return std::nullopt;
    auto cleaned = raw ? clean_text(*raw, file) : raw;
    if (!cleaned) {
      findings_.error(path(file), cleaned.error().message, "make it a small, readable text file");
      return std::nullopt;
    }
    if (cleaned->size() != raw->size()) note_windows_text(file);
    return std::move(*cleaned);
  }

  void note_windows_text(const char* file) {
    if (std::exchange(noted_windows_text_, true)) return;
    findings_.warning(path(file),
                      "it has Windows line ends (CRLF) or a BOM, which senary removes from this service's files",
                      "save them with LF line ends, for example by `* text eol=lf` in .gitattributes");
  }

  Strings lines(const char* file) {
    Strings names;
    for (const auto& line : split(content(file).value_or(""), "\n")) {
      const std::string_view name = trim(line);
      if (!name.empty() && name[0] != '#') names.emplace_back(name);
    }
    return names;
  }

  std::string one_name(Setting file) {
    const Strings names = lines(file->name);
    if (names.size() > 1) findings_.error(path(file->name), "it holds more than one name", "keep one");
    return names.empty() ? "" : names[0];
  }

  bool read_type() {
    const auto written = content("type");
    if (!written && settings_.absent("type")) {
      if (is_user_bundle(definition_.name)) return true;
      findings_.error(path("type"), "it is missing", "write longrun, oneshot or bundle in it");
      return false;
    }
    if (!written) return false;
    const std::string type = lowercase(trim(*written));
    const Strings types{"longrun", "oneshot", "bundle"};
    const auto found = std::find(types.begin(), types.end(), type);
    if (found == types.end()) {
      findings_.error(path("type"), "invalid type " + quote(trim(*written)), "write longrun, oneshot or bundle");
      return false;
    }
    definition_.type = static_cast<Type>(found - types.begin());
    return true;
  }

  /// From the directory KIND.d, else from the file KIND.
  std::vector<Reference> references(Setting kind) {
    std::vector<Reference> found;
    const std::string folder = text("{}.d", kind->name);
    const bool has_folder = has(folder.c_str());
    auto names = has_folder ? list_visible(dir_, folder) : Strings();
    // The empty directories that senary installs for the user bundles must not hide an image's file.
    if (!has_folder || (names && names->empty() && is_user_bundle(definition_.name))) {
      for (auto& name : lines(kind->name)) found.push_back({std::move(name), path(kind->name)});
    }
    if (!names)
      findings_.error(path(folder), names.error().message, "make it a directory with an empty file for each name");
    for (const auto& name : std::move(names).ignoring_error())
      found.push_back({name, text("{}/{}", path(folder), name)});
    return found;
  }

  Millis timeout(Setting file) {
    auto value = read_number(settings_, file);
    if (!value)
      findings_.error(path(file->name), value.error().message, "correct it, or remove it to wait without limit");
    return Millis(std::move(value).ignoring_error().value_or(0));
  }

  Strings command(Setting file) {
    auto words = parse_command_line(content(file->name).value_or(""));
    if (!words) findings_.error(path(file->name), words.error().message, "write one command line, or call a script");
    return std::move(words).ignoring_error();
  }

  void read_instances() {
    // A directory of that name belongs to s6's instance tools.
    if (settings_.absent("instances") || is_directory(dir_, "instances")) return;
    if (definition_.type != Type::longrun)
      return findings_.warning(path("instances"), "it is ignored, since only a longrun has instances", "remove it");
    const auto written = content("instances");
    if (!written) return;
    const auto count = launch::parse_instance_count(*written);
    auto resolved = count ? count->resolve() : count.error();
    if (!resolved) return findings_.error(path("instances"), resolved.error().message, "correct it");
    definition_.instances = *resolved;
  }

  void read_oneshot() {
    if (settings_.absent("up")) findings_.error(path("up"), "it is missing", "write the command to run in it");
    definition_.up = command("up");
    // A definition that has been copied or moved launches its own `run`.
    definition_.is_added = launches_spec(definition_.up);
    if (definition_.is_added && has("run")) definition_.up.back() = path("run");
    definition_.is_critical = has("flag-critical");
    definition_.down = command("down");
    definition_.reload = command("reload");
    // A bad file is reported when the command runs. A shortage, though, must not pass for there being none.
    auto user = settings_.word("run-as");
    if (is_transient(user.error().code)) findings_.error(path("run-as"), user.error().message, "try again");
    definition_.run_as = std::move(user).ignoring_error().value_or("");
    for (const char* file : {"producer-for", "consumer-for"}) {
      if (has(file)) findings_.warning(path(file), "it is ignored in a oneshot", "remove it", false);
    }
    if (const auto condition = settings_.condition()) {
      definition_.condition = condition->value_or("");
    } else if (is_transient(condition.error().code)) {
      findings_.error(path("condition-env"), condition.error().message, "try again");
    } else {
      findings_.warning(path("condition-env"), condition.error().message, "correct it; until then it is ignored",
                        false);
    }
  }

  void read_longrun() {
    if (!has("run")) findings_.error(path("run"), "it is missing", "add the script that runs the service");
    for (const ServiceFile& file : service_files) {
      const char* script = file.name;
      if (file.type != ServiceFile::script || settings_.absent(script)) continue;
      const auto opened = open_regular(dir_, script, O_RDONLY);
      if (!opened) {
        findings_.error(path(script), opened.error().message, "make it a readable script or program");
        continue;
      }
      const ScriptHead head(*opened);
      if (head.is_windows_text()) note_windows_text(script);
      if (is_listed(script, "run")) definition_.is_added = launch::is_spec_script(head.bytes());
    }
    definition_.producer_for = one_name("producer-for");
    definition_.consumer_for = lines("consumer-for");
    definition_.pipeline_name = one_name("pipeline-name");
    check_service_files(definition_.dir, settings_, true, findings_);
  }

  FdView dir_;
  SettingsReader settings_;
  Findings& findings_;
  Definition definition_;
  bool noted_windows_text_ = false;
};

Fd open_definition(const std::string& dir, Findings& findings) {
  auto opened = enter_directory(cwd, dir);
  if (!opened) findings.error(dir, opened.error().message, "make it a readable directory");
  return std::move(opened).ignoring_error();
}

std::vector<Definition> builtin_definitions() {
  const auto names = [](std::initializer_list<const char*> list) {
    std::vector<Reference> references;
    for (const char* name : list) references.push_back({name, ""});
    return references;
  };
  return {
      {.name = "user"},
      {.name = "user2"},
      {.name = builtin::fix_attrs, .type = Type::oneshot},
      {.name = builtin::cont_init, .type = Type::oneshot, .dependencies = names({builtin::fix_attrs})},
      {.name = "base", .contents = names({builtin::fix_attrs, builtin::cont_init})},
      {.name = builtin::legacy_services, .type = Type::oneshot, .dependencies = names({"base", "user"})},
      {.name = builtin::top, .contents = names({"base", "user", builtin::legacy_services, "user2"})},
  };
}

Strings directories_in(const std::string& source, Findings& findings) {
  auto names = list_visible(cwd, source);
  if (!names) findings.error(source, names.error().message, "make it a readable directory");
  Strings dirs;
  for (const auto& name : std::move(names).ignoring_error()) {
    std::string dir = text("{}/{}", source, name);
    const auto info = inspect(cwd, dir);
    // To pass over an entry that cannot be inspected would make `senary apply` remove its service.
    if (!info && may_be_there(info)) findings.error(dir, info.error().message, "make it a readable directory");
    if (info && S_ISDIR(info->st_mode)) dirs.push_back(std::move(dir));
  }
  return dirs;
}

void read_source(const std::string& source, bool with_user_bundles, std::vector<Definition>& all, Findings& findings) {
  const std::string pending = text("{}/{}", source, pending_directory);
  const Strings superseded = list_visible(cwd, pending).ignoring_error();
  for (const auto& dir : is_directory(cwd, source) ? directories_in(pending, findings) : Strings()) {
    all.push_back(read_definition(dir, findings));
    if (all.back().consumer_for.empty() && !exists(cwd, text("{}/{}", dir, unlisted_mark)))
      all[0].contents.push_back({all.back().name, dir});
  }
  for (const auto& dir : directories_in(source, findings)) {
    const std::string name(base_name(dir));
    if (std::binary_search(superseded.begin(), superseded.end(), name)) continue;
    if (is_user_bundle(name) && !with_user_bundles) continue;
    Definition definition = read_definition(dir, findings);
    if (!is_user_bundle(name)) {
      all.push_back(std::move(definition));
    } else if (definition.type != Type::bundle) {
      findings.error(dir + "/type", name + " must be a bundle",
                     "write bundle in it, and give the service another name");
    } else {
      Definition& bundle = all[name == "user" ? 0 : 1];
      bundle.dir = dir;
      bundle.essential = bundle.essential || definition.essential;
      bundle.contents.insert(bundle.contents.end(), definition.contents.begin(), definition.contents.end());
    }
  }
}

/// s6-overlay's package has a directory named for its version, and /package/admin/s6-overlay is a link to that. An
/// image that adds scripts to the first may call them through the second.
void redirect_to_package(Strings& command, const std::string& root, const std::string& package) {
  constexpr std::string_view unversioned = "/package/admin/s6-overlay/";
  for (std::string& word : command) {
    if (!word.starts_with(unversioned) || exists(cwd, root + word)) continue;
    std::string versioned = text("{}/{}", package, word.substr(unversioned.size()));
    if (exists(cwd, root + versioned)) word = std::move(versioned);
  }
}

constexpr const char* package_sources = "/etc/s6-rc/sources";

/// Those of s6-overlay that have sources, each under one of its names.
Strings overlay_packages(const std::string& root) {
  Strings packages;
  std::set<FileId> seen;
  for (const auto& name : list_visible(cwd, root + "/package/admin").ignoring_error()) {
    const std::string package = "/package/admin/" + name;
    const auto info = name.starts_with("s6-overlay") ? inspect(cwd, root + package + package_sources) : Error();
    if (info && seen.insert(FileId::of(*info)).second) packages.push_back(package);
  }
  return packages;
}

/// Takes manual services out of `user`, and those whose removal is pending out of everything.
void drop_entries(const Sources& sources, std::vector<Definition>& all) {
  const std::string pending = text("{}/{}", services_directory(sources), pending_directory);
  std::set<std::string> dropped;
  for (auto& name : list_visible(cwd, pending).ignoring_error()) {
    if (!is_directory(cwd, text("{}/{}", pending, name))) dropped.insert(std::move(name));
  }
  const auto is_dropped = [&](const Reference& entry) { return dropped.contains(entry.name); };
  for (Definition& definition : all) {
    std::erase_if(definition.contents, is_dropped);
    std::erase_if(definition.after, is_dropped);
  }
  for (const Definition& definition : all) {
    if (definition.is_manual) dropped.insert(definition.name);
  }
  std::erase_if(all[0].contents, is_dropped);
}

void read_package_sources(const std::string& root, std::vector<Definition>& all, Findings& findings) {
  const auto builtins = static_cast<ptrdiff_t>(all.size());
  for (const auto& package : overlay_packages(root)) {
    for (const auto& dir : directories_in(root + package + package_sources, findings)) {
      const auto builtin = std::find_if(all.begin(), all.begin() + builtins,
                                        [&](const Definition& one) { return one.name == base_name(dir); });
      if (builtin != all.begin() + builtins) {
        if (const Fd opened = open_definition(dir, findings)) DefinitionReader(dir, opened, findings).add_to(*builtin);
        continue;
      }
      Definition& added = all.emplace_back(read_definition(dir, findings));
      for (Strings* command : {&added.up, &added.down, &added.reload}) redirect_to_package(*command, root, package);
    }
  }
}

}  // namespace

Sources configured_sources() {
  const std::string profile = tuning_text("S6_RUNTIME_PROFILE");
  return {.etc = profile.empty() ? "/etc" : "/etc/cont-profile.d/" + profile,
          .bundle_dir = tuning_text("S6_RUNTIME_BUNDLEDIR")};
}

Sources sources_of_image(const std::string& root) {
  const Sources configured = configured_sources();
  return {.etc = root + configured.etc,
          .bundle_dir = configured.bundle_dir.empty() ? "" : root + configured.bundle_dir,
          .root = root,
          .least_instances = 1};
}

std::string bundles_directory(const Sources& sources) {
  return sources.bundle_dir.empty() ? sources.etc + "/s6-overlay/user-bundles.d" : sources.bundle_dir;
}

std::string services_directory(const Sources& sources) { return sources.etc + "/s6-overlay/s6-rc.d"; }

Fd lock_for_reading(const Sources& sources) {
  constexpr Millis patience = 30s;
  const std::string path = services_directory(sources);
  Fd dir = open_directory(cwd, path).ignoring_error();
  // Whoever can read the directory can hold the lock, so nothing depends on getting it.
  if (dir && lock_directory(dir, now() + patience, path, LockKind::shared).failed_with(EBUSY))
    report::warning("another process has held the lock on {} for {}; reading it regardless", path,
                    format_duration(patience));
  return dir;
}

Strings source_directories(const Sources& sources) {
  Strings dirs{services_directory(sources), text("{}/{}", services_directory(sources), pending_directory),
               bundles_directory(sources)};
  for (const auto& package : overlay_packages(sources.root)) dirs.push_back(sources.root + package + package_sources);
  return dirs;
}

Definition read_definition(const std::string& dir, Findings& findings) {
  if (const Fd opened = open_definition(dir, findings)) return DefinitionReader(dir, opened, findings).read();
  return {.name = std::string(base_name(dir)), .dir = dir};
}

std::vector<Definition> read_definitions(const Sources& sources, Findings& findings) {
  std::vector<Definition> all = builtin_definitions();
  read_package_sources(sources.root, all, findings);
  const bool overridden = !sources.bundle_dir.empty();
  if (overridden && !is_directory(cwd, sources.bundle_dir)) {
    findings.error(sources.bundle_dir, "S6_RUNTIME_BUNDLEDIR names no directory", "correct or unset the variable");
  }
  read_source(services_directory(sources), !overridden, all, findings);
  read_source(bundles_directory(sources), true, all, findings);
  drop_entries(sources, all);
  expand_instances(all, sources.least_instances, findings);
  return all;
}

}  // namespace senary::definitions
