"""Writes the golden files beside this script, from PyTorch's float64 CPU ops.

Needs torch and pyyaml; the tests need neither. Each entry of cases.yaml becomes one line
of <op>.json, with its inputs and outputs flat in logical order. Inputs are multiples of
1/32, which every storage type holds exactly. An output is null where it has no value.
Each op is the function of its name. Name ops on the command line to write only theirs.
"""

import json
import math
import random
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch
import yaml
from graph_nodes import OUTPUT_PORTS, attend, compute_node, convolve, each
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

Case = dict[str, Any]
Tensors = dict[str, Tensor]


class Inputs:
    """Draws a case's inputs and keeps them by name."""

    def __init__(self, case: Case) -> None:
        self.random = random.Random(case["id"])
        self.tensors: Tensors = {}
        self.no_value: Tensors = {}  # masks, by output

    def keep(self, name: str, values: Sequence[float], shape: Sequence[int]) -> Tensor:
        self.tensors[name] = torch.tensor(values).reshape(*shape).double().requires_grad_()
        return self.tensors[name]

    def draw(self, name: str, shape: Sequence[int], low: float = -2, high: float = 2) -> Tensor:
        steps = [self.random.randint(int(32 * low), int(32 * high)) for _ in range(math.prod(shape))]
        return self.keep(name, [step / 32 for step in steps], shape)

    def backward(self, outputs: Tensors, names: Sequence[str]) -> Tensors:
        """Draws d<output> for each output, and gives the gradients of the named inputs."""
        terms = [(value * self.draw(f"d{name}", value.shape)).sum() for name, value in outputs.items()]
        gradients = torch.autograd.grad(torch.stack(terms).sum(), [self.tensors[name] for name in names])
        return {f"d{name}": gradient for name, gradient in zip(names, gradients, strict=True)}


def sizes(case: Case, *keys: str) -> list[int]:
    return [case[key] for key in keys]


def trains(case: Case) -> bool:
    return bool(case.get("pass", "backward") == "backward")


def past_lengths(time: int, lengths: list[int]) -> Tensor:
    return (torch.arange(time)[:, None] >= torch.tensor(lengths))[:, :, None]


def ctc(case: Case, inputs: Inputs) -> Tensors:
    time, batch, classes = shape = sizes(case, "time", "batch", "classes")
    if case.get("input") == "probabilities":
        shares: list[float] = []
        for _ in range(time * batch):
            cuts = [0, *sorted(inputs.random.sample(range(1, 32), classes - 1)), 32]
            shares += [(cuts[i + 1] - cuts[i]) / 32 for i in range(classes)]
        logits = inputs.keep("x", shares, shape).log()
    else:
        logits = inputs.draw("x", shape)
    lengths = each(case.get("input_lengths", time), batch)
    labels = torch.tensor(case["labels"], dtype=torch.long)
    label_lengths = each(case["label_lengths"], batch)
    arguments = logits.log_softmax(2), labels, torch.tensor(lengths), torch.tensor(label_lengths)
    cost = functional.ctc_loss(*arguments, reduction="none", zero_infinity=True)
    if not trains(case):
        return {"cost": cost}
    unwritten = past_lengths(time, lengths) & (case.get("padding_gradient") != "zero")
    if case.get("infeasible") == "skip":
        unwritten = unwritten | functional.ctc_loss(*arguments, reduction="none").isinf()[:, None]
    inputs.no_value["dx"] = unwritten
    dx = torch.autograd.grad(cost.sum(), logits)[0]
    if case.get("input") == "probabilities":
        # PyTorch gives each probability less its occupancy. cuDNN gives minus the occupancy over it.
        counted = ~past_lengths(time, lengths) & (cost != 0)[:, None]
        dx = dx / inputs.tensors["x"] - counted.double()
    return {"cost": cost, "dx": dx}


