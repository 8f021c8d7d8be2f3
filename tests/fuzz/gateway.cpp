#include "fuzz/target.hpp"
#include "senary/hermes/state_file.hpp"
#include "senary/hermes/yaml_document.hpp"

namespace senary::fuzz {

void gateway_state(std::string_view input) {
  using hermes::Wish;
  const auto state = hermes::parse_state(input);
  const auto running = hermes::with_wish(input, Wish::running, WallTime());
  if (!state) return ENSURE(state.failed_with(EINVAL) && running.failed_with(EINVAL));
  ENSURE(running);
  const auto read = hermes::parse_state(*running);
  ENSURE(read && read->wants_up());
  ENSURE(read->reported == state->reported);

  const auto stopped = hermes::with_wish(*running, Wish::stopped, WallTime());
  ENSURE(stopped && hermes::parse_state(*stopped).ignoring_error().desired == "stopped");
  ENSURE(hermes::with_wish(*stopped, Wish::running, WallTime()).value_or("") == *running);
}

void yaml(std::string_view input) {
  const auto document = hermes::YamlDocument::parse(input);
  if (!document) return ENSURE(document.failed_with(EINVAL));
  const auto* list = document->find({"gateway", "list"});
  ENSURE(list == nullptr || document->items_of(*list).size() <= list->children.size());
}

}  // namespace senary::fuzz
