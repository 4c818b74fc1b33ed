#include <cmath>

#include "stand_in/job.hpp"
// The API's declarations come first, to be exported.
#include "ops/softmax/softmax.hpp"

using namespace dnnrepro;
using namespace dnnrepro::stand_in;

namespace {

Case softmax_case(cudnnSoftmaxAlgorithm_t algo, cudnnSoftmaxMode_t mode, cudnnTensorDescriptor_t x,
                  const char* pass) {
  static const Strings algos{"fast", "accurate", "log"};
  return case_for("softmax", x->type,
                  {{"shape", x->dims},
                   {"layout", layout_of(x->dims, x->strides)},
                   {"algo", algos.at(algo)},
                   {"mode", mode == CUDNN_SOFTMAX_MODE_CHANNEL ? "channel" : "instance"},
                   {"pass", pass}});
}

// The call has no x, so the reference cannot serve: dx comes from the stored y, as it does in cuDNN.
Outputs softmax_gradient(const Job& job) {
  const SoftmaxParams p(job.c);
  const bool is_log = p.is_log;
  const Reals y = job.inputs.at("y").values();
  Reals dx = job.inputs.at("dy").values();
  const auto row_of = [&](int64_t i) { return i / (p.length * p.positions) * p.positions + i % p.positions; };
  std::vector<long double> sums(p.rows());
  for (int64_t i = 0; i < std::ssize(y); ++i) sums[row_of(i)] += is_log ? dx[i] : dx[i] * y[i];
  for (int64_t i = 0; i < std::ssize(y); ++i) {
    const auto sum = static_cast<double>(sums[row_of(i)]);
    dx[i] = is_log ? dx[i] - std::exp(y[i]) * sum : y[i] * (dx[i] - sum);
  }
  return {{"dx", {dx}}};
}

}  // namespace

cudnnStatus_t cudnnSoftmaxForward(cudnnHandle_t, cudnnSoftmaxAlgorithm_t algo, cudnnSoftmaxMode_t mode,
                                  const void* alpha, cudnnTensorDescriptor_t x_desc, const void* x,
                                  const void* beta, cudnnTensorDescriptor_t y_desc, void* y) {
  return guarded([&] {
    require_no_blending(alpha, beta, x_desc->type);
    require(*y_desc == *x_desc, "a y like x");
    Job job("cudnnSoftmaxForward", softmax_case(algo, mode, x_desc, "forward"));
    job.bind({{"x", x}, {"y", y}});
    run(std::move(job));
  });
}

cudnnStatus_t cudnnSoftmaxBackward(cudnnHandle_t, cudnnSoftmaxAlgorithm_t algo, cudnnSoftmaxMode_t mode,
                                   const void* alpha, cudnnTensorDescriptor_t y_desc, const void* y,
                                   cudnnTensorDescriptor_t dy_desc, const void* dy, const void* beta,
                                   cudnnTensorDescriptor_t dx_desc, void* dx) {
  return guarded([&] {
    require_no_blending(alpha, beta, y_desc->type);
    require(*dy_desc == *y_desc && *dx_desc == *y_desc, "gradients like y");
    Job job("cudnnSoftmaxBackward", softmax_case(algo, mode, y_desc, "backward"));
    job.bind({{"y", y}, {"dy", dy}, {"dx", dx}});
    job.inputs.insert(job.outputs.extract("y"));
    job.evaluate = softmax_gradient;
    job.linear_in = "dy";
    run(std::move(job));
  });
}
