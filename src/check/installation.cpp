#include "senary/check/installation.hpp"

#include <algorithm>

#include "senary/container/command_script.hpp"
#include "senary/sys/environment.hpp"
#include "senary/sys/trust.hpp"

namespace senary::check {
namespace {

constexpr const char* executable_path = "/command/senary";
constexpr const char* helper_path = "/command/s6-overlay-suexec";
constexpr size_t largest_script = 65536;
constexpr const char* remove_the_link = "remove the link before you write a command of your own in its place";
constexpr const char* use_a_hook =
    "leave /init as senary's tarball has it, and make the change in S6_STAGE2_HOOK, in /etc/cont-init.d or in an "
    "entry point that ends with exec /init";

/// The files of s6-overlay's boot that images are known to replace.
constexpr std::string_view inner_scripts =
    "libexec/preinit libexec/stage0 etc/s6-linux-init/skel/rc.init etc/s6-linux-init/skel/rc.shutdown "
    "etc/s6-rc/scripts/cont-init etc/s6-rc/scripts/cont-finish etc/s6-rc/scripts/services-up "
    "etc/s6-rc/scripts/services-down etc/s6-rc/scripts/fix-attrs";

/// Most commands are links to one of the two executables, so `cp` onto one of them and `>>` change the executable.
void check_executable(const Image& image, const char* path, Report& report) {
  const auto executable = image.find(path);
  if (!executable) return;
  const auto start = image.read(*executable, 4);
  const std::string end = image.tail(*executable, 4);
  const bool ends_in_text = std::all_of(end.begin(), end.end(), [](char byte) { return byte >= '\t' && byte <= '~'; });
  if (start && *start != "\177ELF") {
    report.error(path, "it has been overwritten through one of the links to it, so all of its commands are gone",
                 remove_the_link);
  } else if (start && ends_in_text) {
    report.warning(path, "text was appended to it through one of the links to it, and has no effect", remove_the_link);
  }
}

/// An image may put a script of its own in the place of one of senary's.
void check_script(const Image& image, const std::string& path, bool has_senary, Report& report) {
  const auto file = image.find(path);
  if (!file) return;
  const std::string content = image.read(*file, largest_script).ignoring_error();
  const auto has = [&](std::string_view part) { return content.find(part) != std::string::npos; };
  const std::string_view name = base_name(path);
  if (content.starts_with(command_script::first_line(name)) && content != command_script::content(name)) {
    if (!image.find("/bin/sh")) return report.error(path, "it was edited, so it needs /bin/sh", use_a_hook);
    report.warning(path, "it was edited, and /bin/sh runs it; it does not have the lines of s6-overlay's script",
                   "make sure that the edit does what you meant");
  } else if (name == "init" && content.starts_with("#!") &&
             (has("s6-overlay-suexec") || has("/libexec/stage0") || has("/etc/s6/init"))) {
    if (!has_senary) return report.warning(path, "it is s6-overlay's script", "add senary's tarball to the image");
    report.error(path, "it was replaced by s6-overlay's script, or an edited copy, which cannot start senary",
                 use_a_hook);
  }
}

/// Whether someone other than root can put a program in a directory, or make the directory.
bool is_open_to_users(const Image& image, std::string dir) {
  if (!dir.starts_with('/')) return true;
  bool last_that_exists = true;
  for (; dir != "/"; dir = dir_name(dir)) {
    const auto file = image.find(dir);
    if (!file) continue;
    const OtherWriters writers = other_writers_of(file->info);
    if (writers.owner || (writers.shared && (last_that_exists || (file->info.st_mode & S_ISVTX) == 0))) return true;
    last_that_exists = false;
  }
  return false;
}

}  // namespace

void check_init(const Image& image, Report& report) {
  const auto executable = image.find(executable_path);
  for (const char* path : {executable_path, "/command/execline"}) check_executable(image, path, report);
  for (const auto& path : split(command_script::paths)) check_script(image, path, executable.has_value(), report);
  // Where senary was laid over s6-overlay, these files are merely left over.
  if (!executable || image.find("/package/admin/s6-linux-init")) return;
  for (const auto& package : image.entries("/package/admin")) {
    if (!base_name(package).starts_with("s6-overlay")) continue;
    for (const auto& script : split(inner_scripts)) {
      if (const auto file = image.find(text("{}/{}", package, script))) {
        report.warning(file->path, "it is a part of s6-overlay's boot, and senary does not run it",
                       "remove it, and make any change of yours in S6_STAGE2_HOOK or in /etc/cont-init.d");
      }
    }
  }
}

void check_run_directory(const Image& image, uid_t uid, Report& report) {
  if (uid == 0 || !variable("SENARY_RUN_DIR").empty()) return;
  const auto run = image.find("/run");
  if (run && (run->info.st_uid == uid || (run->info.st_mode & S_IWOTH) != 0)) return;
  const auto helper = image.find(helper_path);
  if (helper && helper->info.st_uid == 0 && (helper->info.st_mode & S_ISUID) != 0) return;
  report.warning(helper_path,
                 text("this helper is {}, so user {} cannot boot while root owns /run",
                      helper ? "not setuid root" : "absent, and it must be setuid root", uid),
                 "keep it as senary's tarball has it, with mode 4755, or give /run to that user");
}

void check_search_path(const Image& image, Report& report) {
  const Strings dirs = split(variable("PATH"), ":");
  const auto system =
      std::find_if(dirs.begin(), dirs.end(), [](const std::string& dir) { return dir == "/usr/bin" || dir == "/bin"; });
  for (auto dir = dirs.begin(); system != dirs.end() && dir != system; ++dir) {
    if (!is_open_to_users(image, *dir)) continue;
    report.warning(
        *dir,
        text("users other than root can write it, and it comes before {} on PATH, so they can choose what root runs",
             *system),
        "move it to the end of PATH, or have root's scripts name programs by absolute path");
  }
}

}  // namespace senary::check
