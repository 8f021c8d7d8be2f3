#include "senary/definitions/editing.hpp"

#include <algorithm>
#include <set>

#include "senary/definitions/draft.hpp"
#include "senary/definitions/graph.hpp"
#include "senary/launch/expansion.hpp"
#include "senary/launch/instances.hpp"
#include "senary/launch/surroundings.hpp"
#include "senary/protocol/command_line.hpp"
#include "senary/sys/directory.hpp"
#include "senary/sys/report.hpp"

namespace senary::definitions {
namespace {

constexpr size_t largest_list = size_t{1} << 20U;

bool is_user_bundle(const std::string& name) { return name == "user" || name == "user2"; }

/// The log directory as far as the definition itself tells; empty if there is none. What is unknown, such as HOME, may
/// differ between users.
std::string likely_log_directory(const ServiceSpec& spec) {
  Environment variables;
  launch::set_known_variables(spec, variables);
  return launch::expand(spec.log_dir, variables).value_or(text("{} of {}", spec.log_dir, spec.user));
}

/// The definitions that an image has, and what adding a spec would do to them.
class Image {
 public:
  Image(const Sources& sources, const ServiceSpec& spec)
      : etc_(sources.etc), source_(services_directory(sources)), spec_(spec) {
    Findings ignored;
    definitions_ = read_definitions(sources, ignored);
  }

  /// Whether the present service of that name pipes into a logger that has no other use.
  Result<bool> has_own_logger() const {
    return TRY(names_in(spec_.name, "producer-for")) == Strings{spec_.logger_name()} &&
           TRY(names_in(spec_.logger_name(), "consumer-for")) == Strings{spec_.name};
  }

  Result<> check_names(bool may_replace) const {
    TRY(check_name(spec_.name, may_replace));
    if (!spec_.log_dir.empty()) TRY(check_name(spec_.logger_name(), TRY(has_own_logger())));
    const std::string log_dir = likely_log_directory(spec_);
    for (const Definition& one : definitions_) {
      if (names_instance(one.name) && one.dir != path_of(spec_.name)) return taken(one.name, one.dir);
      const bool is_other_logger = !one.consumer_for.empty() && one.name != spec_.logger_name();
      if (is_other_logger && !spec_.log_dir.empty() && logs_to(one.dir, log_dir))
        return failure(EEXIST, "{} already logs to {}, and two loggers cannot share a directory", one.name,
                       spec_.log_dir);
    }
    return {};
  }

  Result<> check_pipeline() const {
    if (TRY(names_in(spec_.name, "consumer-for")).empty() &&
        (TRY(names_in(spec_.name, "producer-for")).empty() || TRY(has_own_logger())))
      return {};
    return failure(EEXIST, "{} is part of a pipeline, which replacing it would break", spec_.name);
  }

  /// Refuses if others name a copy or the logger that the change would take away.
  Result<> check_references(bool has_logger) const {
    std::set<std::string> copies;
    const unsigned count = launch::parse_instance_count(spec_.instances).ignoring_error().resolve().value_or(0);
    for (const Definition& one : definitions_) {
      if (one.dir == path_of(spec_.name) && one.instance > count) copies.insert(one.name);
    }
    const bool loses_logger = has_logger && spec_.log_dir.empty();
    for (const Definition& one : definitions_) {
      if (one.dir == path_of(spec_.name) || one.name == spec_.logger_name()) continue;
      Strings needs{one.producer_for};
      for (const Reference& need : one.dependencies) needs.push_back(need.name);
      if (loses_logger && std::count(needs.begin(), needs.end(), spec_.logger_name()) != 0)
        return needed(one, spec_.logger_name());
      for (const auto* list : {&one.dependencies, &one.after, &one.contents}) {
        for (const Reference& other : *list) {
          if (copies.contains(other.name)) return needed(one, other.name);
        }
      }
    }
    return {};
  }

  Result<> check_order() {
    std::vector<Definition> all = definitions_;
    std::erase_if(all, [&](const Definition& one) { return one.dir == path_of(spec_.name); });
    Definition added{.name = spec_.name, .dir = path_of(spec_.name), .type = Type::oneshot};
    for (const auto& need : spec_.needs) added.dependencies.push_back({need, added.dir});
    for (const auto& earlier : spec_.after) added.after.push_back({earlier, added.dir});
    for (Definition& one : all) {
      if (one.name == "user")
        std::erase_if(one.contents, [&](const Reference& member) { return member.name == spec_.name; });
    }
    if (!spec_.is_manual) all[0].contents.push_back({added.name, added.dir});
    all.push_back(added);
    Findings findings;
    Graph graph = build_graph(all, findings);
    const auto self = graph.find(spec_.name);
    starts_regardless_ = spec_.is_manual && self && graph.boot_selection()[*self];
    for (Node& node : graph.services) node.needs.insert(node.needs.end(), node.after.begin(), node.after.end());
    for (const auto& [option, names] : {std::pair("needs", spec_.needs), {"after", spec_.after}}) {
      for (const auto& name : names) {
        const auto chosen = graph.select({name});
        if (names_instance(name) || (chosen && self && graph.closure(*chosen, Direction::up)[*self]))
          return failure(ELOOP, "--{} makes a cycle: {} would wait for itself", option, spec_.name);
        if (!chosen) unknown_.push_back(name);
      }
    }
    return {};
  }

