#include "senary/hermes/slot_content.hpp"

#include <algorithm>

#include "senary/container/snapshot.hpp"
#include "senary/protocol/events.hpp"
#include "senary/sys/directory.hpp"
#include "senary/sys/processes.hpp"

namespace senary::hermes {
namespace {

constexpr size_t largest_template_file = size_t{64} << 20U;

/// What root makes keeps root's own group.
std::string pack(std::string_view name, mode_t mode, std::string_view content = {}) {
  return pack_entry({.name = name, .mode = mode, .owner = {.gid = own_gid()}, .content = content});
}

/// `supervise/` and `event/`, as they have to be for a slot's owner to control it.
std::string skeleton() {
  const std::string events = pack("event", S_IFDIR | event_directory_mode);
  return events + pack("supervise", S_IFDIR | 0755, events + pack("control", S_IFIFO | 0660));
}

Result<std::string> pack_plain(const std::string& path, int depth) {
  const FileInfo info = TRY(inspect(cwd, path));
  if (S_ISDIR(info.st_mode)) return pack(base_name(path), S_IFDIR | 0755, TRY(pack_directory(path, depth, pack_plain)));
  return pack(base_name(path), S_IFREG | (info.st_mode & 0755U) | 0600U,
              TRY(read_file(cwd, path, largest_template_file)));
}

/// An entry of a service directory, unless a supervisor has made it.
Result<std::string> pack_service_entry(const std::string& path, int depth) {
  if (base_name(path) == "supervise" || base_name(path) == "event") return std::string();
  if (depth > 1 || base_name(path) != "log" || !is_directory(cwd, path)) return pack_plain(path, depth);
  return pack("log", S_IFDIR | 0755, TRY(pack_directory(path, depth, pack_service_entry)) + skeleton());
}

Result<std::string> pack_template(const std::string& path) {
  std::string snapshot = TRY(pack_directory(path, 0, [](const std::string& entry, int depth) -> Result<std::string> {
    const std::string_view name = base_name(entry);
    if (name == "down" || name == "type" || name == "data" || name == "env") return std::string();
    return pack_service_entry(entry, depth);
  }));
  const FileInfo run = inspect(cwd, path + "/run").ignoring_error();
  if (!S_ISREG(run.st_mode) || (run.st_mode & S_IXUSR) == 0) return failure(ENOEXEC, "it has no executable run");
  for (const auto& [name, mode] : {std::pair("data", 0755U), std::pair("env", 0700U)}) {
    const std::string dir = text("{}/{}", path, name);
    const bool is_there = exists(cwd, dir, Links::refuse);
    if (is_there && !is_directory(cwd, dir)) return failure(ENOTDIR, "{} is not a directory", name);
    snapshot += pack(name, S_IFDIR | mode, is_there ? TRY(pack_directory(dir, 1, pack_plain)) : "");
  }
  return snapshot + pack("type", S_IFREG | 0644, "longrun\n") + skeleton();
}

/// Creates a file, in place of one that came from the template.
Result<> overwrite(FdView dir, const std::string& path, std::string_view content, mode_t mode) {
  auto made = create_file(dir, path, content, mode);
  if (!made.failed_with(EEXIST)) return made;
  TRY(remove_file(dir, path));
  return create_file(dir, path, content, mode);
}

}  // namespace

Result<std::string> load_template(const std::string& path) {
  auto source = pack_template(path);
  if (!source) return within("unable to use the template " + path, source.error());
  return source;
}

Result<> write_slot(FdView dir, std::string_view source, const SlotContent& content) {
  for (const SnapshotEntry& entry : unpack_snapshot(source)) TRY(write_entry(dir, entry));
  for (const auto& [name, value] : content.data)
    TRY(overwrite(dir, "data/" + name, value.empty() ? "" : value + '\n', 0644));
  for (const auto& [name, value] : content.variables.values())
    TRY(overwrite(dir, "env/" + name, encode_variable(value), 0600));
  return content.down ? touch(dir, "down") : Result<>();
}

Result<std::string> read_slot_data(FdView slot, std::string_view name) {
  std::string line = TRY(read_file(slot, text("data/{}", name), 8192, Links::refuse));
  line.resize(std::min(line.size(), line.find('\n')));
  return line;
}

Result<> update_slot_variables(FdView slot, const Environment& before, const Environment& after) {
  for (const auto& [name, value] : after.values()) {
    if (before.get(name) == value) continue;
    TRY(overwrite(slot, "env/.new", encode_variable(value), 0600));
    TRY(rename_at(slot, "env/.new", "env/" + name));
  }
  for (const auto& [name, value] : before.values()) {
    if (!after.get(name)) TRY(remove_file(slot, "env/" + name));
  }
  return {};
}

}  // namespace senary::hermes
