#pragma once

#include <cfloat>
#include <functional>
#include <map>
#include <memory>
#include <variant>

#include "base/json.hpp"
#include "base/text.hpp"

namespace dnnrepro {

struct Case;
struct YamlNode;

// A value made of maps and lists, which only its op can read.
struct Tree {
  Tree() = default;
  explicit Tree(std::shared_ptr<const YamlNode> node);
  static Tree parse(const std::string& yaml);

  bool operator==(const Tree& other) const { return text == other.text; }

  std::shared_ptr<const YamlNode> root{};
  std::string text{};  // on one line
};

// A word (std::string) can stand in for a value of any type, as in `clip: none`.
using Value = std::variant<bool, int64_t, double, std::string, Ints, Reals, Strings, Tree>;

// Words that people also write, and the choice that each stands for.
using OtherNames = std::map<std::string, std::string>;

// One parameter of an op. Parsing, printing, help, the JSON Schema, shrinking and hunting all read this.
struct Param {
  enum class Type { boolean, integer, real, word, integers, reals, words, tree };

  std::string name;
  Type type;
  std::string help;
  double low = -DBL_MAX;  // the range of a number, or of each in a list
  double high = DBL_MAX;
  Strings choices{};    // the words that it takes
  size_t shortest = 0;  // a list's length
  size_t longest = SIZE_MAX;
  std::function<Value(const Case&)> fallback{};  // the default; none if required
  bool fallback_is_fixed = true;                 // false if it depends on other parameters
  bool broadcasts = false;                       // one number may stand for a list of equal ones
  std::string count_from{};                      // a list has as many entries as this parameter says
  std::string cap_from{};                        // no value exceeds this parameter
  bool is_size = false;                          // the work grows with it
  bool is_name = false;                          // its numbers name things, so a smaller one is no simpler
  OtherNames other_names{};

  bool required() const { return !fallback; }
  bool is_list() const { return type == Type::integers || type == Type::reals || type == Type::words; }

  static Param size(std::string name, std::string help, int64_t low = 1);
  static Param sizes(std::string name, std::string help, size_t shortest, size_t longest);
  static Param integer(std::string name, std::string help, int64_t low, int64_t high = INT32_MAX);
  static Param integers(std::string name, std::string help, int64_t low, int64_t high = INT32_MAX);
  static Param real(std::string name, std::string help, double fallback, double low = -DBL_MAX,
                    double high = DBL_MAX);
  static Param tree(std::string name, std::string help) {
    return {std::move(name), Type::tree, std::move(help)};
  }
  static Param flag(std::string name, std::string help, bool fallback);
  static Param choice(std::string name, std::string help, Strings choices);  // the first is the default

  Param&& defaults_to(Value value) &&;
  Param&& derived_by(std::function<Value(const Case&)> derive) &&;
  Param&& or_words(Strings words) &&;  // the first is the default
  Param&& also_spelled(OtherNames names) &&;
  Param&& without_default() &&;
  Param&& of_length(size_t least, size_t most) &&;
  Param&& broadcasting() &&;
  Param&& naming() &&;
  Param&& one_per(std::string count) &&;
  Param&& at_most(std::string cap) &&;
};

// As YAML spells it.
std::string value_text(const Value& value);
Json value_json(const Value& value);

}  // namespace dnnrepro
