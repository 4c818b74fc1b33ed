#include "results/check/result.hpp"

#include <fmt/core.h>

#include "model/case/status.hpp"

namespace dnnrepro {

const Strings& verdict_names() {
  static const Strings names{"pass",  "wrong", "error",   "crash",        "hang",
                             "known", "fixed", "skipped", "inconclusive", "imprecise"};
  return names;
}

bool Result::refused() const { return observed == Verdict::error && failure && is_refusal(failure->status); }

const TensorCheck* Result::worst_tensor() const {
  const auto milder = [](const TensorCheck& a, const TensorCheck& b) {
    return std::pair(!a.ok(), a.ratio()) < std::pair(!b.ok(), b.ratio());
  };
  return tensors.empty() ? nullptr : &*std::max_element(tensors.begin(), tensors.end(), milder);
}

Strings Result::wrong_tensors() const {
  Strings names;
  for (const TensorCheck& tensor : tensors) {
    if (!tensor.ok() && !contains(names, tensor.name)) names.push_back(tensor.name);
  }
  return names;
}

std::string Result::signature() const {
  if (!is_failure(observed)) return {};
  if (failure) {
    return std::string(trim(fmt::format("{} {} {}", name_of(observed), failure->call,
                                        observed == Verdict::error ? status_category(failure->status) : "")));
  }
  // Later outputs are computed from earlier ones, so the first wrong one names the failure.
  for (const TensorCheck& tensor : tensors) {
    if (tensor.ok()) continue;
    const bool about_values = contains(Strings{"value", "spread", "non-finite", "invariant"}, tensor.problem);
    return fmt::format("wrong {}{}", tensor.name, about_values ? "" : " " + tensor.problem);
  }
  return name_of(observed);
}

}  // namespace dnnrepro
