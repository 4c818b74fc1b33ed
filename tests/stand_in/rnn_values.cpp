#include "stand_in/rnn_values.hpp"

#include "ops/rnn/dropout.hpp"
#include "ops/rnn/network.hpp"
#include "ops/rnn/survey.hpp"

namespace dnnrepro::stand_in {
namespace {

class HalfAccumulator : public Arithmetic {
 public:
  void product(const Product& p) const override {
    const auto at = [](const MatrixView& m, int64_t row, int64_t column) {
      return m.transposed ? m.data[column * m.stride + row] : m.data[row * m.stride + column];
    };
    for (int64_t i = 0; i < p.rows * p.columns; ++i) {
      double sum = 0;
      for (int64_t k = 0; k < p.depth; ++k) {
        const double term = at(p.left, i / p.columns, k) * at(p.right, k, i % p.columns);
        if (term != 0) sum = round_to(DType::f16, sum + term);
      }
      p.out[i / p.columns * p.out_stride + i % p.columns] = sum;
    }
  }
};

void draw_masks(Job& job, uint64_t draw) {
  const RnnShape s(job.c);
  const double probability = job.makes("keep_all") ? 0 : job.c.real("dropout");
  const int64_t shift = job.makes("mask_off_by_one") ? 1 : 0;
  for (int64_t run = 0; s.drops && run + s.directions < s.runs(); ++run) {
    const Tensor mask(DType::boolean, Layout({s.time, s.batch, s.directions * s.output}));
    const int64_t period = job.makes("one_mask_for_all_steps") ? mask.count() / s.time : mask.count();
    for (int64_t i = 0; i < mask.count(); ++i)
      mask.set(i, random_fraction(random_bits(draw, run), i % period + shift) >= probability ? 1 : 0);
    job.inputs.emplace(mask_name(run / s.directions, run % s.directions), mask);
  }
  if (job.makes("missing_scale")) job.c.params["dropout"] = 0.0;
}

}  // namespace

Outputs rnn_values(Job job, uint64_t draw) {
  const RnnShape s(job.c);
  draw_masks(job, draw);
  if (job.makes("swap_gates") && s.gates > 1) {
    alter_input(job, "weight_hh_l0", [&](Reals& values) {
      const int64_t gate = s.hidden * s.output;
      std::swap_ranges(values.begin(), values.begin() + gate, values.begin() + gate);
    });
  }
  if (job.makes("drop_last")) {
    Ints lengths = job.c.integers("lengths", s.batch);
    lengths.back() = std::max<int64_t>(0, lengths.back() - 1);
    job.c.params["lengths"] = lengths;
  }
  Outputs outputs;
  for (auto& [name, values] : job.makes("half_accumulate") ? run_network(job.c, job.inputs, HalfAccumulator())
                              : job.makes("upper_slope")
                                  ? run_network(job.c, job.inputs, UpperSlopeArithmetic())
                                  : run_network(job.c, job.inputs, Arithmetic()))
    outputs[name].values = std::move(values);
  return outputs;
}

}  // namespace dnnrepro::stand_in
