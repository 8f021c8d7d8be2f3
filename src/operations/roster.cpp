#include "senary/operations/roster.hpp"

#include <algorithm>

#include "senary/protocol/run_directory.hpp"
#include "senary/sys/directory.hpp"

namespace senary::operations {

Result<Roster> Roster::open(const std::optional<std::string>& scan_dir) {
  Roster roster;
  const std::string own = run_path("service");
  // These commands are about all of the container's services, so its own tree comes before one for gateways alone.
  roster.scan_dir_ = scan_dir.value_or(is_directory(cwd, own) ? own : gateway_scan_path());
  if (real_path(roster.scan_dir_).value_or("") != real_path(own).value_or("?")) return roster;
  auto live = rc::Live::open(run_path("s6-rc"));
  if (live) roster.live_.emplace(std::move(*live));
  if (!live && !live.failed_with(ENOENT)) return live.error();
  return roster;
}

Result<Strings> Roster::names() const {
  if (!is_directory(cwd, scan_dir_)) {
    return failure(ENOENT, "there is no scan directory at {}; name one with --scandir, or set SENARY_RUN_DIR",
                   scan_dir_);
  }
  Strings names = TRY(list_visible(cwd, scan_dir_));
  std::erase_if(names, [&](const std::string& name) { return !is_directory(cwd, text("{}/{}", scan_dir_, name)); });
  for (size_t index = 0; live_ && index < live_->graph().services.size(); ++index)
    names.push_back(live_->graph().services[index].name());
  std::sort(names.begin(), names.end());
  names.erase(std::unique(names.begin(), names.end()), names.end());
  return names;
}

std::optional<size_t> Roster::node_of(const ServiceDir& dir) const {
  const auto node =
      live_ ? live_->graph().find(std::string(base_name(real_path(dir.path()).value_or("")))) : std::nullopt;
  const auto own = node ? live_->service_dir(*node) : Error();
  return own && FileId::of(inspect(own->fd()).ignoring_error()) == FileId::of(inspect(dir.fd()).ignoring_error())
             ? node
             : std::nullopt;
}

Result<Subject> Roster::find(const std::string& name) const {
  if (const auto node = live_ ? live_->graph().find(name) : std::nullopt) {
    if (!live_->graph().services[*node].is_longrun()) return Subject{name, std::nullopt, node};
    ServiceDir service = TRY(live_->service_dir(*node));
    return Subject{name, std::move(service), node};
  }
  const bool may_be_name = !name.empty() && name[0] != '/' && name[0] != '.';
  auto dir = may_be_name ? ServiceDir::open(text("{}/{}", scan_dir_, name)) : Error{ENOENT, ""};
  const bool is_unknown = is_absent(dir) || dir.failed_with(ENAMETOOLONG);
  if (is_unknown && (exists(cwd, name + "/run") || exists(cwd, name + "/supervise")) && !name.empty()) {
    dir = ServiceDir::open(name);
  } else if (is_unknown) {
    const auto known = names();
    if (!known && may_be_name) return known.error();
    const std::string hint = known ? suggestion(base_name(name), *known) : "";
    return failure(ENOENT, "no such service: {}{}", name, hint.empty() ? "; senary status lists them" : hint);
  }
  if (!dir) return dir.error();
  const auto node = node_of(*dir);
  return Subject{name.starts_with('/') ? std::string(base_name(name)) : name, std::move(*dir), node};
}

Result<std::vector<Subject>> Roster::find_all(const Strings& names) const {
  std::vector<Subject> subjects;
  for (const auto& name : names) {
    auto subject = find(name);
    if (subject) {
      subjects.push_back(std::move(*subject));
    } else if (live_ && live_->graph().names.contains(name)) {
      for (const size_t member : live_->graph().names.at(name))
        subjects.push_back(TRY(find(live_->graph().services[member].name())));
    } else {
      return subject.error();
    }
  }
  return subjects;
}

}  // namespace senary::operations
