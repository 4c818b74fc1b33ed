#!/usr/bin/env python3
"""PyTorch programs that fail, or get a wrong result. The argument names one."""

import ctypes
import importlib
import sys
import time
import types
from typing import Any

import torch
from torch import nn


def ctc_loss(logits: torch.Tensor, labels: torch.Tensor, label_lengths: list[int]) -> torch.Tensor:
    steps, batch, _ = logits.shape
    arguments = logits.log_softmax(2), labels.int(), [steps] * batch, label_lengths
    # PyTorch quietly uses its own kernel unless the labels are int32 on the host and no input is short.
    assert torch._use_cudnn_ctc_loss(*arguments, 0), "this PyTorch would not call cuDNN"
    return nn.functional.ctc_loss(*arguments)


def require_finite(result: torch.Tensor, step: int) -> None:
    if not result.isfinite().all():
        raise FloatingPointError(f"the result of step {step} is not finite")


def ctc_batch() -> None:
    batch = 65536
    logits = torch.randn(10, batch, 5, device="cuda", requires_grad=True)
    print(ctc_loss(logits, torch.randint(1, 5, (2 * batch,)), [2] * batch).item())


def nan_into_attention() -> None:
    q, k, v = (torch.randn(2, 4, 256, 64, device="cuda", dtype=torch.bfloat16) for _ in range(3))
    for step in range(6):
        if step == 4:
            k[1, 2, 17, 5] = torch.nan
        with torch.nn.attention.sdpa_kernel(torch.nn.attention.SDPBackend.CUDNN_ATTENTION):
            y = nn.functional.scaled_dot_product_attention(q.requires_grad_(), k, v, is_causal=True)
        y.sum().backward()
        require_finite(y, step)


def long_lstm() -> None:
    model = nn.LSTM(4, 16).cuda()
    with torch.no_grad():
        print(model(torch.randn(65536, 2, 4, device="cuda"))[0].mean().item())


def survived_refusal() -> None:
    try:
        long_lstm()
    except RuntimeError:
        print("skipping a recording that is too long")
    ctc_batch()


def empty_label() -> None:
    """The first sample is silence. Its loss is wrong, and nothing says so."""
    logits = torch.randn(50, 2, 3000, device="cuda", requires_grad=True)
    loss = ctc_loss(logits, torch.randint(1, 3000, (13,)), [0, 13])
    loss.backward()
    print(loss.item())


def transposed() -> None:
    with torch.no_grad():
        images = torch.full((2, 8, 16, 16), torch.nan, device="cuda")
        require_finite(nn.ConvTranspose2d(8, 8, 4, stride=2).cuda()(images).mean(), 0)


def nan_input() -> None:
    first, second = nn.Conv2d(3, 16, 3, bias=False).cuda(), nn.Conv2d(16, 16, 3).cuda()
    optimizer = torch.optim.SGD([*first.parameters(), *second.parameters()], lr=0.01)
    for step in range(10):
        images = torch.randn(4, 3, 16, 16, device="cuda")
        if step == 5:
            images[2] = 0  # A blank image has no deviation, so the division below is 0 / 0.
        features = first(images)
        loss = second(features / features.std((1, 2, 3), keepdim=True)).square().mean()
        require_finite(loss, step)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()


def overflow() -> None:
    """The last images still fit f16, and their sums reach about 150,000."""
    model = nn.Conv2d(64, 64, 3, bias=False).to("cuda", torch.float16)
    nn.init.uniform_(model.weight, 0, 0.1)
    for step in range(5):
        images = torch.rand(2, 64, 16, 16, device="cuda", dtype=torch.float16) * 10**step
        require_finite(model(images), step)


def tokens_of(step: int, vocabulary: int) -> torch.Tensor:
    tokens = torch.randint(0, vocabulary, (4, 1, 32))
    if step == 3:
        tokens[1, 0, 7] = vocabulary
    return tokens.cuda()


def embedding_conv() -> None:
    embedding, conv = nn.Embedding(100, 64).cuda(), nn.Conv2d(1, 16, (3, 64)).cuda()
    for step in range(6):
        words = embedding(tokens_of(step, 100))
        time.sleep(0.2)  # The lookup has faulted by then, and the next launch is cuDNN's.
        print(conv(words).mean().item())


def embedding_lstm() -> None:
    """With no pause, the fault may surface before, in or after the call to cuDNN."""
    embedding, lstm = nn.Embedding(100, 64).cuda(), nn.LSTM(64, 32).cuda()
    state = torch.zeros(1, 32, 32, device="cuda")
    for step in range(6):
        words = embedding(tokens_of(step, 100)[:, 0])
        print(lstm(words, (state, state))[0].mean().item())


def stray_write() -> None:
    """One store goes far astray, which no thread waits for. The GPU is behind, so cuDNN's call is queued."""
    conv, x = nn.Conv2d(8, 8, 3, bias=False).cuda(), torch.randn(2, 8, 16, 16, device="cuda")
    layout = {
        "shape": (2,),
        "strides": (1 << 40,),
        "typestr": "<f4",
        "data": (x.data_ptr(), False),
        "version": 2,
    }
    stray = torch.as_tensor(types.SimpleNamespace(__cuda_array_interface__=layout), device="cuda")
    for step in range(20):
        torch.cuda._sleep(20_000_000)
        (stray if step == 15 else x[0, 0, :2, 0]).fill_(1)
        print(conv(x).mean().item())


