#include "check/observed.hpp"

#include <nlohmann/json.hpp>

#include "case/read_case.hpp"
#include "ops/op.hpp"

namespace dnnrepro {

Case with_seed_of(Case c, const Result& result) {
  c.params["seed"] = case_from_json(Json::parse(result.case_json), all_ops()).seed();
  normalise(c);
  return c;
}

Case as_observed(const Case& c, const Result& result) {
  const auto failed = std::find_if(result.variants.begin(), result.variants.end(),
                                   [&](const Result& v) { return v.rerun == result.rerun; });
  if (failed == result.variants.end()) return with_seed_of(c, result);
  Case pinned = case_from_json(Json::parse(failed->case_json), all_ops());
  pinned.id = failed->id;
  pinned.title = c.title;
  return pinned;
}

}  // namespace dnnrepro
