#include "senary/hermes/release.hpp"

#include "senary/hermes/search_path.hpp"
#include "senary/hermes/slots.hpp"
#include "senary/sys/exec.hpp"
#include "senary/sys/trust.hpp"

namespace senary::hermes {
namespace {

using Version = std::array<uint64_t, 3>;

constexpr Version first_to_multiplex{0, 21, 4};
/// The first version whose source has not been read.
constexpr Version first_unknown{0, 24, 0};

constexpr const char* project_file = "/opt/hermes/pyproject.toml";
/// Later copies have moved the package, and left files that only forward to it in the old place.
constexpr std::array packages{"/opt/hermes/hermes_agent/hermes_cli", "/opt/hermes/hermes_cli"};
constexpr const char* original_script = "/opt/hermes/docker/cont-init.d/02-reconcile-profiles";
constexpr size_t largest_source = size_t{1} << 20U;

/// What follows the `=` on each line that starts with `name`, in Python or TOML.
Strings assignments_to(std::string_view name, std::string_view source) {
  Strings values;
  for (const std::string_view line : split(source, "\n")) {
    const size_t equals = line.find('=');
    if (equals == std::string::npos || !line.starts_with(name)) continue;
    const std::string_view between = trim(line.substr(name.size(), equals - name.size()));
    if (between.empty() || between[0] == ':')
      values.emplace_back(trim(line.substr(equals + 1, line.find('#') - equals - 1)));
  }
  return values;
}

/// The content of an expression that is one plain string, or `Path` of one. Otherwise it is empty.
std::string literal_in(std::string_view expression) {
  if (expression.starts_with("Path(") && expression.ends_with(')'))
    expression = expression.substr(5, expression.size() - 6);
  const Strings pieces = split(expression, "\"'");
  return pieces.size() == 1 && pieces[0].size() + 2 == expression.size() ? pieces[0] : "";
}

/// A copy that takes its version from a build stamp says 0.0.0.
Version parse_version(std::string_view written) {
  const Strings parts = split(written.substr(0, written.find_first_not_of("0123456789.")), ".");
  Version version{};
  for (size_t index = 0; index < std::min(parts.size(), version.size()); ++index)
    version[index] = parse_unsigned(parts[index]).value_or(0);
  return version;
}

/// Returns the doubt.
std::string read_slot_layout(std::string_view service_manager, Release& release) {
  const Strings scan_paths = assignments_to("S6_DYNAMIC_SCANDIR", service_manager);
  release.scan_path = scan_paths.size() == 1 ? literal_in(scan_paths[0]) : "";
  if (!release.scan_path.starts_with('/')) release.scan_path.clear();
  for (const auto& prefix : assignments_to("S6_SERVICE_PREFIX", service_manager)) {
    if (literal_in(prefix) == slot_prefix) continue;
    release.scan_path.clear();
    return text("its slots are not named {}PROFILE", slot_prefix);
  }
  if (release.scan_path.empty()) return "S6_DYNAMIC_SCANDIR does not give its scan directory as a plain path";
  if (release.scan_path == root_scan_path || release.scan_path == nested_scan_path) return "";
  return text("it keeps its slots in {}, as no version that senary knows does", quote(release.scan_path));
}

}  // namespace

Release identify_release(const ImageReader& read) {
  Release release;
  for (const char* package : packages) {
    release.always_multiplexes = release.always_multiplexes || read(text("{}/gateway_multiplex_s6.py", package));
    const std::string path = text("{}/service_manager.py", package);
    const auto service_manager = read(path);
    if (!service_manager) continue;
    release.doubt = read_slot_layout(*service_manager, release);
    if (!release.doubt.empty()) release.doubtful_file = path;
    break;
  }
  const Strings versions = assignments_to("version", read(project_file).value_or(""));
  const std::string written = versions.empty() ? "" : literal_in(versions[0]);
  release.always_multiplexes = release.always_multiplexes || parse_version(written) >= first_to_multiplex;
  if (release.doubt.empty() && parse_version(written) >= first_unknown) {
    release.doubt = text("its version {} is newer than any that senary knows", quote(written));
    release.doubtful_file = project_file;
  }
  return release;
}

Release identify_release() {
  return identify_release([](const std::string& path) -> std::optional<std::string> {
    auto content = read_file(cwd, path, largest_source);
    if (is_absent(content)) return std::nullopt;
    return std::move(content).ignoring_error();
  });
}

Strings own_reconciler() {
  // The image has Hermes's whole source, and with it the script that makes the scan directory as this version wants it.
  const auto traced = trace_path(cwd, original_script);
  const bool is_trusted = traced && !traced->writers.any() && find_program(original_script, "");
  if (is_trusted &&
      read_file(cwd, original_script, largest_source).ignoring_error().find("senary") == std::string::npos)
    return {original_script};
  return {own_executable(),           "run-as", service_user, text("{}/python", venv_programs), "-m",
          "hermes_cli.container_boot"};
}

}  // namespace senary::hermes
