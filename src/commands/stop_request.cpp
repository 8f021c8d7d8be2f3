#include "senary/commands/stop_request.hpp"

#include <unistd.h>

#include <array>

#include "senary/cli/command.hpp"
#include "senary/client/scan_dir.hpp"
#include "senary/container/boot_state.hpp"

namespace senary::commands {
namespace {

Result<> tell_init(std::string_view letters) {
  if (!boot_state::phase()) return failure(ENOENT, "no /init is running on {}", run_path());
  const auto sent = tell_scanner(letters);
  return sent ? sent : within("unable to stop the container", sent.error());
}

std::string first_label(std::string_view host) { return lowercase(trim(host.substr(0, host.find('.')))); }

}  // namespace

Result<> check_right_to_stop() { return tell_init(""); }

Result<> confirm_host_name() {
  if (isatty(STDIN_FILENO) == 0 || isatty(STDOUT_FILENO) == 0) return usage_error("-i needs a terminal to ask on");
  std::array<char, 256> host{};
  std::array<char, 256> answer{};
  if (gethostname(host.data(), host.size() - 1) != 0) return os_error("get the host name");
  TRY(print("Type this container's host name to stop it: "));
  if (read_some(STDIN_FILENO, {answer.data(), answer.size() - 1}) < 0) return os_error("read the answer");
  if (first_label(answer.data()) == first_label(host.data())) return {};
  return failure(ECANCELED, "not stopping: the host name is {}", std::string_view(host.data()));
}

Result<> request_stop() { return tell_init("t"); }

}  // namespace senary::commands
