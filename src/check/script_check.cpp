#include "senary/check/script_check.hpp"

#include <fnmatch.h>

#include <cctype>

#include "senary/check/execline_options.hpp"
#include "senary/check/execline_reader.hpp"
#include "senary/check/overlay_habits.hpp"
#include "senary/check/shell_reader.hpp"
#include "senary/check/surroundings.hpp"
#include "senary/launch/secrets.hpp"
#include "senary/sys/environment.hpp"
#include "senary/sys/exec.hpp"
#include "senary/sys/processes.hpp"

namespace senary::check {
namespace {

constexpr size_t head_size = 4096;
constexpr size_t longest_name = 512;
/// Looking at a directory's entry counts as reading this many bytes.
constexpr size_t entry_cost = 256;
constexpr std::string_view shell_builtins =
    ". : [ [[ alias bg bind break builtin caller cd command compgen complete compopt continue declare dirs disown echo "
    "enable eval exec exit export false fc fg getopts hash help history jobs kill let local logout mapfile popd printf "
    "pushd pwd read readarray readonly return set shift shopt source suspend test time times trap true type typeset "
    "ulimit umask unalias unset wait";
/// A script that serves several systems chooses among these, so one in a branch is not missed.
constexpr std::string_view system_managers =
    "apk apt apt-cache apt-get dnf dpkg dpkg-query microdnf pacman rc-service rpm systemctl yum zypper";

bool could_name_a_file(const std::string& word) {
  const auto is_usual = [](char byte) {
    return std::isalnum(static_cast<unsigned char>(byte)) != 0 || is_listed({&byte, 1}, "/ . _ - + : @");
  };
  return !word.empty() && word.size() <= longest_name && word[0] != '-' && !parse_unsigned(word) &&
         std::all_of(word.begin(), word.end(), is_usual);
}

/// What lies there is made while the container runs.
bool is_made_later(std::string_view path) {
  if (path.starts_with("/run/s6/basedir/")) return false;
  return path.starts_with("/run/") || path.starts_with("/var/run/") || path.starts_with("/tmp/") ||
         path.starts_with("/proc/") || path.starts_with("/dev/") || path.starts_with("/sys/");
}

bool is_shell_script(std::string_view content) {
  const auto shebang = parse_shebang(content);
  return shebang &&
         (is_listed(base_name(shebang->interpreter), usual_shells) || is_listed(shebang->argument, usual_shells));
}

/// A file of settings, which defines no function.
bool is_configuration(std::string_view path) {
  return path.starts_with("/etc/default/") || path.ends_with(".conf") || path.ends_with(".cfg") ||
         path.ends_with("env");
}

/// The first word that is neither an option of a shell nor the value of `-o`.
WordSpan::iterator first_operand(WordSpan words) {
  return std::find_if(words.begin(), words.end(), [](const Word& word) {
    return !word.text.starts_with('-') && !is_listed(word.text, "errexit nounset pipefail xtrace");
  });
}

/// The value of an option such as `-c` or `-ec`.
const Word* command_option(WordSpan arguments) {
  for (size_t index = 0; index + 1 < arguments.size(); ++index) {
    const std::string& word = arguments[index].text;
    if (word == "--command" || (word.starts_with('-') && !word.starts_with("--") && word.ends_with('c')))
      return &arguments[index + 1];
  }
  return nullptr;
}

/// Whether the commands after `with-env` give up root before anything else is executed.
bool drops_root(std::span<const Call> calls) {
  const auto other = std::find_if(calls.begin(), calls.end(), [](const Call& call) {
    return !is_listed(call.name(), launch::commands_before_drop) && call.name() != "senary";
  });
  return other != calls.end() && is_listed(other->name(), launch::dropping_commands);
}

/// Whether a script may end well at this command, or stay there for good.
bool is_way_out(WordSpan words) {
  if (words.empty()) return false;
  const std::string& name = words[0].text;
  if (name == "exit") return words.size() == 1 || parse_unsigned(words[1].text).value_or(0) == 0;
  const bool parks = is_listed(name, "s6-pause tail") || (name == "sleep" && words.back().text.starts_with("inf"));
  return parks || name == "s6-svc" || (name == "exec" && words.size() > 1);
}

struct CommandCounter final : ShellListener {
  void on_command(const ShellCommand& /*command*/) override { ++count; }
  void on_function(std::string_view /*name*/) override {}
  void on_assignment(const std::string& /*name*/, const Word& /*value*/) override {}