def rnn_module(case: Case, inputs: Inputs) -> torch.nn.RNNBase:
    dimensions = case["input_size"], case["hidden_size"], case.get("layers", 1)
    bias = case.get("bias", "double")
    options: Case = {"bidirectional": case.get("bidirectional", False), "bias": bias != "none"}
    module: torch.nn.RNNBase
    if case["cell"] == "lstm":
        module = torch.nn.LSTM(*dimensions, proj_size=case.get("projection", 0), **options)
    elif case["cell"] == "gru":
        module = torch.nn.GRU(*dimensions, **options)
    else:
        module = torch.nn.RNN(*dimensions, nonlinearity=case["cell"], **options)
    # PyTorch has both biases or neither, so a single one is a pair with zeros.
    absent = {"input": "bias_hh", "recurrent": "bias_ih"}.get(bias)
    for name, weight in module.double().named_parameters():
        weight.data.zero_()
        if absent is None or not name.startswith(absent):
            weight.data.copy_(inputs.draw(name, weight.shape, -1, 1))
            inputs.tensors[name] = weight
    return module


def rnn(case: Case, inputs: Inputs) -> Tensors:
    time, batch, hidden = sizes(case, "time", "batch", "hidden_size")
    module = rnn_module(case, inputs)
    runs = module.num_layers * (2 if module.bidirectional else 1)
    omitted = case.get("omit", [])
    lengths = each(case.get("lengths", time), batch)

    def state(name: str, width: int) -> Tensor:
        shape = runs, batch, width
        if name in omitted:  # it counts as zeros, and still has a gradient
            return inputs.keep(name, [0] * math.prod(shape), shape)
        return inputs.draw(name, shape, -1, 1)

    x = inputs.draw("x", (time, batch, case["input_size"]))
    packed = pack_padded_sequence(x, lengths, enforce_sorted=False)
    hx = state("hx", case.get("projection", hidden))
    outputs: Tensors = {}
    if case["cell"] == "lstm":
        y, (outputs["hy"], outputs["cy"]) = module(packed, (hx, state("cx", hidden)))
    else:
        y, outputs["hy"] = module(packed, hx)
    outputs["y"] = pad_packed_sequence(y, total_length=time)[0]
    if trains(case):
        weighted = {name: value for name, value in outputs.items() if f"d{name}" not in omitted}
        outputs |= inputs.backward(weighted, list(inputs.tensors))
    inputs.tensors = {name: value for name, value in inputs.tensors.items() if name not in omitted}
    inputs.no_value = dict.fromkeys(("y", "dx"), past_lengths(time, lengths))
    return {name: value for name, value in outputs.items() if name not in omitted}


def batchnorm(case: Case, inputs: Inputs) -> Tensors:
    shape = case["shape"]
    # Statistics for each position are those of a matrix with a column for each.
    seen_as = [shape[0], math.prod(shape[1:])] if case.get("mode") == "per_activation" else shape
    x = inputs.draw("x", seen_as)
    scale, bias = (inputs.draw(name, seen_as[1:2]) for name in ("scale", "bias"))
    mean = inputs.draw("running_mean", seen_as[1:2]).detach().clone()
    variance = inputs.draw("running_var", seen_as[1:2], 0.25).detach().clone()
    training = case.get("pass") != "inference"
    y, saved_mean, saved_inv_std = torch.native_batch_norm(
        x, scale, bias, mean, variance, training, case.get("momentum", 0.1), case.get("epsilon", 1e-5)
    )
    if not training:
        return {"y": y}
    fuse = case.get("fuse", "none")
    if fuse == "add_relu":
        y = y + inputs.draw("z", seen_as)
    if fuse != "none":
        y = y.relu()
    outputs = {"y": y, "new_running_mean": mean, "new_running_var": variance}
    outputs |= {"saved_mean": saved_mean, "saved_inv_std": saved_inv_std}
    if trains(case):
        learned = [name for name in inputs.tensors if not name.startswith("running")]
        outputs |= inputs.backward({"y": y}, learned)
    return outputs


