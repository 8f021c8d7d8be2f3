#include "senary/sandbox/commands.hpp"

namespace senary::sandbox {

Result<Task> task_of(const Invocation& call) {
  Task task{call.value(task_option.name).value_or("default"), call.value(profile_option.name).value_or("default")};
  if (task.id.find("..") != std::string::npos)
    return usage_error("invalid task id {}: it names a directory, so it may not contain ..", quote(task.id));
  return task;
}

Result<uint64_t> thousandths_of(const Invocation& call, std::string_view option, uint64_t fallback) {
  const auto given = call.value(option);
  if (!given) return fallback;
  const size_t point = given->find('.');
  std::string fraction = point == std::string::npos ? "0" : given->substr(point + 1);
  const auto whole = point == 0 ? 0 : parse_unsigned(given->substr(0, point));
  if (!whole || fraction.empty() || fraction.find_first_not_of("0123456789") != std::string::npos)
    return usage_error("option --{} needs a number such as 2 or 0.5, not {}", option, quote(*given));
  const bool has_more = fraction.find_first_not_of('0', 3) != std::string::npos;
  fraction.resize(3, '0');
  return *whole * 1000 + parse_unsigned(fraction).value_or(0) + (has_more ? 1 : 0);
}

Result<int> with_engine(const std::function<Result<int>(Engine&)>& work) {
  auto engine = Engine::connect();
  const Result<int> outcome = engine ? work(*engine) : engine.error();
  if (!outcome.failed_with(EINTR)) return outcome;
  return fail(128 + (engine ? engine->interruption() : SIGINT), outcome.error());
}

}  // namespace senary::sandbox