  size_t count = 0;
};

}  // namespace

/// The reading of one file.
class ScriptCheck::Script final : ShellListener {
 public:
  /// A sourced file has the `variables` of the script that sources it.
  Script(ScriptCheck& check, std::string path, Role role, int depth, ShellVariables* variables = nullptr)
      : check_(check),
        path_(std::move(path)),
        role_(std::move(role)),
        depth_(depth),
        own_variables_(&check.library_variables_),
        variables_(variables != nullptr ? *variables : own_variables_) {
    if (is_sourced()) return;
    variables_.set("0", {.text = path_, .certainty = Certainty::guessed});
    if (!role_.directory.empty()) variables_.set("PWD", {.text = role_.directory, .certainty = Certainty::guessed});
  }

  /// Reads the file in `language`, or else as its `#!` line says. Returns the name under which it is known.
  std::string read_file(std::optional<Language> language = std::nullopt) {
    const auto file = check_.image_.find(path_);
    if (!file || !file->is_regular()) return path_;
    const auto [known, is_new] = check_.read_.try_emplace(file->path, path_);
    if (!is_new && depth_ > 0 && !role_.holds_up_boot) return known->second;
    is_packaged_ = !role_.is_cleaned && check_.packaged_.contains(file->path);
    const auto start = check_.image_.read(*file, head_size);
    if (!start && !overlay_only()) warn(start.error().message, "run the check as a user who can read it");
    if (!start) return path_;
    const auto head = ScriptHead::of_content(*start);
    if (head.is_elf()) return path_;
    if (head.is_windows_text() && role_.is_cleaned && !role_.needs_shebang) {
      warn("it has Windows line ends (CRLF) or a BOM, so a cleaned copy is run", "save it with LF line ends");
    } else if (head.is_windows_text() && !role_.is_cleaned && !overlay_only()) {
      warn("it has Windows line ends (CRLF) or a BOM, which senary removes only from the scripts that it starts",
           "save it with LF line ends");
    }
    if (!language) language = read_shebang(head);
    if (!is_new || head.bytes().find('\0') != std::string::npos) return known->second;
    if (static_cast<uint64_t>(file->info.st_size) > largest_script) {
      if (!overlay_only()) warn("it is larger than 1 MiB, so it was not read", "check it yourself");
      check_.absences_.note_unknown_functions(path_);
      return path_;
    }

    role_.holds_up_boot = false;
    read_content(check_.image_.text_of(file->path), *language);
    return path_;
  }

  void read_commands(std::string_view content, Language language) {
    is_packaged_ = !role_.is_cleaned && check_.packaged_.contains(path_);
    is_command_line_ = role_.is_cleaned;
    read_content(content, language);
  }

  void read_command(const Strings& command) {
    if (!role_.directory.empty()) variables_.set("PWD", {.text = role_.directory});
    Words words;
    for (const auto& word : command) words.push_back({.text = word});
    check_.allowance_ += 4 * join(command, " ").size() + head_size;
    is_added_ = true;
    chain(words, false);
  }

 private:
  void read_content(std::string_view content, Language language) {
    check_.allowance_ += 4 * content.size() + head_size;
    may_set_zone_ = content.find("TZ") != std::string_view::npos;
    if (language == Language::other) return habit(find_habit(content), 0);
    read_text(content, language, 1);
  }

  bool is_sourced() const { return &variables_ != &own_variables_; }
  /// A distribution's scripts are written for many systems, and know what they can do without.
  bool overlay_only() const { return role_.overlay_only || is_packaged_; }
  std::string_view library_function() const { return function_.substr(0, is_sourced() ? longest_name : 0); }
  void warn(const std::string& cause, const std::string& remedy) { check_.report_.warning(path_, cause, remedy); }

