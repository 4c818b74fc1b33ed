#include "doctor/rules/support_table.hpp"

#include <fmt/core.h>

#include <map>

#include "doctor/rules/row.hpp"
#include "results/knowledge/files.hpp"

namespace dnnrepro {
namespace {

Source source_in(const TableRow& row) { return {row.text("source"), row.is_true("stated")}; }

SupportTable read_support_table() {
  const TableRow file(knowledge_file("support"),
                      {"sources", "cudnn", "cuda", "architectures", "torch_wheels", "framework_cuda"});
  const TableRow sources(file.node("sources"),
                         {"cuda_driver", "architecture", "turing", "forward_compatibility", "torch"});
  const auto source = [&](const char* name) {
    return source_in(TableRow(sources.node(name), {"source", "stated"}));
  };
  SupportTable table{source("cuda_driver"), source("architecture"), source("turing"),
                     source("forward_compatibility"), source("torch")};
  for (const TableRow& row : file.rows("cudnn", {"versions", "gpus", "source", "stated", "cuda13_driver"}))
    table.cudnn.push_back(
        {row.release("versions").value(), row.gpus().value(), source_in(row), row.number("cuda13_driver")});
  for (const TableRow& row : file.rows("cuda", {"version", "driver", "oldest_gpu"}))
    table.cuda.push_back({row.release("version").value(), row.text("driver"), row.number("oldest_gpu")});
  for (const TableRow& row : file.rows("architectures", {"name", "gpus", "first_cuda", "last_builds"}))
    table.architectures.push_back({row.text("name"), row.gpus().value(), row.release("first_cuda").value(),
                                   row.text_or_empty("last_builds")});
  for (const TableRow& row : file.rows("torch_wheels", {"versions", "cuda", "cudnn", "gpus"}))
    table.torch_wheels.push_back({row.release("versions").value(), row.release("cuda").value(),
                                  row.release("cudnn").value(), row.gpus().value()});
  for (const TableRow& row :
       file.rows("framework_cuda", {"framework", "versions", "cuda", "source", "stated"}))
    table.framework_cuda.push_back({row.text("framework"), row.release("versions").value(),
                                    row.release("cuda").value(), source_in(row)});
  return table;
}

}  // namespace

const SupportTable& support_table() {
  static const SupportTable table = read_support_table();
  return table;
}

const Architecture* architecture_of(int capability) {
  for (const Architecture& row : support_table().architectures) {
    if (row.gpus.holds(capability)) return &row;
  }
  return nullptr;
}

std::string capability_text(int capability) { return fmt::format("{}.{}", capability / 10, capability % 10); }

Strings sub_library_names(int cudnn_major) {
  if (cudnn_major == 8) return {"ops_infer", "ops_train", "cnn_infer", "cnn_train", "adv_infer", "adv_train"};
  if (cudnn_major == 9) {
    return {"graph", "ops", "cnn", "adv", "heuristic", "engines_precompiled", "engines_runtime_compiled"};
  }
  return {};
}

std::string status_named_by(int number) {
  static const std::map<int, const char*> names{
      {1, "NOT_INITIALIZED"},
      {2, "ALLOC_FAILED"},
      {3, "BAD_PARAM"},
      {4, "INTERNAL_ERROR"},
      {6, "ARCH_MISMATCH"},
      {7, "MAPPING_ERROR"},
      {8, "EXECUTION_FAILED"},
      {9, "NOT_SUPPORTED"},
      {11, "RUNTIME_PREREQUISITE_MISSING"},
      {14, "VERSION_MISMATCH"},
      {1001, "NOT_INITIALIZED"},
      {1002, "SUBLIBRARY_VERSION_MISMATCH"},
      {1008, "SUBLIBRARY_LOADING_FAILED"},
      {2000, "BAD_PARAM"},
      {3000, "NOT_SUPPORTED"},
      {3005, "NOT_SUPPORTED_INCOMPATIBLE_CUDA_DRIVER"},
      {3006, "NOT_SUPPORTED_INCOMPATIBLE_CUDART"},
      {3007, "NOT_SUPPORTED_ARCH_MISMATCH"},
      {3008, "NOT_SUPPORTED_RUNTIME_PREREQUISITE_MISSING"},
      {3009, "NOT_SUPPORTED_SUBLIBRARY_UNAVAILABLE"},
      {4000, "INTERNAL_ERROR"},
      {4003, "INTERNAL_ERROR_HOST_ALLOCATION_FAILED"},
      {4004, "INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED"},
      {5000, "EXECUTION_FAILED"},
      {5001, "EXECUTION_FAILED_CUDA_DRIVER"},
      {5002, "EXECUTION_FAILED_CUBLAS"},
      {5003, "EXECUTION_FAILED_CUDART"},
  };
  const auto found = names.find(number);
  return found == names.end() ? "" : found->second;
}

}  // namespace dnnrepro
