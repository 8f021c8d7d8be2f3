#include "senary/check/script_check.hpp"

#include <algorithm>
#include <set>

#include "senary/account/database.hpp"
#include "senary/sys/exec.hpp"

namespace senary::check {
namespace {

struct OldPath {
  std::string_view path;
  const char* remedy;
};

constexpr auto old_paths = std::to_array<OldPath>({
    {"/run/s6/services", "use /run/service, or /run/s6/basedir/bin/halt to stop the container"},
    {"/run/s6/etc", "use the file under /etc"},
    {"/run/s6/env-stage", "write the exit code to /run/s6-linux-init-container-results/exitcode"},
    {"/etc/s6/services", "use /etc/services.d or /etc/s6-overlay/s6-rc.d"},
    {"/etc/s6/init", "use S6_STAGE2_HOOK or /etc/cont-init.d"},
});

bool is_s6_command(std::string_view word) {
  const std::string_view name = base_name(word);
  const std::string dir = dir_name(word);
  const bool is_in_a_program_place = dir == "." ? word == name : dir.ends_with("/command") || dir.ends_with("/bin");
  const bool has_a_commands_name =
      name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") == std::string_view::npos &&
      (name.starts_with("s6-") || name == "logutil-newfifo") && name != "s6-overlay" && name.size() > 3;
  return is_in_a_program_place && has_a_commands_name;
}

class TextCheck {
 public:
  TextCheck(const Image& image, const std::string& path, rc::Findings& findings)
      : image_(image), path_(path), findings_(findings) {}

  void line(std::string_view content) {
    for (const auto& [old, remedy] : old_paths) {
      if (content.find(old) != std::string_view::npos) warn(text("{} is a path of s6-overlay v2", old), remedy);
    }
    const Strings words = split(content, " \t;|&()`\"'");
    const auto has = [&](std::string_view name) {
      return std::any_of(words.begin(), words.end(), [&](const std::string& word) { return base_name(word) == name; });
    };
    if (content.find("6-supervise") != std::string_view::npos ||
        content.find("]-supervise") != std::string_view::npos) {
      if (has("pgrep") || has("pkill") || has("pidof") || has("ps") || has("grep") || has("killall")) {
        warn("it searches for an s6-supervise process, and senary has none for each service",
             "use s6-svok or s6-svstat");
      }
    }
    const bool only_prints = !words.empty() && (words[0] == "echo" || words[0] == "printf") &&
                             content.find_first_of("|;&`(") == std::string_view::npos;
    for (size_t index = 0; index < words.size() && !only_prints; ++index) {
      if (is_s6_command(words[index])) command(words[index]);
      if (base_name(words[index]) == "s6-setuidgid" && index + 1 < words.size()) user(words[index + 1]);
    }
  }

 private:
  void command(const std::string& word) {
    if (image_.find_program(word)) return;
    const std::string name(base_name(word));
    if (const auto elsewhere = image_.find_program(name))
      return warn(text("{} does not exist", word), text("call it as {} or {}", name, *elsewhere));
    warn(text("it uses {}, which senary does not have", name),
         "use a standard tool instead, or install the distribution's package that has it");
  }

  void user(const std::string& who) {
    const std::string name = who.substr(0, who.find(':'));
    const bool is_literal =
        !name.empty() && name.find_first_of("$\\{") == std::string::npos && name[0] != '-' && !parse_id(name);
    if (is_literal && name != "root" && !AccountFiles(image_.prefix()).account(name)) {
      warn("unknown user " + quote(name), "create the account in the image, unless a boot script does");
    }
  }

  void warn(const std::string& cause, const std::string& remedy) {
    if (said_.insert(cause).second) findings_.warning(path_, cause, remedy);
  }

  const Image& image_;
  const std::string& path_;
  rc::Findings& findings_;
  std::set<std::string> said_;
};

}  // namespace

void check_script_text(const Image& image, const std::string& path, std::string_view content, rc::Findings& findings) {
  if (content.find('\0') != std::string_view::npos) return;
  TextCheck check(image, path, findings);
  for (const auto& line : split(content, "\r\n")) {
    if (!trim(line).starts_with('#')) check.line(std::string_view(line).substr(0, line.find(" # ")));
  }
}

std::optional<Obstacle> find_program_obstacle(const Image& image, const std::string& program, const char* role) {
  const auto found = image.find_program(program);
  if (!found)
    return Obstacle{text("its {} {} does not exist", role, program), "install it or correct the name", program,
                    program.starts_with('/')};
  const auto info = image.inspect(*found);
  if (info && (info->st_mode & 0111U) == 0)
    return Obstacle{text("its {} {} is not executable", role, program), "chmod +x it", program};
  return std::nullopt;
}

std::optional<Obstacle> find_interpreter_obstacle(const Image& image, std::string_view content, bool needs_shebang) {
  if (content.starts_with("\177ELF")) return std::nullopt;
  const auto cleaned = clean_text(content.substr(0, 4096), "it");
  if (!cleaned) return Obstacle{"it is UTF-16 text", "save it as UTF-8", ""};
  const auto shebang = parse_shebang(*cleaned);
  if (!shebang)
    return needs_shebang ? std::optional(Obstacle{"it has no #! line", "start it with one, such as #!/bin/sh", ""})
                         : std::nullopt;
  const std::string interpreter(shebang->interpreter);
  if (auto obstacle = find_program_obstacle(image, interpreter, "interpreter")) return obstacle;
  if (base_name(interpreter) != "with-contenv" && base_name(interpreter) != "env") return std::nullopt;
  for (const auto& word : split(shebang->argument)) {
    if (word[0] != '-' && word.find('=') == std::string::npos) return find_program_obstacle(image, word, "interpreter");
  }
  return std::nullopt;
}

}  // namespace senary::check
