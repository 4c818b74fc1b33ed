#!/usr/bin/env python3
"""Runs a stack of convolutions in ONNX Runtime, with the value of cudnn_conv_algo_search that is given."""

import sys

import numpy as np
import onnx
import onnxruntime

LAYERS, CHANNELS, STEPS = 8, 128, 600
SHAPE = (16, CHANNELS, 56, 56)


def model() -> bytes:
    random = np.random.default_rng(0)
    nodes, weights = [], []
    for layer in range(LAYERS):
        for name, shape in ((f"w{layer}", (CHANNELS, CHANNELS, 3, 3)), (f"b{layer}", (CHANNELS,))):
            weights.append(
                onnx.numpy_helper.from_array(random.normal(0, 0.03, shape).astype(np.float32), name)
            )
        inputs = [f"x{layer}", f"w{layer}", f"b{layer}"]
        nodes.append(onnx.helper.make_node("Conv", inputs, [f"x{layer + 1}"], pads=[1] * 4))
    x, y = (onnx.helper.make_tensor_value_info(f"x{i}", onnx.TensorProto.FLOAT, SHAPE) for i in (0, LAYERS))
    graph = onnx.helper.make_graph(nodes, "stack", [x], [y], weights)
    made = onnx.helper.make_model(graph, opset_imports=[onnx.helper.make_opsetid("", 17)], ir_version=9)
    return bytes(made.SerializeToString())


if __name__ == "__main__":
    onnxruntime.preload_dlls()
    provider = ("CUDAExecutionProvider", {"cudnn_conv_algo_search": sys.argv[1]})
    session = onnxruntime.InferenceSession(model(), providers=[provider])
    binding = session.io_binding()
    images = np.random.default_rng(1).standard_normal(SHAPE, np.float32)
    binding.bind_ortvalue_input("x0", onnxruntime.OrtValue.ortvalue_from_numpy(images, "cuda"))
    binding.bind_output(f"x{LAYERS}", "cuda")
    for _ in range(STEPS):
        session.run_with_iobinding(binding)
    print("finished")
