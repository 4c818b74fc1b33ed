#include "stand_in/job.hpp"

using namespace dnnrepro;
using namespace dnnrepro::stand_in;

cudnnStatus_t cudnnAddTensor(cudnnHandle_t, const void* alpha, cudnnTensorDescriptor_t bias_desc,
                             const void* bias, const void* beta, cudnnTensorDescriptor_t x_desc, void* x) {
  return guarded([&] {
    Job job("cudnnAddTensor", case_for("add", x_desc->type,
                                       {{"shape", x_desc->dims},
                                        {"bias", bias_desc->dims},
                                        {"layout", layout_of_both(*x_desc, *bias_desc)},
                                        {"alpha", read_scalar(alpha, x_desc->type)},
                                        {"beta", read_scalar(beta, x_desc->type)}}));
    job.bind({{"bias", bias}, {"x", x}, {"y", x}});
    run(std::move(job));
  });
}
