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
  return tensors.empty() ? nullptr : &*std::ranges::max_element(tensors, milder);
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
  const TensorCheck* wrong = first_wrong();
  if (wrong == nullptr) return name_of(observed);
  const bool about_values = contains(Strings{"value", "spread", "non-finite", "invariant"}, wrong->problem);
  return fmt::format("wrong {}{}", wrong->name, about_values ? "" : " " + wrong->problem);
}

}  // namespace dnnrepro
