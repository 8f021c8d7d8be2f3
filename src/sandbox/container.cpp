#include "senary/sandbox/container.hpp"

#include <algorithm>
#include <ctime>
#include <tuple>

#define JSON_NO_IO
#include <nlohmann/json.hpp>

namespace senary::sandbox {
namespace {

using Json = nlohmann::json;

const Json* find(const Json& object, std::initializer_list<const char*> path) {
  const Json* at = &object;
  for (const char* key : path) {
    const auto member = at->find(key);
    if (member == at->end()) return nullptr;
    at = &*member;
  }
  return at;
}

std::string string_of(const Json* value) {
  return value != nullptr && value->is_string() ? value->get_ref<const std::string&>() : "";
}

Strings strings_of(const Json* array) {
  Strings strings;
  if (array == nullptr) return strings;
  for (const Json& item : *array) strings.push_back(string_of(&item));
  return strings;
}

Container container_of(const Json& object) {
  const auto field = [&](std::initializer_list<const char*> path) { return string_of(find(object, path)); };
  Container container{.id = field({"Id"}),
                      .name = std::string(base_name(field({"Name"}))),
                      .image = field({"Config", "Image"}),
                      .state = field({"State", "Status"}),
                      .network = field({"HostConfig", "NetworkMode"}),
                      .storage_driver = field({"Driver"}),
                      .user = field({"Config", "User"}),
                      .binds = strings_of(find(object, {"HostConfig", "Binds"})),
                      .created_at = parse_time(field({"Created"})),
                      .started_at = parse_time(field({"State", "StartedAt"})),
                      .finished_at = parse_time(field({"State", "FinishedAt"}))};
  if (const Json* labels = find(object, {"Config", "Labels"}); labels != nullptr && labels->is_object()) {
    for (auto one = labels->begin(); one != labels->end(); ++one) container.labels[one.key()] = string_of(&*one);
  }
  container.variables = Environment::from(strings_of(find(object, {"Config", "Env"})));
  return container;
}

}  // namespace

std::optional<WallTime> parse_time(const std::string& stamp) {
  tm parts{};
  const char* end = strptime(stamp.c_str(), "%Y-%m-%dT%H:%M:%S", &parts);
  if (end == nullptr) return std::nullopt;
  std::string_view rest = end;
  std::string fraction;
  if (rest.starts_with('.')) fraction = rest.substr(1, rest.find_first_not_of("0123456789", 1) - 1);
  if (!fraction.empty()) rest.remove_prefix(fraction.size() + 1);
  fraction.resize(9, '0');

  int64_t seconds = timegm(&parts);
  if (rest != "Z") {
    if (rest.size() != 6 || (rest[0] != '+' && rest[0] != '-') || rest[3] != ':') return std::nullopt;
    const auto hours = parse_unsigned(rest.substr(1, 2));
    const auto minutes = parse_unsigned(rest.substr(4));
    if (!hours || !minutes) return std::nullopt;
    seconds += (rest[0] == '+' ? -60 : 60) * static_cast<int64_t>(*hours * 60 + *minutes);
  }
  if (seconds <= 0 || seconds >= whole_seconds(Duration::max())) return std::nullopt;
  return WallTime(std::chrono::seconds(seconds) + Duration(parse_unsigned(fraction).value_or(0)));
}

Result<std::vector<Container>> parse_containers(std::string_view json) {
  const Json all = Json::parse(json, nullptr, false);
  if (!all.is_array()) return failure(EPROTO, "the engine's inspect did not print a JSON array");
  std::vector<Container> containers;
  for (const Json& object : all) {
    if (containers.emplace_back(container_of(object)).id.empty())
      return failure(EPROTO, "the engine's inspect printed a container with no id");
  }
  return containers;
}

Image parse_image(std::string_view json) {
  const Json all = Json::parse(json, nullptr, false);
  if (!all.is_array() || all.empty()) return {};
  return {.user = string_of(find(all.front(), {"Config", "User"})),
          .entry_point = strings_of(find(all.front(), {"Config", "Entrypoint"}))};
}

void sort_by_preference(std::vector<Container>& containers) {
  const auto rank = [](const Container& one) {
    return std::tuple(one.running(), one.created_at, std::string_view(one.id));
  };
  std::sort(containers.begin(), containers.end(),
            [&](const Container& left, const Container& right) { return rank(left) > rank(right); });
}

bool is_reapable(const Container& container, std::string_view profile, WallTime time) {
  return is_of_profile(container.labels, profile) && container.exited() && container.finished_at &&
         *container.finished_at < time;
}

}  // namespace senary::sandbox
