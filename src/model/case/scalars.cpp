#include "model/case/scalars.hpp"

#include <cmath>
#include <optional>

namespace dnnrepro {
namespace {

// Other names that hold for every op. Each applies wherever the word that it stands for is a choice.
const OtherNames kOtherNames{{"fp32", "f32"},
                             {"float", "f32"},
                             {"float32", "f32"},
                             {"single", "f32"},
                             {"fp16", "f16"},
                             {"half", "f16"},
                             {"float16", "f16"},
                             {"bfloat16", "bf16"},
                             {"fp64", "f64"},
                             {"double", "f64"},
                             {"float64", "f64"},
                             {"channels_last", "nhwc"},
                             {"channels_last_3d", "nhwc"},
                             {"ndhwc", "nhwc"},
                             {"nwc", "nhwc"},
                             {"channels_first", "nchw"},
                             {"contiguous", "nchw"},
                             {"ncdhw", "nchw"},
                             {"ncw", "nchw"},
                             {"eval", "inference"},
                             {"fwd", "forward"},
                             {"bwd", "backward"},
                             {"yes", "true"},
                             {"on", "true"},
                             {"no", "false"},
                             {"off", "false"},
                             {"false", "none"}};

std::optional<std::string> match_choice(const std::string& text, const Strings& choices,
                                        const OtherNames& own_names) {
  std::string word = canonical_key(text);
  if (word.starts_with("torch.")) word.erase(0, 6);
  if (contains(choices, word)) return word;
  for (const OtherNames* names : {&own_names, &kOtherNames}) {
    const auto found = names->find(word);
    if (found != names->end() && contains(choices, found->second)) return found->second;
  }
  return std::nullopt;
}

std::string excerpt(const std::string& text) {
  return printable(text.size() > 60 ? text.substr(0, 57) + "..." : text);
}

}  // namespace

std::string read_text(const YamlNode& node) {
  if (node.kind == YamlNode::Kind::null) reject("has no value");
  if (node.kind != YamlNode::Kind::scalar)
    reject("needs one value, not a {}", node.kind == YamlNode::Kind::list ? "list" : "map");
  return node.text;
}

double read_real(const YamlNode& node) {
  std::string text = replace_all(lower(trim(read_text(node))), "_", "");
  if (text.starts_with('+')) text.erase(0, 1);
  text = replace_all(replace_all(text, ".inf", "inf"), ".nan", "nan");
  if (const std::optional<double> number = parse_number<double>(text))
    return std::isnan(*number) ? NAN : *number;
  if (has_text(text, ",")) {
    reject("'{}' is ambiguous: write a list as [1, 2], thousands as 65_536 and a fraction as 0.5",
           excerpt(node.text));
  }
  reject("'{}' is not a number", excerpt(node.text));
}

int64_t read_integer(const YamlNode& node) {
  const double number = read_real(node);
  if (number != std::floor(number)) reject("'{}' is not a whole number", excerpt(node.text));
  if (std::abs(number) >= 0x1p53) reject("'{}' is too large", excerpt(node.text));
  const std::string_view digits = trim(node.text);
  // In brackets, "[1,024, 3]" arrives as 1, 024 and 3; and YAML 1.1 reads 024 as octal.
  if (digits.size() > 1 && digits[0] == '0' && std::isdigit(static_cast<unsigned char>(digits[1])) != 0) {
    reject("'{}' is ambiguous: drop the leading zero, and write thousands as 1_024", excerpt(node.text));
  }
  if (digits.size() > 4 && digits.ends_with(".000"))
    reject("'{}' is ambiguous: write thousands as 1_000", excerpt(node.text));
  return static_cast<int64_t>(number);
}

std::string read_choice(const YamlNode& node, const Strings& choices, const OtherNames& other_names) {
  if (const auto word = match_choice(read_text(node), choices, other_names)) return *word;
  reject("'{}' is not a choice; {}", excerpt(node.text), suggest(node.text, choices));
}

Value read_value(const YamlNode& node, const Param& param) {
  if (node.kind == YamlNode::Kind::null && contains(param.choices, "none")) return "none";
  if (param.type == Param::Type::tree) {
    if (node.kind == YamlNode::Kind::map || node.kind == YamlNode::Kind::list)
      return Tree(std::make_shared<YamlNode>(node));
    if (param.choices.empty()) reject("needs a list or a map");
    return read_choice(node, param.choices);
  }
  if (param.type == Param::Type::words)
    return read_list(
        node, [&](const YamlNode& item) { return read_choice(item, param.choices, param.other_names); });
  const std::string text = node.kind == YamlNode::Kind::list && param.is_list() ? "" : read_text(node);
  const bool spelled = !text.empty() && std::isalpha(static_cast<unsigned char>(text[0])) != 0;
  if (param.type == Param::Type::word || (spelled && !param.choices.empty()))
    return read_choice(node, param.choices, param.other_names);
  switch (param.type) {
    case Param::Type::boolean:
      return text == "1" || (text != "0" && read_choice(node, {"true", "false"}) == "true");
    case Param::Type::integer:
      return read_integer(node);
    case Param::Type::real:
      return read_real(node);
    case Param::Type::reals:
      return read_list(node, read_real);
    default:
      if (param.broadcasts && node.kind == YamlNode::Kind::scalar) return read_integer(node);
      return read_list(node, read_integer);
  }
}

}  // namespace dnnrepro
