#include <sys/resource.h>

#include "senary/commands/catalog.hpp"
#include "senary/sys/exec.hpp"

namespace senary::commands {
namespace {

constexpr auto options = std::to_array<Option>({
    {'h', "hard", nullptr, "The options that follow set the hard limit"},
    {'H', "both", nullptr, "The options that follow set both limits"},
    {'a', "address-space", "BYTES", "Address space"},
    {'c', "core", "BYTES", "Size of a core file"},
    {'d', "data", "BYTES", "Data segment"},
    {'f', "file-size", "BYTES", "Size of a file"},
    {'l', "locked", "BYTES", "Locked memory"},
    {'m', "memory", "BYTES", "All of -a, -d, -l and -s"},
    {'o', "open-files", "N", "Open descriptors"},
    {'p', "processes", "N", "Processes of the user"},
    {'P', "priority", "N", "Real-time priority"},
    {'r', "resident", "BYTES", "Resident memory"},
    {'s', "stack", "BYTES", "Stack"},
    {'t', "cpu", "SECONDS", "Processor time"},
});

/// Each resource, and the options that set it.
constexpr auto resources = std::to_array<std::pair<int, std::string_view>>({
    {RLIMIT_AS, "am"},
    {RLIMIT_CORE, "c"},
    {RLIMIT_DATA, "dm"},
    {RLIMIT_FSIZE, "f"},
    {RLIMIT_MEMLOCK, "lm"},
    {RLIMIT_NOFILE, "o"},
    {RLIMIT_NPROC, "p"},
    {RLIMIT_RTPRIO, "P"},
    {RLIMIT_RSS, "r"},
    {RLIMIT_STACK, "sm"},
    {RLIMIT_CPU, "t"},
});

/// `scope` is `h`, `H`, or 0 for the soft limit.
Result<> set_limit(int resource, const GivenOption& given, char scope) {
  const auto value =
      given.value == "=" ? std::optional<uint64_t>(RLIM_INFINITY) : parse_unsigned(given.value, UINT64_MAX);
  if (!value)
    return usage_error("option -{} needs a whole number or =, not {}", given.option->letter, quote(given.value));
  rlimit limit{};
  if (getrlimit(resource, &limit) != 0) return os_error("read the {} limit", given.option->name);
  if (scope != 0) limit.rlim_max = *value;
  if (scope != 'h') limit.rlim_cur = std::min<rlim_t>(*value, limit.rlim_max);
  if (setrlimit(resource, &limit) != 0) return os_error("set the {} limit to {}", given.option->name, given.value);
  return {};
}

Result<int> run(const Invocation& call) {
  // Prepared first, because under the new limits there may be no memory to do it in.
  Program program(call.operands, {});
  char scope = 0;
  for (const auto& given : call.options) {
    if (given.option->value == nullptr) scope = given.option->letter;
    for (const auto& [resource, letters] : resources) {
      if (letters.find(given.option->letter) != std::string_view::npos) TRY(set_limit(resource, given, scope));
    }
  }
  return chain_load(program);
}

}  // namespace

constinit const Command s6_softlimit{
    .name = "s6-softlimit",
    .summary = "Run a program with resource limits",
    .operands = "PROGRAM [ARGUMENT]...",
    .least_operands = 1,
    .most_operands = unlimited,
    .completes = Completes::programs,
    .options = options,
    .details = "A soft limit is capped at the hard one. The value = means as high as possible.",
    .run = run,
};

}  // namespace senary::commands
