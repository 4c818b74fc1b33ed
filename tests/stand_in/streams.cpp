// The driver's streams, graphs, modules and pinned memory, as far as the watcher uses them. All work is done
// at once, unless it is recorded.
#pragma GCC visibility push(default)
#include <cuda.h>
#pragma GCC visibility pop

#include <algorithm>
#include <atomic>
#include <list>
#include <string_view>
#include <utility>

#include "explain/preload/kernels.hpp"
#include "stand_in/device.hpp"
#include "stand_in/settings.hpp"

// A graph is a chain, so its nodes are in the order in which they run.
struct CUgraphNode_st {  // NOLINT(readability-identifier-naming)
  CUgraph graph;
  std::function<void()> work;
  CUgraph child = nullptr;
};
struct CUgraph_st {  // NOLINT(readability-identifier-naming)
  std::list<CUgraphNode_st> nodes;
  bool has_its_instantiated_nodes = false;
};

namespace dnnrepro::stand_in {
namespace {

using namespace watcher;

thread_local CUgraph recording = nullptr;
std::atomic<bool> kernels_wait;

CUresult stream_status() { return static_cast<CUresult>(context_error()); }

// A real launch succeeds until the host has heard of a fault, so this one says nothing of it.
std::function<void()> kernel_call(CUfunction function, unsigned blocks, void** arguments) {
  const auto unless_dead = [](auto run) {
    return [run] {
      simulated_nanoseconds = 1 + static_cast<Word>(1e3 * microseconds_spent());
      if (stream_status() == CUDA_SUCCESS) run();
    };
  };
  if (function == reinterpret_cast<CUfunction>(&scan_call))
    return unless_dead([scan = *static_cast<const Scan*>(arguments[0]), blocks] {
      for (simulated_block = 0; simulated_block < blocks; ++simulated_block) scan_call(scan);
    });
  return unless_dead(
      [progress = *static_cast<Progress**>(arguments[0]), ordinal = *static_cast<Word*>(arguments[1]),
       in_graph = *static_cast<bool*>(arguments[2])] { mark_begun(progress, ordinal, in_graph); });
}

CUresult list_nodes(CUgraph graph, size_t most, CUgraphNode* nodes, size_t* count) {
  *count = std::min(most, graph->nodes.size());
  auto node = graph->nodes.begin();
  for (size_t i = 0; nodes != nullptr && i < *count; ++i) nodes[i] = &*node++;
  return CUDA_SUCCESS;
}

CUresult append(CUgraphNode* added, const CUgraphNode_st& node) {
  node.graph->has_its_instantiated_nodes = false;
  *added = &node.graph->nodes.emplace_back(node);
  return CUDA_SUCCESS;
}

}  // namespace

bool is_capturing() { return recording != nullptr; }
void record(std::function<void()> work) { recording->nodes.push_back({recording, std::move(work)}); }

bool record_into(void* graph, bool replaces, const std::function<void()>& calls) {
  auto* own = static_cast<CUgraph>(graph);
  if (own->nodes.size() != (replaces ? 1 : 0)) return false;
  own->nodes.clear();
  recording = own;
  calls();
  recording = nullptr;
  return true;
}

}  // namespace dnnrepro::stand_in

using namespace dnnrepro::stand_in;
using namespace dnnrepro::watcher;

CUresult cuStreamBeginCapture(CUstream /*stream*/, CUstreamCaptureMode /*mode*/) {
  return cuGraphCreate(&recording, 0);
}

CUresult cuStreamEndCapture(CUstream /*stream*/, CUgraph* graph) {
  if (graph != nullptr) *graph = recording;
  return std::exchange(recording, nullptr) != nullptr ? CUDA_SUCCESS : CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
}

CUresult cuStreamIsCapturing(CUstream /*stream*/, CUstreamCaptureStatus* status) {
  *status = is_capturing() ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE;
  return CUDA_SUCCESS;
}

// As on a GPU, this spoils a recording.
CUresult cuStreamSynchronize(CUstream /*stream*/) {
  return std::exchange(recording, nullptr) != nullptr ? CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED
                                                      : stream_status();
}

CUresult cuStreamQuery(CUstream stream) { return cuStreamSynchronize(stream); }
CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode* /*mode*/) { return CUDA_SUCCESS; }

CUresult cuMemcpyDtoHAsync(void* to, CUdeviceptr from, size_t bytes, CUstream /*stream*/) {
  return cuMemcpyDtoH(to, from, bytes);
}

CUresult cuMemHostRegister(void* /*memory*/, size_t /*bytes*/, unsigned /*flags*/) { return stream_status(); }

CUresult cuMemHostGetDevicePointer(CUdeviceptr* address, void* memory, unsigned /*flags*/) {
  *address = reinterpret_cast<CUdeviceptr>(memory);
  return CUDA_SUCCESS;
}

CUresult cuPointerGetAttribute(void* type, CUpointer_attribute /*attribute*/, CUdeviceptr address) {
  if (!is_device_memory(at<void>(address), 1)) return CUDA_ERROR_INVALID_VALUE;
  *static_cast<unsigned*>(type) = CU_MEMORYTYPE_DEVICE;
  return CUDA_SUCCESS;
}

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  const std::string_view ptx = static_cast<const char*>(image);
  const auto has = [&](const char* text) { return ptx.find(text) != std::string_view::npos; };
  kernels_wait = has("\tgriddepcontrol.wait;") && !has("/* griddepcontrol");
  const bool is_for_hopper = has(".version 7.8\n.target sm_90\n");
  if (!has(".entry scan_call") || !has(".entry mark_begun") || (kernels_wait && !is_for_hopper) ||
      (is_for_hopper && settings().capability < 90))
    return CUDA_ERROR_INVALID_PTX;
  *module = nullptr;
  return stream_status();
}