  void habit(const std::optional<Obstacle>& found, size_t line) {
    if (found && remedies_.insert(found->remedy).second)
      warn(line == 0 ? found->cause : text("{} (line {})", found->cause, line), found->remedy);
  }

  /// Takes `cost` from the allowance, for work that the size of the scripts would not bound.
  bool can_afford(size_t cost) {
    if (depth_ < deepest_nesting && cost <= check_.allowance_) {
      check_.allowance_ -= cost;
      return true;
    }
    warn("not all that it runs was read, since that nests too deeply or is too much", "check the rest yourself");
    check_.absences_.note_unknown_functions(path_);
    return false;
  }

  Language read_shebang(const ScriptHead& head) {
    const auto shebang = head.cleaned_shebang();
    const auto refuse = [&](const char* cause, const char* remedy) {
      if (!overlay_only()) check_.report_.obstacle(path_, {.cause = cause, .remedy = remedy}, role_.holds_up_boot);
    };
    if (head.is_utf16()) {
      refuse("it is UTF-16 text", "save it as UTF-8");
    } else if (!shebang && role_.needs_shebang) {
      refuse("it has no #! line", "start it with one, such as #!/bin/sh");
    }
    if (!shebang) return Language::shell;

    Words words{{.text = std::string(shebang->interpreter), .line = 1}};
    for (auto& word : split(shebang->argument)) words.push_back({.text = std::move(word), .line = 1});
    const std::vector<Call> calls = split_chain(words, false);
    std::optional<std::string> interpreter;
    for (const Call& call : calls) {
      if (call.name() == "with-contenv") role_.is_outside_init = false;
      if (!call.is_applet) interpreter = require(call.program().text, "interpreter");
      if (interpreter && &call != &calls.back()) follow(*interpreter, std::nullopt);
    }
    const std::string_view name = calls.back().name();
    if (name == "execlineb") return Language::execline;
    // An interpreter that is itself a shell script, as bashio is, sources the file.
    const auto file = interpreter ? check_.image_.find(*interpreter) : std::nullopt;
    const bool is_library = file && !is_listed(name, usual_shells) &&
                            is_shell_script(check_.image_.read(*file, head_size).ignoring_error());
    if (is_library) source(file->path);
    if (name == "bashio" && !is_library) check_.absences_.note_unknown_functions(path_);
    return is_library || name == "bashio" || is_listed(name, usual_shells) ? Language::shell : Language::other;
  }

  /// Finds a program that is run whenever this file is, and reports at once if it cannot be.
  std::optional<std::string> require(const std::string& program, const char* part) {
    auto found = check_.programs_.find(program);
    if (found && check_.programs_.can_run(*found)) return found;
    if (overlay_only() && !is_overlay_program(program)) return found;
    // The PATH of the running container may differ from ours, so only an absolute path is sure to fail.
    check_.report_.obstacle(
        path_,
        {.cause = text("its {} {} {}", part, program, found ? "is not executable" : "does not exist"),
         .remedy = found ? "chmod +x it" : check_.programs_.remedy(program),
         .missing = program},
        role_.holds_up_boot && (found || program.starts_with('/')));
    return found;
  }

  void read_text(std::string_view content, Language language, size_t first_line) {
    if (language == Language::execline) return chain(read_execline(content, first_line), false);
    CommandCounter counter;
    if (role_.must_start) read_shell(content, variables_, counter);
    const size_t outer_count = std::exchange(commands_left_, counter.count);
    const auto unclosed = read_shell(content, variables_, *this, first_line);
    commands_left_ = outer_count;
    if (unclosed && !overlay_only() && quoted_depth_ == 0) {
      warn(text("what opens on line {} is never closed or nests too deeply, so the rest was not read", *unclosed),
           "check the script with `sh -n`");
    }
  }

