#pragma once

#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "model/case/load.hpp"
#include "ops/op.hpp"
#include "results/check/outputs.hpp"
#include "results/check/verdict.hpp"

namespace dnnrepro::test {

// A case whose outputs hold the reference's own values.
struct Checked {
  explicit Checked(const std::string& yaml, Readbacks known = {})
      : c(parse_cases(yaml, all_ops()).at(0)), readbacks(std::move(known)), tensors(generate_inputs(c)) {
    compute_from(generate_inputs(c));
  }

  void compute_from(const Tensors& inputs) {
    const std::vector<TensorSpec> specs = tensors_of(c);
    for (const Expected& expected : op_of(c).reference(c, inputs, nullptr)) {
      const TensorSpec& spec = *find_tensor(specs, expected.name);
      const Tensor output(spec.type, spec.layout);
      output.write(0, expected.values(output.count()).all());
      tensors.insert_or_assign(spec.name, output);
    }
  }

  Reference reference() const { return op_of(c).reference(c, tensors, &readbacks); }

  Verdict verdict() const {
    OutputChecker checker(c, tensors);
    Result result;
    for (const Expected& expected : reference())
      result.tensors.push_back(checker.check_beside_known(expected, readbacks));
    observe(result, c);
    return result.observed;
  }

  // With the first element of one output changed.
  Verdict verdict_with(const std::string& name, const std::function<double(double)>& change) const {
    const double right = tensors.at(name).at(0);
    tensors.at(name).set(0, change(right));
    const Verdict found = verdict();
    tensors.at(name).set(0, right);
    return found;
  }

  Case c;
  Readbacks readbacks;
  Tensors tensors;
};

}  // namespace dnnrepro::test
