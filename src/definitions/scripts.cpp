#include "senary/definitions/scripts.hpp"

#include <sys/statvfs.h>
#include <unistd.h>

#include <set>

#include "senary/container/run_directory.hpp"
#include "senary/container/run_guard.hpp"
#include "senary/container/snapshot.hpp"
#include "senary/launch/instances.hpp"
#include "senary/sys/directory.hpp"
#include "senary/sys/exec.hpp"
#include "senary/sys/report.hpp"

namespace senary::definitions {
namespace {

constexpr size_t largest_digested_script = size_t{1} << 20U;

void warn_of_cleaning(const std::string& path) {
  report::warning("{} has Windows line ends (CRLF) or a BOM, so a cleaned copy is used; save it with LF line ends",
                  path);
}

/// Copies a service from the image, where only root can have put it, into a live directory.
class Copier {
 public:
  struct Options {
    bool noexec = false;
    bool is_legacy = false;
    unsigned instance = 0;
  };

  explicit Copier(Options options)
      : is_legacy_(options.is_legacy), instance_(options.instance), noexec_(options.noexec) {}

  /// `name` is the scanner's name for the service.
  Result<> install_legacy(const std::string& from, FdView to, const std::string& name) {
    const std::string log = from + "/log";
    const bool has_logger = name.find('/') == std::string::npos && is_directory(cwd, log);
    if (has_logger) TRY(install_legacy(log, TRY(make_directory(to, "log", 0755)), name + "/log"));
    const std::string snapshot = TRY(service(from, TRY(list_directory(cwd, from)), has_logger));
    return run_guard::install_service(to, name, live_mode(TRY(inspect(cwd, from))) | S_IRWXU, snapshot);
  }

  /// The size and time of each program that has been linked, which stand for its content.
  const std::string& linked() const { return linked_; }

  Result<std::string> service(const std::string& from, const Strings& entries, bool has_logger = false) {
    std::string snapshot;
    for (const auto& entry : entries) {
      // The number of copies is no part of any one of them.
      if (instance_ != 0 && entry == "instances") continue;
      const std::string path = text("{}/{}", from, entry);
      const ServiceFile* known = find_service_file(entry);
      if (known != nullptr && known->type == ServiceFile::script) {
        snapshot += TRY(script(path, instance_ == 0 ? entry : entry + launch::instance_script_suffix));
        if (instance_ != 0)
          snapshot +=
              pack_entry({.name = entry, .mode = S_IFREG | 0755, .content = launch::instance_starter(instance_)});
      } else if (known != nullptr && run_guard::decides_identity(*known) && exists(cwd, path)) {
        const std::string content = TRY(read_file(cwd, path, largest_snapshot));
        snapshot += pack_entry({.name = entry, .mode = S_IFREG | 0644, .content = content});
      } else if (is_legacy_ ? entry != "supervise" && entry != "event" && (entry != "log" || !has_logger)
                            : known != nullptr && known->place == ServiceFile::copied) {
        snapshot += TRY(anything(path, 0));
      }
      if (snapshot.size() > largest_snapshot)
        return failure(EFBIG, "{} is larger than the limit of {} bytes", from, largest_snapshot);
    }
    return snapshot;
  }

 private:
  /// For a service's directory and scripts, which belong to root. As in s6-overlay, services.d keeps its modes and a
  /// definition does not. What everyone can write would not be run as root. The copy gets our group, so that may write
  /// only if it is root's.
  mode_t live_mode(const FileInfo& original) const {
    return is_legacy_ ? original.st_mode & (getegid() == 0 ? 0775U : 0755U) : 0755;
  }

  std::string link_to(const std::string& path, const FileInfo& info, std::string_view name) {
    linked_ += text("{} {}.{}\n", info.st_size, info.st_mtim.tv_sec, info.st_mtim.tv_nsec);
    return pack_entry({.name = name, .mode = S_IFLNK, .content = path});
  }

  Result<std::string> script(const std::string& path, const std::string& name) {
    const Fd source = TRY(open_regular(cwd, path, O_RDONLY));
    const FileInfo info = TRY(inspect(source));
    const ScriptHead head(source);
    if (head.is_elf() && (info.st_mode & 0111U) != 0) return link_to(path, info, name);
    const bool is_whole = head.bytes().size() == static_cast<size_t>(info.st_size);
    std::string content = is_whole ? std::string(head.bytes()) : TRY(read_all(source, largest_snapshot, path));
    if (head.is_windows_text()) {
      // A definition has been warned of when it was read.
      if (is_legacy_) warn_of_cleaning(path);
      content = TRY(clean_text(content, path));
    }
    return pack_entry({.name = name, .mode = S_IFREG | live_mode(info), .content = content});
  }

