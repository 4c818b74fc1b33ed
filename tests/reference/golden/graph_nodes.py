"""Each kind of graph node in PyTorch, for generate.py. Every backward node comes from autograd."""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

# A node's keys, with a tensor in place of each input's name, and `shape` for its output's if that is given.
Node = dict[str, Any]
Tensors = dict[str, Tensor]

OUTPUT_PORTS = {"out", "mean", "inv_std", "new_running_mean", "new_running_var", "dscale", "dbias"}
OUTPUT_PORTS |= {"stats", "squares"}

OTHER_NAMES = {"mod": "fmod", "min": "minimum", "max": "maximum", "cmp_neq": "ne", "identity": "clone"}


def each(value: int | list[int], count: int) -> list[int]:
    return value if isinstance(value, list) else [value] * count


def gradient(function: Callable[[Tensor], Tensor], x: Tensor, dy: Tensor) -> Tensor:
    x = x.detach().requires_grad_()
    return torch.autograd.grad(function(x), x, dy)[0]


def pointwise(mode: str, node: Node, a: Tensor) -> Tensor:
    a = a * node.get("a_scale", 1)
    b = [node["b"] * node.get("b_scale", 1)] if "b" in node else []
    lower = node.get("lower_clip", 0)
    formulas: dict[str, Callable[[], Tensor]] = {
        "add_square": lambda: a + b[0].square(),
        "select": lambda: torch.where(node["condition"] != 0, a, b[0]),
        "gen_index": lambda: torch.ones_like(a).cumsum(node["axis"]) - 1,
        "relu": lambda: (lower + functional.leaky_relu(a - lower, node.get("slope", 0))).clamp(
            max=node.get("upper_clip", math.inf)
        ),
        "elu": lambda: functional.elu(a, node.get("elu_alpha", 1)),
        "gelu": lambda: functional.gelu(a),
        "gelu_approx_tanh": lambda: functional.gelu(a, approximate="tanh"),
        "softplus": lambda: functional.softplus(a, node.get("softplus_beta", 1)),
        "swish": lambda: functional.silu(a * node.get("swish_beta", 1)) / node.get("swish_beta", 1),
    }
    if mode in formulas:
        return formulas[mode]()
    result: Tensor = getattr(torch, OTHER_NAMES.get(mode, mode.removeprefix("cmp_")))(a, *b)
    return result.double()


