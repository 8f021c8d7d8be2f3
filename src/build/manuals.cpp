// Writes the manual pages and shell completions, from the tables that --help is made of.
// Its arguments are the share directories of senary and of senary-sandbox.
#include <algorithm>

#include "senary/commands/catalog.hpp"
#include "senary/sandbox/commands.hpp"
#include "senary/sys/directory.hpp"

namespace senary {
namespace {

std::string replaced(std::string_view input, std::string_view special, const char* before) {
  std::string escaped;
  for (const char byte : input) {
    if (special.find(byte) != std::string_view::npos) escaped += before;
    escaped += byte;
  }
  return escaped;
}

std::string roff(std::string_view prose) {
  std::string lines;
  for (const auto& line : split(prose, "\n")) lines += text("\\&{}\n", replaced(line, "\\-", "\\"));
  return lines;
}

std::string page_name(const Command& command) { return join(split(command.name), "-"); }

/// Whether a user would type it.
bool is_public(const Command& command) {
  return !std::string_view(command.name).starts_with("senary ") || command.group != nullptr;
}

std::string page_head(const std::string& name, std::string_view summary, std::string_view usage) {
  return text(".TH {} 1 \"\" \"{}\"\n.SH NAME\n{} \\- {}\n.SH SYNOPSIS\n{}", name, trim(version_text()), name, summary,
              roff(usage));
}

std::string manual(const Command& command) {
  std::string page = page_head(page_name(command), command.summary, usage_line(command));
  page += text(".SH DESCRIPTION\n{}.PP\n{}.SH OPTIONS\n", roff(text("{}.", command.summary)), roff(command.details));
  for (const Option* option : options_of(command)) {
    const std::string letter = option->letter != 0 ? text("\\-{}, ", option->letter) : "";
    page += text(".TP\n\\fB{}\\-\\-{}\\fR \\fI{}\\fR\n{}", letter, replaced(option->name, "-", "\\"),
                 option->value != nullptr ? option->value : "", roff(option->help));
  }
  return page + text(".SH SEE ALSO\n.BR {} (1)\n", command.is_subcommand() ? split(command.name)[0] : "senary");
}

std::string entry(const Command& command) {
  return text(".TP\n.BR {} (1)\n{}", page_name(command), roff(command.summary));
}

std::string overview() {
  std::string page =
      page_head("senary", "process supervision for containers, compatible with s6", "senary COMMAND [ARGUMENT]...");
  page +=
      ".SH DESCRIPTION\nEach command has a page of its own. Subcommands exit 0, 1 for a failure or 2 for bad usage.\n"
      "Programs exit 100 for bad usage and 111 for a failure, and can be called as links to senary or as\n.BR \"senary "
      "PROGRAM\" .\n";
  for (const bool subcommands : {true, false}) {
    page += subcommands ? ".SH SUBCOMMANDS\n" : ".SH PROGRAMS\n";
    for (const Command* command : commands::all()) {
      if (is_public(*command) && command->is_subcommand() == subcommands) page += entry(*command);
    }
  }
  return page;
}

std::string sandbox_overview() {
  std::string page = page_head("senary-sandbox", sandbox::summary, "senary-sandbox COMMAND [ARGUMENT]...");
  page += text(".SH DESCRIPTION\n{}.SH COMMANDS\n", roff(sandbox::engine_note));
  for (const Command* command : sandbox::catalog) page += entry(*command);
  return page;
}

/// The part that bash and zsh share: a function that describes a command, and one that lists names.
std::string completion_tables() {
  constexpr std::array kinds{"nothing", "files", "directories", "paths", "services", "profiles", "users", "programs"};
  std::string cases;
  std::map<std::string, Strings> families;
  std::vector<const Command*> all(commands::all().begin(), commands::all().end());
  all.insert(all.end(), sandbox::catalog.begin(), sandbox::catalog.end());
  for (const Command* command : all) {
    if (!is_public(*command)) continue;
    Strings flags;
    Strings valued;
    for (const Option* option : options_of(*command)) {
      for (const auto& spelling :
           {text("--{}", option->name), option->letter != 0 ? text("-{}", option->letter) : ""}) {
        if (!spelling.empty()) flags.push_back(spelling);
        if (!spelling.empty() && option->value != nullptr) valued.push_back(spelling);
      }
    }
    cases += text("    '{}') flags='{}' valued='{}' kind={} ;;\n", command->name, join(flags, " "), join(valued, " "),
                  kinds.at(static_cast<size_t>(command->completes)));
    const Strings words = split(command->is_subcommand() ? command->name : text("senary {}", command->name));
    for (auto word = words.begin() + 1; word != words.end(); ++word) {
      Strings& next = families[join({words.begin(), word}, " ")];
      if (std::find(next.begin(), next.end(), *word) == next.end()) next.push_back(*word);
    }
  }
  for (const auto& [family, words] : families)
    cases += text("    '{}') flags='--help --version' valued= kind=family members='{}' ;;\n", family, join(words, " "));
  return "_senary_describe() {\n  case $1 in\n" + cases + R"(    'senary '*) _senary_describe "${1#senary }" ;;
    svc | svstat | svscanctl | setuidgid) _senary_describe "s6-$1" ;;
    *) return 1 ;;
  esac
}

_senary_names() {
  local scan="${SENARY_RUN_DIR:-/run}/service"
  case $1 in
    services) command ls "$scan"; senary s6-rc -d list ;;
    paths) command ls "$scan" | while IFS= read -r name; do printf '%s\n' "$scan/$name"; done ;;
    profiles) echo default; command ls "${HERMES_HOME:-/opt/data}/profiles"; command ls "$scan" | sed -n 's/^gateway-//p' ;;
  esac 2>/dev/null | sort -u
}
)";
}