def reduce(case: Case, inputs: Inputs) -> Tensors:
    x = inputs.draw("x", case["shape"]).detach()
    function = case.get("function", "sum")
    if function == "prod_nonzero":
        x.view(-1)[::3] = 0
    if "nan" in case:
        x.view(-1)[::7] = math.nan
    axes = sorted(axis % x.dim() for axis in case["axes"])
    rows = x.movedim(axes, list(range(-len(axes), 0))).flatten(-len(axes))
    if case.get("nan") == "ignore":
        rows = rows.nan_to_num(math.inf if function == "min" else 0 if function == "amax" else -math.inf)
    outputs: Tensors = {}
    if function in ("min", "max", "amax"):
        candidates = rows.abs() if function == "amax" else rows
        y, indices = candidates.min(-1) if function == "min" else candidates.max(-1)
        if case.get("indices"):
            outputs["indices"] = indices
    else:
        y = {
            "sum": rows.sum(-1),
            "mean": rows.mean(-1),
            "prod": rows.prod(-1),
            "prod_nonzero": rows.masked_fill(rows == 0, 1).prod(-1),
            "norm1": torch.linalg.vector_norm(rows, 1, -1),
            "norm2": torch.linalg.vector_norm(rows, 2, -1),
        }[function]
    outputs["y"] = case.get("alpha", 1) * y
    if "beta" in case:
        outputs["y"] = outputs["y"] + case["beta"] * inputs.draw("y0", [y.numel()]).view(y.shape)
    return outputs


