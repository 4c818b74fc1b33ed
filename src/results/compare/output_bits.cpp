// Finds the GPUs whose deterministic outputs differ from their peers', by the hashes in the records.

#include <fmt/core.h>

#include "results/compare/compare.hpp"

namespace dnnrepro {
namespace {

// Faulty GPUs are rare. Where more nodes than these disagree, it is the case that does not repeat.
constexpr size_t kFewNodes = 2;
constexpr size_t kOneNodeIn = 100;

// cuDNN promises the same bits only for one release on one kind of GPU. The driver compiles some kernels, and
// another dnnrepro may make other calls.
std::string setting_of(const RecordedGpu& machine) {
  const Environment& environment = machine.source->record.environment;
  Strings parts{machine.model, environment.cudnn, environment.cudnn_cuda, environment.driver,
                machine.source->record.version};
  for (const char* name : {"NVIDIA_TF32_OVERRIDE", "CUBLAS_WORKSPACE_CONFIG", "CUDNN_LIB_CONFIG"})
    parts.push_back(environment.variables.contains(name) ? environment.variables.at(name) : "");
  return join(parts, "\n");
}

// A record names only the libraries that its cases needed, so one that it lacks is no difference.
bool differ_in_libraries(const Environment& a, const Environment& b) {
  const auto stem = [](const std::string& name) { return name.substr(0, name.find(".so")); };
  for (const fs::path first : a.libraries) {
    for (const fs::path second : b.libraries) {
      const std::string name = stem(first.filename());
      if (contains(Strings{"libcublasLt", "libnvrtc"}, name) && name == stem(second.filename()) &&
          first.filename() != second.filename())
        return true;
    }
  }
  return false;
}

std::string differing_tensors(const Result& own, const Result& usual) {
  Strings names;
  for (const TensorCheck& tensor : own.tensors) {
    const auto same = std::ranges::find(usual.tensors, tensor.name, &TensorCheck::name);
    if (same == usual.tensors.end() || same->hash != tensor.hash) names.push_back(tensor.name);
  }
  return join(names);
}

void judge_peers(const Comparison& comparison, const std::vector<Pairing*>& peers) {
  const auto source_of = [&](const Pairing* pairing) { return comparison.machines[pairing->machine].source; };
  std::map<std::string, std::vector<Pairing*>> by_bits;
  for (Pairing* pairing : peers) by_bits[output_hashes_of(*pairing->after->common)].push_back(pairing);
  if (by_bits.size() < 2) return;
  const auto commonest =
      std::ranges::max_element(by_bits, {}, [](const auto& entry) { return entry.second.size(); });
  const std::vector<Pairing*>& agreeing = commonest->second;
  std::set<const PackedRecord*> nodes;
  std::set<const PackedRecord*> odd_nodes;
  std::vector<Pairing*> odd;
  for (Pairing* pairing : peers) {
    nodes.insert(source_of(pairing));
    if (output_hashes_of(*pairing->after->common) == commonest->first ||
        differ_in_libraries(source_of(pairing)->record.environment,
                            source_of(agreeing[0])->record.environment))
      continue;
    odd.push_back(pairing);
    odd_nodes.insert(source_of(pairing));
  }
  const bool is_clear = 2 * agreeing.size() > peers.size() &&
                        odd_nodes.size() <= std::max(kFewNodes, nodes.size() / kOneNodeIn);
  for (Pairing* pairing : odd) {
    pairing->bits_vary = !is_clear;
    if (is_clear)
      pairing->differences.push_back(
          {ChangeKind::different_bits,
           fmt::format("other bits in {} than on {} that agree",
                       differing_tensors(*pairing->after->common, *agreeing[0]->after->common),
                       counted(std::ssize(agreeing), "GPU"))});
  }
}

}  // namespace

void find_different_bits(Comparison& comparison) {
  Strings settings;
  std::ranges::transform(comparison.machines, std::back_inserter(settings), setting_of);
  using View = std::string_view;
  std::map<std::tuple<View, View, View, View>, std::vector<Pairing*>> alike;
  for (Pairing& pairing : comparison.pairings) {
    if (pairing.after == nullptr || output_hashes_of(*pairing.after->common).empty()) continue;
    const Result& result = *pairing.after->common;
    alike[{pairing.id, result.fingerprint, result.engine, settings[pairing.machine]}].push_back(&pairing);
  }
  for (const auto& [key, peers] : alike) judge_peers(comparison, peers);
}

}  // namespace dnnrepro
