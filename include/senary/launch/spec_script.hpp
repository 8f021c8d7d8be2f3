#pragma once

#include "senary/launch/service_spec.hpp"

/// The scripts of an added service: `run`, `finish`, `ready-check`, `health-check` and its logger's `run`.
///
///     #!/command/senary launch
///     user app
///     command gunicorn -b :8080 "app:create()"
///
/// Each line is an option of `senary add` with its value, quoted as in execline.
namespace senary::launch {

inline constexpr const char* launcher_path = "/command/senary";

/// Whether the launcher is what the `#!` line of this content names.
bool is_spec_script(std::string_view content);

/// The script that holds what the table stores in `file`, or nothing if the spec has none of that. A logger's script
/// repeats the service's user, and its variables if it may need them.
std::string write_spec_script(const ServiceSpec& spec, std::string_view file);

/// Adds what a script says to `spec`. `file` is its name; a `run` may also be that of a logger. An error names a line.
Result<> parse_spec_script(std::string_view content, std::string_view file, ServiceSpec& spec);

/// Adds what the file at `path` says to `spec`, if it is such a script, and returns whether it is. An error names
/// `path`.
Result<bool> load_spec_script(const std::string& path, std::string_view file, ServiceSpec& spec);

}  // namespace senary::launch
