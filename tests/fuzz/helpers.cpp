#include "fuzz/target.hpp"
#include "senary/helpers/env_file.hpp"
#include "senary/helpers/probe.hpp"
#include "senary/helpers/timetable.hpp"
#include "senary/rc/instances.hpp"

namespace senary::fuzz {

void env_file(std::string_view input) {
  const auto variables = helpers::parse_env_file(input, "f");
  if (!variables) return ENSURE(variables.failed_with(EILSEQ) || variables.error().message.starts_with("f, line "));
  std::string written;
  for (const auto& [name, value] : variables->values()) {
    ENSURE(is_variable_name(name) && value.find('\0') == std::string::npos);
    written += name + "=\"";
    for (const char byte : value)
      written += byte == '\r' ? "\\r" : byte == '"' || byte == '\\' ? std::string{'\\', byte} : std::string{byte};
    written += "\"\n";
  }
  const auto again = helpers::parse_env_file(written, "f");
  ENSURE(again && again->values() == variables->values());
}

/// The input is a target, a newline, and a server's answer.
void probe(std::string_view input) {
  const auto target = helpers::parse_target(take(input, '\n'));
  if (target && target->kind == helpers::Target::Kind::http) {
    ENSURE(target->port != 0 && !target->addresses.empty() && target->path.starts_with('/'));
    ENSURE((target->path + target->authority).find_first_of(blanks) == std::string::npos);
  }
  const auto early = helpers::parse_http_status(input.substr(0, input.size() / 2));
  const auto whole = helpers::parse_http_status(input);
  ENSURE(early || !whole);
  ENSURE(!early || !*early || (whole && *whole == *early));
}

void schedule(std::string_view input) {
  const auto parsed = helpers::parse_schedule(input);
  if (!parsed) return ENSURE(parsed.failed_with(EINVAL));
  const helpers::Moment start(helpers::Seconds(1'800'000'000));
  const helpers::TimeZone zone = [&](helpers::Moment moment) { return moment < start + 1h ? 0h : 1h; };
  const helpers::Moment next = next_moment(*parsed, zone, start);
  ENSURE(next > start && next < start + std::chrono::years(41));
}

void instances(std::string_view input) {
  const auto count = rc::parse_instance_count(input);
  if (!count) return ENSURE(count.failed_with(EINVAL));
  ENSURE(count->fallback <= rc::most_instances && (count->variable.empty() || is_variable_name(count->variable)));
}

}  // namespace senary::fuzz
