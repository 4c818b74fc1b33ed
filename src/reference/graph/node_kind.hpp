#pragma once

#include "model/plan/backend.hpp"

namespace dnnrepro {

// One table says what cuDNN's nodes are made of. Lowering to a plan, YAML, cuDNN's JSON and its log all
// follow it.

// A place where a node takes or gives a tensor.
struct Port {
  enum class Use { input, optional_input, output, optional_output };

  std::string name;
  Use use;
  Backend::Attribute attribute;
  std::string json;    // its key in cuDNN's JSON
  std::string logged;  // its field in the text of cuDNN's log; empty if the text leaves it out

  bool is_output() const { return use == Use::output || use == Use::optional_output; }
  bool is_required() const { return use == Use::input || use == Use::output; }
};

// Our words for the constants of one of cuDNN's enumerations.
struct Enumeration {
  Arg<cudnnBackendAttributeType_t> type;
  std::vector<std::pair<std::string, Operand>> constants;

  Strings words() const;
  const Operand& constant(const std::string& word) const;
  // By cuDNN's name for the constant, or by its number. Empty if there is none.
  std::string word_for(std::string_view name) const;
};

// Anything else that a node is told.
struct Setting {
  enum class Type { word, integer, integers, real, scaling };  // a scaling has the type of the arithmetic
  enum class Home { node, part };                              // the descriptor that holds it

  std::string name;
  Type type;
  Home home;
  Backend::Attribute attribute;
  std::string json;  // this and the next may list several spellings, with spaces between
  std::string logged;
  std::optional<Value> fallback;  // none if required. One number stands for a list of it
  const Enumeration* choices = nullptr;
  bool always_set = true;  // else cuDNN is told only if it differs from the fallback
};

struct NodeKind {
  // A second descriptor, such as a convolution's, that the node refers to.
  struct Part {
    Backend::Kind descriptor;
    Backend::Attribute attribute;
    std::optional<Backend::Attribute> spatial_rank{};
  };

  std::string name;
  Backend::Kind descriptor;
  std::optional<Part> part;
  std::vector<Port> ports;
  std::vector<Setting> settings{};

  const Port* find_port(std::string_view port) const;
  const Setting* find_setting(std::string_view setting) const;
};

const std::vector<NodeKind>& node_kinds();
const NodeKind& node_kind(std::string_view name);
// By cuDNN's name or number for its descriptor. A backward pointwise mode has a kind of its own. May be null.
const NodeKind* find_node_kind(std::string_view descriptor, std::string_view pointwise_mode);

const Enumeration& data_types();
const Enumeration& pointwise_modes();
const Strings& knob_names();  // by cuDNN's number for each

}  // namespace dnnrepro
