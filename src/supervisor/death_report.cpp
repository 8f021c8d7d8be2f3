#include "senary/supervisor/death_report.hpp"

#include "senary/sys/signals.hpp"

namespace senary {

std::optional<std::string> DeathReport::line_for(int wait_status, bool has_ended_well, Instant now) {
  constexpr unsigned told_at_once = 3;
  if (std::exchange(last_ended_well_, has_ended_well) && has_ended_well) return std::nullopt;
  if (now - std::exchange(last_death_, now) >= 1min) told_ = 0;
  if (told_ >= told_at_once && now < quiet_until_) {
    ++untold_;
    return std::nullopt;
  }
  std::string line = "has ended with " + describe_exit(wait_status);
  if (const unsigned untold = std::exchange(untold_, 0)) line += text(", after {} more deaths", untold);
  if (++told_ == told_at_once) line += "; it keeps dying, so from now on only some deaths are logged";
  if (told_ >= told_at_once) quiet_until_ = now + std::min(1min * (1 << std::min(told_ - told_at_once, 6U)), 60min);
  return line;
}

}  // namespace senary
