#include "fuzz/target.hpp"
#include "senary/launch/env_file.hpp"
#include "senary/launch/expansion.hpp"
#include "senary/launch/instances.hpp"
#include "senary/launch/probe.hpp"
#include "senary/launch/spec_script.hpp"
#include "senary/launch/timetable.hpp"

namespace senary::fuzz {

void env_file(std::string_view input) {
  const auto parsed = launch::parse_env_file(input, "f", {});
  if (!parsed) return ENSURE(parsed.failed_with(EILSEQ) || parsed.error().message.starts_with("f, line "));
  std::string written;
  for (const launch::Assignment& one : parsed->assignments) {
    ENSURE(!one.name.empty() && one.name.find('=') == std::string::npos && one.value.find('\0') == std::string::npos);
    written += one.name + "=\"";
    for (const char byte : one.value)
      written += byte == '\r'                                 ? "\\r"
                 : byte == '"' || byte == '\\' || byte == '$' ? std::string{'\\', byte}
                                                              : std::string{byte};
    written += "\"\n";
  }
  const auto again = launch::parse_env_file(written, "f", {});
  ENSURE(again && again->assignments.size() == parsed->assignments.size());
  for (size_t index = 0; index < again->assignments.size(); ++index)
    ENSURE(again->assignments[index].value == parsed->assignments[index].value);
}

/// The input is a target, a newline, and a server's answer.
void probe(std::string_view input) {
  const auto target = launch::parse_target(take(input, '\n'));
  if (target && target->kind == launch::Target::Kind::http) {
    ENSURE(target->port != 0 && !target->host.empty() && target->path.starts_with('/'));
    ENSURE((target->path + target->authority).find_first_of(blanks) == std::string::npos);
  }
  const auto early = launch::parse_http_status(input.substr(0, input.size() / 2));
  const auto whole = launch::parse_http_status(input);
  ENSURE(early || !whole);
  ENSURE(!early || !*early || (whole && *whole == *early));
}

void schedule(std::string_view input) {
  const auto parsed = launch::parse_schedule(input);
  if (!parsed) return ENSURE(parsed.failed_with(EINVAL));
  const launch::Moment start(launch::Seconds(1'800'000'000));
  const launch::TimeZone zone = [&](launch::Moment moment) { return moment < start + 1h ? 0h : 1h; };
  const launch::Moment next = next_moment(*parsed, zone, start);
  ENSURE(next > start && next < start + std::chrono::years(41));
}

void spec(std::string_view input) {
  for (const char* file : {"run", "ready-check", "health-check", "finish"}) {
    launch::ServiceSpec read;
    if (!parse_spec_script(input, file, read)) continue;
    launch::ServiceSpec again;
    ENSURE(
        parse_spec_script(write_spec_script(read, read.log_dir.empty() ? file : launch::logger_script), file, again));
    ENSURE(again == read || !read.log_dir.empty());
    ENSURE(again.log_dir == read.log_dir && again.user == read.user);
  }
}

/// What a variable holds is never expanded again.
void expansion(std::string_view input) {
  const auto expanded = launch::expand(input, Environment::from({"A=${B}", "B=<b>", "EMPTY="}));
  if (!expanded) return ENSURE(!expanded.error().message.empty());
  if (input.find('$') == std::string_view::npos) ENSURE(*expanded == input);
  if (input.find_first_of("B<") == std::string_view::npos) ENSURE(expanded->find("<b>") == std::string::npos);
}

void instances(std::string_view input) {
  const auto count = launch::parse_instance_count(input);
  if (!count) return ENSURE(count.failed_with(EINVAL));
  ENSURE(count->fallback <= launch::most_instances && (count->variable.empty() || is_variable_name(count->variable)));
}

}  // namespace senary::fuzz
