#include "senary/check/check.hpp"

#include <algorithm>
#include <set>

#include "senary/account/database.hpp"
#include "senary/check/script_check.hpp"
#include "senary/protocol/settings.hpp"
#include "senary/rc/graph.hpp"
#include "senary/rc/scripts.hpp"
#include "senary/sys/directory.hpp"
#include "senary/sys/environment.hpp"
#include "senary/sys/trust.hpp"

namespace senary::check {
namespace {

/// How a script comes to be run, which decides what it needs.
enum class Use {
  /// By the supervisor, from an executable copy.
  supervised,
  /// By the boot, where it lies; without a `#!` line, through /bin/sh.
  direct,
};

class Check {
 public:
  explicit Check(const Image& image) : image_(image) {
    const std::string profile(variable("S6_RUNTIME_PROFILE"));
    const std::string bundles(variable("S6_RUNTIME_BUNDLEDIR"));
    sources_ = {image.outer(profile.empty() ? "/etc" : "/etc/cont-profile.d/" + profile),
                bundles.empty() ? "" : image.outer(bundles)};
  }

  rc::Findings run() {
    const rc::Graph graph = build_graph(read_definitions(sources_, findings_), findings_);
    const rc::Selection started = graph.closure(*graph.select({rc::builtin::top}), rc::Direction::up);
    gather_boot_scripts(graph);
    for (size_t index = 0; index < started.size(); ++index) {
      if (!graph.services[index].is_builtin()) definition(graph.services[index].definition, started[index]);
    }
    for (const char* stage : {"cont-init.d", "cont-finish.d"}) {
      for (const auto& path : entries(stage)) stage_script(path);
    }
    for (const auto& dir : entries("services.d")) {
      if (is_directory(cwd, dir)) legacy_service(dir);
      if (graph.find(std::string(base_name(dir))) &&
          exists(cwd, text("{}/s6-overlay/s6-rc.d/{}/run", sources_.etc, base_name(dir)))) {
        findings_.warning(dir, "a longrun of s6-rc.d has the same name, so this one is not started",
                          "rename one of them");
      }
    }
    for (const auto& path : entries("s6-overlay/scripts")) text_of(path);
    if (!entries("fix-attrs.d").empty()) {
      findings_.warning(sources_.etc + "/fix-attrs.d", "it is deprecated, and senary does not apply it",
                        "set owners and modes in a cont-init.d script");
    }
    search_path();
    return std::move(findings_);
  }

 private:
  Strings entries(std::string_view folder) const {
    const std::string dir = text("{}/{}", sources_.etc, folder);
    Strings paths = list_visible(cwd, dir).ignoring_error();
    for (auto& path : paths) path = text("{}/{}", dir, path);
    return paths;
  }

  std::string content_of(const std::string& path) const { return image_.read(image_.inner(path)); }

  /// What runs early enough to install a program or make an account that the image lacks.
  void gather_boot_scripts(const rc::Graph& graph) {
    Strings paths = entries("cont-init.d");
    for (const rc::Node& service : graph.services) {
      const Strings& up = service.definition.up;
      if (up.size() > 1)
        early_scripts_.emplace_back(service.definition.dir + "/up", join({up.begin() + 1, up.end()}, " "));
      if (!up.empty() && up[0].starts_with('/')) paths.push_back(image_.outer(up[0]));
    }
    for (const auto& word : split(variable("S6_STAGE2_HOOK"))) paths.push_back(image_.outer(word));
    for (const auto& path : paths) {
      const std::string content = content_of(path);
      early_scripts_.emplace_back(
          path, content.substr(std::min(content.size(), content.starts_with("#!") ? content.find('\n') : 0)));
    }
  }

  bool may_be_provided(const std::string& thing, const std::string& needed_by) const {
    return !thing.empty() && std::any_of(early_scripts_.begin(), early_scripts_.end(), [&](const auto& script) {
      return script.first != needed_by && script.second.find(thing) != std::string::npos;
    });
  }

  void report(const std::string& path, const std::optional<Obstacle>& obstacle, bool holds_up_boot) {
    if (!obstacle) return;
    if (holds_up_boot && obstacle->certain && !may_be_provided(obstacle->missing, path))
      return findings_.error(path, obstacle->cause, obstacle->remedy);
    findings_.warning(path, obstacle->cause, obstacle->remedy);
  }

  void text_of(const std::string& path) {
    if (read_.insert(path).second) check_script_text(image_, path, content_of(path), findings_);
  }

  void script(const std::string& path, Use use, bool holds_up_boot) {
    const std::string content = content_of(path);
    const bool is_large = image_.inspect(image_.inner(path)).ignoring_error().st_size > 0 && content.empty();
    if (!is_large) report(path, find_interpreter_obstacle(image_, content, use == Use::supervised), holds_up_boot);
    text_of(path);
  }

  void note_windows_text(const std::string& path) {
    if (rc::is_windows_script(cwd, path).value_or(false)) {
      findings_.warning(path, "it has Windows line ends (CRLF) or a BOM, so a cleaned copy is run",
                        "save it with LF line ends");
    }
  }

