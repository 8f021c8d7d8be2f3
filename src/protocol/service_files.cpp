#include "senary/protocol/service_files.hpp"

namespace senary {
namespace {

template <class Number>
std::optional<unsigned> as_unsigned(const std::optional<Number>& value) {
  return value ? std::optional(static_cast<unsigned>(*value)) : std::nullopt;
}

Result<std::optional<unsigned>> read_written(const SettingsReader& reader, Setting file) {
  switch (file->type) {
    case ServiceFile::number: return reader.number(file->name);
    case ServiceFile::descriptor: return as_unsigned(TRY(reader.descriptor(file->name)));
    case ServiceFile::signal: return as_unsigned(TRY(reader.signal(file->name)));
    case ServiceFile::timeout:
    case ServiceFile::interval: {
      using Units = SettingsReader::Units;
      const auto time =
          TRY(reader.duration(file->name, file->origin == ServiceFile::s6 ? Units::refused : Units::allowed));
      if (time == 0ms && file->type == ServiceFile::interval)
        return reader.invalid(file->name, "0", "at least 1 millisecond");
      return as_unsigned(time ? std::optional(time->count()) : std::nullopt);
    }
    default: return {};
  }
}

}  // namespace

Result<std::optional<unsigned>> read_number(const SettingsReader& reader, Setting file) {
  const auto written = TRY(read_written(reader, file));
  return written ? written : file->fallback;
}

Millis duration_or_default(const SettingsReader& reader, Setting file) {
  return Millis(read_number(reader, file).value_or(file->fallback).value_or(0));
}

Result<> validate(const SettingsReader& reader, Setting file) {
  if (file->type == ServiceFile::backoff) TRY(reader.backoff());
  if (file->type == ServiceFile::variable) TRY(reader.condition());
  TRY(read_written(reader, file));
  return {};
}

}  // namespace senary
