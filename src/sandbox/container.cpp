#include "senary/sandbox/container.hpp"

#include <algorithm>
#include <ctime>
#include <tuple>

#define JSON_NO_IO
#include <nlohmann/json.hpp>

#include "senary/sandbox/volume.hpp"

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

uint64_t number_of(const Json* value) {
  return value != nullptr && value->is_number_unsigned() ? value->get<uint64_t>() : 0;
}

bool is_set(const Json* value) {
  return value != nullptr && (value->is_boolean() ? value->get<bool>() : !value->empty());
}

Labels map_of(const Json* object) {
  Labels map;
  if (object == nullptr || !object->is_object()) return map;
  for (auto one = object->begin(); one != object->end(); ++one) map[one.key()] = string_of(&*one);
  return map;
}

/// Docker puts `sha256:` in front.
std::string image_id_of(const Json* value) {
  const std::string id = string_of(value);
  return id.substr(id.find(':') + 1);
}

/// podman lists what is in force. Docker lists the changes to its default, which count for root alone.
Strings capabilities_of(const Json& object, const Container& container) {
  const Json* in_force = find(object, {"EffectiveCaps"});
  if (in_force == nullptr && !names_root(container.user)) return {};
  Strings names = strings_of(in_force != nullptr ? in_force : find(object, {"HostConfig", "CapAdd"}));
  const Strings dropped = strings_of(find(object, {"HostConfig", "CapDrop"}));
  if (in_force == nullptr && std::count(dropped.begin(), dropped.end(), "ALL") == 0) names.emplace_back("ALL");
  for (auto& name : names) name.erase(0, name.starts_with("CAP_") ? 4 : 0);
  return names;
}

void read_confinement(const Json& object, Container& container) {
  const auto host_config = [&](const char* key) { return find(object, {"HostConfig", key}); };
  if (const Json* mounts = find(object, {"Mounts"})) {
    for (const Json& mount : *mounts) {
      const std::string type = string_of(find(mount, {"Type"}));
      if (type == "tmpfs") continue;
      container.mounts.push_back({string_of(find(mount, {type == "volume" ? "Name" : "Source"})),
                                  string_of(find(mount, {"Destination"})), is_set(find(mount, {"RW"}))});
    }
  }
  if (const Json* devices = host_config("Devices")) {
    for (const Json& device : *devices) container.devices.push_back(string_of(find(device, {"PathInContainer"})));
  }
  // podman shows its masks only among the words that it was called with.
  for (const auto& word : strings_of(find(object, {"Config", "CreateCommand"}))) {
    if (word.starts_with(mask_option)) container.masks.push_back(word.substr(mask_option.size()));
  }
  container.capabilities = capabilities_of(object, container);
  container.memory_bytes = number_of(host_config("Memory"));
  container.nano_cpus = number_of(host_config("NanoCpus"));
  container.pids_limit = number_of(host_config("PidsLimit"));

  const std::string quota = string_of(find(object, {"HostConfig", "StorageOpt", "size"}));
  if (quota.ends_with('m')) container.disk_mb = parse_unsigned(quota.substr(0, quota.size() - 1)).value_or(0);
  Strings& weaknesses = container.weaknesses;
  if (is_set(host_config("GroupAdd"))) weaknesses.emplace_back("has additional groups");
  if (is_set(host_config("Privileged"))) weaknesses.emplace_back("is privileged");
  if (is_set(host_config("PortBindings")) || is_set(host_config("PublishAllPorts")))
    weaknesses.emplace_back("publishes ports");
  if (is_set(host_config("DeviceRequests"))) weaknesses.emplace_back("has devices of the host's");
  if (!string_of(find(object, {"Config", "sdNotifySocket"})).empty())
    weaknesses.emplace_back("has a service manager's socket");
  for (const char* key : {"NetworkMode", "PidMode", "IpcMode", "UTSMode"}) {
    const std::string mode = string_of(host_config(key));
    if (mode == "host" || mode.find(':') != std::string::npos)
      weaknesses.push_back(text("has the {} {}", key, quote(mode)));
  }
  Strings options = strings_of(host_config("SecurityOpt"));
  const auto denies_privileges = [](const std::string& option) {
    return is_listed(option, "no-new-privileges no-new-privileges:true no-new-privileges=true");
  };
  if (std::erase_if(options, denies_privileges) == 0) weaknesses.emplace_back("lacks no-new-privileges");
  if (!options.empty()) weaknesses.push_back("has the security options " + quote(join(options, " ")));
}

Container container_of(const Json& object) {
  const auto field = [&](std::initializer_list<const char*> path) { return string_of(find(object, path)); };
  Container container{.id = field({"Id"}),
                      .name = std::string(base_name(field({"Name"}))),
                      .image = field({"Config", "Image"}),
                      .image_id = image_id_of(find(object, {"Image"})),
                      .state = field({"State", "Status"}),
                      .network = field({"HostConfig", "NetworkMode"}),
                      .storage_driver = field({"Driver"}),
                      .user = field({"Config", "User"}),
                      .labels = map_of(find(object, {"Config", "Labels"})),
                      .annotations = map_of(find(object, {"Config", "Annotations"})),
                      .created_at = parse_time(field({"Created"})),
                      .started_at = parse_time(field({"State", "StartedAt"})),
                      .finished_at = parse_time(field({"State", "FinishedAt"}))};
  read_confinement(object, container);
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
  const auto config = [&](const char* key) { return find(all.front(), {"Config", key}); };
  Strings volumes;
  for (const auto& [path, nothing] : map_of(config("Volumes"))) volumes.push_back(PathBases{}.absolute(path));
  return {.id = image_id_of(find(all.front(), {"Id"})),
          .user = string_of(config("User")),
          .entry_point = strings_of(config("Entrypoint")),
          .variables = Environment::from(strings_of(config("Env"))),
          .volumes = std::move(volumes)};
}

bool names_root(std::string_view user) {
  const std::string_view account = user.substr(0, user.find(':'));
  return account.empty() || account == "0" || account == "root";
}

bool is_replaced(const Container& container, const std::vector<Container>& others) {
  return std::any_of(others.begin(), others.end(), [&](const Container& other) {
    const auto shares = [&](const char* name) {
      return label_of(other.labels, name) == label_of(container.labels, name);
    };
    return other.has(label::fresh) && other.created_at > container.created_at && shares(label::task) &&
           shares(label::task_digest) && shares(label::profile) && shares(label::profile_digest);
  });
}

void sort_by_preference(std::vector<Container>& containers) {
  std::optional<WallTime> last_fresh;
  for (const Container& one : containers) {
    if (one.has(label::fresh)) last_fresh = std::max(last_fresh, one.created_at);
  }
  const auto rank = [&](const Container& one) {
    return std::tuple(one.created_at >= last_fresh, one.running(), one.created_at, std::string_view(one.id));
  };
  std::sort(containers.begin(), containers.end(),
            [&](const Container& left, const Container& right) { return rank(left) > rank(right); });
}

bool is_reapable(const Container& container, std::string_view profile, WallTime time) {
  return is_of_profile(container.labels, profile) && container.exited() && container.finished_at &&
         *container.finished_at < time;
}

}  // namespace senary::sandbox