  Result<std::string> anything(const std::string& path, int depth) {
    // A relative link at the top would lead elsewhere from the copy, so what it leads to is copied.
    const FileInfo info = TRY(inspect(cwd, path, depth == 0 && exists(cwd, path) ? Links::follow : Links::refuse));
    std::string content;
    if (S_ISDIR(info.st_mode)) {
      content = TRY(pack_directory(path, depth, [this](const auto& inner, int at) { return anything(inner, at); }));
    } else if (S_ISLNK(info.st_mode)) {
      content = TRY(read_link(cwd, path));
    } else if (S_ISREG(info.st_mode)) {
      const Fd source = TRY(open_regular(cwd, path, O_RDONLY));
      const ScriptHead head = (info.st_mode & 0111U) != 0 ? ScriptHead(source) : ScriptHead::of_content("");
      const bool needs_cleaning = head.is_windows_text() && head.cleaned_shebang();
      if (!head.bytes().empty() && !needs_cleaning && (noexec_ || head.is_elf()))
        return link_to(path, info, base_name(path));
      content = TRY(read_all(source, largest_snapshot, path));
      if (needs_cleaning) content = TRY(clean_text(content, path));
    }
    return pack_entry({.name = base_name(path),
                       .mode = info.st_mode,
                       .owner = {.uid = info.st_uid, .gid = info.st_gid},
                       .content = content});
  }

  bool is_legacy_;
  unsigned instance_;
  bool noexec_;
  std::string linked_;
};

/// All that decides what a oneshot's `up` and `down` do, as far as its definition shows.
Result<std::string> describe_oneshot(const Definition& oneshot) {
  std::string description = text("{}\n{}\n", oneshot.run_as, oneshot.condition);
  for (const Strings* command : {&oneshot.up, &oneshot.down})
    description += text("{}\n{}", command->size(), pack_strings(*command));
  for (const std::string& path : own_scripts(oneshot)) {
    // The word may name no file. But a shortage must not look like a change, which would run the oneshot again.
    auto script = read_file(cwd, path, largest_digested_script);
    if (is_transient(script.error().code)) return script;
    description += std::move(script).ignoring_error();
  }
  return description;
}

Result<std::string> cleaned_copy(const std::string& path) {
  const FileInfo info = TRY(inspect(cwd, path));
  const std::string content = TRY(clean_text(TRY(read_file(cwd, path, largest_snapshot)), path));
  TRY(run_guard::restore());
  // Under its own path, so that it keeps its name.
  const std::string copy = run_path("s6/cleaned") + TRY(real_path(path));
  TRY(make_directories(cwd, dir_name(copy)));
  TRY(replace_file(cwd, copy, content, {.mode = info.st_mode & 0755U}));
  return copy;
}

}  // namespace

Result<bool> is_windows_script(FdView dir, Path path) {
  const Fd file = TRY(open_regular(dir, path, O_RDONLY));
  return ScriptHead(file).is_windows_text();
}

Strings runnable(Strings command) {
  // Also for `with-contenv SCRIPT` and `sh SCRIPT`.
  const std::string_view program = base_name(command.at(0));
  const bool is_launcher = program == "with-contenv" || program == "sh" || program == "bash";
  std::string& script = command[is_launcher && command.size() > 1 ? 1 : 0];
  if (!script.starts_with('/') || !is_windows_script(cwd, script).value_or(false)) return command;
  if (!is_launcher && access(script.c_str(), X_OK) != 0) return command;
  const auto copy = cleaned_copy(script);
  if (!report::check(copy)) return command;
  warn_of_cleaning(script);
  script = *copy;
  return command;
}

Strings own_scripts(const Definition& oneshot) {
  Strings paths;
  for (const Strings* command : {&oneshot.up, &oneshot.down}) {
    for (const std::string& word : *command) {
      if (word.starts_with("/etc/s6-overlay/") || word.starts_with(oneshot.dir + '/')) paths.push_back(word);
    }
  }
  return paths;
}

bool is_noexec(FdView dir) {
  struct statvfs mount {};
  return fstatvfs(dir, &mount) == 0 && (mount.f_flag & ST_NOEXEC) != 0;
}

Result<Copy> copy_definition(const Definition& definition, bool noexec) {
  Copy copy;
  if (definition.dir.empty()) return copy;
  std::string description;
  if (definition.type == Type::longrun) {
    Copier copier({.noexec = noexec, .instance = definition.instance});
    copy.snapshot = TRY(copier.service(definition.dir, TRY(list_directory(cwd, definition.dir))));
    if (!definition.producer_for.empty())
      copy.snapshot +=
          pack_entry({.name = "pipe-to", .mode = S_IFREG | 0644, .content = definition.producer_for + '\n'});
    if (!definition.consumer_for.empty())
      copy.snapshot += pack_entry({.name = "flag-piped-input", .mode = S_IFREG | 0644});
    description = text("{}\n{}", std::hash<std::string>()(copy.snapshot), copier.linked());
  } else {
    description = TRY(describe_oneshot(definition));
  }
  std::set<std::string> needs;
  for (const Reference& need : definition.dependencies) needs.insert(need.name);
  for (const std::string& need : needs) description += need + '\n';
  copy.digest = std::hash<std::string>()(description);
  return copy;
}

Result<> copy_legacy_service(const std::string& from, FdView to) {
  return Copier({.noexec = is_noexec(to), .is_legacy = true}).install_legacy(from, to, std::string(base_name(from)));
}

}  // namespace senary::definitions
