#include "senary/check/check.hpp"

#include <unistd.h>

#include "senary/account/database.hpp"
#include "senary/check/execline_reader.hpp"
#include "senary/check/hooks.hpp"
#include "senary/check/installation.hpp"
#include "senary/check/mirror.hpp"
#include "senary/check/stray_files.hpp"
#include "senary/check/surroundings.hpp"
#include "senary/definitions/added_service.hpp"
#include "senary/definitions/graph.hpp"
#include "senary/definitions/scripts.hpp"
#include "senary/launch/expansion.hpp"
#include "senary/launch/spec_script.hpp"
#include "senary/protocol/service_files.hpp"
#include "senary/sys/directory.hpp"
#include "senary/sys/environment.hpp"

namespace senary::check {
namespace {

std::string etc_directory() {
  const std::string profile(variable("S6_RUNTIME_PROFILE"));
  return profile.empty() ? "/etc" : "/etc/cont-profile.d/" + profile;
}

std::string bundle_directory() { return std::string(variable("S6_RUNTIME_BUNDLEDIR")); }

/// The paths that are read by the boot's own code.
Strings definition_places(const Image& image) {
  const std::string etc = etc_directory();
  Strings places{"/etc/passwd", "/etc/group", etc + "/s6-overlay/s6-rc.d", etc + "/s6-overlay/user-bundles.d",
                 etc + "/services.d"};
  if (const std::string bundles = bundle_directory(); !bundles.empty()) places.push_back(bundles);
  places.push_back("/package/admin/s6-overlay/etc/s6-rc/sources");
  for (const auto& package : image.entries("/package/admin")) {
    if (base_name(package).starts_with("s6-overlay")) places.push_back(package + "/etc/s6-rc/sources");
  }
  return places;
}

/// Whether an `up` or `down` file that starts with a `#!` line does what a shell would do with it.
bool means_the_same_to_a_shell(std::string_view content) {
  Strings lines = split(content, "\n");
  std::erase_if(lines, [](const std::string& line) { return trim(line).empty() || trim(line).starts_with('#'); });
  return lines.size() == 1 && lines[0].starts_with("exec ") && lines[0].find_first_of("$'`;&|<>*") == std::string::npos;
}

/// Walks an image's services and boot scripts. Its paths are as the image has them.
class Services {
 public:
  /// The boot's readers find a path under `readable`.
  Services(const Image& image, std::string readable, uid_t user, ScriptCheck& scripts, Report& report)
      : image_(image), readable_(std::move(readable)), user_(user), scripts_(scripts), report_(report) {}

  void check() {
    const std::string bundles = bundle_directory();
    definitions::Findings findings;
    const definitions::Sources sources{.etc = readable_ + etc_,
                                       .bundle_dir = bundles.empty() ? "" : readable_ + bundles,
                                       .root = readable_,
                                       .least_instances = 1};
    const std::vector<definitions::Definition> all = read_definitions(sources, findings);
    const definitions::Graph graph = build_graph(all, findings);
    take(findings);
    stray_files(all);
    note_boot_scripts(graph);
    for (const auto& path : hook_paths()) scripts_.file(path, {.runs_at_boot = true});

    // A manual service is there to be started, so it has to work as the others do.
    definitions::Selection started = graph.boot_selection();
    for (size_t index = 0; index < started.size(); ++index)
      started[index] = started[index] || graph.services[index].definition.is_manual;
    started = graph.closure(started, definitions::Direction::up);
    bool has_services = false;
    for (size_t index = 0; index < started.size(); ++index) {
      if (graph.services[index].is_builtin()) continue;
      has_services = true;
      if (graph.services[index].definition.instance <= 1) definition(graph.services[index].definition, started[index]);
    }
    for (const char* stage : {"/cont-init.d", "/cont-finish.d"}) {
      for (const auto& path : image_.entries(etc_ + stage)) stage_script(path, "");
    }
    for (const auto& dir : image_.entries(etc_ + "/services.d")) {
      if (!is_directory(dir)) continue;
      has_services = true;
      legacy_service(dir);
      const auto namesake = graph.find(std::string(base_name(dir)));
      if (namesake && graph.services[*namesake].is_longrun()) {
        report_.warning(dir, "a longrun of s6-rc.d has the same name; both run, and /run/service has only this one",
                        "rename one of them");
      }
    }
    for (const auto& [path, who, is_essential] : accounts_) account(path, who, is_essential);
    if (!has_services) {
      report_.warning(etc_ + "/s6-overlay/s6-rc.d", "there are no services here or in services.d",
                      "if the image has some, run the check after the COPY that adds them");
    }
  }