  /// Commands that are given as one word, as to `sh -c`.
  void read_quoted(const Word& word, Language language) {
    if (!can_afford(word.text.size())) return;
    const bool held_up_boot = std::exchange(role_.holds_up_boot, false);
    const bool had_to_start = std::exchange(role_.must_start, is_essential_);
    ++depth_;
    ++quoted_depth_;
    read_text(word.text, language, word.line);
    --quoted_depth_;
    --depth_;
    role_.holds_up_boot = held_up_boot;
    role_.must_start = had_to_start;
  }

  void on_function(std::string_view name) override {
    check_.absences_.note_function(path_, name);
    check_.wrappers_.erase(std::string(name));
    has_moved_arguments_ = false;
  }

  void on_assignment(const std::string& name, const Word& value) override {
    if (name == "PATH") {
      check_.programs_.extend_path(value.text);
      if (value.certainty == Certainty::unknown) check_.absences_.note_unknown_path(path_);
      if (value.contains("/command")) role_.is_outside_init = false;
      return;
    }
    variables_.set(name, value);
    if (is_sourced() && name != "PWD") check_.library_variables_.set(name, value);
  }

  void on_command(const ShellCommand& command) override {
    for (const Word& file : command.files_read) habit(find_habit(file), file.line);
    for (const Word& file : command.files_written) {
      habit(find_habit(file), file.line);
      check_.absences_.note_written_file(file.text);
      check_.provisions_.note_written_file(path_, role_.runs_at_boot, file.text);
    }
    if (quoted_depth_ == 0) {
      function_ = command.function;
      is_conditional_ = command.is_conditional;
    }
    WordSpan words = command.words;
    for (; words.size() > 1 && check_.wrappers_.contains(words[0].text); words = words.subspan(1))
      chain(words.first(1), true, false);
    const bool is_last = commands_left_ == 1;
    if (commands_left_ > 0) --commands_left_;
    // A shell goes on after any other command that it cannot find, and what follows a way out may never be reached.
    chain(words, true, !command.is_conditional && (is_last || (!words.empty() && words[0].text == "exec")));
    if (is_way_out(words)) role_.must_start = false;
  }

  /// A function that runs "$@" as it got it is a wrapper, so its first argument is in command position.
  void note_wrapper(const Call& call) {
    has_moved_arguments_ = has_moved_arguments_ || is_listed(call.name(), "set shift");
    if (call.program().text == "$@" && !has_moved_arguments_ && quoted_depth_ == 0 && !function_.empty())
      check_.wrappers_.emplace(function_.substr(0, longest_name));
  }

  void chain(WordSpan words, bool by_shell, bool is_main = true) {
    const std::vector<Call> calls = split_chain(words, by_shell);
    for (const Call& call : calls) {
      is_essential_ = role_.must_start && is_main && !call.is_conditional && !overlay_only();
      check_.absences_.note_call(path_, library_function(), call);
      check_.provisions_.note_call(path_, role_.runs_at_boot, call);
      note_wrapper(call);
      habit(find_habit(call), call.program().line);
      if (!call.is_applet && !(call.by_shell && is_listed(call.program().text, shell_builtins))) program(call);
      arguments(call);
      variable_files({&call, calls.data() + calls.size()});
    }
  }

  /// For the first of `calls`, if it loads variables from files.
  void variable_files(std::span<const Call> calls) {
    const WordSpan words = calls[0].arguments();
    if (is_listed(calls[0].name(), "envfile s6-envdir")) role_.has_unknown_variables = true;
    if (calls[0].name() != "senary" || words.empty() || words[0].text != "with-env") return;
    for (size_t index = 1; index + 1 < words.size(); ++index) {
      if (words[index].text != "--file") continue;
      role_.has_unknown_variables = true;
      const Word file = absolute(words[index + 1]);
      const bool may_be_root = !overlay_only() && !check_.image_.find(role_.directory + "/run-as");
      if (may_be_root && file.certainty == Certainty::certain && !drops_root(calls.subspan(1)))
        habit(find_foreign_env_file(check_.image_, file.text), file.line);
    }
  }