// The only kernels are the watcher's.
CUresult cuModuleGetFunction(CUfunction* function, CUmodule /*module*/, const char* name) {
  *function = name == std::string_view("scan_call") ? reinterpret_cast<CUfunction>(&scan_call)
                                                    : reinterpret_cast<CUfunction>(&mark_begun);
  return CUDA_SUCCESS;
}

CUresult cuLaunchKernel(CUfunction function, unsigned blocks, unsigned, unsigned, unsigned, unsigned,
                        unsigned, unsigned, CUstream, void** arguments, void**) {
  const std::function<void()> call = kernel_call(function, blocks, arguments);
  is_capturing() ? record(call) : call();
  return CUDA_SUCCESS;
}

// A kernel that starts early and does not wait would read what is not yet written.
CUresult cuLaunchKernelEx(const CUlaunchConfig* config, CUfunction function, void** arguments,
                          void** /*extra*/) {
  if (!kernels_wait) return CUDA_ERROR_NOT_SUPPORTED;
  return cuLaunchKernel(function, config->gridDimX, 1, 1, 1, 1, 1, 0, config->hStream, arguments, nullptr);
}

// Graphs are never freed, and one is its own executable form.
CUresult cuGraphCreate(CUgraph* graph, unsigned /*flags*/) {
  *graph = new CUgraph_st;
  return CUDA_SUCCESS;
}

CUresult cuGraphDestroy(CUgraph /*graph*/) { return CUDA_SUCCESS; }

CUresult cuGraphAddChildGraphNode(CUgraphNode* added, CUgraph graph, const CUgraphNode* /*after*/,
                                  size_t /*count*/, CUgraph child) {
  return append(added,
                {graph, [child] { cuGraphLaunch(reinterpret_cast<CUgraphExec>(child), nullptr); }, child});
}

CUresult cuGraphChildGraphNodeGetGraph(CUgraphNode node, CUgraph* child) {
  *child = node->child;
  return CUDA_SUCCESS;
}

// As on a GPU, a node that was removed and added again is not the same node.
CUresult cuGraphExecUpdate(CUgraphExec /*executable*/, CUgraph graph,
                           CUgraphExecUpdateResultInfo* /*result*/) {
  return graph->has_its_instantiated_nodes ? CUDA_SUCCESS : CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE;
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec* executable, CUgraph graph, unsigned long long /*flags*/) {
  graph->has_its_instantiated_nodes = true;
  *executable = reinterpret_cast<CUgraphExec>(graph);
  return CUDA_SUCCESS;
}

CUresult cuGraphLaunch(CUgraphExec executable, CUstream /*stream*/) {
  for (const CUgraphNode_st& node : reinterpret_cast<CUgraph>(executable)->nodes) {
    if (stream_status() == CUDA_SUCCESS) node.work();
  }
  return CUDA_SUCCESS;
}

CUresult cuGraphGetNodes(CUgraph graph, CUgraphNode* nodes, size_t* count) {
  return list_nodes(graph, SIZE_MAX, nodes, count);
}

CUresult cuGraphGetRootNodes(CUgraph graph, CUgraphNode* nodes, size_t* count) {
  return list_nodes(graph, 1, nodes, count);
}

CUresult cuGraphNodeGetType(CUgraphNode node, CUgraphNodeType* type) {
  *type = node->child != nullptr ? CU_GRAPH_NODE_TYPE_GRAPH : CU_GRAPH_NODE_TYPE_KERNEL;
  return CUDA_SUCCESS;
}

CUresult cuGraphDestroyNode(CUgraphNode node) {
  node->graph->has_its_instantiated_nodes = false;
  node->graph->nodes.remove_if([&](const CUgraphNode_st& each) { return &each == node; });
  return CUDA_SUCCESS;
}

// The first form of each of these, whose name the headers give to a later one.
#undef cuGraphNodeGetDependentNodes
#undef cuGraphKernelNodeSetParams
#undef cuGraphAddKernelNode
#pragma GCC visibility push(default)
extern "C" {

CUresult cuGraphNodeGetDependentNodes(CUgraphNode node, CUgraphNode* nodes, size_t* count) {
  auto& all = node->graph->nodes;
  const auto next = ++std::ranges::find(all, node, [](CUgraphNode_st& each) { return &each; });
  *count = next == all.end() ? 0 : 1;
  if (nodes != nullptr && *count == 1) *nodes = &*next;
  return CUDA_SUCCESS;
}

CUresult cuGraphKernelNodeSetParams(CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS_v1* kernel) {
  node->work = kernel_call(kernel->func, kernel->gridDimX, kernel->kernelParams);
  return CUDA_SUCCESS;
}

CUresult cuGraphAddKernelNode(CUgraphNode* added, CUgraph graph, const CUgraphNode* /*after*/,
                              size_t /*count*/, const CUDA_KERNEL_NODE_PARAMS_v1* kernel) {
  return append(added, {graph, kernel_call(kernel->func, kernel->gridDimX, kernel->kernelParams)});
}
}
#pragma GCC visibility pop
