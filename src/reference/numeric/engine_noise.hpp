#pragma once

#include "model/plan/engine.hpp"
#include "model/plan/readbacks.hpp"
#include "reference/numeric/sums.hpp"

namespace dnnrepro {

// How an engine of the graph API computes, from its notes and from what those are known to leave out.
struct EngineArithmetic {
  EngineNotes notes;
  // If this is an unmeasured cuDNN, and the engine's number hides something in a measured one: the notes
  // with that added, and the reason to doubt a pass under them.
  std::optional<EngineNotes> possible_notes{};
  std::string doubt{};
};

// `lone_node` is the kind of the graph's only node, or empty if it has more.
EngineArithmetic engine_arithmetic(const Readbacks& readbacks, const std::string& graph,
                                   const std::string& lone_node);

// Whether the engine holds operands and results of this type in f16, whose range is far smaller.
inline bool narrows_to_f16(const EngineNotes& notes, DType storage) {
  return notes.converts_inputs && storage == DType::f32;
}

// For Expected::tail.
double tail_of(const EngineNotes& notes);

// The noise of an output whose every element is a sum of products of two tensors' elements.
class ProductNoise {
 public:
  struct Problem {
    DType storage;
    DType accumulator;
    double terms = 0;  // of an element away from the edges
    Ints kernel{};
    int64_t positions = 1;     // of one image
    double images = 1;         // whose products an engine adds up after its transform
    int64_t partial_sums = 1;  // that an engine with narrow sums stores
    bool tiles_overlap = false;
  };

  ProductNoise(Problem problem, const EngineNotes& notes, const Texture& left, const Texture& right);

  double operator()(Sum products) const;
  // In the accumulator, or in a narrower type that the engine keeps the sum or its parts in.
  bool may_overflow(const Sum& products) const;

 private:
  double of_transform(const Sum& products) const;

  Problem problem_;
  EngineNotes notes_;
  DType held_in_;
  bool narrows_;
  bool repetitive_;
  bool coherent_;
  double typical_norm_;
  double underflow_ = 0;  // of one term, where operands are narrowed to f16
};

}  // namespace dnnrepro
