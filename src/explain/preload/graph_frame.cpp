#include "explain/preload/graph_frame.hpp"

#include <optional>

namespace dnnrepro::watcher {
namespace {

struct Frame {
  CUgraphNode mark = nullptr;
  CUgraphNode own = nullptr;
  CUgraphNode scan = nullptr;
};

bool has_nodes(const Driver& driver, CUgraph graph, size_t wanted) {
  size_t count = 0;
  return driver.graph_nodes(graph, nullptr, &count) == CUDA_SUCCESS && count == wanted;
}

// The graph may be a copy of the one that was framed, so a frame is known by its shape.
std::optional<Frame> frame_of(const Driver& driver, CUgraph graph) {
  const auto finds = [&](const auto& list, auto within, CUgraphNode& node, CUgraphNodeType wanted) {
    size_t count = 1;
    CUgraphNodeType type{};
    return list(within, &node, &count) == CUDA_SUCCESS && count == 1 &&
           driver.node_type(node, &type) == CUDA_SUCCESS && type == wanted;
  };
  Frame frame;
  if (has_nodes(driver, graph, 3) &&
      finds(driver.graph_roots, graph, frame.mark, CU_GRAPH_NODE_TYPE_KERNEL) &&
      finds(driver.nodes_after, frame.mark, frame.own, CU_GRAPH_NODE_TYPE_GRAPH) &&
      finds(driver.nodes_after, frame.own, frame.scan, CU_GRAPH_NODE_TYPE_KERNEL))
    return frame;
  return std::nullopt;
}

bool add_frame(const Gpu& gpu, CUgraph graph, CUgraph own, const Scan& scan) {
  const Driver& driver = gpu.driver();
  const Gpu::Kernels kernels(gpu, scan);
  Frame frame;
  if (driver.add_kernel(&frame.mark, graph, nullptr, 0, &kernels.mark) == CUDA_SUCCESS &&
      driver.add_child(&frame.own, graph, &frame.mark, 1, own) == CUDA_SUCCESS &&
      driver.add_kernel(&frame.scan, graph, &frame.own, 1, &kernels.scan) == CUDA_SUCCESS)
    return true;
  for (CUgraphNode node : {frame.own, frame.mark}) {
    if (node != nullptr) driver.destroy_node(node);
  }
  return false;
}

// The tensors that the scan knows of may be gone.
void make_scan_read_nothing(const Driver& driver, CUgraphNode node) {
  Driver::Kernel kernel{};
  if (driver.kernel_of(node, &kernel) != CUDA_SUCCESS) return;
  Scan scan = *static_cast<const Scan*>(kernel.kernelParams[0]);
  scan.region_count = 0;
  void* argument = &scan;
  kernel.kernelParams = &argument;
  driver.set_kernel(node, &kernel);
}

}  // namespace

Framed populate_framed(const Gpu* gpu, CUgraph graph, const Scan& scan, const GraphCall& populate) {
  CUgraph own = nullptr;
  if (gpu == nullptr || !has_nodes(gpu->driver(), graph, 0) ||
      gpu->driver().create_graph(&own, 0) != CUDA_SUCCESS)
    return {populate(graph), false};
  const cudnnStatus_t status = populate(own);
  const bool is_framed = status == CUDNN_STATUS_SUCCESS && add_frame(*gpu, graph, own, scan);
  gpu->driver().destroy_graph(own);
  return {status == CUDNN_STATUS_SUCCESS && !is_framed ? populate(graph) : status, is_framed};
}

Framed update_framed(const Driver* driver, const Gpu* gpu, CUgraph graph, const Scan& scan,
                     const GraphCall& update) {
  const std::optional<Frame> frame = driver != nullptr ? frame_of(*driver, graph) : std::nullopt;
  CUgraph own = nullptr;
  if (!frame || driver->child_of(frame->own, &own) != CUDA_SUCCESS) return {update(graph), false};
  const cudnnStatus_t status = update(own);
  if (status != CUDNN_STATUS_SUCCESS) return {status, false};
  if (gpu != nullptr) {
    const Gpu::Kernels kernels(*gpu, scan);
    if (driver->set_kernel(frame->mark, &kernels.mark) == CUDA_SUCCESS &&
        driver->set_kernel(frame->scan, &kernels.scan) == CUDA_SUCCESS)
      return {status, true};
  }
  make_scan_read_nothing(*driver, frame->scan);
  return {status, false};
}

}  // namespace dnnrepro::watcher