def conv(case: Case, inputs: Inputs) -> Tensors:
    shape, groups = case["shape"], case.get("groups", 1)
    axes = len(shape) - 2
    x = inputs.draw("x", shape)
    weight = inputs.draw("weight", [case["filters"], shape[1] // groups, *each(case["kernel"], axes)])
    y = convolve(case, x, weight)
    outputs = {"y": y} | (inputs.backward({"y": y}, ["x", "weight"]) if trains(case) else {})
    return {name: value for name, value in outputs.items() if case.get("only", name) == name}


def softmax(case: Case, inputs: Inputs) -> Tensors:
    x = inputs.draw("x", case["shape"])
    rows = x.flatten(1) if case.get("mode") == "instance" else x
    y = (rows.log_softmax(1) if case.get("algo") == "log" else rows.softmax(1)).view(x.shape)
    return {"y": y} | (inputs.backward({"y": y}, ["x"]) if trains(case) else {})


def add(case: Case, inputs: Inputs) -> Tensors:
    shape = case["shape"]
    x = inputs.draw("x", shape)
    bias = inputs.draw("bias", case.get("bias", [1, shape[1]] + [1] * (len(shape) - 2)))
    return {"y": torch.add(case.get("beta", 1) * x, bias, alpha=case.get("alpha", 1))}


def pool(case: Case, inputs: Inputs) -> Tensors:
    shape, mode = case["shape"], case.get("mode", "max")
    x = inputs.draw("x", shape)
    window = case.get("window", 2)
    geometry = window, case.get("stride", window), case.get("padding", 0)
    y: Tensor
    if mode.startswith("max"):
        y = (functional.max_pool2d if len(shape) == 4 else functional.max_pool3d)(x, *geometry)
    else:
        average = functional.avg_pool2d if len(shape) == 4 else functional.avg_pool3d
        y = average(x, *geometry, count_include_pad=mode == "average")
    return {"y": y} | (inputs.backward({"y": y}, ["x"]) if trains(case) else {})


def grid_sample(case: Case, inputs: Inputs) -> Tensors:
    batch, _, height, width = shape = case["shape"]
    x = inputs.draw("x", shape)
    grid = inputs.draw("grid", [batch, *each(case.get("output", [height, width]), 2), 2], -1.5, 1.5)
    y = functional.grid_sample(x, grid, align_corners=True)
    # On a cell's edge the slope has two values.
    inputs.no_value["dgrid"] = (grid + 1) * torch.tensor([width - 1, height - 1]) % 2 == 0
    return {"y": y} | (inputs.backward({"y": y}, ["x", "grid"]) if trains(case) else {})


def attention(case: Case, inputs: Inputs) -> Tensors:
    batch, heads, q_len, kv_len, size = sizes(case, "batch", "heads", "q_len", "kv_len", "head_size")
    q = inputs.draw("q", [batch, heads, q_len, size])
    k = inputs.draw("k", [batch, case.get("kv_heads", heads), kv_len, size])
    v = inputs.draw("v", [*k.shape[:3], case.get("v_head_size", size)])
    queries = each(case.get("q_lengths", q_len), batch)
    keys = each(case.get("kv_lengths", kv_len), batch)
    visible = torch.zeros(batch, 1, q_len, kv_len, dtype=torch.bool)
    for sample, (rows, columns) in enumerate(zip(queries, keys, strict=True)):
        band = torch.ones(rows, columns, dtype=torch.bool)
        diagonal = columns - rows if case.get("mask") == "causal_bottom_right" else 0
        band = band.tril(diagonal) if "mask" in case else band
        band = band.triu(diagonal + 1 - case["window"]) if "window" in case else band
        visible[sample, 0, :rows, :columns] = band
    bias = inputs.draw("bias", case["bias"]) if "bias" in case else torch.zeros(()).double()
    y, stats = attend(q, k, v, torch.where(visible, bias, -math.inf), case.get("scale", size**-0.5))
    inputs.no_value = dict.fromkeys(("y", "stats", "dq"), ~visible.any(-1, keepdim=True))
    inputs.no_value |= dict.fromkeys(("dk", "dv"), past_lengths(kv_len, keys).transpose(0, 1)[:, None])
    if "q_lengths" in case:
        inputs.no_value["dbias"] = ~visible
    outputs = {"y": y} | ({} if case.get("pass") == "inference" else {"stats": stats})
    learned = ["q", "k", "v", *(["bias"] if case.get("bias_gradient") else [])]
    return outputs | (inputs.backward({"y": y}, learned) if trains(case) else {})


def graph_input(name: str, given: Case, inputs: Inputs) -> Tensor:
    """The name says what is drawn: `positive`, `whole` for ties and zeros, `distinct` for no ties."""
    shape = given["shape"]
    count = math.prod(shape)
    if "values" in given:
        return torch.tensor(given["values"]).view(shape)
    if name.startswith("whole"):
        return inputs.keep(name, [inputs.random.randint(-1, 1) for _ in range(count)], shape)
    if name.startswith("distinct"):
        return inputs.keep(name, [n / 32 for n in inputs.random.sample(range(-127, 128, 2), count)], shape)
    return inputs.draw(name, shape, 0.25 if name.startswith("positive") else -2)


def graph(case: Case, inputs: Inputs) -> Tensors:
    declared = {name: {"shape": t} if isinstance(t, list) else t for name, t in case["tensors"].items()}
    made: Tensors = {}
    read = set()
    known: Tensors = {}
    for written in case["nodes"]:
        out = declared.get(written["out"], {})
        node = written | {"shape": out.get("shape"), "strides": out.get("strides")}
        for key, name in written.items():
            if key in ("op", "mode", "fill", "phase") or not isinstance(name, str):
                continue
            if name not in known and key not in OUTPUT_PORTS:
                known[name] = graph_input(name, declared[name], inputs)
            if name in known:
                node[key] = known[name]
                read.add(name)
        made |= {written[port]: value for port, value in compute_node(node).items() if port in written}
        known |= made
    return {name: t for name, t in made.items() if name not in read or declared.get(name, {}).get("output")}


def flat(tensor: Tensor, no_value: Tensor | None = None) -> list[float | str | None]:
    hidden = (torch.tensor(False) if no_value is None else no_value).expand(tensor.shape)
    return [
        None if hide else ".nan" if math.isnan(value) else float(f"{value:.13g}")
        for value, hide in zip(tensor.flatten().tolist(), hidden.flatten().tolist(), strict=True)
    ]


def golden_line(case: Case) -> str:
    inputs = Inputs(case)
    compute: Callable[[Case, Inputs], Tensors] = globals()[case["op"]]
    outputs = compute(case, inputs)
    entry = {
        "case": case,
        "inputs": {name: flat(tensor) for name, tensor in inputs.tensors.items()},
        "outputs": {name: flat(tensor, inputs.no_value.get(name)) for name, tensor in outputs.items()},
    }
    return json.dumps(entry, separators=(",", ":"), allow_nan=False)


def main() -> None:
    folder = Path(__file__).parent
    cases = yaml.safe_load((folder / "cases.yaml").read_text())
    for op in sys.argv[1:] or {case["op"] for case in cases}:
        lines = ",\n".join(golden_line(case) for case in cases if case["op"] == op)
        (folder / f"{op}.json").write_text(f'{{"torch":"{torch.__version__}","goldens":[\n{lines}\n]}}\n')


if __name__ == "__main__":
    main()