def matmul(node: Node) -> Tensor:
    a, b = node["a"], node["b"]
    for axis in range(a.dim() - 2):
        size = max(a.shape[axis], b.shape[axis])
        a, b = (t.repeat_interleave(size // t.shape[axis], axis) for t in (a, b))
    if "depth" in node:
        a = a * (torch.arange(a.shape[-1]) < node["depth"])
    return torch.matmul(a, b)


def reduce(node: Node) -> Tensor:
    x = node["x"]
    summed = [axis % x.dim() for axis in node.get("axes", [])]
    shape = node["shape"] or [1 if axis in summed else size for axis, size in enumerate(x.shape)]
    groups = x.reshape([n for kept, size in zip(shape, x.shape, strict=True) for n in (kept, size // kept)])
    rows = groups.permute(*range(0, groups.dim(), 2), *range(1, groups.dim(), 2)).flatten(x.dim())
    return {
        "sum": rows.sum(-1),
        "mean": rows.mean(-1),
        "min": rows.amin(-1),
        "max": rows.amax(-1),
        "amax": rows.abs().amax(-1),
        "prod": rows.prod(-1),
        "prod_nonzero": rows.masked_fill(rows == 0, 1).prod(-1),
        "norm1": torch.linalg.vector_norm(rows, 1, -1),
        "norm2": torch.linalg.vector_norm(rows, 2, -1),
    }[node.get("mode", "sum")]


def reshape(node: Node) -> Tensor:
    """A reshape keeps the order of memory."""
    x = node["x"]
    in_memory = x.permute(sorted(range(x.dim()), key=lambda axis: -x.stride(axis))).flatten()
    return in_memory.as_strided(node["shape"], node["strides"] or torch.empty(node["shape"]).stride())


def padded(node: Node, x: Tensor, fill: str = "zero") -> Tensor:
    before = each(node.get("padding", 0), x.dim() - 2)
    after = each(node.get("post_padding", before), x.dim() - 2)
    amounts = [n for pair in reversed(list(zip(before, after, strict=True))) for n in pair]
    if fill == "edge":
        return functional.pad(x, amounts, "replicate")
    return functional.pad(x, amounts, value=0 if fill == "zero" else -math.inf)


def convolve(node: Node, x: Tensor, weight: Tensor) -> Tensor:
    if node.get("mode") == "flipped":
        weight = weight.flip(list(range(2, x.dim())))
    function = (functional.conv1d, functional.conv2d, functional.conv3d)[x.dim() - 3]
    steps = {key: node.get(key, 1) for key in ("stride", "dilation")}
    y: Tensor = function(padded(node, x), weight, groups=x.shape[1] // weight.shape[1], **steps)
    return y * float(node.get("alpha", 1))


def resample(node: Node, x: Tensor) -> Tensor:
    name = f"{'max' if node['mode'] == 'max' else 'avg'}_pool{x.dim() - 2}d"

    def pool(of: Tensor) -> Tensor:
        full = padded(node, of, node.get("fill", "zero"))
        pooled: Tensor = getattr(functional, name)(full, node["window"], node.get("stride", 1))
        return pooled

    return pool(x) / pool(torch.ones_like(x)) if node["mode"] == "average_inside" else pool(x)


def norm(node: Node) -> Tensors:
    x, scale, mode, epsilon = node["x"], node["scale"], node["mode"], float(node["epsilon"])
    bias = node.get("bias", torch.zeros_like(scale))
    if mode == "batch":
        running = {
            name: node[name].detach().clone() for name in ("running_mean", "running_var") if name in node
        }
        flat = [t.view(-1) for t in running.values()] or [None, None]
        y, mean, inv_std = torch.native_batch_norm(
            x, scale.flatten(), bias.flatten(), *flat, True, float(node.get("momentum", 0)), epsilon
        )
        return {"out": y, "mean": mean, "inv_std": inv_std} | {
            f"new_{name}": t for name, t in running.items()
        }
    first = 2 if mode == "instance" else [size > 1 for size in scale.shape].index(True)
    if mode == "rms":
        y = functional.rms_norm(x, x.shape[first:], eps=epsilon)
        return {"out": y * scale + bias, "inv_std": (x.flatten(first).square().mean(-1) + epsilon).rsqrt()}
    y, mean, inv_std = torch.native_layer_norm(x, x.shape[first:], None, None, epsilon)
    return {"out": y * scale + bias, "mean": mean, "inv_std": inv_std}


def norm_backward(node: Node) -> Tensors:
    given = node | {"bias": torch.zeros_like(node["scale"])}

    def of(name: str) -> Tensor:
        return gradient(lambda t: norm(given | {name: t})["out"], given[name], node["dy"])

    return {"out": of("x"), "dscale": of("scale"), "dbias": of("bias")}


def attend(q: Tensor, k: Tensor, v: Tensor, added: Tensor, scale: float) -> tuple[Tensor, Tensor]:
    """The output and each row's log-sum-exp. `added` holds the bias, and -inf for what is masked."""
    y = functional.scaled_dot_product_attention(q, k, v, added, scale=scale, enable_gqa=True)
    scores = scale * q @ k.repeat_interleave(q.shape[1] // k.shape[1], 1).mT + added
    return y, scores.logsumexp(-1, keepdim=True)


def attention(node: Node) -> Tensors:
    keys = torch.arange(node["k"].shape[2]).view(1, 1, 1, -1)
    added = torch.where(keys < node.get("kv_lengths", math.inf), 0, -math.inf).double()
    y, stats = attend(node["q"], node["k"], node["v"], added, float(node.get("scale", 1)))
    return {"out": y, "stats": stats}


def statistics(node: Node) -> Tensors:
    return {"out": reduce(node), "squares": reduce(node | {"x": node["x"].square()})}


def compute_node(node: Node) -> Tensors:
    """The node's outputs, by port."""
    op = node["op"]
    with_several_outputs = {f.__name__: f for f in (norm, norm_backward, attention, statistics)}
    if op in with_several_outputs:
        return with_several_outputs[op](node)
    # A linear function's gradient is the same everywhere.
    anywhere = torch.zeros(node["shape"] or []).double()
    formulas: dict[str, Callable[[], Tensor]] = {
        "matmul": lambda: matmul(node),
        "reduce": lambda: reduce(node),
        "reshape": lambda: reshape(node),
        "transpose": lambda: node["x"].mT,
        "conv": lambda: convolve(node, node["x"], node["weight"]),
        "conv_dx": lambda: gradient(lambda x: convolve(node, x, node["weight"]), anywhere, node["dy"]),
        "conv_dweight": lambda: gradient(lambda w: convolve(node, node["x"], w), anywhere, node["dy"]),
        "resample": lambda: resample(node, node["x"]),
        "resample_backward": lambda: gradient(
            lambda x: resample(node, x), node.get("x", anywhere), node["dy"]
        ),
    }
    if op in formulas:
        return {"out": formulas[op]()}
    if op.endswith("_backward"):
        return {
            "out": gradient(lambda x: pointwise(op.removesuffix("_backward"), node, x), node["x"], node["dy"])
        }
    return {"out": pointwise(op, node, node["a"])}
