#include "doctor/machine/nvidia_smi.hpp"

#include "base/error.hpp"
#include "base/pattern.hpp"
#include "base/process.hpp"

namespace dnnrepro {
namespace {

// CUDA and nvidia-smi number GPUs differently, so it is named by its address.
std::string ask_smi(const Gpu& gpu, const std::string& query) {
  if (gpu.pci.empty()) return {};
  try {
    const Finished asked =
        run_process({"nvidia-smi", "--id=" + gpu.pci, query, "--format=csv,noheader,nounits"}, {}, 5);
    return asked.status == 0 ? asked.out : "";
  } catch (const InputError&) {
    return {};
  }
}

int64_t bytes_in_mebibytes(const std::string& digits) { return std::stoll(digits) << 20; }

}  // namespace

std::optional<GpuMemory> smi_memory(const Gpu& gpu) {
  const auto rows =
      find_matches(ask_smi(gpu, "--query-gpu=memory.free,memory.total"), R"(^(\d{1,9}), (\d{1,9}))");
  if (rows.empty()) return std::nullopt;
  return GpuMemory{bytes_in_mebibytes(rows[0].groups[0]), bytes_in_mebibytes(rows[0].groups[1])};
}

Strings smi_memory_holders(const Gpu& gpu) {
  Strings holders;
  for (const Match& row : find_matches(ask_smi(gpu, "--query-compute-apps=pid,used_memory,process_name"),
                                       R"((\d{1,10}), (?:(\d{1,9})|\[[^\]\n]{1,30}\]), ([^\n]{0,200}))")) {
    const std::string& used = row.groups[1];
    holders.push_back(fmt::format(
        "process {} ({}) holds {}", row.groups[0], row.groups[2],
        used.empty() ? "an unknown amount" : human_bytes(static_cast<double>(bytes_in_mebibytes(used)))));
  }
  return holders;
}

}  // namespace dnnrepro
