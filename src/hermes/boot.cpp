#include "senary/hermes/boot.hpp"

#include <algorithm>

#include "senary/protocol/run_directory.hpp"
#include "senary/sys/files.hpp"
#include "senary/sys/processes.hpp"

namespace senary::hermes {
namespace {

/// s6-overlay runs `/bin/sh -e /run/s6/basedir/scripts/rc.init top CMD...` for as long as the container lives.
Strings command_of_stock_init() {
  for (const auto& process : list_processes().ignoring_error()) {
    const Strings words = process_arguments(process.pid);
    for (size_t index = 0; index + 1 < words.size() && index < 3; ++index) {
      if (words[index].ends_with("/scripts/rc.init"))
        return {words.begin() + static_cast<ptrdiff_t>(index) + 2, words.end()};
    }
  }
  return {};
}

}  // namespace

bool Boot::runs_own_gateway() const {
  return !init_is_pid_1 && arguments.size() >= 2 && arguments[0] == "gateway" && arguments[1] == "run";
}

Boot inspect_boot() {
  Boot boot;
  const auto packed = read_file(cwd, run_path("s6/basedir/cmd"), size_t{16} << 20U);
  boot.arguments = packed ? unpack_strings(*packed) : command_of_stock_init();
  for (const std::string_view program : {"main-wrapper.sh", "hermes"}) {
    if (!boot.arguments.empty() && base_name(boot.arguments[0]) == program)
      boot.arguments.erase(boot.arguments.begin());
  }
  boot.init_is_pid_1 = trim(read_file(cwd, run_path("s6/basedir/init-pid"), 64).value_or("1")) == "1";
  return boot;
}

}  // namespace senary::hermes
