#include "results/compare/packed_record.hpp"

#include <type_traits>
#include <utility>

namespace dnnrepro {
namespace {

template <class... Fields>
void add_to_key(std::string& key, const Fields&... fields) {
  const auto add = [&]<class T>(const T& field) {
    if constexpr (std::is_same_v<T, std::string>) {
      add_to_key(key, field.size());
      key += field;
    } else {
      static_assert(std::is_scalar_v<T>);
      key.append(reinterpret_cast<const char*>(&field), sizeof field);
    }
  };
  (add(fields), ...);
}

// Equal for two results that no rule or view of `compare` tells apart, but by their measurements.
std::string sharing_key(const Result& r) {
  std::string key;
  add_to_key(key, r.id, r.title, r.op, r.fingerprint, r.case_json, r.inline_case, r.rerun, r.gpu, r.verdict,
             r.observed, r.reason, r.cause, r.engine, r.runs, r.failed_runs, r.failure.has_value(),
             r.notes.size(), r.variants.size());
  if (r.failure) add_to_key(key, r.failure->call, r.failure->status, r.failure->message);
  for (const std::string& note : r.notes) add_to_key(key, note);
  add_to_key(key, join(r.advice, "\n"));
  for (const Result& variant : r.variants) add_to_key(key, variant.engine, variant.verdict, variant.reason);
  for (const TensorCheck& t : r.tensors) {
    add_to_key(key, t.name, t.problem, t.elements, t.checked, t.wrong, t.vacuous, t.unchecked,
               t.worst.size());
    for (const Element& worst : t.worst) add_to_key(key, worst.index, worst.value, worst.expected);
  }
  return key;
}

}  // namespace

Result PackedResult::unpacked() const {
  Result result = *common;
  result.timing = timing;
  if (timing) result.timing->samples_us.resize(samples);
  for (size_t i = 0; i < errors.size(); ++i) {
    result.tensors[i].error = errors[i].error;
    result.tensors[i].limit = errors[i].limit;
  }
  return result;
}

PackedResult RecordPacker::pack_result(Result result) {
  PackedResult packed{.timing = std::exchange(result.timing, std::nullopt)};
  if (packed.timing) packed.samples = std::exchange(packed.timing->samples_us, Reals()).size();
  packed.errors.reserve(result.tensors.size());
  for (TensorCheck& tensor : result.tensors)
    packed.errors.push_back({std::exchange(tensor.error, 0), std::exchange(tensor.limit, 0)});
  for (Result& variant : result.variants)
    variant = {.verdict = variant.verdict, .reason = variant.reason, .engine = variant.engine};
  std::string key = sharing_key(result);
  const std::lock_guard lock(mutex_);
  std::shared_ptr<const Result>& common = commons_[std::move(key)];
  if (!common) common = std::make_shared<const Result>(std::move(result));
  packed.common = common;
  return packed;
}

PackedRecord RecordPacker::pack(std::string name, Record record) {
  std::vector<Result> results = std::exchange(record.results, {});
  PackedRecord packed{std::move(name), std::move(record)};
  packed.results.reserve(results.size());
  for (Result& result : results) packed.results.push_back(pack_result(std::move(result)));
  return packed;
}

}  // namespace dnnrepro
