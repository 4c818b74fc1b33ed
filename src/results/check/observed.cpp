#include "results/check/observed.hpp"

#include <nlohmann/json.hpp>

#include "model/case/read_case.hpp"
#include "ops/op.hpp"

namespace dnnrepro {
namespace {

Case case_of(const Result& result) {
  const Json value = Json::parse(result.case_json, nullptr, false);
  if (!value.is_object())
    reject("the record is damaged: its result for {} has no case", printable(result.id));
  return case_from_json(value, all_ops());
}

}  // namespace

Case with_seed_of(Case c, const Result& result) {
  c.params["seed"] = case_of(result).seed();
  normalise(c);
  return c;
}

Case as_observed(const Case& c, const Result& result) {
  const Result* failed = find_by(result.variants, &Result::rerun, result.rerun);
  if (failed == nullptr) return with_seed_of(c, result);
  Case pinned = case_of(*failed);
  pinned.id = failed->id;
  pinned.title = c.title;
  return as_observed(pinned, *failed);
}

}  // namespace dnnrepro
