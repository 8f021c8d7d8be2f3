#include "senary/sandbox/settings.hpp"

#include <algorithm>

namespace senary::sandbox {

std::optional<std::string> Settings::engine_option(std::string_view spellings) const {
  const Strings& words = engine_arguments;
  std::optional<std::string> value;
  for (auto word = words.begin(); word != words.end(); ++word) {
    for (const auto& name : split(spellings)) {
      if (*word == name) {
        value = word + 1 == words.end() ? "" : word[1];
      } else if (word->starts_with(name + '=')) {
        value = word->substr(name.size() + 1);
      } else if (name.size() == 2 && word->starts_with(name)) {
        value = word->substr(2);
      }
    }
  }
  return value;
}

bool Settings::engine_mentions(const std::string& word) const {
  const Strings words = split(join(engine_arguments, " "), " :,=");
  return std::any_of(words.begin(), words.end(), [&](const auto& one) { return one == word || one == word + '/'; });
}

}  // namespace senary::sandbox