def label_out_of_range() -> None:
    """The alphabet has 37 letters, and the model has no class to spare for the blank."""
    model = nn.Linear(16, 37).cuda()
    for step in range(8):
        labels = torch.randint(1, 37, (20,))
        if step == 4:
            labels[13] = 37
        loss = ctc_loss(model(torch.randn(30, 4, 16, device="cuda")), labels, [5] * 4)
        loss.backward()
        require_finite(loss, step)


class Cudnn:
    """Direct calls to PyTorch's cuDNN, as an extension makes them, for mistakes that PyTorch avoids."""

    FLOAT, HALF = 0, 2

    def __init__(self) -> None:
        torch.backends.cudnn.version()  # Once PyTorch has loaded its copy, the bare name finds that one.
        self.library = ctypes.CDLL("libcudnn.so.9")
        self.handle = self.create("")

    def call(self, name: str, *arguments: Any) -> None:
        values = [ctypes.c_void_p(a.data_ptr()) if isinstance(a, torch.Tensor) else a for a in arguments]
        if status := getattr(self.library, name)(*values):
            raise RuntimeError(f"{name} gave status {status}")

    def create(self, kind: str) -> ctypes.c_void_p:
        made = ctypes.c_void_p()
        self.call(f"cudnnCreate{kind}", ctypes.byref(made))
        return made

    def describe(self, tensor: torch.Tensor) -> ctypes.c_void_p:
        descriptor = self.create("TensorDescriptor")
        dtype = self.HALF if tensor.dtype == torch.float16 else self.FLOAT
        sizes, strides = ((ctypes.c_int * tensor.dim())(*v) for v in (tensor.shape, tensor.stride()))
        self.call("cudnnSetTensorNdDescriptor", descriptor, dtype, tensor.dim(), sizes, strides)
        return descriptor


def host_lengths() -> None:
    logits = torch.randn(28, 2, 1116, device="cuda")
    gradient, costs = torch.empty_like(logits), torch.empty(2, device="cuda")
    labels = torch.randint(1, 1116, (14,), dtype=torch.int32, device="cuda")
    # The older call takes these on the host, and this one on the device.
    lengths = [torch.full((2,), length, dtype=torch.int32) for length in (7, 28)]
    cudnn = Cudnn()
    ctc, shape = cudnn.create("CTCLossDescriptor"), cudnn.describe(logits)
    softmax, zero_gradients, deterministic, size = 1, 0, 0, ctypes.c_size_t()
    cudnn.call("cudnnSetCTCLossDescriptor_v8", ctc, Cudnn.FLOAT, softmax, zero_gradients, 7)
    first = cudnn.handle, deterministic, ctc, shape
    cudnn.call("cudnnGetCTCLossWorkspaceSize_v8", *first, shape, ctypes.byref(size))
    workspace = torch.empty(size.value, dtype=torch.uint8, device="cuda")
    cudnn.call("cudnnCTCLoss_v8", *first, logits, labels, *lengths, costs, shape, gradient, size, workspace)
    print(costs.tolist())


def misaligned() -> None:
    """x starts 2 bytes into its buffer, and cuDNN needs a multiple of 4."""
    x = torch.randn(3, device="cuda", dtype=torch.float16)[1:].view(1, 1, 2, 1)
    y = torch.empty_like(x)
    scale, bias, mean, variance, *saved = (torch.ones(1, 1, 1, 1, device="cuda") for _ in range(6))
    cudnn = Cudnn()
    shape, spatial = cudnn.describe(x), 1
    one, zero = ctypes.byref(ctypes.c_float(1)), ctypes.byref(ctypes.c_float(0))
    momentum, epsilon = ctypes.c_double(0.1), ctypes.c_double(1e-5)
    arguments = [cudnn.handle, spatial, one, zero, shape, x, shape, y, cudnn.describe(scale), scale, bias]
    arguments += [momentum, mean, variance, epsilon, *saved]
    cudnn.call("cudnnBatchNormalizationForwardTraining", *arguments)
    print(y.tolist())


def memory_full() -> None:
    """Needs the GPU alone: it takes all of the memory before its first convolution."""
    model, images = nn.Conv2d(3, 8, 3).cuda(), torch.randn(1, 3, 8, 8, device="cuda")
    # Freed later, this leaves room for the output in PyTorch's cache, where cuDNN cannot reach it.
    spare = torch.empty(1 << 16, device="cuda")
    held, size = [], 1 << 36
    while size >= 1 << 20:
        try:
            held.append(torch.empty(size, dtype=torch.uint8, device="cuda"))
        except torch.OutOfMemoryError:
            size //= 2
    del spare
    print(model(images).tolist())


def import_error() -> None:
    importlib.import_module("my_data_set")


PROGRAMS = [
    ctc_batch,
    nan_into_attention,
    long_lstm,
    survived_refusal,
    empty_label,
    nan_input,
    transposed,
    overflow,
    embedding_conv,
    embedding_lstm,
    stray_write,
    label_out_of_range,
    host_lengths,
    misaligned,
    memory_full,
    import_error,
]

if __name__ == "__main__":
    torch.manual_seed(0)
    {program.__name__: program for program in PROGRAMS}[sys.argv[1]]()