  /// Makes a path that has a slash absolute, as far as the working directory is known.
  Word absolute(Word word) const {
    if (word.text.starts_with('/')) return word;
    const Word directory = variables_.get("PWD");
    word.text = text("{}/{}", directory.text == "/" ? "" : directory.text,
                     word.text.substr(word.text.starts_with("./") ? 2 : 0));
    word.weaken(directory.certainty);
    return word;
  }

  /// The files that a word may name. It may hold the values of a loop, and have wildcards in its last part.
  Strings files_named(const Word& word) {
    Strings files;
    if (word.certainty == Certainty::unknown) return files;
    for (const auto& value : word.certainty == Certainty::guessed ? split(word.text) : Strings{word.text}) {
      const std::string pattern = absolute({.text = value}).text;
      if (!pattern.starts_with('/')) continue;
      if (pattern.find_first_of("*?") == std::string::npos) {
        if (check_.image_.find(pattern)) files.push_back(pattern);
      } else if (can_afford(entry_cost)) {
        const Strings entries = check_.image_.entries(dir_name(pattern));
        if (!can_afford(entry_cost * entries.size())) check_.allowance_ = 0;
        for (const auto& entry : entries) {
          if (check_.allowance_ > 0 && fnmatch(pattern.c_str(), entry.c_str(), 0) == 0) files.push_back(entry);
        }
      }
    }
    return files;
  }

  void use(Use::Kind kind, const Word& word, bool may_be_function = false) {
    const bool is_literal = is_added_ && quoted_depth_ == 0;
    if (word.certainty != Certainty::certain || !(is_literal || could_name_a_file(word.text)) ||
        is_made_later(word.text))
      return;
    // Outside the image, its PATH is known only if the caller has taken care to set it.
    const bool knows_path = !role_.has_unknown_variables && (is_added_ || check_.image_.prefix().empty());
    const bool is_sure = kind != Use::Kind::program || word.contains("/") || knows_path;
    const bool needs_overlay =
        is_overlay_program(word.text) ||
        (word.contains("/") && check_.programs_.find("/command/" + std::string(base_name(word.text))));
    if (overlay_only() && (kind != Use::Kind::program || !needs_overlay)) return;
    check_.absences_.add({.kind = kind,
                          .script = path_,
                          .line = word.line,
                          .name = word.text,
                          .library_function = std::string(library_function()),
                          .may_be_function = may_be_function,
                          .is_essential = is_essential_ && is_sure,
                          .is_reached = !overlay_only()});
  }

  void program(const Call& call) {
    const bool is_path = call.program().contains("/");
    const Word word = is_path ? absolute(call.program()) : call.program();
    if (word.certainty == Certainty::unknown) return;
    if (is_path && word.certainty == Certainty::guessed) {
      for (const auto& path : files_named(word)) follow(path, std::nullopt);
      return;
    }
    if (call.name() == "with-contenv") role_.is_outside_init = false;
    if (!overlay_only()) execline_options(call);
    if (role_.holds_up_boot && !call.is_conditional && word.certainty == Certainty::certain &&
        (is_path || check_.programs_.find(word.text))) {
      if (const auto found = require(word.text, "program")) follow(*found, std::nullopt, true);
      return;
    }
    const auto found = check_.programs_.find(word.text);
    // S6_STAGE2_HOOK may add definitions.
    const bool may_come = word.text.starts_with("/etc/s6-overlay/s6-rc.d/") && !variable("S6_STAGE2_HOOK").empty();
    if (!found && is_conditional_ && (may_come || is_listed(call.name(), system_managers))) return;
    if (!found || !check_.programs_.can_run(*found)) use(Use::Kind::program, word, call.by_shell && !is_path);
    if (!found) return;
    if (role_.is_outside_init && !is_path && !check_.programs_.is_on_image_path(word.text)) {
      habit(Obstacle{.cause = text("it uses {}, and /command is on PATH only for what /init starts", word.text),
                     .remedy = "add senary's symlinks tarball, or call it as " + *found},
            word.line);
    }
    follow(*found, std::nullopt);
  }

