#pragma once

#include "senary/sys/strings.hpp"

namespace senary::hermes {

/// A YAML file as PyYAML sees it: of two equal keys the last counts, and `<<` merges. An alias is never expanded, so
/// time and memory grow with the text alone.
class YamlDocument {
 public:
  static constexpr size_t deepest = 100;

  struct Node {
    enum class Kind { null, scalar, sequence, mapping };
    Kind kind = Kind::null;
    std::string text = {};
    /// Places in the document. In a mapping, keys and values take turns.
    std::vector<size_t> children = {};
  };

  /// EINVAL, naming the line, unless `content` is one mapping or is empty.
  static Result<YamlDocument> parse(std::string_view content);

  /// The value that these keys lead to from the top, or null if there is none.
  const Node* find(std::initializer_list<std::string_view> keys) const;
  /// The scalars in a sequence, in no set order. Anything else has none.
  Strings items_of(const Node& node) const;

 private:
  const Node* value_in(const Node& mapping, std::string_view key) const;

  /// The first is the top.
  std::vector<Node> nodes_;
};

}  // namespace senary::hermes
