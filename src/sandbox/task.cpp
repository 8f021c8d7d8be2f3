#include "senary/sandbox/task.hpp"

#include <algorithm>

#include "senary/sandbox/sha256.hpp"

namespace senary::sandbox {
namespace {

constexpr size_t longest_label = 63;
constexpr size_t longest_directory = 128;
constexpr size_t directory_digest = 12;

/// One `_` for each other character, however many bytes it has.
std::string with_plain_characters(std::string_view id) {
  std::string plain;
  unsigned char previous = 0;
  for (const unsigned char byte : id) {
    const bool continues = previous >= 0x80 && (byte & 0xC0U) == 0x80;
    const bool allowed = (byte < 0x80 && std::isalnum(byte) != 0) || byte == '.' || byte == '-';
    if (!continues) plain += allowed ? static_cast<char>(byte) : '_';
    previous = byte;
  }
  return plain;
}

std::string digest_if_altered(std::string_view id) { return label_value(id) == id ? "" : sha256(id).substr(0, 32); }

}  // namespace

std::string for_shell(const std::string& word) {
  const auto is_plain = [](unsigned char byte) {
    return std::isalnum(byte) != 0 || std::string_view("_-./:=,@+").find(static_cast<char>(byte)) != std::string::npos;
  };
  if (!word.empty() && std::all_of(word.begin(), word.end(), is_plain)) return word;
  std::string quoted = "'";
  for (const char byte : word) quoted += byte == '\'' ? "'\\''" : std::string(1, byte);
  return quoted + "'";
}

std::string label_of(const Labels& labels, const std::string& name) {
  const auto found = labels.find(name);
  return found == labels.end() ? "" : found->second;
}

std::string label_value(std::string_view id) {
  return id.empty() ? "unknown" : with_plain_characters(id).substr(0, longest_label);
}

bool is_of_profile(const Labels& labels, std::string_view profile) {
  return label_of(labels, label::agent) == "1" && label_of(labels, label::profile) == label_value(profile) &&
         label_of(labels, label::profile_digest) == digest_if_altered(profile);
}

std::string profile_key(const Labels& labels) {
  const std::string name = label_of(labels, label::profile);
  const std::string digest = label_of(labels, label::profile_digest).substr(0, directory_digest);
  return Task{digest.empty() ? name : text("{}-{}", name, digest), ""}.directory_name();
}

Labels Task::labels() const {
  Labels all{{label::agent, "1"},
             {label::task, label_value(id)},
             {label::profile, label_value(profile)},
             {label::task_digest, digest_if_altered(id)},
             {label::profile_digest, digest_if_altered(profile)}};
  std::erase_if(all, [](const auto& one) { return one.second.empty(); });
  return all;
}

bool Task::owns(const Labels& container) const {
  return is_of_profile(container, profile) && label_of(container, label::task) == label_value(id) &&
         label_of(container, label::task_digest) == digest_if_altered(id);
}

std::string Task::directory_name() const {
  std::string stem = with_plain_characters(id);
  if (stem == id && !id.empty() && id.size() <= longest_directory && !id.ends_with('.')) return id;
  stem.resize(std::min(stem.size(), longest_directory - directory_digest - 1));
  stem.erase(stem.find_last_not_of("._") + 1);
  stem.erase(0, stem.find_first_not_of("._"));
  return text("{}-{}", stem.empty() ? "task" : stem, sha256(id).substr(0, directory_digest));
}

std::string Task::container_name(std::string_view salt) const {
  return "hermes-" + sha256(pack_strings({id, profile, std::string(salt)})).substr(0, 8);
}

std::string Task::describe() const { return text("task {} of profile {}", quote(id), quote(profile)); }

}  // namespace senary::sandbox