  void execline_options(const Call& call) {
    const auto option = find_refused_option(call);
    const auto found = option ? check_.programs_.find(call.program().text) : std::nullopt;
    if (!found || !is_overlay_program(*found)) return;
    check_.report_.obstacle(path_,
                            {.cause = text("the execline that senary bundles refuses {} {} (line {})", call.name(),
                                           *option, call.program().line),
                             .remedy = "correct it, or do without that option"},
                            role_.must_start && !is_conditional_);
  }

  /// Reads the arguments that are scripts, commands or accounts.
  void arguments(const Call& call) {
    const std::string_view name = call.name();
    const WordSpan words = call.arguments();
    if (words.empty()) return;
    const Word* const quoted = command_option(words);
    const bool is_shell = is_listed(name, usual_shells) || name == "bashio";
    if (quoted != nullptr &&
        (is_shell ? quoted == std::to_address(first_operand(words)) : is_listed(name, "flock runuser su"))) {
      read_quoted(*quoted, Language::shell);
    } else if (quoted != nullptr && is_listed(name, "execlineb s6-notifyoncheck")) {
      read_quoted(*quoted, Language::execline);
    } else if (is_shell || is_listed(name, "execlineb run-parts . source")) {
      script_operand(call);
    } else if (call.by_shell && (name == "eval" || name == "trap")) {
      Word code = words[0];
      for (const Word& word : words.subspan(name == "eval" ? 1 : words.size())) code.text += ' ' + word.text;
      if (name == "eval" && code.text.starts_with('$')) check_.absences_.note_unknown_functions(path_);
      if (name == "eval" || words.size() > 1) read_quoted(code, Language::shell);
    } else if (name == "alias") {
      on_function(std::string_view(words[0].text).substr(0, words[0].text.find('=')));
    } else if ((!call.by_shell && name == "cd") || name == "execline-cd") {
      on_assignment("PWD", absolute(words[0]));
    } else if (name == "senary" && words.size() > 1 && words[0].text == "schedule") {
      const bool is_plain = words[1].certainty == Certainty::certain && !words[1].text.starts_with('-');
      const Word set = variables_.get("TZ");
      const bool is_set = set.certainty == Certainty::certain;
      if (is_plain && !role_.has_unknown_variables && (is_set || !may_set_zone_))
        check_zone(check_.image_, path_, words[1].text, is_set ? set.text : Environment::current().get("TZ"),
                   is_essential_, check_.report_);
    } else if (name == "senary" && words.size() > 1 && words[1].text == "--workdir") {
      on_assignment("PWD", {.text = "", .certainty = Certainty::unknown});
    } else if (is_listed(name, "env s6-env export")) {
      for (size_t index = 0; index < words.size(); ++index) {
        const Word& word = words[index];
        if (word.text == "PATH" && !call.by_shell && index + 1 < words.size()) on_assignment("PATH", words[index + 1]);
        if (word.text.starts_with("PATH="))
          on_assignment("PATH", {.text = word.text.substr(5), .certainty = word.certainty});
      }
    } else if (is_listed(name, "s6-setuidgid setuidgid") ||
               (is_listed(name, "run-as s6-envuidgid") && !words[0].text.starts_with('-'))) {
      Word user = words[0];
      user.text = user.text.substr(0, user.text.find(':'));
      if (user.text != "root" && !check_.user_names_.contains(user.text)) use(Use::Kind::user, user);
      Word group = words[0];
      group.text.erase(0, user.text.size() + 1);
      if (!group.text.empty() && !check_.group_names_.contains(group.text)) use(Use::Kind::group, group);
    }
  }

