#include "ops/add/add.hpp"
#include "ops/attention/attention.hpp"
#include "ops/batchnorm/batchnorm.hpp"
#include "ops/conv/conv.hpp"
#include "ops/ctc/ctc.hpp"
#include "ops/graph/graph_op.hpp"
#include "ops/grid_sample/grid_sample.hpp"
#include "ops/pool/pool.hpp"
#include "ops/reduce/reduce.hpp"
#include "ops/rnn/rnn.hpp"
#include "ops/softmax/softmax.hpp"

namespace dnnrepro {

const Schemas& all_ops() {
  // Never destroyed: cases on other threads may point here until the process ends.
  // clang-format off
  static const Schemas& ops = *new Schemas{
      new CtcOp,
      new RnnOp,
      new BatchNormOp,
      new ReduceOp,
      new ConvOp,
      new SoftmaxOp,
      new PoolOp,
      new GridSampleOp,
      new AddOp,
      new AttentionOp,
      new GraphOp,
  };
  // clang-format on
  return ops;
}

const Op& op_named(std::string_view name) {
  Strings names;
  for (const Schema* op : all_ops()) {
    if (op->name() == name) return static_cast<const Op&>(*op);
    names.push_back(op->name());
  }
  reject("'{}' is not an op; {}", printable(name), suggest(name, names));
}

}  // namespace dnnrepro
