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
  using Fallback = std::function<Value(const Case&)>;

  std::string name;
  Type type;
  std::string help;
  double low = -DBL_MAX;  // the range of a number, or of each in a list
  double high = DBL_MAX;
  Strings choices{};    // the words that it takes
  size_t shortest = 0;  // a list's length
  size_t longest = SIZE_MAX;
  Fallback fallback{};            // the default; none if required
  bool fallback_is_fixed = true;  // false if it depends on other parameters
  bool broadcasts = false;        // one number may stand for a list of equal ones
  std::string count_from{};       // a list has as many entries as this parameter says
  std::string cap_from{};         // no value exceeds this parameter
  bool is_size = false;           // the work grows with it
  bool is_name = false;           // its numbers name things, so a smaller one is no simpler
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
  // The first choice, or the first of or_words(), is the default.
  static Param choice(std::string name, std::string help, const Strings& choices);

  // Each of these gives a changed copy.
  Param defaults_to(Value value) const;
  Param derived_by(const Fallback& derive) const {
    return with(&Param::fallback, derive).with(&Param::fallback_is_fixed, false);
  }
  Param or_words(const Strings& words) const { return with(&Param::choices, words).defaults_to(words[0]); }
  Param also_spelled(const OtherNames& names) const { return with(&Param::other_names, names); }
  Param without_default() const { return with(&Param::fallback, nullptr); }
  Param of_length(size_t least, size_t most) const {
    return with(&Param::shortest, least).with(&Param::longest, most);
  }
  Param broadcasting() const { return with(&Param::broadcasts, true); }
  Param naming() const { return with(&Param::is_name, true); }
  Param one_per(const std::string& count) const { return with(&Param::count_from, count).broadcasting(); }
  Param at_most(const std::string& cap) const { return with(&Param::cap_from, cap); }

 private:
  template <class Member>
  Param with(Member Param::*member, const std::type_identity_t<Member>& value) const {
    Param changed = *this;
    changed.*member = value;
    return changed;
  }
};

// As YAML spells it.
std::string value_text(const Value& value);
Json value_json(const Value& value);

}  // namespace dnnrepro
