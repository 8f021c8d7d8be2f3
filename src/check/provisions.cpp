#include "senary/check/provisions.hpp"

namespace senary::check {
namespace {

constexpr std::string_view installers =
    "apk apt apt-get bundle cargo dnf dpkg gem git go make microdnf npm pip pip3 pipx poetry rsync tar unzip uv yarn "
    "yum";
constexpr std::string_view account_tools = "addgroup adduser groupadd groupmod useradd usermod";
constexpr std::string_view copiers = "cp install ln mv";

bool is_uncertain(const Word& word) { return word.certainty != Certainty::certain; }

}  // namespace

void Provisions::note_call(const std::string& script, bool runs_at_boot, const Call& call) {
  Doings& doings = doings_[runs_at_boot ? "" : script];
  const WordSpan words = call.arguments();
  if (words.empty() && call.name() != "make") return;
  if (is_listed(call.name(), installers)) doings.installs_anything = true;
  if (call.name() == "chmod") doings.changes_modes = true;
  if (is_listed(call.name(), copiers)) {
    const std::string& target = words.back().text;
    doings.installs_anything = doings.installs_anything || is_uncertain(words.back());
    doings.filled_directories.insert(target.substr(0, target.find_last_not_of("/.") + 1));
  }
  if (is_listed(call.name(), account_tools)) {
    // The name comes last, or for some of these tools first.
    doings.creates_any_account =
        doings.creates_any_account || is_uncertain(words.back()) || is_uncertain(words.front());
    for (const Word& word : words) doings.accounts.insert(word.text);
  }
}

void Provisions::note_written_file(const std::string& script, bool runs_at_boot, const std::string& path) {
  Doings& doings = doings_[runs_at_boot ? "" : script];
  if (is_listed(path, "/etc/passwd /etc/group")) doings.creates_any_account = true;
  if (path.ends_with("container_environment/PATH")) doings.sets_path = true;
}

template <class Test>
bool Provisions::is_done_before(const std::string& script, Test test) const {
  const auto holds_for = [&](const std::string& key) { return doings_.contains(key) && test(doings_.at(key)); };
  return holds_for("") || holds_for(script);
}

bool Provisions::may_create_account(const std::string& script, const std::string& name) const {
  return is_done_before(script,
                        [&](const Doings& one) { return one.creates_any_account || one.accounts.contains(name); });
}

bool Provisions::may_install(const std::string& script, const std::string& program) const {
  return is_done_before(script, [&](const Doings& one) {
    if (!program.starts_with('/')) return one.installs_anything || one.sets_path;
    for (std::string dir = dir_name(program); dir != "/"; dir = dir_name(dir)) {
      if (one.filled_directories.contains(dir)) return true;
    }
    return one.installs_anything;
  });
}

bool Provisions::may_change_modes(const std::string& script) const {
  return is_done_before(script, [](const Doings& one) { return one.changes_modes; });
}

}  // namespace senary::check