 private:
  std::string inner(const std::string& path) const {
    return path.starts_with(readable_) ? path.substr(readable_.size()) : path;
  }

  /// Takes over what the boot's readers have found.
  void take(const definitions::Findings& findings) {
    for (definitions::Finding finding : findings.all()) {
      finding.path = inner(finding.path);
      for (std::string* message : {&finding.cause, &finding.remedy}) {
        const size_t named = message->find(readable_ + '/');
        if (named != std::string::npos) message->replace(named, readable_.size(), image_.prefix());
      }
      report_.add(std::move(finding));
    }
  }

  void stray_files(const std::vector<definitions::Definition>& all) {
    // The bundle that stands for a longrun's instances has that longrun's directory.
    std::map<std::string, Holder> holders;
    for (const definitions::Definition& one : all) {
      if (one.dir.empty()) continue;
      Holder& holder = holders.try_emplace(inner(one.dir), Holder::bundle).first->second;
      if (one.type == definitions::Type::longrun) holder = Holder::longrun;
      if (one.type == definitions::Type::oneshot) holder = Holder::oneshot;
    }
    for (const auto& [dir, holder] : holders) {
      // Without a valid type, a definition is read as an empty bundle.
      if (holder != Holder::bundle || lowercase(trim(image_.text_of(dir + "/type"))) == "bundle")
        check_stray_files(image_, dir, holder, report_);
    }
  }

  bool is_directory(const std::string& path) const {
    const auto file = image_.find(path);
    return file && file->is_directory();
  }

  /// The scripts that the boot is told of by variables.
  static Strings hook_paths() {
    Strings paths = split(text("{} {}", variable("S6_STAGE2_HOOK"), variable("S6_CMD_ARG0")));
    // The hook runs in the root directory.
    if (!trim(variable("S6_STAGE2_HOOK")).empty() && paths[0].find('/') != std::string::npos && paths[0][0] != '/')
      paths[0] = '/' + paths[0].substr(paths[0].starts_with("./") ? 2 : 0);
    std::erase_if(paths, [](const std::string& word) { return !word.starts_with('/'); });
    return paths;
  }

  void note_boot_scripts(const definitions::Graph& graph) {
    std::set<std::string> paths;
    for (auto& path : image_.entries(etc_ + "/cont-init.d")) paths.insert(std::move(path));
    for (auto& path : hook_paths()) paths.insert(std::move(path));
    for (const definitions::Node& service : graph.services) {
      if (service.is_builtin() || service.is_longrun()) continue;
      std::string up = inner(service.definition.dir) + "/up";
      Words words = read_execline(image_.text_of(up));
      if (const auto spec = definitions::read_service_spec(service.definition.dir).ignoring_error()) {
        up = inner(service.definition.dir) + "/run";
        words.clear();
        for (const auto& word : spec->command) words.push_back({.text = word});
      }
      for (const Call& call : split_chain(words, false)) {
        for (const Word& word : call.arguments()) report_.note_boot_script(up, word.text);
        for (const Word& word : call.words) {
          if (word.text.starts_with('/')) paths.insert(word.text);
        }
      }
    }
    for (const auto& path : paths) {
      const std::string content = image_.text_of(path);
      if (content.find('\0') != std::string::npos) continue;
      const size_t start = content.starts_with("#!") ? std::min(content.find('\n'), content.size()) : 0;
      report_.note_boot_script(path, std::string_view(content).substr(start));
    }
  }

  void definition(const definitions::Definition& service, bool started) {
    const std::string dir = inner(service.dir);
    if (!started) {
      report_.warning(dir, text("{} is in no bundle that the boot starts", service.name),
                      text("to start it, create s6-rc.d/user/contents.d/{}", service.name));
    }
    run_as(dir, started);
    if (service.type == definitions::Type::longrun) return supervised_scripts(dir, started, started);
    const bool is_added = service.is_added && spec_script(dir, "run", started);
    if (service.up.empty() && image_.find(dir + "/run")) {
      report_.warning(dir + "/up", "it is empty, so the run script beside it never runs",
                      text("write {}/run in it, or make the type longrun", dir));
    }
    for (const ServiceFile& file : service_files) {
      if (file.type == ServiceFile::command_line && !(is_added && is_listed(file.name, "up")))
        command_line(text("{}/{}", dir, file.name), started && is_listed(file.name, "up"));
    }
  }

