#include "senary/launch/service_spec.hpp"

#include <algorithm>
#include <set>

#include "senary/launch/expansion.hpp"
#include "senary/launch/instances.hpp"
#include "senary/launch/probe.hpp"
#include "senary/launch/schedule.hpp"
#include "senary/sys/signals.hpp"

namespace senary::launch {
namespace {

constexpr size_t longest_name = 200;
/// Well below what a definition's file may hold, even if every byte has to be escaped.
constexpr size_t longest_command = size_t{128} << 10U;

template <class T>
Result<> as_refusal(const Result<T>& parsed) {
  return parsed ? Result<>() : failure(EINVAL, "has an {}", parsed.error().message);
}

std::string name_in(const std::string& assignment) { return assignment.substr(0, assignment.find('=')); }

Result<> check_form(SpecOption::Form form, const std::string& value) {
  switch (form) {
    case SpecOption::names: return as_refusal(check_service_name(value));
    case SpecOption::schedule: return as_refusal(parse_schedule(value));
    case SpecOption::count: return as_refusal(parse_instance_count(value));
    case SpecOption::variable:
      if (is_variable_name(value)) return {};
      // Someone may have typed NAME=VALUE, and the value may be a secret.
      return failure(EINVAL, "needs only the name of a variable: letters, digits and _, with no digit first");
    case SpecOption::absolute_path:
      return value.starts_with('/') ? Result<>() : failure(EINVAL, "needs an absolute path, not {}", quote(value));
    case SpecOption::user: {
      const Strings parts = split(value, ":");
      if (parts.size() <= 2 && join(parts, ":") == value && split(value) == Strings{value} && value[0] != '-')
        return {};
      return failure(EINVAL, "needs a user or user:group, not {}", quote(value));
    }
    case SpecOption::target: {
      const auto target = parse_target(value);
      TRY(as_refusal(target));
      if (target->path.starts_with('/') || (target->kind == Target::Kind::socket && target->path.starts_with('@')))
        return {};
      return failure(EINVAL, "needs an absolute path in {}", quote(value));
    }
    case SpecOption::number:
      return parse_unsigned(value) ? Result<>() : failure(EINVAL, "needs a whole number, not {}", quote(value));
    case SpecOption::assignment:
      // The value may be a secret.
      if (value.find('=') != std::string::npos && value[0] != '=' && split(name_in(value)) == Strings{name_in(value)})
        return {};
      return failure(EINVAL, "needs NAME=VALUE, with no blank in the name");
    case SpecOption::policy:
      if (is_listed(value, "always on-failure never")) return {};
      return failure(EINVAL, "needs always, on-failure or never, not {}", quote(value));
    case SpecOption::any: break;
  }
  return {};
}

/// A value with variables is checked as its defaults make it, or else at the start.
Result<> check_written(const SpecOption& option, const std::string& value) {
  if (option.form == SpecOption::names && has_variables(value))
    return failure(EINVAL, "takes no variables, since the order is fixed before the boot");
  if (!option.expands() || !has_variables(value)) return check_form(option.form, value);
  const auto by_default = expand(value, {});
  if (by_default.failed_with(EINVAL)) return failure(EINVAL, "is invalid: {}", by_default.error().message);
  if (option.form == SpecOption::assignment && has_variables(name_in(value)))
    return failure(EINVAL, "takes variables only in the value");
  if (option.form == SpecOption::assignment) return check_form(option.form, value);
  return by_default && !by_default->empty() ? check_form(option.form, *by_default) : Result<>();
}

/// Reads a value into a member of any type.
struct Reader {
  const SpecOption& option;
  const std::string& value;
  Times times;

  Result<> check_units(std::string_view time) const {
    if (times == Times::milliseconds || !is_ambiguous_time(time)) return {};
    return failure(EINVAL, "needs a unit: {0} may mean {0}s or {0}ms", trim(time));
  }

  Result<> operator()(bool& flag) const {
    flag = true;
    return {};
  }

  Result<> operator()(std::string& field) const {
    TRY(check_written(option, value));
    field = option.form == SpecOption::count ? std::string(trim(value)) : value;
    if (option.form == SpecOption::policy && value == "always") field.clear();
    return {};
  }

  Result<> operator()(Strings& list) const {
    for (auto& item : option.form == SpecOption::names ? split(value, ", ") : Strings{value}) {
      TRY(check_written(option, item));
      const auto namesake = std::find_if(list.begin(), list.end(), [&](const std::string& other) {
        return option.form == SpecOption::assignment ? name_in(other) == name_in(item) : other == item;
      });
      (namesake != list.end() ? *namesake : list.emplace_back()) = std::move(item);
    }
    if (option.form != SpecOption::names) return {};
    std::set<std::string> names(list.begin(), list.end());
    names.erase("base");
    list.assign(names.begin(), names.end());
    return {};
  }

  Result<> operator()(std::optional<Millis>& time) const {
    TRY(check_units(value));
    time = parse_duration(value, 1ms);
    if (time && *time <= longest_time) return {};
    return failure(EINVAL, "needs a time such as 30s or 500ms, or milliseconds, up to 49 days, not {}", quote(value));
  }

  Result<> operator()(std::optional<int>& signal) const {
    signal = parse_signal(value);
    return signal.value_or(0) != 0 ? Result<>() : failure(EINVAL, "has the unknown signal {}", quote(value));
  }

