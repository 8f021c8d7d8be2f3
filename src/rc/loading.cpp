#include "senary/rc/loading.hpp"

#include <set>

#include "senary/sys/directory.hpp"
#include "senary/sys/report.hpp"
#include "senary/sys/trust.hpp"

namespace senary::rc {
namespace {

Result<> refuse_if_foreign(const std::string& path, const Influence& influence) {
  if (influence.owner)
    return failure(EPERM, "refusing to read {}, which uid {} can change; make it and the way to it root's", path,
                   *influence.owner);
  if (influence.shared)
    return failure(EPERM, "refusing to read {}, which other users can change; chmod go-w it and the way to it", path);
  return {};
}

/// Follows the links in `path`. If it leads to nothing, what counts is who could put something there.
Result<FileInfo> reach(std::string path) {
  auto traced = trace_path(cwd, path);
  // Where a link leads is known only as far as it can be followed, so the way to a missing directory is not.
  if (is_absent(traced) && !exists(cwd, path, Links::refuse)) {
    TRY(reach(dir_name(path)));
    return FileInfo();
  }
  if (!traced) return traced.error();
  traced->influence.include(influence_over(traced->info));
  TRY(refuse_if_foreign(path, traced->influence));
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
  std::set<FileId> seen;
  Strings pending;
  const auto enter = [&](const std::string& path, const FileInfo& info) {
    if (S_ISDIR(info.st_mode) && seen.insert(FileId::of(info)).second) pending.push_back(path);
  };
  const Strings roots = source_directories(sources);
  for (const auto& root : roots) enter(root, TRY(reach(root)));
  while (!pending.empty()) {
    const std::string dir = std::move(pending.back());
    pending.pop_back();
    const bool is_root = std::find(roots.begin(), roots.end(), dir) != roots.end();
    // Only the names in these two are read.
    if (!is_root && (dir.ends_with("/contents.d") || dir.ends_with("/dependencies.d"))) continue;
    for (const auto& name : TRY(is_root ? list_visible(cwd, dir) : list_directory(cwd, dir))) {
      const std::string path = text("{}/{}", dir, name);
      const FileInfo info = TRY(inspect(cwd, path, Links::refuse));
      if (!S_ISLNK(info.st_mode)) TRY(refuse_if_foreign(path, influence_over(info)));
      enter(path, S_ISLNK(info.st_mode) ? TRY(reach(path)) : info);
    }
  }
  return {};
}

}  // namespace senary::rc
