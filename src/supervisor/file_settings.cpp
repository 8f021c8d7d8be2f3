#include "senary/supervisor/file_settings.hpp"

#include <csignal>

#include "senary/sys/report.hpp"

namespace senary {

template <class Read>
auto FileSettings::as_owner(const char* file, Read read) const {
  using Outcome = decltype(read());
  // Most files are absent, which takes no change of identity to see.
  if (reader_.absent(file)) return Outcome();
  return [&]() -> Outcome {
    const ActingAs acting = TRY(act_as(TRY(ownership_.reading_identity())));
    return read();
  }();
}

template <class Read>
auto FileSettings::or_default(const char* file, Read read) const {
  auto value = as_owner(file, read);
  if (!value)
    report::emit_as("s6-supervise", report::Level::warning, value.error().message + "; using the default", name_);
  return std::move(value).ignoring_error();
}

template <class Read>
auto FileSettings::or_default_unless_transient(const char* file, Read read) const {
  auto value = as_owner(file, read);
  if (value || is_transient(value.error().code)) return value;
  report::emit_as("s6-supervise", report::Level::warning, value.error().message + "; using the default", name_);
  return decltype(value)();
}

bool FileSettings::has(Flag flag) const {
  switch (flag) {
    case Flag::timeout_killpg: return reader_.flag("flag-timeout-killpg");
    case Flag::kill_leftovers: return reader_.flag("flag-kill-leftovers");
    case Flag::on_demand: return reader_.flag("flag-on-demand");
    case Flag::critical: return reader_.flag("flag-critical");
    case Flag::ready_check: return reader_.flag("ready-check");
    case Flag::health_check: return reader_.flag("health-check");
    case Flag::notifies: {
      const auto number = descriptor("notification-fd");
      return number ? number->has_value() : reader_.flag("notification-fd");
    }
  }
  return false;
}

Millis FileSettings::time(Time which) const {
  const auto read = [&](const char* file) { return or_default(file, [&] { return reader_.duration(file); }); };
  switch (which) {
    case Time::timeout_kill: return read("timeout-kill").value_or(0ms);
    case Time::timeout_finish: return read("timeout-finish").value_or(default_finish_timeout);
    case Time::health_interval:
      return or_default("health-interval", [&] { return reader_.health_interval(); }).value_or(10s);
  }
  return 0ms;
}

int FileSettings::down_signal() const {
  return or_default("down-signal", [&] { return reader_.signal("down-signal"); }).value_or(SIGTERM);
}

int FileSettings::reload_signal() const {
  return or_default("reload-signal", [&] { return reader_.signal("reload-signal"); }).value_or(SIGHUP);
}

std::optional<Backoff> FileSettings::backoff() const {
  return or_default("restart-backoff", [&] { return reader_.backoff(); });
}

std::optional<unsigned> FileSettings::restart_limit() const {
  return or_default("restart-limit", [&] { return reader_.number("restart-limit"); });
}

size_t FileSettings::tally_size() const {
  const unsigned size = or_default("max-death-tally", [&] { return reader_.number("max-death-tally"); }).value_or(100);
  return std::min<size_t>(size, most_deaths);
}

Result<std::optional<int>> FileSettings::descriptor(const char* file) const {
  return or_default_unless_transient(file, [&] { return reader_.descriptor(file); });
}

Result<std::optional<std::string>> FileSettings::condition() const {
  return or_default_unless_transient("condition-env", [&] { return reader_.condition(); });
}

Result<std::optional<std::string>> FileSettings::word(const char* file) const {
  return as_owner(file, [&] { return reader_.word(file); });
}

Result<std::optional<Identity>> FileSettings::run_as() const {
  return as_owner("run-as", [&] { return reader_.run_as(); });
}

}  // namespace senary