  void definition(const rc::Definition& service, bool started) {
    if (!started) {
      findings_.warning(service.dir, text("{} is in no bundle that the boot starts", service.name),
                        text("to start it, create s6-rc.d/user/contents.d/{}", service.name));
    }
    run_as(service.dir, started);
    if (service.type == rc::Type::longrun) return supervised_scripts(service.dir, started);
    if (service.up.empty() && exists(cwd, service.dir + "/run")) {
      findings_.warning(service.dir + "/up", "it is empty, so the run script beside it never runs",
                        text("write {}/run in it, or make the type longrun", image_.inner(service.dir)));
    }
    command_line(service.dir + "/up", service.up, started);
    command_line(service.dir + "/down", service.down, false);
  }

  void command_line(const std::string& path, const Strings& words, bool holds_up_boot) {
    text_of(path);
    const std::string content = clean_text(content_of(path), path).value_or("");
    if (content.starts_with("#!") && content.substr(0, content.find('\n')).find("execlineb") == std::string::npos) {
      findings_.warning(path, "it has a shebang (#!), but it is read as one command line and not run as a script",
                        "move the script to a file of its own, and write that file's path here");
    }
    if (words.empty()) return;
    const auto obstacle = find_program_obstacle(image_, words[0], "program");
    report(path, obstacle, holds_up_boot);
    const std::string called = image_.outer(words[0]);
    if (obstacle || !words[0].starts_with('/') || !content_of(called).starts_with("#!")) return;
    note_windows_text(called);
    script(called, Use::direct, holds_up_boot);
  }

  void supervised_scripts(const std::string& dir, bool holds_up_boot) {
    for (const std::string_view name : {"run", "finish", "ready-check", "health-check"}) {
      const std::string path = text("{}/{}", dir, name);
      if (exists(cwd, path) && !is_directory(cwd, path))
        script(path, Use::supervised, holds_up_boot && (name == "run" || name == "ready-check"));
    }
    if (const std::string check = dir + "/data/check"; exists(cwd, check)) stage_script(check);
  }

  void run_as(const std::string& dir, bool holds_up_boot) {
    const Fd opened = enter_directory(cwd, dir).ignoring_error();
    const auto who = SettingsReader(opened).word("run-as");
    if (!opened || (who && !*who)) return;
    const std::string path = dir + "/run-as";
    if (!who) return report(path, Obstacle{who.error().message, "write a user's name in it", ""}, holds_up_boot);
    const AccountFiles files(image_.prefix());
    const size_t colon = (*who)->find(':');
    const std::string user = (*who)->substr(0, colon);
    const auto uid = parse_id(user);
    const char* remedy = "create it in the image, or give numbers as uid:gid; until then the service does not start";
    if (!files.account(user) && !(uid && (colon != std::string::npos || files.account(*uid)))) {
      report(path, Obstacle{"unknown user " + quote(user), remedy, user}, holds_up_boot);
    }
    const std::string group = (*who)->substr(colon + 1);
    if (colon != std::string::npos && !parse_id(group) && !files.group(group))
      report(path, Obstacle{"unknown group " + quote(group), remedy, group}, holds_up_boot);
  }

  void stage_script(const std::string& path) {
    const auto info = image_.inspect(image_.inner(path));
    if (!info || !S_ISREG(info->st_mode))
      return findings_.warning(path, "it is not a file that can be run", "remove it, or replace it with a script");
    if ((info->st_mode & 0111U) == 0) findings_.warning(path, "it is not executable, so it is not run", "chmod +x it");
    note_windows_text(path);
    script(path, Use::direct, false);
  }

  void legacy_service(const std::string& dir) {
    if (!exists(cwd, dir + "/run"))
      findings_.warning(dir + "/run", "it is missing", "add the script that runs the service");
    for (const char* name : {"/run", "/finish"}) note_windows_text(dir + name);
    if (const auto opened = enter_directory(cwd, dir))
      rc::check_service_files(dir, SettingsReader(*opened), false, findings_);
    run_as(dir, false);
    supervised_scripts(dir, false);
    if (base_name(dir) != "log" && is_directory(cwd, dir + "/log")) legacy_service(dir + "/log");
  }

  /// Whether someone other than root can put a program in a directory, or make the directory.
  bool is_open_to_users(std::string dir) const {
    if (!dir.starts_with('/')) return true;
    bool last_that_exists = true;
    for (; dir != "/"; dir = dir_name(dir)) {
      const auto info = image_.inspect(dir);
      if (!info) continue;
      const Influence influence = influence_over(*info);
      if (influence.owner || (influence.shared && (last_that_exists || (info->st_mode & S_ISVTX) == 0))) return true;
      last_that_exists = false;
    }
    return false;
  }

  void search_path() {
    const Strings dirs = split(variable("PATH"), ":");
    const auto system = std::find_if(dirs.begin(), dirs.end(),
                                     [](const std::string& dir) { return dir == "/usr/bin" || dir == "/bin"; });
    for (auto dir = dirs.begin(); system != dirs.end() && dir != system; ++dir) {
      if (!is_open_to_users(*dir)) continue;
      findings_.warning(
          dir->starts_with('/') ? image_.outer(*dir) : *dir,
          text("users other than root can write it, and it comes before {} on PATH, so they can choose what root runs",
               *system),
          "move it to the end of PATH, or have root's scripts name programs by absolute path");
    }
  }

  const Image& image_;
  rc::Sources sources_;
  rc::Findings findings_;
  /// Paths and texts.
  std::vector<std::pair<std::string, std::string>> early_scripts_;
  std::set<std::string> read_;
};

}  // namespace

rc::Findings check_image(const Image& image) { return Check(image).run(); }

}  // namespace senary::check
