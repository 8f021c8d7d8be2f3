#include "senary/launch/time_zone.hpp"

#include <regex.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <ctime>

#include "senary/sys/exec.hpp"
#include "senary/sys/files.hpp"

namespace senary::launch {
namespace {

constexpr const char* utc = "UTC0";
constexpr const char* local_time = "/etc/localtime";
constexpr std::array zone_directories{"/usr/share/zoneinfo", "/etc/zoneinfo"};

// The parts of a rule of POSIX, such as CET-1CEST,M3.5.0,M10.5.0/3.
constexpr const char* abbreviation = "([A-Za-z]{3,6}|<[-+A-Za-z0-9]{3,6}>)";
constexpr const char* offset = "[-+]?([01]?[0-9]|2[0-4])(:[0-5][0-9]){0,2}";
constexpr const char* change = R"(,(M([1-9]|1[0-2])\.[1-5]\.[0-6]|J?[0-9]{1,3})(/[-+]?[0-9]{1,3}(:[0-5][0-9]){0,2})?)";

bool matches(const std::string& name, const std::string& pattern) {
  regex_t compiled;
  if (regcomp(&compiled, text("^{}$", pattern).c_str(), REG_EXTENDED | REG_NOSUB) != 0) return false;
  const bool is_match = regexec(&compiled, name.c_str(), 0, nullptr, 0) == 0;
  regfree(&compiled);
  return is_match;
}

bool is_utc(std::string_view name) {
  const Strings names = split("utc uct gmt universal zulu");
  return std::find(names.begin(), names.end(), lowercase(name.substr(name.starts_with("Etc/") ? 4 : 0))) != names.end();
}

bool is_zone(const std::string& path, const ZoneFiles& files) { return files.head(path).starts_with("TZif"); }

Result<std::string> resolve_local_time(const ZoneFiles& files) {
  if (is_zone(local_time, files)) return text(":{}", local_time);
  if (!exists(cwd, files.root + local_time, Links::refuse)) return std::string(utc);
  const auto target = read_link(cwd, files.root + local_time);
  if (!target) return failure(EINVAL, "{} is not a time zone's file; replace it, or set TZ", local_time);
  if (is_utc(base_name(*target))) return std::string(utc);
  return failure(ENOENT, "{} is a link to {}, which is no installed zone; correct it, or install tzdata", local_time,
                 quote(*target));
}

}  // namespace

Result<std::string> resolve_zone(const std::optional<std::string>& tz, const ZoneFiles& files) {
  if (!tz) return resolve_local_time(files);
  const std::string written(trim(*tz));
  const std::string name = written.substr(written.starts_with(':') ? 1 : 0);
  if (name == local_time) return resolve_local_time(files);
  for (const char* dir : zone_directories) {
    const std::string path = name.starts_with('/') ? name : text("{}/{}", dir, name);
    if (is_zone(path, files)) return ':' + path;
  }
  if (name.empty() || is_utc(name)) return std::string(utc);
  const std::string standard = text("{}{}", abbreviation, offset);
  const std::string summer = text("{}({})?", abbreviation, offset);
  if (matches(name, text("{0}({1}{2}{2})?", standard, summer, change))) return name;
  if (matches(name, standard + summer)) {
    return failure(ENOENT,
                   "TZ is {}, which is no installed zone, and as a rule does not say when daylight saving begins; "
                   "name a zone such as Europe/Berlin, and install tzdata",
                   quote(written));
  }
  if (name.find_first_of("+-0123456789") == 0)
    return failure(EINVAL, "TZ is {}, which is a bare offset; name a zone, or write +02:00 as the rule '<+02>-2'",
                   quote(written));
  return failure(ENOENT, "TZ is {}, which is not in /usr/share/zoneinfo; correct it, or install tzdata",
                 quote(written));
}

bool names_zone_by_path(std::string_view tz) {
  return trim(tz).starts_with('/') || trim(tz).starts_with(":/") || tz.find("..") != std::string_view::npos;
}

Result<TimeZone> time_zone_of(const std::optional<std::string>& tz) {
  const auto head = [](const std::string& path) { return std::string(ScriptHead(cwd, path).bytes()); };
  std::string entry = "TZ=" + TRY(resolve_zone(tz, {.root = "", .head = head}));
  return TimeZone([entry](Moment moment) mutable {
    // The C library takes a zone only from the environment, which has to stay as it is for the jobs.
    std::array<char*, 2> variables{entry.data(), nullptr};
    char** const own = std::exchange(environ, variables.data());
    tzset();
    const time_t seconds = moment.time_since_epoch().count();
    tm parts{};
    localtime_r(&seconds, &parts);
    environ = own;
    return Seconds(parts.tm_gmtoff);
  });
}

}  // namespace senary::launch