  Result<> operator()(std::optional<Backoff>& backoff) const {
    backoff = parse_backoff(value);
    if (!backoff)
      return failure(EINVAL, "needs MIN,MAX with MIN from 1ms to MAX, such as 1s,30s, not {}", quote(value));
    for (const auto& bound : split(value, " \t,:")) TRY(check_units(bound));
    return {};
  }
};

struct Writer {
  Times times;

  std::string spell(Millis time) const {
    return times == Times::typed ? format_duration(time) : text("{}", time.count());
  }

  Strings operator()(bool flag) const { return Strings(flag ? 1 : 0); }
  Strings operator()(const std::string& field) const { return field.empty() ? Strings() : Strings{field}; }
  Strings operator()(const Strings& list) const { return list; }
  Strings operator()(const std::optional<Millis>& time) const { return time ? Strings{spell(*time)} : Strings(); }
  Strings operator()(const std::optional<int>& signal) const {
    return signal ? Strings{signal_name(*signal)} : Strings();
  }
  Strings operator()(const std::optional<Backoff>& backoff) const {
    if (!backoff) return {};
    return {spell(backoff->least) + (times == Times::typed ? ',' : ' ') + spell(backoff->most)};
  }
};

}  // namespace

const SpecOption* find_spec_option(std::string_view name) {
  const auto* const found =
      std::find_if(spec_options.begin(), spec_options.end(), [&](const SpecOption& one) { return one.name == name; });
  return found == spec_options.end() ? nullptr : found;
}

Result<> set_option(ServiceSpec& spec, const SpecOption& option, const std::string& value, Times times) {
  if (option.value != nullptr && trim(value).empty()) return failure(EINVAL, "needs a value");
  const Strings before = values_of(spec, option);
  TRY(std::visit([&](auto member) { return Reader{option, value, times}(spec.*member); }, option.field));
  const bool is_list = std::holds_alternative<Strings ServiceSpec::*>(option.field);
  return is_list || before.empty() || before == values_of(spec, option) ? Result<>()
                                                                        : failure(EINVAL, "is given twice");
}

bool unset_option(ServiceSpec& spec, const SpecOption& option, const std::optional<std::string>& item) {
  const Strings before = values_of(spec, option);
  std::visit([&](auto member) { spec.*member = {}; }, option.field);
  const auto* list = std::get_if<Strings ServiceSpec::*>(&option.field);
  for (const std::string& value : item&& list != nullptr ? before : Strings()) {
    if ((option.form == SpecOption::assignment ? name_in(value) : value) != *item) (spec.**list).push_back(value);
  }
  return values_of(spec, option) != before;
}

Result<> expand_option(ServiceSpec& spec, const SpecOption& option, const Environment& variables) {
  const auto* list = std::get_if<Strings ServiceSpec::*>(&option.field);
  for (std::string& value : list != nullptr
                                ? std::span(spec.**list)
                                : std::span(&(spec.*std::get<std::string ServiceSpec::*>(option.field)), 1)) {
    if (!has_variables(value)) continue;
    const auto expanded = expand(value, variables);
    if (!expanded) return within(text("--{}", option.name), expanded.error());
    // An empty value would pass for an absent option, and so for root.
    if (trim(*expanded).empty()) return failure(EINVAL, "--{} needs a value, from {}", option.name, quote(value));
    // What the variables hold may be a secret.
    if (!check_form(option.form, *expanded))
      return failure(EINVAL, "--{} has no valid {} once the variables in {} are replaced", option.name, option.value,
                     quote(value));
    value = *expanded;
  }
  return {};
}

Strings values_of(const ServiceSpec& spec, const SpecOption& option, Times times) {
  return std::visit([&](auto member) { return Writer{times}(spec.*member); }, option.field);
}

Result<> check_service_name(const std::string& name) {
  const bool is_valid = !name.empty() && name.size() <= longest_name && printable(name) == name &&
                        name.find_first_of("/, ") == std::string::npos && name.find_first_of(".#-") != 0 &&
                        !name.starts_with("s6rc-") && !name.starts_with("s6-rc-");
  if (is_valid) return {};
  return failure(
      EINVAL,
      "invalid name {}: it has up to {} bytes, no slash, comma or blank, and does not start with . # - s6rc- "
      "or s6-rc-",
      quote(name), longest_name);
}

Result<> check_command(const Strings& command) {
  if (command.empty() || command[0].empty()) return failure(EINVAL, "the program's name is empty");
  if (join(command, " ").size() <= longest_command) return {};
  return failure(EINVAL, "the command is longer than the limit of {} bytes; put it in a script", longest_command);
}

Result<> check_conflicts(const ServiceSpec& spec) {
  if (spec.restart == "never" && !spec.restart_limit.empty())
    return failure(EINVAL, "--restart-limit does not go with --restart never");
  const std::string of_logger =
      spec.log_dir + spec.user + join(variables_behind(spec.log_dir + spec.user, spec.variables), " ");
  if (!spec.log_dir.empty() && of_logger.find("${SENARY_INSTANCE") != std::string::npos)
    return failure(EINVAL,
                   "all copies share one logger, so with --log neither that nor --user can use SENARY_INSTANCE");
  for (const SpecOption& option : spec_options) {
    if (values_of(spec, option).empty()) continue;
    for (const auto& other : split(option.conflicts)) {
      if (!values_of(spec, *find_spec_option(other)).empty())
        return failure(EINVAL, "--{} does not go with --{}", other, option.name);
    }
  }
  return {};
}

}  // namespace senary::launch
