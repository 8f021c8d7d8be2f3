#include "senary/operations/service_list.hpp"

#include <algorithm>

#include "senary/container/run_directory.hpp"
#include "senary/sys/directory.hpp"

namespace senary::operations {
namespace {

constexpr const char* legacy_directory = "s6/legacy-services";
/// Tells a service of services.d from its namesake in s6-rc.d.
constexpr std::string_view legacy_prefix = "services.d/";

/// Whether `path` is the container's own directory `own`. One that we may not look at is of no use to us.
Result<bool> is_own(const std::string& path, const std::string& own) {
  if (path == own) return true;
  const auto ours = inspect(cwd, own);
  if (!may_be_there(ours) || ours.failed_with(EACCES)) return false;
  const auto other = ours ? inspect(cwd, path) : ours;
  if (!other) return may_be_there(other) ? other.error() : Result<bool>(false);
  return FileId::of(*other) == FileId::of(*ours);
}

}  // namespace

Result<ServiceList> ServiceList::open(const std::optional<std::string>& scan_dir) {
  // Each entry holds a descriptor, and a bundle may have thousands.
  raise_descriptor_limit();
  ServiceList list;
  const std::string own = run_path("service");
  const std::string chosen = scan_dir.value_or(default_scan_path());
  if (!scan_dir && !TRY(is_own(chosen, own)) && is_directory(cwd, own)) list.scan_dirs_.push_back(own);
  if (list.scan_dirs_.empty() || is_directory(cwd, chosen)) list.scan_dirs_.push_back(chosen);
  if (!TRY(is_own(list.scan_dirs_[0], own))) return list;
  auto live = rc::Live::open(run_path("s6-rc"));
  if (live) list.live_.emplace(std::move(*live));
  if (!live && !live.failed_with(ENOENT)) return live.error();
  return list;
}

Result<Strings> ServiceList::names() const {
  Strings names;
  for (const auto& dir : scan_dirs_) {
    if (!is_directory(cwd, dir))
      return failure(ENOENT, "there is no scan directory at {}; name one with --scandir, or set SENARY_RUN_DIR", dir);
    for (auto& name : TRY(list_visible(cwd, dir))) {
      if (is_directory(cwd, text("{}/{}", dir, name))) names.push_back(std::move(name));
    }
  }
  for (size_t index = 0; live_ && index < live_->graph().services.size(); ++index)
    names.push_back(live_->graph().services[index].name());
  for (const auto& name : live_ ? list_visible(cwd, run_path(legacy_directory)).ignoring_error() : Strings()) {
    if (live_->graph().find(name)) names.push_back(text("{}{}", legacy_prefix, name));
  }
  std::sort(names.begin(), names.end());
  names.erase(std::unique(names.begin(), names.end()), names.end());
  return names;
}

Result<std::optional<size_t>> ServiceList::node_of(const ServiceDir& dir) const {
  const auto node = live_ ? live_->graph().find(std::string(base_name(TRY(real_path(dir.path()))))) : std::nullopt;
  const bool is_live = node && TRY(is_own(dir.path(), live_->service_path(live_->graph().services[*node].name())));
  return is_live ? node : std::nullopt;
}

Result<Entry> ServiceList::find(const std::string& name) const {
  if (const auto node = live_ ? live_->graph().find(name) : std::nullopt) {
    if (!live_->graph().services[*node].is_longrun()) return Entry{name, std::nullopt, node};
    ServiceDir service = TRY(live_->service_dir(name));
    return Entry{name, std::move(service), node};
  }
  const bool may_be_name = !name.empty() && name[0] != '/' && name[0] != '.';
  Result<ServiceDir> dir = Error{ENOENT, ""};
  for (const auto& scan_dir : scan_dirs_) {
    if (may_be_name && is_absent(dir)) dir = ServiceDir::open(text("{}/{}", scan_dir, name));
  }
  if (live_ && is_absent(dir) && name.starts_with(legacy_prefix))
    dir = ServiceDir::open(text("{}/{}", run_path(legacy_directory), name.substr(legacy_prefix.size())));
  const bool is_unknown = is_absent(dir) || dir.failed_with(ENAMETOOLONG);
  // Among the definitions, the name of a bundle of instances is also the path of a directory with a `run`.
  const bool may_be_path = !name.empty() && !(live_ && live_->graph().names.contains(name));
  if (is_unknown && may_be_path && (exists(cwd, name + "/run") || exists(cwd, name + "/supervise"))) {
    dir = ServiceDir::open(name);
  } else if (is_unknown) {
    const auto known = names();
    if (!known && may_be_name) return known.error();
    const std::string hint = known ? suggestion(base_name(name), *known) : "";
    return failure(ENOENT, "no such service: {}{}", name, hint.empty() ? "; senary status lists them" : hint);
  }
  if (!dir) return dir.error();
  const auto node = TRY(node_of(*dir));
  return Entry{name.starts_with('/') ? std::string(base_name(name)) : name, std::move(*dir), node};
}

Result<std::vector<Entry>> ServiceList::find_all(const Strings& names) const {
  std::vector<Entry> entries;
  for (const auto& name : names) {
    auto entry = find(name);
    if (entry) {
      entries.push_back(std::move(*entry));
    } else if (live_ && live_->graph().names.contains(name)) {
      for (const size_t member : live_->graph().names.at(name))
        entries.push_back(TRY(find(live_->graph().services[member].name())));
    } else {
      return entry.error();
    }
  }
  return entries;
}

}  // namespace senary::operations
