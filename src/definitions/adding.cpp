#include "senary/definitions/adding.hpp"

#include <algorithm>

#include "senary/definitions/graph.hpp"
#include "senary/protocol/command_line.hpp"
#include "senary/sys/directory.hpp"
#include "senary/sys/lock.hpp"
#include "senary/sys/report.hpp"

namespace senary::definitions {
namespace {

constexpr size_t largest_list = size_t{1} << 20U;
constexpr Millis lock_timeout = 30s;
/// The boot skips names that start with a dot.
constexpr const char* draft_name = ".senary-add";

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
    for (const Definition& one : definitions_) {
      if (names_instance(one.name) && one.dir != path_of(spec_.name)) return taken(one.name, one.dir);
      const bool is_other_logger = !one.consumer_for.empty() && one.name != spec_.logger_name();
      if (is_other_logger && !spec_.log_dir.empty() &&
          read_file(cwd, one.dir + "/run", largest_list)
              .ignoring_error()
              .ends_with(text(" {}\n", quote_word(spec_.log_dir))))
        return failure(EEXIST, "{} already logs to {}, and two loggers cannot share a directory", one.name,
                       spec_.log_dir);
    }
    if (TRY(names_in(spec_.name, "consumer-for")).empty() &&
        (TRY(names_in(spec_.name, "producer-for")).empty() || TRY(has_own_logger())))
      return {};
    return failure(EEXIST, "{} is part of a pipeline, which replacing it would break", spec_.name);
  }

  /// Returns those that are not defined.
  Result<Strings> check_needs() const {
    std::vector<Definition> all = definitions_;
    std::erase_if(all, [&](const Definition& one) { return one.dir == path_of(spec_.name); });
    Definition added{.name = spec_.name, .dir = path_of(spec_.name), .type = Type::oneshot};
    for (const auto& need : spec_.needs) added.dependencies.push_back({need, added.dir});
    const auto user = std::find_if(all.begin(), all.end(), [](const auto& one) { return one.name == "user"; });
    user->contents.push_back({added.name, added.dir});
    all.push_back(added);
    Findings findings;
    const Graph graph = build_graph(all, findings);
    const Selection needed = graph.closure(graph.select(known_needs(graph)).value_or({}), Direction::up);
    const auto self = graph.find(spec_.name);
    const auto is_own = [&](const std::string& need) { return names_instance(need); };
    if ((self && needed[*self]) || std::any_of(spec_.needs.begin(), spec_.needs.end(), is_own))
      return failure(ELOOP, "--needs makes a cycle: {} would wait for itself", spec_.name);
    Strings unknown = spec_.needs;
    std::erase_if(unknown, [&](const std::string& need) { return graph.names.contains(need); });
    return unknown;
  }

 private:
  std::string path_of(const std::string& name) const { return text("{}/{}", source_, name); }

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

  Strings known_needs(const Graph& graph) const {
    Strings names = spec_.needs;
    std::erase_if(names, [&](const std::string& name) { return !graph.names.contains(name); });
    return names;
  }

  Result<> check_name(const std::string& name, bool may_replace) const {
    for (const Definition& one : definitions_) {
      const bool is_replaceable = one.dir == path_of(name) && name != "user" && name != "user2";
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
};

Result<> write_draft(FdView source, const std::string& name, const DefinitionFiles& files) {
  for (const auto& [file, content] : files) {
    const std::string path = text("{}/{}/{}", draft_name, name, file);
    TRY(make_directories(source, dir_name(path)));
    TRY(create_file(source, path, content, content.starts_with("#!") ? 0755 : 0644));
  }
  return {};
}

Result<> join_user_bundle(FdView source, const std::string& name) {
  // The file `contents` counts only while `contents.d` is empty, so an entry there would hide the image's members.
  if (exists(source, "user/contents") && TRY(list_visible(source, "user/contents.d")).empty()) {
    std::string list = TRY(clean_text(TRY(read_file(source, "user/contents", largest_list)), "user/contents"));
    const Strings lines = split(list, "\n");
    if (std::any_of(lines.begin(), lines.end(), [&](const auto& line) { return trim(line) == name; })) return {};
    if (!list.empty() && !list.ends_with('\n')) list += '\n';
    return replace_file(TRY(open_directory(source, "user")), "contents", list + name + '\n');
  }
  TRY(make_directories(source, "user/contents.d"));
  if (!exists(source, "user/type")) TRY(replace_file(source, "user/type", "bundle\n"));
  return touch(source, "user/contents.d/" + name);
}

Result<> commit(FdView source, const ServiceSpec& spec, bool had_logger) {
  TRY(write_draft(source, spec.name, service_files_of(spec)));
  if (!spec.log_dir.empty()) {
    TRY(write_draft(source, spec.logger_name(), logger_files_of(spec)));
  } else if (had_logger) {
    TRY(touch(source, text("{}/{}", draft_name, spec.logger_name())));
  }
  return rename_directory(source, draft_name, pending_directory);
}

/// Each step leaves what readers see as it is. An old definition is neither exchanged nor renamed away, since an
/// overlay file system refuses that for a directory from an earlier layer.
Result<> move_pending_into_place(FdView source, FdView bundles) {
  for (const auto& name : TRY(list_visible(source, pending_directory))) {
    const std::string pending = text("{}/{}", pending_directory, name);
    const bool is_definition = S_ISDIR(TRY(inspect(source, pending, Links::refuse)).st_mode);
    // A logger is started because its service needs it.
    if (is_definition && !exists(source, pending + "/consumer-for")) TRY(join_user_bundle(bundles, name));
    TRY(remove_tree(source, name));
    TRY(is_definition ? rename_directory(source, pending, name) : remove_file(source, pending));
  }
  return remove_tree(source, pending_directory);
}

}  // namespace

Result<> add_service(const ServiceSpec& spec, const std::string& root, bool may_replace) {
  const Sources configured = configured_sources();
  const Sources sources{.etc = root + configured.etc,
                        .bundle_dir = configured.bundle_dir.empty() ? "" : root + configured.bundle_dir,
                        .root = root,
                        .least_instances = 1};
  const std::string path = services_directory(sources);
  if (!exists(cwd, path)) {
    // A refusal must not leave even this directory behind.
    const Image empty(sources, spec);
    TRY(empty.check_names(may_replace));
    TRY(empty.check_needs());
    TRY(make_directories(cwd, path));
  }
  const Fd source = TRY(open_directory(cwd, path));
  TRY(lock_directory(source, now() + lock_timeout, path));
  if (!sources.bundle_dir.empty()) TRY(make_directories(cwd, sources.bundle_dir));
  const Fd bundles = TRY(open_directory(cwd, sources.bundle_dir.empty() ? path : sources.bundle_dir));
  const auto in_source = [&](const Result<>& result) { return result ? result : within(path, result.error()); };
  if (exists(source, pending_directory)) {
    TRY(in_source(move_pending_into_place(source, bundles)));
    // This call repeats one that was killed after it had taken effect.
    if (read_service_spec(text("{}/{}", path, spec.name)).ignoring_error() == spec) return {};
  }
  const Image image(sources, spec);
  TRY(image.check_names(may_replace));
  for (const auto& need : TRY(image.check_needs()))
    report::warning("{} is not defined yet; add it before the boot", quote(need));
  best_effort(remove_tree(source, draft_name));
  const auto committed = commit(source, spec, TRY(image.has_own_logger()));
  if (!committed) best_effort(remove_tree(source, draft_name));
  return in_source(committed ? move_pending_into_place(source, bundles) : committed);
}

}  // namespace senary::definitions
