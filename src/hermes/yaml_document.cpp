#include "senary/hermes/yaml_document.hpp"

#include <yaml.h>

#include <algorithm>
#include <map>
#include <memory>
#include <set>

namespace senary::hermes {
namespace {

using Node = YamlDocument::Node;

const char* as_text(const yaml_char_t* bytes) { return reinterpret_cast<const char*>(bytes); }

/// Puts nodes together from libyaml's events. Its own loader has no limit on depth, and searches a list for each
/// anchor.
class Composer {
 public:
  Result<> take(const yaml_event_t& event) {
    switch (event.type) {
      case YAML_DOCUMENT_START_EVENT:
        if (!nodes.empty()) return failure(EINVAL, "a second document begins");
        return {};
      case YAML_SCALAR_EVENT: {
        const auto& scalar = event.data.scalar;
        const std::string value(as_text(scalar.value), scalar.length);
        const bool is_null = scalar.plain_implicit != 0 && (value.empty() || is_listed(value, "~ null Null NULL"));
        add({is_null ? Node::Kind::null : Node::Kind::scalar, value}, scalar.anchor);
        return {};
      }
      case YAML_ALIAS_EVENT: {
        const auto target = anchors_.find(as_text(event.data.alias.anchor));
        if (target == anchors_.end()) return failure(EINVAL, "an alias has no anchor");
        nodes[open_.back()].children.push_back(target->second);
        return {};
      }
      case YAML_SEQUENCE_START_EVENT: return open(Node::Kind::sequence, event.data.sequence_start.anchor);
      case YAML_MAPPING_START_EVENT: return open(Node::Kind::mapping, event.data.mapping_start.anchor);
      case YAML_SEQUENCE_END_EVENT:
      case YAML_MAPPING_END_EVENT: open_.pop_back(); return {};
      default: return {};
    }
  }

  std::vector<Node> nodes;

 private:
  void add(Node node, const yaml_char_t* anchor) {
    if (anchor != nullptr) anchors_[as_text(anchor)] = nodes.size();
    if (!open_.empty()) nodes[open_.back()].children.push_back(nodes.size());
    nodes.push_back(std::move(node));
  }

  Result<> open(Node::Kind kind, const yaml_char_t* anchor) {
    if (open_.size() == YamlDocument::deepest)
      return failure(EINVAL, "it is nested over {} deep", YamlDocument::deepest);
    add({kind}, anchor);
    open_.push_back(nodes.size() - 1);
    return {};
  }

  std::vector<size_t> open_;
  std::map<std::string, size_t> anchors_;
};

}  // namespace

Result<YamlDocument> YamlDocument::parse(std::string_view content) {
  yaml_parser_t parser;
  if (yaml_parser_initialize(&parser) == 0) return failure(ENOMEM, "out of memory");
  const std::unique_ptr<yaml_parser_t, decltype(&yaml_parser_delete)> parser_owner(&parser, yaml_parser_delete);
  yaml_parser_set_input_string(&parser, reinterpret_cast<const yaml_char_t*>(content.empty() ? "" : content.data()),
                               content.size());
  Composer composer;
  for (bool is_over = false; !is_over;) {
    yaml_event_t event;
    if (yaml_parser_parse(&parser, &event) == 0) {
      // Of a byte that is no UTF-8, libyaml tells only the offset.
      const std::string_view before = content.substr(0, parser.problem_offset);
      const size_t line = parser.error == YAML_READER_ERROR
                              ? static_cast<size_t>(std::count(before.begin(), before.end(), '\n'))
                              : parser.problem_mark.line;
      return failure(EINVAL, "line {}: {}", line + 1, parser.problem != nullptr ? parser.problem : "out of memory");
    }
    const std::unique_ptr<yaml_event_t, decltype(&yaml_event_delete)> event_owner(&event, yaml_event_delete);
    if (const auto taken = composer.take(event); !taken)
      return within(text("line {}", event.start_mark.line + 1), taken.error());
    is_over = event.type == YAML_STREAM_END_EVENT;
  }
  YamlDocument document;
  document.nodes_ = std::move(composer.nodes);
  const Node::Kind top = document.nodes_.empty() ? Node::Kind::null : document.nodes_[0].kind;
  if (top != Node::Kind::mapping && top != Node::Kind::null)
    return failure(EINVAL, "it is not a mapping of keys to values");
  return document;
}

const Node* YamlDocument::value_in(const Node& mapping, std::string_view key) const {
  std::vector<const Node*> pending{&mapping};
  std::set<const Node*> seen;
  while (!pending.empty()) {
    const Node& node = *pending.back();
    pending.pop_back();
    if (!seen.insert(&node).second) continue;
    // Backwards, so that the last key is met first, and the first of a list of merges is searched first.
    for (size_t index = node.children.size(); index-- > 0;) {
      const Node& child = nodes_[node.children[index]];
      if (node.kind == Node::Kind::sequence) pending.push_back(&child);
      if (node.kind != Node::Kind::mapping || index % 2 == 0) continue;
      const std::string& name = nodes_[node.children[index - 1]].text;
      if (name == key) return &child;
      if (name == "<<") pending.push_back(&child);
    }
  }
  return nullptr;
}

const Node* YamlDocument::find(std::initializer_list<std::string_view> keys) const {
  const Node* node = nodes_.empty() ? nullptr : nodes_.data();
  for (const std::string_view key : keys)
    node = node != nullptr && node->kind == Node::Kind::mapping ? value_in(*node, key) : nullptr;
  return node;
}

Strings YamlDocument::items_of(const Node& node) const {
  Strings items;
  if (node.kind != Node::Kind::sequence) return items;
  // An alias may repeat one long scalar many times.
  for (const size_t child : std::set(node.children.begin(), node.children.end())) {
    if (nodes_[child].kind == Node::Kind::scalar) items.push_back(nodes_[child].text);
  }
  return items;
}

}  // namespace senary::hermes
