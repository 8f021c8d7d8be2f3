#include "senary/rc/definition.hpp"

#include <algorithm>

#include "senary/protocol/command_line.hpp"
#include "senary/protocol/settings.hpp"
#include "senary/rc/scripts.hpp"
#include "senary/sys/directory.hpp"

namespace senary::rc {
namespace {

constexpr size_t largest_text = size_t{1} << 20U;

bool is_user_bundle(std::string_view name) { return name == "user" || name == "user2"; }

class DefinitionReader {
 public:
  DefinitionReader(const std::string& path, FdView dir, Findings& findings)
      : dir_(dir),
        listing_(list_directory(dir)),
        settings_(dir, listing_ ? &*listing_ : nullptr),
        findings_(findings),
        definition_{.name = std::string(base_name(path)), .dir = path} {}

  Definition read() {
    if (!read_type()) return definition_;
    definition_.essential = settings_.flag("flag-essential");
    if (definition_.type == Type::bundle) {
      definition_.contents = references("contents");
      return definition_;
    }
    definition_.dependencies = references("dependencies");
    definition_.timeout_up = timeout("timeout-up");
    definition_.timeout_down = timeout("timeout-down");
    definition_.type == Type::oneshot ? read_oneshot() : read_longrun();
    return definition_;
  }

 private:
  std::string path(std::string_view file) const { return text("{}/{}", definition_.dir, file); }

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

  std::string one_name(const char* file) {
    const Strings names = lines(file);
    if (names.size() > 1) findings_.error(path(file), "it holds more than one name", "keep one");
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
  std::vector<Reference> references(const char* kind) {
    std::vector<Reference> found;
    const std::string folder = text("{}.d", kind);
    if (!settings_.flag(folder.c_str())) {
      for (auto& name : lines(kind)) found.push_back({std::move(name), path(kind)});
      return found;
    }
    auto names = list_visible(dir_, folder);
    if (!names)
      findings_.error(path(folder), names.error().message, "make it a directory with an empty file for each name");
    for (const auto& name : std::move(names).ignoring_error())
      found.push_back({name, text("{}/{}", path(folder), name)});
    return found;
  }

  Millis timeout(const char* file) {
    auto value = settings_.duration(file);
    if (!value) findings_.error(path(file), value.error().message, "correct it, or remove it to wait without limit");
    return std::move(value).ignoring_error().value_or(0ms);
  }

  Strings command(const char* file) {
    auto words = parse_command_line(content(file).value_or(""));
    if (!words) findings_.error(path(file), words.error().message, "write one command line, or call a script");
    return std::move(words).ignoring_error();
  }

  void read_oneshot() {
    if (settings_.absent("up")) findings_.error(path("up"), "it is missing", "write the command to run in it");
    definition_.up = command("up");
    definition_.down = command("down");
    for (const char* file : {"producer-for", "consumer-for"}) {
      if (settings_.flag(file)) findings_.warning(path(file), "it is ignored in a oneshot", "remove it", false);
    }
    if (const auto condition = settings_.condition(); !condition) {
      findings_.warning(path("condition-env"), condition.error().message, "correct it; until then it is ignored",
                        false);
    }
  }

  void read_longrun() {
    if (!settings_.flag("run")) findings_.error(path("run"), "it is missing", "add the script that runs the service");
    for (const char* script : {"run", "finish", "ready-check", "health-check"}) {
      if (settings_.absent(script)) continue;
      const auto windows = is_windows_script(dir_, script);
      if (!windows) findings_.error(path(script), windows.error().message, "make it a readable script or program");
      if (windows && *windows) note_windows_text(script);
    }
    definition_.producer_for = one_name("producer-for");
    definition_.consumer_for = lines("consumer-for");
    definition_.pipeline_name = one_name("pipeline-name");
    check_service_files(definition_.dir, settings_, true, findings_);
  }

  FdView dir_;
  /// Most of the possible files are absent, and on a layered file system each such lookup goes through every layer.
  Result<Strings> listing_;
  SettingsReader settings_;
  Findings& findings_;
  Definition definition_;
  bool noted_windows_text_ = false;
};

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

void read_source(const std::string& source, bool with_user_bundles, std::vector<Definition>& all, Findings& findings) {
  auto names = list_visible(cwd, source);
  if (!names) findings.error(source, names.error().message, "make it a readable directory");
  for (const auto& name : std::move(names).ignoring_error()) {
    const std::string dir = text("{}/{}", source, name);
    if (!is_directory(cwd, dir) || (is_user_bundle(name) && !with_user_bundles)) continue;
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

}  // namespace

Definition read_definition(const std::string& dir, Findings& findings) {
  const auto opened = enter_directory(cwd, dir);
  if (opened) return DefinitionReader(dir, *opened, findings).read();
  findings.error(dir, opened.error().message, "make it a readable directory");
  return {.name = std::string(base_name(dir)), .dir = dir};
}

std::vector<Definition> read_definitions(const Sources& sources, Findings& findings) {
  std::vector<Definition> all = builtin_definitions();
  const bool overridden = !sources.bundle_dir.empty();
  if (overridden && !is_directory(cwd, sources.bundle_dir)) {
    findings.error(sources.bundle_dir, "S6_RUNTIME_BUNDLEDIR names no directory", "correct or unset the variable");
  }
  read_source(sources.etc + "/s6-overlay/s6-rc.d", !overridden, all, findings);
  read_source(overridden ? sources.bundle_dir : sources.etc + "/s6-overlay/user-bundles.d", true, all, findings);
  return all;
}

}  // namespace senary::rc