  /// A definition in one version's directory of s6-overlay may name its scripts without the version, as at boot.
  std::string with_package_paths(const std::string& content, const std::string& path) const {
    constexpr std::string_view unversioned = "/package/admin/s6-overlay/";
    if (!path.starts_with("/package/admin/")) return content;
    const std::string package = path.substr(0, path.find("/etc/") + 1);
    std::string result;
    for (size_t start = 0; start < content.size();) {
      const size_t end = std::min(content.find_first_of(" \t\n\"", start), content.size());
      std::string word = content.substr(start, end - start);
      if (word.starts_with(unversioned) && !image_.find(word) && image_.find(package + word.substr(unversioned.size())))
        word.replace(0, unversioned.size(), package);
      result += word + content.substr(end, 1);
      start = end + 1;
    }
    return result;
  }

  void command_line(const std::string& path, bool holds_up_boot) {
    const std::string content = image_.text_of(path);
    const bool is_for_a_shell =
        content.starts_with("#!") && content.substr(0, content.find('\n')).find("execlineb") == std::string::npos;
    if (is_for_a_shell && !means_the_same_to_a_shell(content)) {
      report_.warning(path, "it has a shebang (#!), but it is read as one command line and not run as a script",
                      "move the script to a file of its own, and write that file's path here");
    }
    scripts_.commands(path, with_package_paths(content, path), Language::execline,
                      {.holds_up_boot = holds_up_boot,
                       .must_start = holds_up_boot && !is_optional(dir_name(path)),
                       .runs_at_boot = holds_up_boot,
                       .is_cleaned = true});
  }

  /// What only such a service needs may have been left out of the image on purpose.
  bool is_optional(const std::string& dir) const { return image_.find(dir + "/condition-env").has_value(); }

  void supervised_scripts(const std::string& dir, bool holds_up_boot, bool started) {
    for (const ServiceFile& file : service_files) {
      if (file.type != ServiceFile::script || spec_script(dir, file.name, started)) continue;
      scripts_.file(text("{}/{}", dir, file.name),
                    {.holds_up_boot = holds_up_boot && is_listed(file.name, "run ready-check"),
                     .must_start = started && !is_optional(dir) && is_listed(file.name, "run"),
                     .needs_shebang = true,
                     .is_cleaned = true,
                     .directory = dir});
    }
    if (image_.find(dir + "/data/check")) stage_script(dir + "/data/check", dir);
  }

  /// Checks a file if it is a script of the launcher's, and returns whether it is.
  bool spec_script(const std::string& dir, const char* file, bool started) {
    const std::string path = text("{}/{}", dir, file);
    const std::string content = image_.text_of(path);
    if (!launch::is_spec_script(content)) return false;
    launch::ServiceSpec spec;
    if (!is_listed(file, "run")) best_effort(parse_spec_script(image_.text_of(dir + "/run"), "run", spec));
    if (const auto parsed = parse_spec_script(content, file, spec); !parsed) {
      report_.error(path, parsed.error().message, "correct it, or write the service anew with senary add --replace");
      return true;
    }
    // The container may be given other values than those that the variables have here.
    const bool has_fixed_user = !launch::has_variables(spec.user);
    const bool is_fixed = resolve_as_far_as_known(spec);
    // The variable of `--if` is there to be set, so what `senary add` has written has to work either way.
    const Role role{.must_start = started,
                    .runs_at_boot = started && image_.find(dir + "/up"),
                    .directory = launch::has_variables(spec.directory) ? "" : spec.directory};
    const auto search_path = check_surroundings(image_, dir + "/run", spec,
                                                {.as_root = user_ == 0, .is_certain = started && is_fixed}, report_);
    for (const std::string& line : {spec.ready_command, spec.health_command}) {
      if (!line.empty()) scripts_.command(path, {"/bin/sh", "-c", line}, role, search_path);
    }
    if (!is_listed(file, "run")) return true;
    if (!spec.user.empty() && !launch::has_variables(spec.user))
      accounts_.push_back({path, spec.user, started && user_ == 0 && has_fixed_user});
    if (!spec.command.empty()) scripts_.command(path, spec.command, role, search_path);
    return true;
  }

