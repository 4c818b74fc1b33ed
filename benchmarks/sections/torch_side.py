"""PyTorch's side of the comparisons: `torch_side.py cpu_ms|kernels CASES` prints one JSON entry a case.

It reads only the parameters that the benchmarks' cases set.
"""

import json
import os
import sys
import time
from collections.abc import Callable
from typing import Any

import torch

Case = dict[str, Any]
Step = Callable[[], object]

REPETITIONS = 5


def lstm(case: Case) -> Step:
    net = torch.nn.LSTM(
        case["input_size"], case["hidden_size"], case["layers"], bidirectional=case["bidirectional"]
    )
    x = torch.randn(case["time"], case["batch"], case["input_size"], requires_grad=True)
    dy = torch.randn(case["time"], case["batch"], case["hidden_size"] * (1 + case["bidirectional"]))
    return lambda: torch.autograd.grad(net(x)[0], [x, *net.parameters()], dy)


def batchnorm(case: Case) -> Step:
    backward = case.get("pass", "backward") == "backward"
    x = torch.rand(case["shape"], requires_grad=backward)
    dy = torch.rand_like(x)
    scale, bias = (torch.rand(x.shape[1], requires_grad=backward) for _ in range(2))
    mean, variance = torch.rand(x.shape[1]), torch.rand(x.shape[1])

    def step() -> object:
        y = torch.batch_norm(x, scale, bias, mean, variance, case.get("pass") != "inference", 0.1, 1e-5, True)
        return (y, torch.autograd.grad(y, [x, scale, bias], dy)) if backward else y

    return step


def ctc(case: Case) -> Step:
    x = torch.randn(case["time"], case["batch"], case["classes"], requires_grad=True)
    labels = torch.randint(1, case["classes"], (case["batch"], case["label_lengths"]))
    lengths = [case["time"]] * case["batch"], [case["label_lengths"]] * case["batch"]
    return lambda: torch.autograd.grad(
        torch.nn.functional.ctc_loss(x.log_softmax(2), labels, *lengths, reduction="sum"), x
    )


def reduce(case: Case) -> Step:
    x = torch.full(case["shape"], 0.1)  # a sum takes as long whatever its terms
    return lambda: x.sum(case["axes"])


def step_for(case: Case) -> Step:
    return {"rnn": lstm, "batchnorm": batchnorm, "ctc": ctc, "reduce": reduce}[case["op"]](case)


def cpu_ms(case: Case) -> list[float]:
    """The times of forward and backward in float64, after one warm-up."""
    torch.set_default_dtype(torch.float64)
    torch.set_num_threads(len(os.sched_getaffinity(0)))
    step = step_for(case)
    step()
    times = []
    for _ in range(REPETITIONS):
        start = time.perf_counter()
        step()
        times.append(1e3 * (time.perf_counter() - start))
    return times


def kernels(case: Case) -> list[tuple[str, float]]:
    """The name and microseconds of each kernel that CUPTI sees in 30 steps."""
    with torch.device("cuda"):
        step = step_for(case)
    step()
    torch.cuda.synchronize()
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        for _ in range(30):
            step()
        torch.cuda.synchronize()
    events = [event for event in profile.events() if event.device_type == torch.autograd.DeviceType.CUDA]
    return [(event.name, event.time_range.elapsed_us()) for event in events]


if __name__ == "__main__":
    measure = {"cpu_ms": cpu_ms, "kernels": kernels}[sys.argv[1]]
    print(json.dumps([measure(case) for case in json.loads(sys.argv[2])]))
