#pragma once

#include "model/plan/engine.hpp"
#include "model/plan/readbacks.hpp"
#include "reference/numeric/sums.hpp"

namespace dnnrepro {

// Whether the engine holds operands and results of this type in f16, whose range is far smaller.
inline bool narrows_to_f16(const EngineNotes& notes, DType storage) {
  return notes.converts_inputs && storage == DType::f32;
}

// For Expected::tail. Winograd's error is largest at a tile's last row and column, where it reaches 20 times
// its root mean square.
inline constexpr double kWinogradTail = 6;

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
    bool suits_winograd = false;  // a filter of several taps, with no stride or dilation
    // For the wide limit: the narrowest type that parts of a sum may be kept in.
    std::optional<DType> parts{};
  };

  ProductNoise(Problem problem, const EngineNotes& notes, const Texture& left, const Texture& right);

  double operator()(Sum products) const;
  // In the accumulator, or in a narrower type that the engine keeps the sum or its parts in.
  bool may_overflow(const Sum& products) const;

 private:
  double of_fft(const Sum& products) const;
  double of_winograd(const Sum& products, int tile) const;
  double transform_scale(const Sum& products) const;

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