  void run_as(const std::string& dir, bool holds_up_boot) {
    const Fd opened = enter_directory(cwd, readable_ + dir).ignoring_error();
    const auto who = SettingsReader(opened).word("run-as");
    if (!opened || (who && !*who)) return;
    const std::string path = dir + "/run-as";
    if (!who)
      return report_.obstacle(path, {.cause = who.error().message, .remedy = "write a user's name in it"},
                              holds_up_boot);
    accounts_.push_back({path, **who, holds_up_boot});
  }

  void account(const std::string& path, const std::string& who, bool holds_up_boot) {
    const auto require = [&](const char* kind, const std::string& name, const Error& error) {
      if (error.code == 0 || (error.code == ENOENT && parse_id(name))) return;
      report_.obstacle(path,
                       {.cause = error.code == ENOENT ? text("unknown {} {}", kind, quote(name)) : error.message,
                        .remedy = "create it in the image, or give a number; until then the service does not start",
                        .missing = name},
                       holds_up_boot && !scripts_.provisions().may_create_account(path, name));
    };
    const AccountFiles files(readable_);
    const size_t colon = who.find(':');
    const std::string user = who.substr(0, colon);
    const auto uid = parse_id(user);
    require("user", user, (uid ? files.account(*uid) : files.account(user)).error());
    if (colon != std::string::npos) require("group", who.substr(colon + 1), files.group(who.substr(colon + 1)).error());
  }

  void stage_script(const std::string& path, const std::string& directory) {
    const auto file = image_.find(path);
    if (!file || !file->is_regular())
      return report_.warning(path, "it is not a file that can be run", "remove it, or replace it with a script");
    if (!file->is_executable()) report_.warning(path, "it is not executable, so it is not run", "chmod +x it");
    scripts_.file(
        path, {.runs_at_boot = dir_name(path).ends_with("/cont-init.d"), .is_cleaned = true, .directory = directory});
  }

  void legacy_service(const std::string& dir) {
    if (!image_.find(dir + "/run"))
      report_.warning(dir + "/run", "it is missing", "add the script that runs the service");
    for (const char* name : {"/run", "/finish"}) {
      if (!definitions::is_windows_script(cwd, readable_ + dir + name).value_or(false)) continue;
      report_.warning(dir + name, "it has Windows line ends (CRLF) or a BOM, so a cleaned copy is run",
                      "save it with LF line ends");
    }
    definitions::Findings findings;
    if (const auto opened = enter_directory(cwd, readable_ + dir))
      definitions::check_service_files(readable_ + dir, SettingsReader(*opened), false, findings);
    take(findings);
    run_as(dir, false);
    supervised_scripts(dir, false, false);
    check_stray_files(image_, dir, Holder::legacy_service, report_);
    if (base_name(dir) != "log" && is_directory(dir + "/log")) legacy_service(dir + "/log");
  }

  const Image& image_;
  const std::string etc_ = etc_directory();
  std::string readable_;
  /// Whom the container starts as.
  uid_t user_;
  struct NamedAccount {
    std::string path;
    std::string who;
    bool is_essential;
  };
  /// They are checked last, when it is known what the boot's scripts create.
  std::vector<NamedAccount> accounts_;
  ScriptCheck& scripts_;
  Report& report_;
};

Result<uid_t> container_user(const Image& image, const AccountFiles& accounts, const std::optional<std::string>& user) {
  if (!user) return image.prefix().empty() ? getuid() : uid_t{0};
  const std::string name = user->substr(0, user->find(':'));
  if (const auto uid = parse_id(name)) return uid_t{*uid};
  return name == "root" ? uid_t{0} : TRY(accounts.account(name)).uid;
}

}  // namespace

Result<std::vector<definitions::Finding>> check_image(const Image& image, const Options& options) {
  Mirror mirror;
  TRY(mirror.reflect(image, definition_places(image)));
  const AccountFiles accounts(mirror.prefix());
  const uid_t user = TRY(container_user(image, accounts, options.user));

  Report report(image.prefix());
  check_init(image, report);
  check_run_directory(image, user, report);
  Programs programs(image, options.own_programs);
  ScriptCheck scripts(image, programs, report, accounts);
  Services(image, mirror.prefix(), user, scripts, report).check();
  check_hooks(image, scripts, report);
  scripts.finish();
  check_search_path(image, report);
  return report.findings();
}

}  // namespace senary::check
