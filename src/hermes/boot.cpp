#include "senary/hermes/boot.hpp"

#include <algorithm>

#include "senary/container/boot_state.hpp"
#include "senary/container/run_directory.hpp"
#include "senary/sys/directory.hpp"
#include "senary/sys/processes.hpp"

namespace senary::hermes {
namespace {

/// s6-overlay runs `/bin/sh -e /run/s6/basedir/scripts/rc.init top CMD...` for as long as the container lives.
Strings command_of_stock_init() {
  const Fd proc = open_directory(cwd, "/proc").ignoring_error();
  // It is among the first, so the other processes are not even listed.
  DirectoryReader reader(proc);
  while (const char* name = reader.next().value_or(nullptr)) {
    const auto pid = parse_unsigned(name);
    const Strings words = pid ? process_arguments(static_cast<pid_t>(*pid)) : Strings();
    for (size_t index = 0; index + 1 < words.size() && index < 3; ++index) {
      if (words[index].ends_with("/scripts/rc.init"))
        return {words.begin() + static_cast<ptrdiff_t>(index) + 2, words.end()};
    }
  }
  return {};
}

struct Arguments {
  std::string profile;
  /// Without the options.
  Strings words;
};

Arguments parse_arguments(const Strings& arguments) {
  Arguments parsed;
  for (size_t index = 0; index < arguments.size(); ++index) {
    const std::string& argument = arguments[index];
    if ((argument == "-p" || argument == "--profile") && index + 1 < arguments.size()) {
      parsed.profile = lowercase(arguments[++index]);
    } else if (argument.starts_with("--profile=")) {
      parsed.profile = lowercase(argument.substr(argument.find('=') + 1));
    } else if (!argument.starts_with('-')) {
      parsed.words.push_back(argument);
    }
  }
  return parsed;
}

}  // namespace

bool Boot::is_web_server() const {
  const Strings words = parse_arguments(arguments).words;
  return !words.empty() && is_listed(words[0], "dashboard serve");
}

std::optional<std::string> Boot::gateway() const {
  const auto [profile, words] = parse_arguments(arguments);
  // `run` is what `gateway` alone does.
  if (words.empty() || words[0] != "gateway" || (words.size() > 1 && words[1] != "run")) return std::nullopt;
  return profile;
}

Boot inspect_boot() {
  Boot boot;
  if (!exists(cwd, run_path("s6/basedir"))) return boot;
  const auto packed = read_file(cwd, run_path(boot_state::command_file), size_t{16} << 20U);
  boot.arguments = packed ? unpack_strings(*packed) : command_of_stock_init();
  for (const std::string_view program : {"main-wrapper.sh", "hermes"}) {
    if (!boot.arguments.empty() && base_name(boot.arguments[0]) == program)
      boot.arguments.erase(boot.arguments.begin());
  }
  if (!boot.gateway()) return boot;
  const auto setting = [](const char* name) { return container_variable(name).ignoring_error().value_or(""); };
  boot.hands_over = trim(read_file(cwd, run_path(boot_state::init_pid_file), 64).value_or("1")) == "1" &&
                    std::count(boot.arguments.begin(), boot.arguments.end(), "--no-supervise") == 0 &&
                    !is_strictly_true(setting("HERMES_GATEWAY_NO_SUPERVISE")) &&
                    setting("HERMES_S6_SUPERVISED_CHILD").empty();
  return boot;
}

}  // namespace senary::hermes
