#include "fuzz/target.hpp"

#include <cstdio>
#include <cstdlib>

#include "senary/sys/directory.hpp"
#include "senary/sys/environment.hpp"

namespace senary::fuzz {
namespace {

struct Target {
  std::string_view name;
  void (*run)(std::string_view);
};

/// Each has its seeds in the directory of that name.
constexpr std::array<Target, 19> targets{{{"status", status},
                                          {"history", history},
                                          {"settings", settings},
                                          {"command-line", command_line},
                                          {"definitions", definitions},
                                          {"live", live},
                                          {"log-script", log_script},
                                          {"log-lines", log_lines},
                                          {"accounts", accounts},
                                          {"gateway-state", gateway_state},
                                          {"yaml", yaml},
                                          {"script", script},
                                          {"env-file", env_file},
                                          {"probe", probe},
                                          {"schedule", schedule},
                                          {"spec", spec},
                                          {"expansion", expansion},
                                          {"syslog", syslog},
                                          {"instances", instances}}};

const Target& chosen() {
  for (const Target& target : targets) {
    if (target.name == variable("FUZZ_TARGET")) return target;
  }
  broken("FUZZ_TARGET names a target", __FILE__, __LINE__);
}

}  // namespace

void broken(const char* promise, const char* file, int line) {
  std::fputs(text("{}:{}: this does not hold: {}\n", file, line, promise).c_str(), stderr);
  std::abort();
}

std::string_view take(std::string_view& rest, char separator) {
  const std::string_view part = rest.substr(0, rest.find(separator));
  rest.remove_prefix(std::min(rest.size(), part.size() + 1));
  return part;
}

std::string directory_with(const std::map<std::string, std::string>& files) {
  ENSURE(!variable("FUZZ_SCRATCH").empty());
  std::string root = text("{}/files", variable("FUZZ_SCRATCH"));
  ENSURE(remove_tree(cwd, root) && make_directories(cwd, root));
  for (const auto& [name, content] : files) {
    const std::string path = text("{}/{}", root, name);
    ENSURE(make_directories(cwd, dir_name(path)) && create_file(cwd, path, content, 0755));
  }
  return root;
}

}  // namespace senary::fuzz

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer chooses the name.
extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  static const auto run = senary::fuzz::chosen().run;
  run({data, size});
  return 0;
}
