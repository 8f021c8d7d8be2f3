#include "senary/sandbox/variables.hpp"

#include <algorithm>

namespace senary::sandbox {
namespace {

/// Both engines read a line into a buffer of 64 KiB.
bool fits_a_line(std::string_view line) {
  return line.size() <= 60000 && line.find_first_of("\r\n") == std::string::npos;
}

/// Empty unless it is a parcel.
std::string name_in(const std::string& parcel) {
  const std::string name = parcel.starts_with(parcel_prefix) ? parcel.substr(parcel_prefix.size()) : "";
  return is_variable_name(name) ? name : "";
}

}  // namespace

bool is_utf8(std::string_view value) {
  while (!value.empty() && utf8_length(value) != 0) value.remove_prefix(utf8_length(value));
  return value.empty();
}

Shipment ship_variables(const Settings& settings, Dialect dialect) {
  Environment variables;
  // The engine would give a user that the image does not know the root directory.
  if (settings.user) variables.set("HOME", "/root");
  if (settings.needs.user) variables.set("HOME", settings.needs.user->home);
  variables.update(settings.variables);
  Shipment shipment;
  for (const auto& [name, value] : variables.values()) {
    const std::string line = text("{}={}", name, value);
    // Docker lets the proxies of its config.json override the file.
    if (fits_a_line(line) && (dialect.is_podman || !settings.additions.variables.get(name))) {
      shipment.file += line + '\n';
    } else {
      shipment.parcels.set(text("{}{}", parcel_prefix, name), value);
    }
  }
  return shipment;
}

std::string unpacking_script(const Environment& variables) {
  std::string script;
  for (const auto& [parcel, value] : variables.values()) {
    if (const std::string name = name_in(parcel); !name.empty())
      script += text(R"(export {0}="${1}"; unset {1}; )", name, parcel);
  }
  return script;
}

Environment unpack(const Environment& variables) {
  Environment unpacked = variables;
  for (const auto& [parcel, value] : variables.values()) {
    if (name_in(parcel).empty()) continue;
    unpacked.unset(parcel);
    unpacked.set(name_in(parcel), value);
  }
  return unpacked;
}

bool locates_engine(const std::string& variable) {
  const std::string name = lowercase(variable);
  const Strings prefixes = split("docker_ container podman_ storage_ registr xdg_ dbus_ ssl_ ssh_");
  return name.ends_with("_proxy") || is_listed(name, "path home user logname tmpdir") ||
         std::any_of(prefixes.begin(), prefixes.end(), [&](const auto& prefix) { return name.starts_with(prefix); });
}

}  // namespace senary::sandbox
