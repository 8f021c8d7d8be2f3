#include "senary/definitions/loading.hpp"

#include <set>

#include "senary/definitions/scripts.hpp"
#include "senary/sys/directory.hpp"
#include "senary/sys/report.hpp"
#include "senary/sys/trust.hpp"

namespace senary::definitions {
namespace {

Result<> refuse_if_foreign(const std::string& path, const OtherWriters& writers) {
  if (writers.owner)
    return failure(EPERM, "refusing to read {}, which uid {} can change; make it and the way to it root's", path,
                   *writers.owner);
  if (writers.shared)
    return failure(EPERM, "refusing to read {}, which other users can change; chmod go-w it and the way to it", path);
  return {};
}

/// Follows the links in `path`. If it leads to nothing, what counts is who could put something there.
Result<FileInfo> reach(const std::string& path) {
  auto traced = walk_path(cwd, path, {.may_be_absent = true, .read_only = ReadOnly::trusted_by_name});
  if (is_absent(traced) && !exists(cwd, path, Links::refuse)) {
    TRY(reach(dir_name(path)));
    return FileInfo();
  }
  if (!traced) return traced.error();
  if (!traced->file && !traced->is_read_only) traced->writers.include(other_writers_of(traced->info));
  TRY(refuse_if_foreign(path, traced->writers));
  return traced->file ? traced->info : FileInfo();
}

}  // namespace

Result<Graph> load_graph(const Sources& sources) {
  if (sources.etc != "/etc" && !is_directory(cwd, sources.etc))
    return failure(ENOENT, "S6_RUNTIME_PROFILE names {}, which is no directory", sources.etc);
  Findings findings;
  Graph graph = build_graph(read_definitions(sources, findings), findings);
  for (const auto& finding : findings.all()) {
    const auto level = finding.severity == Finding::Severity::error ? report::Level::error : report::Level::warning;
    if (finding.at_boot) report::emit(level, text("{}: {}; {}", finding.path, finding.cause, finding.remedy));
  }
  if (findings.has_errors()) return failure(EINVAL, "the service definitions have errors");
  return graph;
}

Result<> refuse_foreign_definitions(const Sources& sources) {
  std::set<std::pair<FileId, int>> seen;
  std::vector<std::pair<std::string, int>> pending;
  const auto enter = [&](const std::string& path, const FileInfo& info, int depth) {
    if (S_ISDIR(info.st_mode) && seen.emplace(FileId::of(info), depth).second) pending.emplace_back(path, depth);
  };
  for (const auto& root : source_directories(sources)) enter(root, TRY(reach(root)), 0);
  while (!pending.empty()) {
    const auto [dir, depth] = std::move(pending.back());
    pending.pop_back();
    // Only the names in these are read.
    if (depth == 2 && is_listed(base_name(dir), "contents.d dependencies.d after.d")) continue;
    for (const auto& name : TRY(depth == 0 ? list_visible(cwd, dir) : list_directory(cwd, dir))) {
      const std::string path = text("{}/{}", dir, name);
      const FileInfo info = TRY(inspect(cwd, path, Links::refuse));
      if (other_writers_of(info).any()) TRY(reach(path));
      // Below the top of a definition, a link is copied as a link.
      enter(path, S_ISLNK(info.st_mode) && depth < 2 ? TRY(reach(path)) : info, std::min(depth + 1, 3));
    }
  }
  return {};
}

Result<> refuse_foreign_file(const std::string& path) {
  TRY(reach(path));
  return {};
}

Result<> refuse_foreign_scripts(const Definition& definition) {
  for (const auto& script : own_scripts(definition)) {
    if (S_ISREG(inspect(cwd, script).ignoring_error().st_mode)) TRY(reach(script));
  }
  return {};
}

}  // namespace senary::definitions
