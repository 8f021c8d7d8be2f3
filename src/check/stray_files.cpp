#include "senary/check/stray_files.hpp"

#include "senary/check/word.hpp"
#include "senary/protocol/service_files.hpp"

namespace senary::check {
namespace {

/// A name without what people and editors vary: case, separators, and the extension of a text file.
std::string outline_of(std::string_view name) {
  std::string lower = lowercase(trim(name));
  for (const std::string_view extension : {".txt", ".conf"}) {
    if (lower.ends_with(extension)) lower.resize(lower.size() - extension.size());
  }
  return join(split(lower, "-_. "), "");
}

/// Whether one letter has been added, dropped or changed, or two have been swapped.
bool is_one_slip_apart(std::string_view typed, std::string_view meant) {
  const auto same =
      static_cast<size_t>(std::mismatch(typed.begin(), typed.end(), meant.begin(), meant.end()).first - typed.begin());
  typed.remove_prefix(same);
  meant.remove_prefix(same);
  while (!typed.empty() && !meant.empty() && typed.back() == meant.back()) {
    typed.remove_suffix(1);
    meant.remove_suffix(1);
  }
  return (typed.size() <= 1 && meant.size() <= 1) || (typed.size() == 2 && meant == std::string{typed[1], typed[0]});
}

/// The service file that an unknown name was probably meant to be.
std::optional<std::string> meant_by(const std::string& name) {
  constexpr size_t shortest_with_slips = 5;
  Strings known{"contents.d", "dependencies.d", "after.d"};
  for (const ServiceFile& file : service_files) known.emplace_back(file.name);
  const std::string outline = outline_of(name);
  for (const auto& candidate : known) {
    if (outline_of(candidate) == outline || outline_of(candidate) == "flag" + outline) return candidate;
  }
  for (const auto& candidate : known) {
    if (outline.size() >= shortest_with_slips && is_one_slip_apart(outline, outline_of(candidate))) return candidate;
  }
  return std::nullopt;
}

bool has_effect(const ServiceFile& file, Holder holder) {
  // Scripts find these by themselves, wherever they are.
  if (is_listed(file.name, "data env")) return true;
  const bool is_for_definitions = file.place == ServiceFile::definition_only;
  switch (holder) {
    case Holder::bundle: return is_listed(file.name, "type contents flag-essential");
    case Holder::legacy_service: return !is_for_definitions || is_listed(file.name, "type down");
    case Holder::longrun:
      return file.place != ServiceFile::live_only && file.type != ServiceFile::command_line &&
             !is_listed(file.name, "contents");
    case Holder::oneshot:
      // Many images keep the script of `up` in `run`.
      return is_listed(file.name,
                       "type dependencies up down reload timeout-up timeout-down flag-essential flag-critical run "
                       "run-as condition-env after flag-manual");
  }
  return true;
}

}  // namespace

void check_stray_files(const Image& image, const std::string& dir, Holder holder, Report& report) {
  constexpr std::array places{"a longrun's definition", "a oneshot", "a bundle", "services.d"};
  const auto has = [&](const std::string& name) { return image.find(text("{}/{}", dir, name)).has_value(); };
  for (const auto& path : image.entries(dir)) {
    const std::string name(base_name(path));
    const bool is_list = is_listed(name, "contents.d dependencies.d after.d");
    const ServiceFile* file = find_service_file(is_list ? name.substr(0, name.size() - 2) : name);
    if (file == nullptr) {
      const auto meant = meant_by(name);
      if (!meant || has(*meant)) continue;
      report.warning(path, text("it is ignored{}", *meant == "run-as" ? ", so the service runs as root" : ""),
                     "rename it to " + *meant);
    } else if (!has_effect(*file, holder)) {
      // The boot's own reader names these.
      if (holder == Holder::legacy_service || !is_listed(name, "instances producer-for consumer-for"))
        report.warning(path, text("it has no effect in {}", places.at(static_cast<size_t>(holder))), "remove it");
    } else if (is_listed(name, "health-interval flag-await-health") && !has("health-check")) {
      report.warning(path, "it has no effect without a health-check", "add one, or remove it");
    } else if (name == "flag-patient-check" && !has("ready-check")) {
      report.warning(path, "it has no effect without a ready-check", "add one, or remove it");
    }
  }
}

}  // namespace senary::check
