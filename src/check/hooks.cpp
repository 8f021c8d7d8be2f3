#include "senary/check/hooks.hpp"

#include "senary/sys/exec.hpp"

namespace senary::check {
namespace {

constexpr int deepest_directory = 6;
constexpr size_t most_entries = 20000;

/// Where a file counts as a health check or an entry point by its name.
constexpr std::string_view named_script_places =
    "/ /app /opt /root /scripts /usr/bin /usr/sbin /usr/local/bin /usr/local/sbin /etc/s6-overlay/scripts";
/// Trees whose scripts are run by something.
constexpr std::string_view hook_trees =
    "/etc/cron.hourly /etc/cron.daily /etc/cron.weekly /etc/cron.monthly /etc/periodic /etc/letsencrypt/renewal-hooks "
    "/etc/entrypoint.d /docker-entrypoint.d /custom-cont-init.d /custom-services.d";
/// Trees, and then directories, whose scripts may never run.
constexpr std::string_view helper_trees =
    "/etc/s6-overlay /etc/services.available /scripts /defaults /usr/local/bin /usr/local/sbin";
constexpr std::string_view helper_directories = "/ /app /opt /root /usr/bin /usr/sbin";

/// The commands of a crontab, each on its own line as before. `fields` come before a command.
std::string cron_jobs(std::string_view content, int fields) {
  std::string jobs;
  while (!content.empty()) {
    std::string_view line = content.substr(0, content.find('\n'));
    content.remove_prefix(std::min(content.size(), line.size() + 1));
    line = trim(line);
    const bool is_job = line.find_first_of("0123456789*@") == 0;
    for (int left = line.starts_with('@') ? fields - 4 : fields; is_job && left > 0; --left)
      line = trim(line.substr(std::min(line.size(), line.find_first_of(blanks))));
    if (is_job || line.starts_with("PATH=")) jobs += line;
    jobs += '\n';
  }
  return jobs;
}

/// The scripts in a configuration of logrotate, each line where it was.
std::string rotation_scripts(std::string_view content) {
  std::string scripts;
  for (bool in_script = false; !content.empty(); scripts += '\n') {
    const std::string_view line = content.substr(0, content.find('\n'));
    content.remove_prefix(std::min(content.size(), line.size() + 1));
    if (trim(line) == "endscript") in_script = false;
    if (in_script) scripts += line;
    if (is_listed(trim(line), "firstaction lastaction postrotate preremove prerotate")) in_script = true;
  }
  return scripts;
}

class Hooks {
 public:
  Hooks(const Image& image, ScriptCheck& scripts, Report& report) : image_(image), scripts_(scripts), report_(report) {}

  void check() {
    for (const auto& dir : split(named_script_places)) {
      for (const auto& path : image_.entries(dir)) {
        const std::string name = lowercase(base_name(path));
        if (name.find("health") != std::string::npos) tree(path, {.is_outside_init = true}, 1);
        if (name.find("entrypoint") != std::string::npos) tree(path, {}, 0);
      }
    }
    for (const auto& dir : split(hook_trees)) place(dir, {}, deepest_directory);
    scripts_.commands("/etc/crontab", cron_jobs(image_.text_of("/etc/crontab"), 6), Language::shell, {});
    for (const auto& dir : split("/etc/cron.d /etc/crontabs /var/spool/cron/crontabs /defaults/crontabs")) {
      for (const auto& path : image_.entries(dir))
        scripts_.commands(path, cron_jobs(image_.text_of(path), dir == "/etc/cron.d" ? 6 : 5), Language::shell, {});
    }
    for (const auto& path : image_.entries("/etc/logrotate.d"))
      scripts_.commands(path, rotation_scripts(image_.text_of(path)), Language::shell, {});
    for (const auto& dir : split(helper_trees)) place(dir, {.overlay_only = true}, deepest_directory);
    for (const auto& dir : split(helper_directories)) place(dir, {.overlay_only = true}, 1);
  }

 private:
  void place(const std::string& dir, const Role& role, int levels) {
    entries_left_ = most_entries;
    tree(dir, role, levels);
    if (entries_left_ == 0)
      report_.warning(dir, text("only {} of its entries were read", most_entries), "check the rest yourself");
    entries_left_ = most_entries;
  }

  /// Reads the scripts in `path`, down to `levels` below it.
  void tree(const std::string& path, const Role& role, int levels) {
    const auto file = image_.find(path);
    if (!file) return;
    if (file->is_regular()) {
      const auto head = ScriptHead::of_content(image_.read(*file, 64).ignoring_error());
      if ((head.cleaned_shebang() || path.ends_with(".sh")) && path != "/init") scripts_.file(path, role);
      return;
    }
    if (levels == 0) return;
    for (const auto& entry : image_.entries(path)) {
      if (entries_left_ == 0) return;
      --entries_left_;
      tree(entry, role, levels - 1);
    }
  }

  const Image& image_;
  ScriptCheck& scripts_;
  Report& report_;
  size_t entries_left_ = most_entries;
};

}  // namespace

void check_hooks(const Image& image, ScriptCheck& scripts, Report& report) { Hooks(image, scripts, report).check(); }

}  // namespace senary::check
