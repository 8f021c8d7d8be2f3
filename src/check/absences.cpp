#include "senary/check/absences.hpp"

namespace senary::check {
namespace {

constexpr std::string_view providers =
    "addgroup adduser apk apt apt-get cp curl dnf gem install ln mv npm pip pip3 pipx s6-ln tee touch useradd usermod "
    "wget yum";

/// No script can make a key long by a long name: one that is cut off merely stands for several.
std::string pair(std::string_view first, std::string_view second) {
  return text("{}{}{}", first.substr(0, 512), '\0', second.substr(0, 512));
}

bool tests_for_program(const Call& call) {
  const WordSpan arguments = call.arguments();
  if (call.name() == "command") return !arguments.empty() && lowercase(arguments[0].text).ends_with('v');
  // Also a function such as `has_command` or `fs.file_exists`.
  return is_listed(call.name(), "hash type which id getent") || call.name().ends_with("exists") ||
         call.name().starts_with("has_") || call.name() == "have";
}

/// Whether it is one of s6-overlay's programs that senary does not have.
bool is_lacking(const Use& use, Programs& programs) {
  return use.kind == Use::Kind::program && is_overlay_program(use.name) && !programs.find(use.name) &&
         !programs.find(std::string(base_name(use.name)));
}

bool may_come_later(const Use& use, Programs& programs, const Provisions& provisions, const Report& report) {
  if (report.is_mentioned_at_boot(use.name, use.script)) return true;
  if (use.kind == Use::Kind::user || use.kind == Use::Kind::group)
    return provisions.may_create_account(use.script, use.name);
  if (programs.find(use.name)) return provisions.may_change_modes(use.script);
  return provisions.may_install(use.script, use.name) || programs.may_be_on_volume(use.name);
}

}  // namespace

void Absences::add(Use use) {
  if (added_
          .insert(pair(use.script, pair(use.name, use.library_function)) + (use.is_essential      ? 'e'
                                                                            : use.may_be_function ? 'f'
                                                                                                  : 'p'))
          .second)
    uses_.push_back(std::move(use));
}

void Absences::note_call(const std::string& script, std::string_view library_function, const Call& call) {
  const bool provides = is_listed(call.name(), providers);
  // The last word may be the directory that the others go into.
  const bool copies = is_listed(call.name(), "cp install ln mv");
  std::string_view target = std::string_view(call.words.back().text).substr(0, 512);
  if (target.ends_with('/')) target.remove_suffix(1);
  const bool is_test = is_listed(call.name(), "test [ [[ eltest");
  const bool tests_all = tests_for_program(call);
  if (call.by_shell) mentions_.insert(pair(library_function, call.program().text));
  std::string_view previous;
  for (const Word& word : call.arguments()) {
    if (call.by_shell && call.name() != "echo") mentions_.insert(pair(library_function, word.text));
    if (provides) provided_.insert(word.text);
    if (copies) provided_.insert(text("{}/{}", target, base_name(word.text)));
    if (call.name() == "chmod") made_executable_.insert(word.contains("*") ? dir_name(word.text) : word.text);
    if (tests_all || (is_test && is_listed(previous, "-d -e -f -r -s -x"))) {
      // A loop's variable holds several values.
      for (const auto& tested : split(word.text)) {
        tested_.insert(pair(script, tested));
        if (previous != "-d") tested_.insert(pair(script, base_name(tested)));
      }
    }
    previous = word.text;
  }
}

void Absences::note_function(const std::string& script, std::string_view name) {
  functions_.insert(pair(script, name));
  has_computed_functions_ = has_computed_functions_ || name.find('$') != std::string_view::npos;
}

std::set<std::string> Absences::called_functions() const {
  std::set<std::string> called{""};
  for (Strings waiting{""}; !waiting.empty();) {
    const std::string caller = pair(waiting.back(), "");
    waiting.pop_back();
    for (auto mention = mentions_.lower_bound(caller); mention != mentions_.end() && mention->starts_with(caller);
         ++mention) {
      const std::string word = mention->substr(caller.size());
      if (called.insert(word).second) waiting.push_back(word);
    }
  }
  return called;
}

bool Absences::is_excused(const Use& use, const std::set<std::string>& shared_functions) const {
  const auto is_tested = [&](std::string_view name) { return tested_.contains(pair(use.script, name)); };
  if (is_tested(use.name) || provided_.contains(use.name)) return true;
  if (use.name.starts_with('/')) return is_tested(dir_name(use.name)) && !is_overlay_program(use.name);
  if (use.kind != Use::Kind::program) return false;
  if (use.may_be_function && (functions_.contains(pair(use.script, use.name)) ||
                              (sharing_.contains(use.script) && shared_functions.contains(use.name)))) {
    return true;
  }
  // Functions that `eval` makes from a pattern are told by their names, which programs seldom have.
  if (use.may_be_function && has_computed_functions_ && use.name.find_first_of(":_") != std::string::npos) return true;
  for (const char* dir : {"/usr/local/bin/", "/usr/local/sbin/", "/usr/bin/", "/usr/sbin/", "/bin/"}) {
    if (provided_.contains(dir + use.name)) return true;
  }
  return !is_overlay_program(use.name) &&
         (with_unknown_path_.contains(use.script) || (use.may_be_function && has_unknown_functions(use.script)));
}

std::optional<Obstacle> Absences::explain(const Use& use, Programs& programs) const {
  if (use.kind == Use::Kind::user || use.kind == Use::Kind::group) {
    return Obstacle{.cause = text("unknown {} {}", use.kind == Use::Kind::user ? "user" : "group", quote(use.name)),
                    .remedy = "create the account in the image, unless a boot script does"};
  }
  if (use.kind == Use::Kind::script) {
    return Obstacle{.cause = text("it reads the script {}, which does not exist", use.name),
                    .remedy = "add it or correct the name, unless a volume provides it"};
  }
  if (const auto found = programs.find(use.name)) {
    if (programs.can_run(*found)) return std::nullopt;
    for (std::string path = *found; path != "/"; path = dir_name(path)) {
      if (made_executable_.contains(path)) return std::nullopt;
    }
    return Obstacle{.cause = text("it uses {}, which is not executable", *found), .remedy = "chmod +x it"};
  }
  return Obstacle{.cause = text("it uses {}, which {}", use.name,
                                is_lacking(use, programs) ? "senary does not have" : "does not exist"),
                  .remedy = programs.remedy(use.name)};
}

void Absences::report(Programs& programs, const Provisions& provisions, Report& report) {
  std::set<std::string> shared_functions;
  for (const auto& function : functions_) {
    const size_t split = function.find('\0');
    if (sharing_.contains(function.substr(0, split))) shared_functions.insert(function.substr(split + 1));
  }
  const std::set<std::string> called = called_functions();
  std::set<std::string> said;
  std::stable_partition(uses_.begin(), uses_.end(), [](const Use& use) { return use.is_essential; });
  for (const Use& use : uses_) {
    if (is_excused(use, shared_functions)) continue;
    if (!called.contains(use.library_function) && !is_overlay_program(use.name)) continue;
    const auto obstacle = explain(use, programs);
    if (!obstacle || !said.insert(pair(use.script, use.name)).second) continue;
    const std::string cause = use.line == 0 ? obstacle->cause : text("{} (line {})", obstacle->cause, use.line);
    // What worked on s6-overlay must not stop working unnoticed. A script that is merely found outside /etc may never
    // run.
    const bool is_regression = is_lacking(use, programs) && !use.name.starts_with("/run/") &&
                               (use.is_reached || use.script.starts_with("/etc/")) &&
                               called.contains(use.library_function);
    report.obstacle(use.script, {.cause = cause, .remedy = obstacle->remedy},
                    is_regression || (use.is_essential && !may_come_later(use, programs, provisions, report)));
  }
}

}  // namespace senary::check