  /// The operand of `sh`, `execlineb`, `run-parts`, `.` or `source`.
  void script_operand(const Call& call) {
    const std::string_view name = call.name();
    const WordSpan words = call.arguments();
    const auto operand = first_operand(words);
    if (operand == words.end()) return;
    Word word = *operand;
    if (name == "run-parts") word.text += "/*";
    const bool sources = name == "." || name == "source";
    if (sources && !word.contains("/")) word.text = check_.programs_.find(word.text).value_or(word.text);
    const Strings files = files_named(word);
    for (const auto& path : files) {
      if (sources) {
        source(path);
      } else if (name == "run-parts") {
        follow(path, std::nullopt);
      } else {
        follow(path, name == "execlineb" ? Language::execline : Language::shell);
      }
    }
    if (!files.empty() || name == "run-parts") return;
    role_.has_unknown_variables = role_.has_unknown_variables || sources;
    if (sources && !word.contains("*") && !is_configuration(word.text)) check_.absences_.note_unknown_functions(path_);
    use(Use::Kind::script, absolute(word));
  }

  Role inherited_role() const {
    const Word directory = variables_.get("PWD");
    return {.runs_at_boot = role_.runs_at_boot,
            .has_unknown_variables = role_.has_unknown_variables,
            .is_outside_init = role_.is_outside_init,
            .overlay_only = role_.overlay_only,
            .directory = directory.certainty == Certainty::unknown ? "" : directory.text};
  }

  void follow(const std::string& path, std::optional<Language> language, bool holds_up_boot = false) {
    if (!can_afford(0)) return;
    Role role = inherited_role();
    role.holds_up_boot = holds_up_boot;
    role.must_start = is_essential_;
    role.is_cleaned = is_command_line_ && quoted_depth_ == 0;
    Script(check_, path, role, depth_ + 1).read_file(language);
  }

  void source(const std::string& path) {
    if (!can_afford(0)) return;
    const Word own_name = variables_.get("BASH_SOURCE");
    variables_.set("BASH_SOURCE", {.text = path, .certainty = Certainty::guessed});
    const std::string library =
        Script(check_, path, inherited_role(), depth_ + 1, &variables_).read_file(Language::shell);
    variables_.set("BASH_SOURCE", own_name);
    Absences& absences = check_.absences_;
    absences.note_sharing(path_);
    absences.note_sharing(library);
    if (absences.has_unknown_functions(library)) absences.note_unknown_functions(path_);
  }

  ScriptCheck& check_;
  std::string path_;
  Role role_;
  int depth_;
  int quoted_depth_ = 0;
  bool is_packaged_ = false;
  /// It is an `up` or `down` file, whose program senary starts itself.
  bool is_command_line_ = false;
  /// It is the command of an added service.
  bool is_added_ = false;
  bool may_set_zone_ = false;
  ShellVariables own_variables_;
  ShellVariables& variables_;
  /// Where the current command stands.
  std::string_view function_;
  bool is_conditional_ = false;
  /// Those of the text that is being read, if the script has to start.
  size_t commands_left_ = 0;
  /// The service cannot start without the current call.
  bool is_essential_ = false;
  bool has_moved_arguments_ = false;
  /// Those of the habits that have been reported, since one line for each is enough.
  std::set<std::string> remedies_;
};

ScriptCheck::ScriptCheck(const Image& image, Programs& programs, Report& report, const AccountFiles& accounts)
    : image_(image), programs_(programs), report_(report), packaged_(image) {
  for (const Account& account : accounts.accounts().ignoring_error()) user_names_.insert(account.name);
  for (const Group& group : accounts.groups().ignoring_error()) group_names_.insert(group.name);
}

void ScriptCheck::file(const std::string& path, const Role& role) { Script(*this, path, role, 0).read_file(); }

void ScriptCheck::commands(const std::string& path, std::string_view content, Language language, const Role& role) {
  Script(*this, path, role, 0).read_commands(content, language);
}

void ScriptCheck::command(const std::string& path, const Strings& words, const Role& role,
                          const std::optional<std::string>& search_path) {
  programs_.extend_path(search_path.value_or(""));
  Role known = role;
  known.has_unknown_variables = !search_path;
  Script(*this, path, known, 0).read_command(words);
}

}  // namespace senary::check
