#include "senary/operations/service_list.hpp"

#include <set>

#include "senary/container/run_directory.hpp"
#include "senary/sys/directory.hpp"
#include "senary/sys/processes.hpp"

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

/// The directory that a service's process scans, if it is a scanner.
std::optional<std::string> scanned_by(const ServiceDir& service) {
  const Status status = service.status().ignoring_error();
  const Strings words = status.up() ? process_arguments(status.pid) : Strings();
  if (words.size() < 2 || base_name(words[0]) != "s6-svscan") return std::nullopt;
  const std::string dir = words.back().starts_with('/') ? words.back() : text("{}/{}", service.path(), words.back());
  return is_directory(cwd, dir + "/.s6-svscan") ? std::optional(dir) : std::nullopt;
}

Result<Strings> services_in(const std::string& dir) {
  Strings names = TRY(list_visible(cwd, dir));
  std::erase_if(names, [&](const std::string& name) { return !is_directory(cwd, text("{}/{}", dir, name)); });
  return names;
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

const std::vector<ServiceList::NestedScanner>& ServiceList::nested() const {
  if (nested_) return *nested_;
  nested_.emplace();
  std::set<FileId> known;
  const auto is_new = [&](const std::string& dir) {
    return known.insert(FileId::of(inspect(cwd, dir).ignoring_error())).second;
  };
  for (const auto& dir : scan_dirs_) is_new(dir);
  for (const auto& outer : scan_dirs_) {
    for (const auto& name : list_visible(cwd, outer).ignoring_error()) {
      const auto service = ServiceDir::open(text("{}/{}", outer, name));
      if (const auto dir = service ? scanned_by(*service) : std::nullopt; dir && is_new(*dir))
        nested_->push_back({name, *dir});
    }
  }
  return *nested_;
}

Strings ServiceList::scan_dirs() const {
  Strings all = scan_dirs_;
  for (const NestedScanner& scanner : nested()) all.push_back(scanner.dir);
  return all;
}

Result<Strings> ServiceList::names() const {
  std::set<std::string> names;
  for (const auto& dir : scan_dirs_) {
    if (!is_directory(cwd, dir))
      return failure(ENOENT, "there is no scan directory at {}; name one with --scandir, or set SENARY_RUN_DIR", dir);
    for (auto& name : TRY(services_in(dir))) names.insert(std::move(name));
  }
  for (size_t index = 0; live_ && index < live_->graph().services.size(); ++index)
    names.insert(live_->graph().services[index].name());
  for (const auto& name : live_ ? list_visible(cwd, run_path(legacy_directory)).ignoring_error() : Strings()) {
    if (live_->graph().find(name)) names.insert(text("{}{}", legacy_prefix, name));
  }
  for (const auto& [service, dir] : nested()) {
    for (const auto& name : services_in(dir).ignoring_error()) {
      const bool is_bundle = live_ && live_->graph().names.contains(name);
      if (is_bundle || !names.insert(name).second) names.insert(text("{}/{}", service, name));
    }
  }
  return Strings(names.begin(), names.end());
}

Result<ServiceDir> ServiceList::find_nested(const std::string& name) const {
  for (const auto& [service, dir] : nested()) {
    const bool is_qualified = name.starts_with(service + '/');
    auto found = ServiceDir::open(text("{}/{}", dir, is_qualified ? name.substr(service.size() + 1) : name));
    if (!is_absent(found)) return found;
  }
  return Error{ENOENT, ""};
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
  const bool is_bundle = live_ && live_->graph().names.contains(name);
  if (may_be_name && !is_bundle && is_absent(dir)) dir = find_nested(name);
  const bool is_unknown = is_absent(dir) || dir.failed_with(ENAMETOOLONG);
  // Among the definitions, the name of a bundle of instances is also the path of a directory with a `run`.
  const bool may_be_path = !name.empty() && !is_bundle;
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
