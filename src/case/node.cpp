#include "case/node.hpp"

#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <map>
#include <nlohmann/json.hpp>
#include <sstream>

namespace dnnrepro {
namespace {

constexpr size_t kMaxKeysPerMap = 1000;

LineError too_deep(int line) { return {line, fmt::format("nested more than {} deep", kMaxNesting)}; }

// Builds nodes from the parser's events, so that limits apply before anything is expanded.
class TreeBuilder : public YAML::EventHandler {
 public:
  std::vector<Node::Pointer> documents;

  void OnDocumentStart(const YAML::Mark& mark) override {
    anchors_.clear();
    // yaml-cpp makes no progress past a stray comma, and would give empty documents for ever.
    if (mark.pos == last_start_) throw LineError(mark.line + 1, "not valid YAML: a stray ',' or bracket");
    last_start_ = mark.pos;
  }
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    finish({Node::Kind::null, mark.line + 1}, anchor);
  }
  void OnScalar(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                const std::string& text) override {
    Node node{Node::Kind::scalar, mark.line + 1, text};
    node.weight += std::ssize(text) / 64;
    finish(std::move(node), anchor);
  }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    if (!anchors_.contains(anchor))
      throw LineError(mark.line + 1, "an alias refers to the value that holds it");
    attach(anchors_[anchor], mark.line + 1);
  }
  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open(Node::Kind::list, mark, anchor);
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open(Node::Kind::map, mark, anchor);
  }
  void OnSequenceEnd() override { close(); }
  void OnMapEnd() override { close(); }

 private:
  struct Open {
    Node node;
    YAML::anchor_t anchor;
  };

  void open(Node::Kind kind, const YAML::Mark& mark, YAML::anchor_t anchor) {
    if (open_.size() == kMaxNesting) throw too_deep(mark.line + 1);
    open_.push_back({{kind, mark.line + 1}, anchor});
  }

  void close() {
    Open top = std::move(open_.back());
    open_.pop_back();
    if (top.node.kind == Node::Kind::map) pair_up(top.node);
    finish(std::move(top.node), top.anchor);
  }

  // A map's keys and values arrive as one alternating list.
  static void pair_up(Node& map) {
    const std::vector<Node::Pointer> flat = std::exchange(map.items, {});
    std::vector<Node::Pointer> merged;
    const auto add = [&](Node::Entry entry) {
      if (map.entries.size() == kMaxKeysPerMap)
        throw LineError(entry.line, fmt::format("more than {} keys", kMaxKeysPerMap));
      map.entries.push_back(std::move(entry));
    };
    for (size_t i = 0; i + 1 < flat.size(); i += 2) {
      const Node& key = *flat[i];
      const Node::Pointer& value = flat[i + 1];
      if (key.kind != Node::Kind::scalar) throw LineError(key.line, "a key must be a plain word");
      if (key.text == "<<") {
        const auto sources = value->kind == Node::Kind::list ? value->items : std::vector{value};
        merged.insert(merged.end(), sources.begin(), sources.end());
      } else if (const Node::Entry* earlier = map.find(canonical_key(key.text))) {
        throw LineError(key.line,
                        fmt::format("{}: duplicate key; it is also on line {}", earlier->key, earlier->line));
      } else {
        add({canonical_key(key.text), key.line, value});
      }
    }
    for (const Node::Pointer& source : merged) {
      if (source->kind != Node::Kind::map) throw LineError(source->line, "<<: only maps can be merged");
      for (const Node::Entry& entry : source->entries) {
        if (map.find(entry.key) == nullptr) add(entry);
      }
    }
  }

  void finish(Node node, YAML::anchor_t anchor) {
    const auto shared = std::make_shared<const Node>(std::move(node));
    if (anchor != YAML::NullAnchor) anchors_[anchor] = shared;
    attach(shared, shared->line);
  }

  void attach(const Node::Pointer& node, int line) {
    int64_t& weight = open_.empty() ? total_weight_ : open_.back().node.weight;
    weight += node->weight;
    if (weight > kMaxExpandedValues) {
      throw LineError(line,
                      fmt::format("aliases expand to more than {} values", with_commas(kMaxExpandedValues)));
    }
    if (!open_.empty()) {
      open_.back().node.items.push_back(node);
    } else if (node->kind != Node::Kind::null) {
      documents.push_back(node);
    }
  }

  std::vector<Open> open_;
  std::map<YAML::anchor_t, Node::Pointer> anchors_;
  int64_t total_weight_ = 0;
  int last_start_ = -1;
};

// yaml-cpp queues a whole bracketed value before it reports any of it, at hundreds of bytes a bracket.
// Brackets in texts count here too, hence the slack.
void reject_endless_brackets(std::string_view text) {
  int depth = 0;
  int line = 1;
  for (const char c : text) {
    line += c == '\n' ? 1 : 0;
    if (c == ']' || c == '}') depth = std::max(depth - 1, 0);
    if ((c == '[' || c == '{') && ++depth > 32 * kMaxNesting) throw too_deep(line);
  }
}

}  // namespace

const Node::Entry* Node::find(std::string_view key) const {
  const auto found =
      std::find_if(entries.begin(), entries.end(), [&](const Entry& e) { return e.key == key; });
  return found == entries.end() ? nullptr : &*found;
}

std::string canonical_key(std::string_view key) {
  return replace_all(replace_all(lower(printable(key)), "-", "_"), " ", "_");
}

std::vector<Node::Pointer> parse_yaml(const std::string& text) {
  reject_endless_brackets(text);
  std::istringstream stream(text);
  TreeBuilder builder;
  try {
    YAML::Parser parser(stream);
    while (parser.HandleNextDocument(builder)) {
    }
  } catch (const YAML::Exception& error) {
    throw LineError(error.mark.line + 1, "not valid YAML: " + printable(error.msg));
  }
  return std::move(builder.documents);
}

Node::Pointer node_from_json(const Json& value, int depth) {
  if (depth > kMaxNesting) throw too_deep(0);
  Node node;
  if (value.is_object()) {
    node.kind = Node::Kind::map;
    for (const auto& [key, item] : value.items())
      node.entries.push_back({canonical_key(key), 0, node_from_json(item, depth + 1)});
  } else if (value.is_array()) {
    node.kind = Node::Kind::list;
    for (const Json& item : value) node.items.push_back(node_from_json(item, depth + 1));
  } else if (!value.is_null()) {
    node.kind = Node::Kind::scalar;
    node.text = value.is_string() ? value.get<std::string>() : value.dump();
  }
  return std::make_shared<const Node>(std::move(node));
}

}  // namespace dnnrepro
