#include "senary/rc/overtaking.hpp"

#include "senary/container/tuning.hpp"

namespace senary::rc {

Duration overtaking_time(Duration began) {
  constexpr Duration patience = 7s;
  constexpr Duration all_told = 8s;
  constexpr Duration docker_kills = 10s;
  constexpr Duration least = 50ms;
  if (began >= docker_kills) return began + patience;
  return std::max({patience, (began + all_told) / 2, began + least});
}

bool is_added_logger(const ServiceDir& service) {
  const SettingsReader settings = service.settings();
  return settings.flag("flag-stop-group") && settings.flag("flag-piped-input") && settings.absent("timeout-kill");
}

bool may_be_overtaken(const Live& live, const std::string& name) {
  const auto dir = live.service_dir(name);
  return dir && !is_added_logger(*dir) && stop_timeout() == 0ms && dir->settings().flag("flag-stop-group") &&
         dir->settings().absent("timeout-kill");
}

}  // namespace senary::rc
