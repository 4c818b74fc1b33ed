#pragma once

#include "base/version.hpp"
#include "model/plan/backend.hpp"
#include "model/plan/constants.hpp"

#include <map>
#include <memory>

namespace dnnrepro {

class Computation;
class Expansion;
class GraphLowering;
struct Graph;
struct Node;
struct NodeContext;

// A place where a node takes or gives a tensor.
struct Port {
  enum class Use { input, optional_input, output, optional_output };

  std::string name;
  Use use;
  Backend::Attribute attribute;
  std::string json;    // its key in cuDNN's JSON
  std::string logged;  // its field in the text of cuDNN's log; empty if the text leaves it out

  std::optional<DType> type{};  // what cuDNN expects here, where that is not the type of the data

  bool is_output() const { return use == Use::output || use == Use::optional_output; }
  bool is_required() const { return use == Use::input || use == Use::output; }
};

// Our words for the constants of one of cuDNN's enumerations.
struct Enumeration {
  Arg<cudnnBackendAttributeType_t> type;
  Constants<Operand> constants;

  Strings words() const { return words_of(constants); }
  const Operand& constant(const std::string& word) const { return constant_for(constants, word); }
  // By cuDNN's name for the constant, or by its number. Empty if there is none.
  std::string word_for(std::string_view name) const;
};

// Anything else that a node is told.
struct Setting {
  // A scaling has the type of the arithmetic.
  enum class Type { word, flag, integer, integers, real, scaling };
  enum class Home { node, part, nested };  // the descriptor that holds it; the kind lowers nested ones itself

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

// What a node is made of. Lowering to a plan, YAML, cuDNN's JSON and its log all follow from this.
struct NodeDeclaration {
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

  // The other keys that cuDNN's JSON may have, each with the only value that is understood, or "" for any.
  std::map<std::string, std::string> other_keys{};
  Version since{};  // the first cuDNN that has it
};

// One kind of node, in a file of reference/nodes. The checks throw InputError.
class NodeKind : public NodeDeclaration {
 public:
  explicit NodeKind(NodeDeclaration declaration) : NodeDeclaration(std::move(declaration)) {}
  virtual ~NodeKind() = default;

  const Port* find_port(std::string_view key) const { return find_by(ports, &Port::name, key); }
  const Setting* find_setting(std::string_view key) const { return find_by(settings, &Setting::name, key); }

  // Of the output at this port. Empty where it does not follow from the inputs.
  virtual Ints shape(const Graph& /*graph*/, const Node& /*node*/, const std::string& /*port*/) const {
    return {};
  }
  // Of a virtual output.
  virtual DType type(const Graph& graph, const Node& node) const;
  // What makes no sense, beyond the outputs' shapes. What cuDNN merely refuses is valid.
  virtual void check(const Graph& /*graph*/, const Node& /*node*/) const {}
  // If the port takes each sample's length, the size of the axis that those limit.
  virtual std::optional<int64_t> longest(const Graph& /*graph*/, const Node& /*node*/,
                                         const std::string& /*port*/) const {
    return {};
  }

  // Why the reference cannot compute the node, as in "in bilinear mode"; empty if it can.
  virtual std::string lack(const Graph& /*graph*/, const Node& /*node*/) const { return {}; }
  // A node either writes itself out in simpler ones, and returns true, or has a computation.
  virtual bool expand(Expansion& /*simpler*/, const Node& /*node*/) const { return false; }
  virtual std::unique_ptr<const Computation> computation(const NodeContext& context) const;

  struct Cost {
    double terms = 0;          // of each of its sums
    double products = 0;       // multiply-adds in all
    double kept_elements = 0;  // that its computation holds throughout
    double tile_elements = 0;  // the least that one tile of it needs
  };
  virtual Cost cost(const Graph& /*graph*/, const Node& /*node*/) const { return {}; }

  // For shrink. Equally long axes with one meaning are resized together.
  static constexpr int64_t kSummedAxis = 100;
  static constexpr int64_t kOtherAxis = 200;
  virtual int64_t axis_meaning(const Graph& /*graph*/, const Node& /*node*/, const std::string& /*port*/,
                               int64_t axis) const {
    return axis;
  }
  // For shrink: the shape that `dy` needs after the other tensors were resized. Empty if it has that anyway.
  virtual Ints shape_of_dy(const Graph& /*graph*/, const Node& /*node*/) const { return {}; }

  // Where two ports share one of cuDNN's attributes, whether the node's settings make it stand for this one.
  virtual bool applies(const Node& /*node*/, const Port& /*port*/) const { return true; }
  // Whether the port belongs to a descriptor inside the node's.
  virtual bool is_nested(const Node& /*node*/, const Port& /*port*/) const { return false; }
  // Sets what the declaration cannot say on the node's descriptor, before that is finalised.
  virtual void lower_nested(GraphLowering& /*lowering*/, const Node& /*node*/,
                            const Backend& /*descriptor*/) const {}
};

using Kinds = std::vector<std::shared_ptr<const NodeKind>>;
const Kinds& node_kinds();
const NodeKind& node_kind(std::string_view name);
// By cuDNN's name or number for its descriptor. A backward pointwise mode has a kind of its own. May be null.
const NodeKind* find_node_kind(std::string_view descriptor, std::string_view pointwise_mode);

const Enumeration& data_types();

const Strings& knob_names();  // by cuDNN's number for each

}  // namespace dnnrepro
