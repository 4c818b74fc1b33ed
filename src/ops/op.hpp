#pragma once

#include "base/hash.hpp"
#include "model/call/reader.hpp"
#include "model/case/schema.hpp"
#include "model/plan/readbacks.hpp"
#include "reference/numeric/expected.hpp"

namespace dnnrepro {

class Plan;

struct Work {
  double flops = 0;            // 0 for an op that only moves memory
  double reference_steps = 0;  // roughly the multiply-adds that checking it costs
  double reference_bytes = 0;  // host memory that the reference holds
  bool compiles = false;       // cuDNN compiles kernels first, which takes seconds
  bool reads_outputs = false;  // the reference starts from some of cuDNN's own outputs
};

// The least that can run a case.
struct Requirement {
  std::string feature;
  int compute_capability = 0;  // 80 for 8.0
  Version cudnn{};
};

// The op's part of a PyTorch script. Each input is a variable of its own name, in logical order. The lines
// run on the GPU, and again in float64 on the CPU; integers stay on the CPU.
struct TorchBody {
  struct Output {
    std::string name;
    std::string expression;
    std::string gradient_of{};  // an input, if `backward` gives it
  };
  // Lines that set `want` to the float64 values round one element, and where those lie in the output.
  struct Slice {
    Strings lines;
    std::string index;
    std::string gpu_call{};  // in place of the output's expression, where PyTorch would keep that from cuDNN
  };

  Strings settings{};        // statements that run first
  Strings keep_strides{};    // inputs whose layout reaches cuDNN
  Strings differentiated{};  // inputs that require a gradient
  Strings forward{};
  Strings backward{};  // the results from which gradients flow back; each has an input "d" + its name
  std::vector<Output> outputs{};
  // For a case whose whole reference would be too large.
  std::function<std::optional<Slice>(const std::string& output, const Ints& at)> slice{};
  std::string evidence{};  // the PyTorch operator whose presence shows that cuDNN was called
  std::string obstacle{};  // if set, why PyTorch would not send this case to cuDNN

  void add_gradients(const Strings& inputs, Strings results) {
    differentiated = inputs;
    backward = std::move(results);
    for (const std::string& input : inputs) outputs.push_back({"d" + input, input + ".grad", input});
  }
};

// How a case asks for more than cuDNN's documents promise.
struct Misuse {
  std::string text{};                     // empty if it does not
  Strings outputs{};                      // if the call is legal: the outputs whose values are not promised
  std::optional<Version> allowed_from{};  // the first cuDNN that promises it after all

  explicit operator bool() const { return !text.empty(); }
  Misuse on(Version cudnn) const { return allowed_from && cudnn >= *allowed_from ? Misuse() : *this; }
  // "The call breaks cuDNN's contract: ..."
  std::string sentence() const {
    return (outputs.empty() ? "The call breaks cuDNN's contract: "
                            : "The call relies on more than cuDNN promises: ") +
           text;
  }
};

// Inputs on which the sums behind an output are exact, or too short for their order to matter.
struct ExactData {
  std::map<std::string, Data> data{};  // each of the kind `sparse`
  double ceiling = INFINITY;           // half a unit, if the output is then made of whole numbers
};

// Runs a case on cuDNN after `change_inputs` has had its tensors, and checks nothing. Gives a copy of the
// outputs, or nothing if a call failed.
using ProbeRun = std::function<std::optional<Tensors>(
    const Case& c, const std::function<void(const Tensors&)>& change_inputs)>;

// An op describes a workload; it never judges a result. docs/architecture.md says how to add one.
class Op : public Schema {
 public:
  using Schema::Schema;

