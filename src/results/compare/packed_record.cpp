#include "results/compare/packed_record.hpp"

#include <utility>

#include "results/compare/change.hpp"

namespace dnnrepro {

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
  const std::lock_guard lock(mutex_);
  auto& alike =
      commons_[{result.gpu, result.id, result.fingerprint, result.reason + output_hashes_of(result)}];
  const auto same = std::ranges::find_if(alike, [&](const auto& common) { return *common == result; });
  if (same != alike.end()) {
    packed.common = *same;
  } else {
    packed.common = std::make_shared<const Result>(std::move(result));
    alike.push_back(packed.common);
  }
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
