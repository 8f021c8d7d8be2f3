#include "senary/boot/hangup_reload.hpp"

#include "senary/container/tuning.hpp"
#include "senary/rc/worker.hpp"
#include "senary/sys/files.hpp"

namespace senary::boot {

void HangupReload::request() {
  is_due_again_ = process_.pid() != 0;
  constexpr const char* variable = "SENARY_RELOAD_ON_HUP";
  const Strings names = split(tuning_text(variable), ", \t\r\n");
  if (is_due_again_ || names.empty() || rc::is_shutting_down()) return;
  report::info("SIGHUP: reloading {}", join(names, ", "));
  SpawnRequest request{.arguments = {own_executable(), "reload", "--"}};
  request.arguments.insert(request.arguments.end(), names.begin(), names.end());
  const auto started = process_.start(std::move(request), [this](int /*wait_status*/) {
    if (is_due_again_) this->request();
  });
  report::check(started, variable);
}

}  // namespace senary::boot
