#include "senary/hermes/multiplexing.hpp"

#include "senary/hermes/profiles.hpp"
#include "senary/hermes/saved_variables.hpp"
#include "senary/hermes/yaml_document.hpp"
#include "senary/sys/files.hpp"
#include "senary/sys/report.hpp"

namespace senary::hermes {
namespace {

using Node = YamlDocument::Node;

constexpr const char* multiplex_variable = "GATEWAY_MULTIPLEX_PROFILES";
/// Ten times the example that Hermes seeds.
constexpr size_t largest_file = size_t{1} << 20U;

/// Empty if the file is absent.
Result<std::string> read_text(const std::string& path) {
  const auto content = read_file(cwd, path, largest_file);
  if (is_absent(content)) return {};
  return content ? clean_text(*content, path) : content;
}

void name_unreadable(const Error& error) { report::warning("{}; going on as if the file were empty", error.message); }

YamlDocument read_config(const std::string& profile_dir) {
  const std::string path = profile_dir + "/config.yaml";
  const auto content = read_text(path);
  auto document = content ? YamlDocument::parse(*content) : content.error();
  if (!document) name_unreadable(content ? within(path, document.error()) : content.error());
  return std::move(document).ignoring_error();
}

/// Hermes's own words for on and off.
std::optional<bool> parse_token(std::string_view written) {
  const std::string token = lowercase(trim(written));
  if (is_listed(token, "1 true yes on")) return true;
  return is_listed(token, "0 false no off") ? std::optional(false) : std::nullopt;
}

bool is_on(const Node* node) { return node != nullptr && parse_token(node->text).value_or(false); }

/// The home's config.yaml, and the administrator's that Hermes lays over it.
class GatewaySettings {
 public:
  explicit GatewaySettings(const std::string& home)
      : files_{read_config(variable("HERMES_MANAGED_DIR").empty() ? "/etc/hermes"
                                                                  : std::string(variable("HERMES_MANAGED_DIR"))),
               read_config(home)} {}

  /// A key of `gateway`, which the same key at the top overrides, and the file that has it.
  std::pair<const Node*, const YamlDocument*> find(std::string_view key) const {
    for (const bool at_top : {true, false}) {
      for (const YamlDocument& file : files_) {
        if (const Node* node = at_top ? file.find({key}) : file.find({"gateway", key})) return {node, &file};
      }
    }
    return {};
  }

 private:
  std::array<YamlDocument, 2> files_;
};

/// The variable as the gateway will have it: Hermes loads `.env` over what its slot gives it.
std::string multiplex_value(const std::string& home) {
  std::string value = read_saved_variables(home)
                          .ignoring_error()
                          .get(multiplex_variable)
                          .value_or(std::string(variable(multiplex_variable)));
  auto env_file = read_text(home + "/.env");
  if (!env_file) name_unreadable(env_file.error());
  for (const auto& line : split(std::move(env_file).ignoring_error(), "\n")) {
    Strings words = split(line.substr(0, line.find('#')), " \t=\"'");
    if (!words.empty() && words[0] == "export") words.erase(words.begin());
    if (!words.empty() && words[0] == multiplex_variable) value = words.size() == 2 ? words[1] : "";
  }
  return value;
}

}  // namespace

Multiplexing::Multiplexing(std::string home, const Release& release, bool is_forced)
    : home_(std::move(home)), has_standalone_(release.always_multiplexes) {
  if (release.always_multiplexes) return;
  const GatewaySettings settings(home_);
  is_on_ = is_forced || parse_token(multiplex_value(home_)).value_or(is_on(settings.find("multiplex_profiles").first));
  const auto [list, file] = settings.find("multiplex_profile_allowlist");
  if (list == nullptr || list->kind == Node::Kind::null) return;
  allowed_.emplace();
  for (const auto& name : file->items_of(*list)) allowed_->insert(lowercase(trim(name)));
}

bool Multiplexing::serves(const std::string& profile) const {
  if (!is_on_ || profile == default_profile || (allowed_ && !allowed_->contains(profile))) return false;
  return !has_standalone_ || !is_on(read_config(profile_directory(home_, profile)).find({"gateway", "standalone"}));
}

}  // namespace senary::hermes
