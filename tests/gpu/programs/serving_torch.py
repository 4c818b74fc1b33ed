#!/usr/bin/env python3
"""PyTorch programs whose cuDNN calls are in CUDA graphs, ragged, or very large. The argument names one.

Steps whose gradients are not finite are skipped, so the programs end well whatever happens.
"""

import hashlib
import sys
from collections.abc import Callable

import torch
from torch import nn

# cuDNN 9.19 gives NaN in dq when the length % 128 is 64 and a row's log-sum-exp is below about -88.
LENGTH, HEADS, HEAD_SIZE = 192, 4, 64
STEPS, FIRST_BAD_STEP = 40, 30


class Attention(nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.qkv = nn.Linear(HEADS * HEAD_SIZE, 3 * HEADS * HEAD_SIZE)

    def forward(self, x: torch.Tensor, shift: torch.Tensor) -> torch.Tensor:
        q, k, v = (part.unflatten(2, (HEADS, -1)).transpose(1, 2) for part in self.qkv(x).chunk(3, 2))
        return nn.functional.scaled_dot_product_attention(q + shift, k - shift, v).float().square().mean()


def in_graph(compiled: bool, trouble: str, length: int = LENGTH) -> None:
    model = Attention().to("cuda", torch.bfloat16)
    x = torch.randn(2, length, HEADS * HEAD_SIZE, device="cuda", dtype=torch.bfloat16)
    shift = torch.zeros(1, HEADS, 1, 1, device="cuda", dtype=torch.bfloat16)
    forward = torch.compile(model, mode="reduce-overhead") if compiled else model

    def gradients() -> None:
        model.zero_grad()
        forward(x, shift).backward()

    step: Callable[[], None] = gradients
    if not compiled:
        with torch.cuda.stream(torch.cuda.Stream()):
            gradients()
        torch.cuda.synchronize()
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            gradients()
        step = graph.replay
    for number in range(STEPS):
        x.normal_()
        if number >= FIRST_BAD_STEP and trouble == "drift":
            shift[0, 2] = 4
        if number >= FIRST_BAD_STEP and trouble == "nan":
            x[1, 7, 5] = torch.nan
        step()
        if model.qkv.weight.grad.isfinite().all():
            model.qkv.weight.data -= 0.1 * model.qkv.weight.grad
    if not trouble:
        print("bits:", hashlib.sha256(model.qkv.weight.detach().float().cpu().numpy().tobytes()).hexdigest())


def large() -> None:
    """Its backward call has over 2 GiB of tensors, and one head of one sample drifts at the third step."""
    q, k, v = (torch.randn(8, 32, 4160, 128, device="cuda", dtype=torch.bfloat16) for _ in range(3))
    for step in range(3):
        if step == 2:
            q[5, 19] += 3.5
            k[5, 19] -= 3.5
        y = nn.functional.scaled_dot_product_attention(q.requires_grad_(), k, v)
        torch.autograd.grad(y, q, torch.randn_like(y))
        q = q.detach()


def ragged(has_nan: bool) -> None:
    for step, lengths in enumerate([(40, 7, 200), (9, 200, 64), (200, 33, 2)]):
        values = torch.randn(sum(lengths), HEADS, HEAD_SIZE, device="cuda", dtype=torch.bfloat16)
        if has_nan and step == 2:
            values[120, 1, 3] = torch.nan
        x = torch.nested.nested_tensor(list(values.split(lengths)), layout=torch.jagged).transpose(1, 2)
        nn.functional.scaled_dot_product_attention(x, x, x)


# A backward pass adds up dq over tiles of 64 keys in any order, and a sum of two is the same either way.
PROGRAMS: dict[str, Callable[[], None]] = {
    "graph": lambda: in_graph(False, "", 128),
    "graph_nan_dq": lambda: in_graph(False, "drift"),
    "graph_nan_input": lambda: in_graph(False, "nan"),
    "compiled": lambda: in_graph(True, "", 128),
    "compiled_nan_dq": lambda: in_graph(True, "drift"),
    "large_nan_dq": large,
    "ragged": lambda: ragged(False),
    "ragged_nan_input": lambda: ragged(True),
}

if __name__ == "__main__":
    # Attention is left with cuDNN alone.
    torch.backends.cuda.enable_flash_sdp(False)
    torch.backends.cuda.enable_mem_efficient_sdp(False)
    torch.backends.cuda.enable_math_sdp(False)
    torch.manual_seed(0)
    PROGRAMS[sys.argv[1]]()
    torch.cuda.synchronize()
    print("finished")
