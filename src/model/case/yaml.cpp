#include "model/case/yaml.hpp"

#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <map>
#include <nlohmann/json.hpp>
#include <set>
#include <sstream>

#include "base/encoding.hpp"

namespace dnnrepro {
namespace {

constexpr size_t kMaxKeysPerMap = 4000;  // `data` can name each weight of the deepest RNN
constexpr size_t kMaxKeyBytes = 200;

LineError too_deep(int line) { return {line, fmt::format("nested more than {} deep", kMaxNesting)}; }

LineError too_many_keys(int line) {
  return {line, fmt::format("more than {} keys", with_commas(kMaxKeysPerMap))};
}

// Builds nodes from the parser's events, so that limits apply before anything is expanded.
class TreeBuilder : public YAML::EventHandler {
 public:
  std::vector<YamlNode::Pointer> documents;

  void OnDocumentStart(const YAML::Mark& mark) override {
    anchors_.clear();
    // yaml-cpp makes no progress past a stray comma, and would give empty documents for ever.
    if (mark.pos == last_start_) throw LineError(mark.line + 1, "not valid YAML: a stray ',' or bracket");
    last_start_ = mark.pos;
  }
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    finish({YamlNode::Kind::null, mark.line + 1}, anchor);
  }
  void OnScalar(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                const std::string& text) override {
    if (valid_utf8(text) != text)
      throw LineError(mark.line + 1, "the text is in a legacy encoding; save it as UTF-8");
    YamlNode node{YamlNode::Kind::scalar, mark.line + 1, text};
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
    open(YamlNode::Kind::list, mark, anchor);
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open(YamlNode::Kind::map, mark, anchor);
  }
  void OnSequenceEnd() override { close(); }
  void OnMapEnd() override { close(); }

 private:
  struct Open {
    YamlNode node;
    YAML::anchor_t anchor;
  };

  void open(YamlNode::Kind kind, const YAML::Mark& mark, YAML::anchor_t anchor) {
    if (open_.size() == kMaxNesting) throw too_deep(mark.line + 1);
    open_.push_back({{kind, mark.line + 1}, anchor});
  }

  void close() {
    Open top = std::move(open_.back());
    open_.pop_back();
    if (top.node.kind == YamlNode::Kind::map) pair_up(top.node);
    finish(std::move(top.node), top.anchor);
  }

  // A map's keys and values arrive as one alternating list.
  static void pair_up(YamlNode& map) {
    const std::vector<YamlNode::Pointer> flat = std::exchange(map.items, {});
    std::vector<YamlNode::Pointer> merged;
    std::set<std::string> keys;
    const auto add_if_new = [&](const YamlNode::Entry& entry) {
      if (!keys.insert(entry.key).second) return false;
      if (keys.size() > kMaxKeysPerMap) throw too_many_keys(entry.line);
      map.entries.push_back(entry);
      return true;
    };
    for (size_t i = 0; i + 1 < flat.size(); i += 2) {
      const YamlNode& key = *flat[i];
      const YamlNode::Pointer& value = flat[i + 1];
      if (key.kind != YamlNode::Kind::scalar || key.text.size() > kMaxKeyBytes)
        throw LineError(key.line, "a key must be a plain word");
      if (key.text == "<<") {
        append(merged, value->kind == YamlNode::Kind::list ? value->items : std::vector{value});
      } else if (!add_if_new({canonical_key(key.text), key.line, value})) {
        const YamlNode::Entry* earlier = map.find(canonical_key(key.text));
        throw LineError(key.line,
                        fmt::format("{}: duplicate key; it is also on line {}", earlier->key, earlier->line));
      }
    }
    for (const YamlNode::Pointer& source : merged) {
      if (source->kind != YamlNode::Kind::map) throw LineError(source->line, "<<: only maps can be merged");
      for (const YamlNode::Entry& entry : source->entries) add_if_new(entry);
    }
  }

  void finish(YamlNode node, YAML::anchor_t anchor) {
    const auto shared = std::make_shared<const YamlNode>(std::move(node));
    if (anchor != YAML::NullAnchor) anchors_[anchor] = shared;
    attach(shared, shared->line);
  }

  void attach(const YamlNode::Pointer& node, int line) {
    int64_t& weight = open_.empty() ? total_weight_ : open_.back().node.weight;
    weight += node->weight;
    if (weight > kMaxExpandedValues) {
      throw LineError(
          line, fmt::format("more than {} values, with aliases expanded", with_commas(kMaxExpandedValues)));
    }
    if (!open_.empty()) {
      YamlNode& parent = open_.back().node;
      if (parent.kind == YamlNode::Kind::map && parent.items.size() == 2 * kMaxKeysPerMap)
        throw too_many_keys(line);
      parent.items.push_back(node);
    } else if (node->kind != YamlNode::Kind::null) {
      documents.push_back(node);
    }
  }

  std::vector<Open> open_;
  std::map<YAML::anchor_t, YamlNode::Pointer> anchors_;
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

// Undoes what copying from a web page or a chat adds, and keeps every line's number.
std::string without_paste_marks(const std::string& text) {
  if (has_text(text, {"\0", 1})) return text;  // UTF-16 or UTF-32, which yaml-cpp decodes
  const std::string plain =
      replace_all(replace_all(replace_all(text, "\r\n", "\n"), "\r", "\n"), kNoBreakSpace, " ");
  const size_t start = plain.starts_with("\xef\xbb\xbf") ? 3 : 0;
  // A code fence becomes a comment.
  return replace_all("\n" + plain.substr(start), "\n```", "\n# ").substr(1);
}

}  // namespace

std::string canonical_key(std::string_view key) {
  return replace_all(replace_all(lower(printable(key)), "-", "_"), " ", "_");
}

std::vector<YamlNode::Pointer> parse_yaml(const std::string& text) {
  const std::string plain = without_paste_marks(text);
  reject_endless_brackets(plain);
  std::istringstream stream(plain);
  TreeBuilder builder;
  try {
    YAML::Parser parser(stream);
    while (parser.HandleNextDocument(builder)) {
    }
  } catch (const YAML::Exception& error) {
    const bool slashes = has_text(plain, " // ") || has_text(plain, "\n//") || plain.starts_with("//");
    throw LineError(error.mark.line + 1, fmt::format("not valid YAML: {}{}", printable(error.msg),
                                                     slashes ? "; a comment starts with #, not //" : ""));
  }
  return std::move(builder.documents);
}

YamlNode::Pointer yaml_from_json(const Json& value, int depth) {
  if (depth > kMaxNesting) throw too_deep(0);
  YamlNode node;
  if (value.is_object()) {
    node.kind = YamlNode::Kind::map;
    for (const auto& [key, item] : value.items())
      node.entries.push_back({canonical_key(key), 0, yaml_from_json(item, depth + 1)});
  } else if (value.is_array()) {
    node.kind = YamlNode::Kind::list;
    for (const Json& item : value) node.items.push_back(yaml_from_json(item, depth + 1));
  } else if (!value.is_null()) {
    node.kind = YamlNode::Kind::scalar;
    node.text = value.is_string() ? value.get<std::string>() : value.dump();
  }
  return std::make_shared<const YamlNode>(std::move(node));
}

}  // namespace dnnrepro
