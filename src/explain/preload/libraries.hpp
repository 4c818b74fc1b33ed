#pragma once

#pragma GCC visibility push(default)
#include <cudnn.h>
#pragma GCC visibility pop
#include <cuda.h>

#include <array>

#include "explain/preload/symbols.hpp"

namespace dnnrepro::watcher {

// What the watcher itself calls in the libraries that the program loaded.

// NOLINTBEGIN(bugprone-macro-parentheses): it declares a member
#define DNNREPRO_FUNCTION(member, name) \
  Function<decltype(name)> member { handle, #name }
// NOLINTEND(bugprone-macro-parentheses)

struct Cudnn {
  void* handle;

  DNNREPRO_FUNCTION(version, cudnnGetVersion);
  DNNREPRO_FUNCTION(status_name, cudnnGetErrorString);
  DNNREPRO_FUNCTION(last_error, cudnnGetLastErrorString);
  DNNREPRO_FUNCTION(get_log, cudnnGetCallback);
  DNNREPRO_FUNCTION(set_log, cudnnSetCallback);
  DNNREPRO_FUNCTION(get_stream, cudnnGetStream);
  DNNREPRO_FUNCTION(create_tensor, cudnnCreateTensorDescriptor);
  DNNREPRO_FUNCTION(destroy_tensor, cudnnDestroyTensorDescriptor);
  DNNREPRO_FUNCTION(get_tensor, cudnnGetTensorNdDescriptor);
  DNNREPRO_FUNCTION(get_filter, cudnnGetFilterNdDescriptor);
  DNNREPRO_FUNCTION(get_convolution, cudnnGetConvolutionNdDescriptor);
  DNNREPRO_FUNCTION(get_convolution_math, cudnnGetConvolutionMathType);
  DNNREPRO_FUNCTION(get_activation, cudnnGetActivationDescriptor);
  DNNREPRO_FUNCTION(get_pooling, cudnnGetPoolingNdDescriptor);
  DNNREPRO_FUNCTION(get_reduction, cudnnGetReduceTensorDescriptor);
  DNNREPRO_FUNCTION(get_ctc, cudnnGetCTCLossDescriptor_v8);
  DNNREPRO_FUNCTION(get_rnn, cudnnGetRNNDescriptor_v8);
  DNNREPRO_FUNCTION(get_rnn_clip, cudnnRNNGetClip_v8);
  DNNREPRO_FUNCTION(get_rnn_data, cudnnGetRNNDataDescriptor);
  DNNREPRO_FUNCTION(get_rnn_weights, cudnnGetRNNWeightParams);
  DNNREPRO_FUNCTION(get_dropout, cudnnGetDropoutDescriptor);
  DNNREPRO_FUNCTION(create, cudnnBackendCreateDescriptor);
  DNNREPRO_FUNCTION(destroy, cudnnBackendDestroyDescriptor);
  DNNREPRO_FUNCTION(get_attribute, cudnnBackendGetAttribute);

  // The watcher's own questions must leave no message behind for the program to find.
  void discard_message() const {
    std::array<char, 8> discarded{};
    last_error(discarded.data(), discarded.size());
  }
};

struct Driver {
  void* handle;

  DNNREPRO_FUNCTION(current_context, cuCtxGetCurrent);
  DNNREPRO_FUNCTION(context_id, cuCtxGetId);  // from CUDA 12
  DNNREPRO_FUNCTION(device, cuCtxGetDevice);
  DNNREPRO_FUNCTION(attribute, cuDeviceGetAttribute);
  DNNREPRO_FUNCTION(pci_address, cuDeviceGetPCIBusId);
  DNNREPRO_FUNCTION(memory_info, cuMemGetInfo_v2);
  DNNREPRO_FUNCTION(pointer_attribute, cuPointerGetAttribute);
  DNNREPRO_FUNCTION(is_capturing, cuStreamIsCapturing);
  DNNREPRO_FUNCTION(exchange_capture_mode, cuThreadExchangeStreamCaptureMode);
  DNNREPRO_FUNCTION(query_stream, cuStreamQuery);
  DNNREPRO_FUNCTION(synchronize_stream, cuStreamSynchronize);
  DNNREPRO_FUNCTION(download, cuMemcpyDtoHAsync_v2);
  DNNREPRO_FUNCTION(pin, cuMemHostRegister_v2);
  DNNREPRO_FUNCTION(device_address, cuMemHostGetDevicePointer_v2);
  DNNREPRO_FUNCTION(load_module, cuModuleLoadData);
  DNNREPRO_FUNCTION(find_kernel, cuModuleGetFunction);
  DNNREPRO_FUNCTION(launch, cuLaunchKernel);
  DNNREPRO_FUNCTION(launch_with, cuLaunchKernelEx);  // every driver for Hopper has it
  DNNREPRO_FUNCTION(create_graph, cuGraphCreate);
  DNNREPRO_FUNCTION(destroy_graph, cuGraphDestroy);
  DNNREPRO_FUNCTION(add_child, cuGraphAddChildGraphNode);
  DNNREPRO_FUNCTION(child_of, cuGraphChildGraphNodeGetGraph);

  // The first form of each, which every driver has. Newer headers give these names to later forms.
  using Node = CUgraphNode;
  using Kernel = CUDA_KERNEL_NODE_PARAMS_v1;
  Function<CUresult(CUgraph, Node*, size_t*)> graph_nodes{handle, "cuGraphGetNodes"};
  Function<CUresult(CUgraph, Node*, size_t*)> graph_roots{handle, "cuGraphGetRootNodes"};
  Function<CUresult(Node, Node*, size_t*)> nodes_after{handle, "cuGraphNodeGetDependentNodes"};
  Function<CUresult(Node, CUgraphNodeType*)> node_type{handle, "cuGraphNodeGetType"};
  Function<CUresult(Node, Kernel*)> kernel_of{handle, "cuGraphKernelNodeGetParams"};
  Function<CUresult(Node*, CUgraph, const Node*, size_t, const Kernel*)> add_kernel{handle,
                                                                                    "cuGraphAddKernelNode"};
  Function<CUresult(Node, const Kernel*)> set_kernel{handle, "cuGraphKernelNodeSetParams"};
  Function<CUresult(Node)> destroy_node{handle, "cuGraphDestroyNode"};
};

#undef DNNREPRO_FUNCTION

}  // namespace dnnrepro::watcher