constexpr const char* bash_completer = R"sh(
_senary() {
  local command=${COMP_WORDS[0]##*/} word=${COMP_WORDS[COMP_CWORD]} flags valued kind members index=1 name
  COMPREPLY=()
  _senary_describe "$command" || return 0
  while [[ $kind == family ]] && ((index < COMP_CWORD)); do
    command+=" ${COMP_WORDS[index++]}"
    _senary_describe "$command" || return 0
  done
  [[ " $valued " == *" ${COMP_WORDS[COMP_CWORD - 1]} "* ]] && return 0
  [[ $word == -* ]] && kind=family members=$flags
  case $kind in
    family) mapfile -t COMPREPLY < <(compgen -W "$members" -- "$word") ;;
    users) mapfile -t COMPREPLY < <(compgen -u -- "$word") ;;
    programs) mapfile -t COMPREPLY < <(compgen -c -- "$word") ;;
    # Names are not given to compgen, which would expand them.
    *) while IFS= read -r name; do
      [[ $name == "$word"* ]] && COMPREPLY+=("$(printf %q "$name")")
    done < <(_senary_names "$kind") ;;
  esac
  return 0
}
)sh";

constexpr const char* zsh_completer = R"sh(
local command=${words[1]:t} flags valued kind members index=2
_senary_describe "$command" || return 1
while [[ $kind == family ]] && ((index < CURRENT)); do
  command+=" ${words[index++]}"
  _senary_describe "$command" || return 1
done
[[ " $valued " == *" ${words[CURRENT - 1]} "* ]] && kind=files
[[ $PREFIX == -* ]] && kind=family members=$flags
case $kind in
  family) compadd -- ${=members} ;;
  services | profiles | paths) compadd -- ${(f)"$(_senary_names $kind)"} || _files -/ ;;
  directories) _files -/ ;;
  users) _users ;;
  programs) _command_names -e ;;
  files) _files ;;
esac
)sh";

Result<> write(const std::string& share, const std::string& path, const std::string& content) {
  TRY(make_directories(cwd, dir_name(text("{}/{}", share, path))));
  return replace_file(cwd, text("{}/{}", share, path), content);
}

/// The first of `programs` names the files.
Result<> write_overview_and_completions(const std::string& share, const Strings& programs, const std::string& page) {
  TRY(write(share, text("man/man1/{}.1", programs[0]), page));
  TRY(write(share, "zsh/site-functions/_" + programs[0],
            text("#compdef {}\n\n{}{}", join(programs, " "), completion_tables(), zsh_completer)));
  return write(
      share, "bash-completion/completions/" + programs[0],
      text("{}{}\ncomplete -o default -F _senary {}\n", completion_tables(), bash_completer, join(programs, " ")));
}

Result<> write_sandbox_manuals(const std::string& share) {
  for (const Command* command : sandbox::catalog)
    TRY(write(share, text("man/man1/{}.1", page_name(*command)), manual(*command)));
  return write_overview_and_completions(share, {"senary-sandbox"}, sandbox_overview());
}

Result<> write_senary_manuals(const std::string& share) {
  Strings programs{"senary", "svc", "svstat", "svscanctl", "setuidgid"};
  for (const Command* command : commands::all()) {
    const std::string_view name = command->name;
    // These three names belong to other software on a host, so their pages go under senary's.
    const bool is_borrowed = name == "init" || name == "halt" || name == "shutdown";
    if (is_public(*command))
      TRY(write(share, text("man/man1/{}{}.1", is_borrowed ? "senary-" : "", page_name(*command)), manual(*command)));
    if (!command->is_subcommand() && !is_borrowed) programs.emplace_back(name);
  }
  return write_overview_and_completions(share, programs, overview());
}

}  // namespace
}  // namespace senary

int main(int argc, char** argv) {
  if (argc != 3) return senary::fail(2, senary::usage_error("two directories are needed"));
  auto written = senary::write_senary_manuals(argv[1]);
  if (written) written = senary::write_sandbox_manuals(argv[2]);
  return written ? 0 : senary::fail(1, written.error());
}