  void warn() const {
    for (const auto& name : unknown_) report::warning("{} is not defined yet; add it before the boot", quote(name));
    if (starts_regardless_)
      report::warning("the boot still starts {}, since one of its bundles or services has it", spec_.name);
  }

 private:
  std::string path_of(const std::string& name) const { return text("{}/{}", source_, name); }

  static bool logs_to(const std::string& logger, const std::string& log_dir) {
    if (const auto spec = read_service_spec(logger).ignoring_error()) return likely_log_directory(*spec) == log_dir;
    return read_file(cwd, logger + "/run", largest_list).ignoring_error().ends_with(text(" {}\n", quote_word(log_dir)));
  }

  static Error needed(const Definition& one, const std::string& name) {
    return failure(EBUSY, "{} needs {}; remove or change that first", base_name(one.dir), name);
  }

  static Error taken(const std::string& name, const std::string& dir) {
    return failure(EEXIST, "the name {} is already taken by {}", name, dir.empty() ? "a built-in service" : dir);
  }

  bool names_instance(const std::string& name) const {
    return !spec_.instances.empty() && name.starts_with(spec_.name + '@') &&
           parse_unsigned(name.substr(spec_.name.size() + 1));
  }

  Result<Strings> names_in(const std::string& definition, const char* file) const {
    const auto content = read_file(cwd, text("{}/{}", path_of(definition), file), largest_list);
    if (!content) return may_be_there(content) ? Result<Strings>(content.error()) : Strings();
    return split(TRY(clean_text(*content, file)));
  }

  Result<> check_name(const std::string& name, bool may_replace) const {
    for (const Definition& one : definitions_) {
      const bool is_replaceable = one.dir == path_of(name) && !is_user_bundle(name);
      if (one.pipeline_name != name && (one.name != name || is_replaceable)) continue;
      return taken(name, one.dir);
    }
    if (const std::string legacy = text("{}/services.d/{}", etc_, name); exists(cwd, legacy))
      return taken(name, legacy);
    if (may_replace || !exists(cwd, path_of(name), Links::refuse)) return {};
    return failure(EEXIST, "{} already exists{}", path_of(name), name == spec_.name ? "; --replace replaces it" : "");
  }

  std::string etc_;
  std::string source_;
  const ServiceSpec& spec_;
  std::vector<Definition> definitions_;
  Strings unknown_;
  bool starts_regardless_ = false;
};

/// The definitions as they are written, where a longrun with copies is the bundle of those.
class Removal {
 public:
  explicit Removal(const Sources& sources) : sources_(sources) {
    Findings ignored;
    all_ = read_definitions(sources, ignored);
  }

  Result<> choose(const std::string& name) {
    const std::string dir = text("{}/{}", services_directory(sources_), name);
    Strings known;
    bool is_found = false;
    for (const Definition& one : all_) {
      if (one.name == name && (one.dir != dir || is_user_bundle(name)))
        return failure(EINVAL, "{} is {}", name,
                       one.instance != 0 ? "a copy; senary set --instances changes their number"
                                         : "not a definition of s6-rc.d that can be removed");
      known.push_back(one.name);
      if (one.dir != dir) continue;
      is_found = true;
      names_.insert(one.name);
      if (!one.pipeline_name.empty()) names_.insert(one.pipeline_name);
    }
    if (is_found) return {};
    if (const std::string legacy = text("{}/services.d/{}", sources_.etc, name); exists(cwd, legacy))
      return failure(EINVAL, "{} is not a definition of s6-rc.d; remove {} by hand", name, legacy);
    return failure(ENOENT, "no such service: {}{}", name, suggestion(name, known));
  }