  virtual void plan(const Case& c, Plan& plan) const = 0;
  // One entry for each output. After a run, `inputs` holds cuDNN's outputs too.
  // `readbacks` is null where only the values are wanted, and the noise may be skipped.
  virtual Reference reference(const Case& c, const Tensors& inputs, const Readbacks* readbacks) const = 0;
  // The same values with the noise of any legitimate arithmetic: sums in any order, split in any way, with
  // their parts in the storage type. It follows from the case alone. Empty if reference() allows all that.
  virtual Reference wide_reference(const Case& /*c*/, const Tensors& /*inputs*/) const { return {}; }
  // A wide limit could hide a dropped term, which such data shows.
  virtual ExactData exact_data(const Case& /*c*/, const std::string& /*output*/) const { return {}; }
  // What cuDNN draws and keeps to itself, such as a dropout mask. The references get these with their inputs.
  virtual Tensors hidden_inputs(const Case& /*c*/, const ProbeRun& /*probe*/) const { return {}; }
  virtual Work work(const Case& c) const = 0;
  virtual TorchBody torch(const Case& c) const = 0;
  // The parameters of a workload that every cuDNN gets right, so that its failure points to the machine.
  virtual std::string tiny_case() const = 0;
  // One for each cuDNN function whose calls become cases of this op.
  virtual CallReaders readers() const { return {}; }
  // Sets the parameters that depend on which calls a program made; by default `pass`. Returns notes for the
  // case.
  virtual Strings join_calls(Case& c, const JoinedCalls& calls) const;
  // Equal for the calls of one layer of a model, whatever its input's batch and length. By default the type
  // and the weights' shapes.
  virtual std::string layer(const Case& c) const;

  virtual std::vector<Requirement> requirements(const Case& c) const;
  // Whether cuDNN promises the same bits on every run.
  virtual bool deterministic(const Case& /*c*/, const Readbacks& /*readbacks*/) const { return true; }
  // An override adds the op's own rules to this one, which is about every legacy call's pointers.
  virtual Misuse misuse(const Case& c) const;
  // A case is inconclusive if none of these can be checked. By default the gradients, or else every output.
  virtual Strings main_outputs(const Case& c) const;
  // The graph that computes an output, as the readbacks name it.
  virtual std::string graph_of(const std::string& output) const { return output; }
  // After shrink or hunt changed a parameter, brings those that depend on it back in line.
  virtual void repair(Case& /*c*/) const {}
  // Before shrink cuts the first samples from each list that has one entry for each: cuts them from the rest.
  virtual void drop_first_samples(Case& /*c*/, int64_t /*count*/) const {}
  // For an op whose workload is a tree, the ways to shrink it: cases with fewer parts, its sizes by name, and
  // the case with one of those lowered. The last may throw InputError.
  virtual std::vector<Case> with_fewer_parts(const Case& /*c*/) const { return {}; }
  virtual std::vector<std::pair<std::string, int64_t>> tree_sizes(const Case& /*c*/) const { return {}; }
  virtual void resize(Case& /*c*/, const std::string& /*size*/, int64_t /*value*/) const {}
  virtual bool has_parts_of(const Case& /*c*/, const Case& /*smaller*/) const { return true; }
  // For hunt, if few of the cases that its parameters' ranges allow are worth running: changes them.
  virtual void redraw(Case& /*c*/, Random& /*random*/) const {}
  // For hunt: draws again what cuDNN's compiled kernels do not depend on. False if the op does not know that.
  virtual bool vary(Case& /*c*/, Random& /*random*/) const { return false; }
  // Further cases that this one stands for, given what its own run showed. Refused ones do not count.
  virtual std::vector<Case> variants(const Case& /*c*/, const Readbacks& /*readbacks*/) const { return {}; }
  // For limits that must hold before a run has shown its readbacks.
  virtual Readbacks most_lenient_readbacks(const Case& /*c*/) const { return {}; }
  // The readbacks in words.
  virtual std::string describe(const Readbacks& /*readbacks*/) const { return {}; }
};

const Schemas& all_ops();
const Op& op_named(std::string_view name);  // throws InputError
Plan plan_of(const Case& c);
// By a function's public or internal name. Null if no op reads it.
const CallReader* reader_for(std::string_view function);
inline const Op& op_of(const Case& c) { return static_cast<const Op&>(*c.schema); }

// The parameters that the ops on images share.
struct ImageParams {
  explicit ImageParams(const Case& c)
      : dtype(c.dtype()), channels_last(c.is("layout", "nhwc")), backward(c.is("pass", "backward")) {}

  DType dtype;
  bool channels_last;
  bool backward;

  Ints strides_for(const Ints& dims) const {
    return channels_last ? channels_last_strides(dims) : dense_strides(dims);
  }
  Layout dense_layout(const Ints& shape) const { return {shape, strides_for(shape)}; }
  // x and y, and for the backward pass dy and dx.
  std::vector<TensorSpec> x_and_y(const Layout& x, const Layout& y) const;
};

// Every input read once and every output written once.
double tensor_bytes(const Case& c);
// The host memory that a case needs while it is checked.
inline double host_bytes_for(const Case& c) { return tensor_bytes(c) + op_of(c).work(c).reference_bytes; }

}  // namespace dnnrepro
