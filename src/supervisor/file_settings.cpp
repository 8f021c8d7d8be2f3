#include "senary/supervisor/file_settings.hpp"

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

void FileSettings::warn_of_default(const Error& error) const {
  report::emit_as("s6-supervise", report::Level::warning, error.message + "; using the default", name_);
}

std::optional<unsigned> FileSettings::number(Setting file) const {
  const auto value = as_owner(file->name, [&] { return read_number(reader_, file); });
  if (!value) warn_of_default(value.error());
  return value && *value ? *value : file->fallback;
}

std::optional<Backoff> FileSettings::backoff() const {
  auto value = as_owner("restart-backoff", [&] { return reader_.backoff(); });
  if (!value) warn_of_default(value.error());
  return std::move(value).ignoring_error();
}

size_t FileSettings::tally_size() const { return std::min<size_t>(number("max-death-tally").value_or(0), most_deaths); }

Result<std::optional<int>> FileSettings::descriptor(Setting file) const {
  auto value = as_owner(file->name, [&] { return reader_.descriptor(file->name); });
  if (value || is_transient(value.error().code)) return value;
  warn_of_default(value.error());
  return {};
}

Result<std::optional<std::string>> FileSettings::condition() const {
  auto value = as_owner("condition-env", [&] { return reader_.condition(); });
  if (value || is_transient(value.error().code)) return value;
  warn_of_default(value.error());
  return {};
}

Result<std::optional<std::string>> FileSettings::word(Setting file) const {
  return as_owner(file->name, [&] { return reader_.word(file->name); });
}

Result<std::optional<Identity>> FileSettings::run_as() const {
  return as_owner("run-as", [&] { return reader_.run_as(); });
}

}  // namespace senary