  /// Adds the loggers that are left with nothing to read.
  Result<std::set<std::string>> conclude() {
    const auto is_chosen = [&](const std::string& name) { return names_.contains(name); };
    for (size_t before = 0; std::exchange(before, names_.size()) != names_.size();) {
      for (const Definition& one : all_) {
        if (!one.consumer_for.empty() && std::all_of(one.consumer_for.begin(), one.consumer_for.end(), is_chosen))
          TRY(choose(one.name));
      }
    }
    std::set<std::string> objections;
    for (const Definition& one : all_) {
      Strings needs = one.consumer_for;
      needs.push_back(one.producer_for);
      for (const Reference& need : one.dependencies) needs.push_back(need.name);
      for (const std::string& need : needs) {
        if (is_chosen(need) && !is_chosen(one.name))
          objections.insert(text("{} needs {}", one.instance != 0 ? base_name(one.dir) : one.name, need));
      }
    }
    if (objections.empty()) return names_;
    return failure(EBUSY, "{}; remove or change that first", join({objections.begin(), objections.end()}, ", "));
  }

 private:
  const Sources& sources_;
  std::vector<Definition> all_;
  std::set<std::string> names_;
};

}  // namespace

Result<> add_service(const ServiceSpec& spec, const std::string& root, bool may_replace) {
  const Sources sources = sources_of_image(root);
  const std::string path = services_directory(sources);
  if (!exists(cwd, path)) {
    // A refusal must not leave even this directory behind.
    Image empty(sources, spec);
    TRY(empty.check_names(may_replace));
    TRY(empty.check_order());
    TRY(make_directories(cwd, path));
  }
  Draft draft;
  // This call may repeat one that was killed after it had taken effect.
  if (!TRY(draft.open(sources)).empty() && read_service_spec(text("{}/{}", path, spec.name)).ignoring_error() == spec)
    return {};
  Image image(sources, spec);
  TRY(image.check_names(may_replace));
  TRY(image.check_pipeline());
  TRY(image.check_references(TRY(image.has_own_logger())));
  TRY(image.check_order());
  image.warn();
  TRY(draft.write(spec.name, service_files_of(spec)));
  if (!spec.log_dir.empty()) TRY(draft.write(spec.logger_name(), logger_files_of(spec)));
  if (spec.log_dir.empty() && TRY(image.has_own_logger())) TRY(draft.remove(spec.logger_name()));
  return draft.commit();
}

Result<> change_service(const std::string& name, const std::string& root,
                        const std::function<Result<>(ServiceSpec&)>& edit) {
  const Sources sources = sources_of_image(root);
  const std::string dir = text("{}/{}", services_directory(sources), name);
  Draft draft;
  if (exists(cwd, dir_name(dir))) TRY(draft.open(sources));
  TRY(Removal(sources).choose(name));
  const auto before = TRY(read_service_spec(dir));
  if (before && before->command.empty()) return failure(EINVAL, "{} is a logger; set --log on its service", name);
  if (!before)
    return failure(EINVAL, "{} is not what senary add writes; edit its files, or use senary add --replace", dir);
  ServiceSpec spec = *before;
  TRY(edit(spec));
  Image image(sources, spec);
  const std::string logger = text("{}/{}", dir_name(dir), spec.logger_name());
  if (before->log_dir.empty() && !spec.log_dir.empty() && exists(cwd, logger, Links::refuse))
    return failure(EEXIST, "{} is your own, and would be replaced; move it away first", logger);
  TRY(image.check_names(true));
  TRY(image.check_references(!before->log_dir.empty()));
  TRY(image.check_order());
  image.warn();
  TRY(draft.rewrite(name, service_files_of(*before), service_files_of(spec)));
  if (spec.is_manual || !before->is_manual) TRY(draft.leave_unlisted(name));
  if (!spec.log_dir.empty()) {
    TRY(before->log_dir.empty() ? draft.write(spec.logger_name(), logger_files_of(spec))
                                : draft.rewrite(spec.logger_name(), logger_files_of(*before), logger_files_of(spec)));
  } else if (!before->log_dir.empty()) {
    TRY(draft.remove(spec.logger_name()));
  }
  return draft.commit();
}

Result<> remove_services(const Strings& names, const std::string& root) {
  const Sources sources = sources_of_image(root);
  Draft draft;
  const Strings earlier = exists(cwd, services_directory(sources)) ? TRY(draft.open(sources)) : Strings();
  Removal removal(sources);
  for (const auto& name : names) {
    // This call may repeat one that was killed after it had taken effect.
    const auto chosen = removal.choose(name);
    if (!chosen.failed_with(ENOENT) || std::find(earlier.begin(), earlier.end(), name) == earlier.end()) TRY(chosen);
  }
  const std::set<std::string> removed = TRY(removal.conclude());
  for (const auto& name : removed) TRY(draft.remove(name));
  return removed.empty() ? Result<>() : draft.commit();
}

}  // namespace senary::definitions
