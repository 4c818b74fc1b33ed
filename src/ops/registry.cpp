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
  if (const auto* op = find_by(all_ops(), &Schema::name, name)) return static_cast<const Op&>(**op);
  reject("'{}' is not an op; {}", printable(name), suggest(name, map_each(all_ops(), &Schema::name)));
}

const CallReader* reader_for(std::string_view function) {
  static const auto table = [] {
    std::map<std::string_view, CallReader> all;
    for (const Schema* op : all_ops()) {
      for (const CallReader& reader : static_cast<const Op*>(op)->readers()) {
        all.emplace(reader.function, reader);
        if (!reader.internal_name.empty()) all.emplace(reader.internal_name, reader);
      }
    }
    return all;
  }();
  const auto found = table.find(function);
  return found == table.end() ? nullptr : &found->second;
}

}  // namespace dnnrepro
