#include "senary/hermes/slot_content.hpp"

#include <algorithm>
#include <boost/filesystem/directory.hpp>
#include <boost/filesystem/operations.hpp>

#include "senary/protocol/events.hpp"
#include "senary/sys/directory.hpp"

namespace senary::hermes {
namespace {

namespace fs = boost::filesystem;

constexpr size_t largest_template_file = size_t{64} << 20U;
constexpr int deepest_template = 16;

TemplateEntry* find_child(TemplateEntry& parent, std::string_view name) {
  const auto found = std::find_if(parent.children.begin(), parent.children.end(),
                                  [&](const TemplateEntry& child) { return child.name == name; });
  return found == parent.children.end() ? nullptr : &*found;
}

/// Adds `entry`, in place of any other of its name.
void put(TemplateEntry& parent, TemplateEntry entry) {
  std::erase_if(parent.children, [&](const TemplateEntry& child) { return child.name == entry.name; });
  parent.children.push_back(std::move(entry));
}

Result<TemplateEntry> load_entry(const fs::path& path, int depth) {
  const FileInfo info = TRY(inspect(cwd, path.string()));
  TemplateEntry entry{.name = path.filename().string(), .mode = S_IFDIR | 0755};
  if (!S_ISDIR(info.st_mode)) {
    entry.mode = S_IFREG | (info.st_mode & 0755U) | 0600U;
    entry.content = TRY(read_file(cwd, path.string(), largest_template_file));
    return entry;
  }
  if (depth > deepest_template)
    return failure(ELOOP, "{} is nested more than {} deep", path.string(), deepest_template);
  const bool is_service = depth == 0 || (depth == 1 && entry.name == "log");
  boost::system::error_code problem;
  for (fs::directory_iterator next(path, problem), end; !problem && next != end; next.increment(problem)) {
    const std::string name = next->path().filename().string();
    const bool is_state = name == "supervise" || name == "event" || (depth == 0 && name == "down");
    if (!is_service || !is_state) entry.children.push_back(TRY(load_entry(next->path(), depth + 1)));
  }
  if (problem) return failure(problem.value(), "unable to list {}: {}", path.string(), problem.message());
  return entry;
}

void add_skeleton(TemplateEntry& service) {
  const TemplateEntry events{.name = "event", .mode = S_IFDIR | event_directory_mode};
  put(service, events);
  put(service,
      {.name = "supervise", .mode = S_IFDIR | 0755, .children = {events, {.name = "control", .mode = S_IFIFO | 0660}}});
}

Result<> add_directory(TemplateEntry& parent, const char* name, mode_t mode) {
  TemplateEntry* entry = find_child(parent, name);
  if (entry == nullptr) entry = &parent.children.emplace_back(TemplateEntry{.name = name, .mode = S_IFDIR});
  if (!S_ISDIR(entry->mode)) return failure(ENOTDIR, "{} is not a directory", name);
  entry->mode = S_IFDIR | mode;
  return {};
}

Result<TemplateEntry> load_service(const std::string& path) {
  TemplateEntry source = TRY(load_entry(path, 0));
  const TemplateEntry* run = find_child(source, "run");
  if (run == nullptr || !S_ISREG(run->mode) || (run->mode & S_IXUSR) == 0)
    return failure(ENOEXEC, "it has no executable run");
  TRY(add_directory(source, "data", 0755));
  TRY(add_directory(source, "env", 0700));
  put(source, {.name = "type", .mode = S_IFREG | 0644, .content = "longrun\n"});
  add_skeleton(source);
  if (TemplateEntry* log = find_child(source, "log"); log != nullptr && S_ISDIR(log->mode)) add_skeleton(*log);
  return source;
}

Result<> write_children(FdView dir, const TemplateEntry& parent) {
  for (const auto& entry : parent.children) {
    const mode_t mode = entry.mode & 07777U;
    const char* name = entry.name.c_str();
    if (S_ISDIR(entry.mode)) {
      TRY(write_children(TRY(make_directory(dir, name, mode)), entry));
    } else if (S_ISREG(entry.mode)) {
      TRY(create_file(dir, name, entry.content, mode));
    } else if (mkfifoat(dir, name, mode) != 0 || fchmodat(dir, name, mode, 0) != 0) {
      return os_error("create the FIFO {}", name);
    }
  }
  return {};
}

/// Creates a file, in place of one that came from the template.
Result<> overwrite(FdView dir, const std::string& path, std::string_view content, mode_t mode) {
  auto made = create_file(dir, path, content, mode);
  if (!made.failed_with(EEXIST)) return made;
  TRY(remove_file(dir, path));
  return create_file(dir, path, content, mode);
}

}  // namespace

Result<TemplateEntry> load_template(const std::string& path) {
  auto source = load_service(path);
  if (!source) return within("unable to use the template " + path, source.error());
  return source;
}

Result<> write_slot(FdView dir, const TemplateEntry& source, const SlotContent& content) {
  TRY(write_children(dir, source));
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
