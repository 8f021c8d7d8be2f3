#include "senary/check/surroundings.hpp"

#include "senary/launch/env_file.hpp"
#include "senary/launch/expansion.hpp"
#include "senary/launch/surroundings.hpp"
#include "senary/launch/time_zone.hpp"
#include "senary/sys/trust.hpp"

namespace senary::check {
namespace {

/// Whether a user other than root could change what a path of the image leads to.
bool is_foreign(const Image& image, const std::string& path) {
  // In a running container it may be on a read-only mount.
  if (const auto traced = walk_path(cwd, path, {.read_only = ReadOnly::trusted_once_open});
      traced && image.prefix().empty())
    return traced->writers.any();
  for (std::string step = path; step != "/"; step = dir_name(step)) {
    const auto file = image.find(step);
    if (!file) continue;
    const OtherWriters writers = other_writers_of(file->info);
    if (writers.owner || (writers.shared && (file->info.st_mode & S_ISVTX) == 0)) return true;
  }
  return false;
}

}  // namespace

bool resolve_as_far_as_known(launch::ServiceSpec& spec) {
  Environment variables = Environment::current();
  set_known_variables(spec, variables);
  bool is_fixed = true;
  for (const launch::SpecOption& option : launch::spec_options) {
    if (!option.expands() || option.form == launch::SpecOption::assignment) continue;
    is_fixed = is_fixed && !launch::has_variables(join(values_of(spec, option), " "));
    best_effort(expand_option(spec, option, variables));
  }
  return is_fixed;
}

std::optional<std::string> check_surroundings(const Image& image, const std::string& path,
                                              const launch::ServiceSpec& spec, const Start& start, Report& report) {
  const std::string user = spec.user.substr(0, spec.user.find(':'));
  const bool stays_root = start.as_root && (user.empty() || user == "root" || user == "0");
  if (!spec.directory.empty() && !launch::has_variables(spec.directory) && !image.find(spec.directory) &&
      !spec.directory.starts_with("/run/") && !report.is_mentioned_at_boot(spec.directory, path))
    report.warning(path, text("its directory {} does not exist", spec.directory),
                   "create it or correct the name, unless a volume provides it");
  // In a build, the check runs in the image's WORKDIR.
  std::string directory = spec.directory;
  if (directory.empty() && image.prefix().empty()) directory = real_path(".").ignoring_error();
  Environment environment = Environment::current();
  environment.set("PATH", "");
  bool is_known = true;
  for (const auto& name : spec.env_files) {
    if (launch::has_variables(name) || (!name.starts_with('/') && launch::has_variables(directory))) {
      is_known = false;
      continue;
    }
    const std::string file = name.starts_with('/') ? name : text("{}/{}", directory == "/" ? "" : directory, name);
    const auto found = name.starts_with('/') || !directory.empty() ? image.find(file) : std::nullopt;
    if (const auto refusal = stays_root ? find_foreign_env_file(image, file) : std::nullopt)
      report.obstacle(path, *refusal, found && start.is_certain);
    if (!found || !image.read(*found, 1)) {
      is_known = false;
      continue;
    }
    const auto parsed =
        launch::parse_env_file(image.read(*found, launch::largest_env_file).ignoring_error(), file, environment);
    // A variable that the file requires may be given to the container later.
    if (!parsed)
      report.obstacle(path, {.cause = parsed.error().message, .remedy = "correct it"},
                      start.is_certain && !parsed.failed_with(ENOENT));
    for (const auto& one : parsed ? parsed->assignments : std::vector<launch::Assignment>())
      environment.set(one.name, one.value);
  }
  set_known_variables(spec, environment);
  if (!spec.schedule.empty() && !launch::has_variables(spec.schedule))
    check_zone(image, path, spec.schedule, environment.get("TZ"), start.is_certain && is_known, report);
  return is_known ? environment.get("PATH") : std::nullopt;
}

std::optional<Obstacle> find_foreign_env_file(const Image& image, const std::string& path) {
  if (!is_foreign(image, path)) return std::nullopt;
  return Obstacle{
      .cause = text("another user can change {}, so a program that stays root is refused", path),
      .remedy =
          "drop root with --user or s6-setuidgid, chown the file and its directories to root, or mount it read-only"};
}

void check_zone(const Image& image, const std::string& path, const std::string& schedule,
                const std::optional<std::string>& tz, bool must_start, Report& report) {
  const auto parsed = launch::parse_schedule(schedule);
  if (!parsed) return report.obstacle(path, {.cause = parsed.error().message, .remedy = "correct it"}, must_start);
  const auto head = [&](const std::string& file) {
    const auto found = image.find(file);
    return found ? image.read(*found, 4).ignoring_error() : "";
  };
  const auto zone = launch::resolve_zone(tz, {.root = image.prefix(), .head = head});
  if (!zone && parsed->interval == 0s)
    report.obstacle(path, {.cause = zone.error().message, .remedy = "until then the job does not run"}, must_start);
}

}  // namespace senary::check
