#!/usr/bin/env python3
"""Measures what `dnnrepro explain` adds to a training step, and whether memory grows in a long run.

Needs a GPU to itself, PyTorch, torchvision and transformers.
Exit status: 0 every target is met, 1 one is missed or could not be measured, 2 bad usage.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from sections.row import Row, table

Json = dict[str, Any]
Step = Callable[[], None]

MOST_SLOWDOWN = 1.25
WARM_UP_STEPS, ROUNDS, SECONDS_IN_A_ROUND = 10, 15, 0.15
MOST_SECONDS_TO_SETTLE = 40
ANSWER = "answer: "
EARLY_STEPS, LATE_STEPS = 1_000, 10_000
# The tiny model makes 6 calls a step, so this finds a leak of about 160 bytes a call.
MOST_GROWTH_MIB = 8


def training_step(model: Any, loss: Callable[[], Any]) -> Step:
    import torch

    optimizer = torch.optim.SGD(model.parameters(), lr=1e-3)

    def step() -> None:
        with torch.autocast("cuda", torch.bfloat16):
            value = loss()
        optimizer.zero_grad()
        value.backward()
        optimizer.step()

    return step


def resnet50(channels_last: bool) -> Step:
    import torch
    import torchvision

    layout = torch.channels_last if channels_last else torch.contiguous_format
    model = torchvision.models.resnet50().to("cuda", memory_format=layout)
    images = torch.randn(64, 3, 224, 224, device="cuda").contiguous(memory_format=layout)
    labels = torch.randint(0, 1000, (64,), device="cuda")
    return training_step(model, lambda: torch.nn.functional.cross_entropy(model(images), labels))


def language_model() -> Step:
    import torch
    import transformers

    config = transformers.LlamaConfig(
        vocab_size=8000,
        hidden_size=512,
        intermediate_size=2048,
        num_hidden_layers=6,
        num_attention_heads=8,
        num_key_value_heads=8,
        use_cache=False,
    )
    model = transformers.AutoModelForCausalLM.from_config(config, attn_implementation="sdpa").cuda().train()
    tokens = torch.randint(0, 8000, (8, 1024), device="cuda")
    return training_step(model, lambda: model(tokens, labels=tokens).loss)


def tiny_model() -> Step:
    """Has no optimizer and no autocast, so that its steps take about half a millisecond."""
    import torch

    # PyTorch gives cuDNN a batch norm in f16 with parameters in f32.
    conv = torch.nn.Conv2d(8, 128, 3, padding=1, bias=False).to("cuda", torch.float16)
    norm = torch.nn.BatchNorm2d(128).cuda()
    images = torch.randn(2, 8, 8, 8, device="cuda", dtype=torch.float16)
    dy = torch.randn(2, 1, 128, 64, device="cuda", dtype=torch.float16)

    def step() -> None:
        tokens = norm(conv(images)).view(dy.shape)
        mixed = torch.nn.functional.scaled_dot_product_attention(tokens, tokens, tokens)
        torch.autograd.grad(mixed, conv.weight, dy)

    return step


MODELS: dict[str, Callable[[], Step]] = {
    "ResNet-50": lambda: resnet50(channels_last=False),
    "ResNet-50, channels last": lambda: resnet50(channels_last=True),
    "Language model": language_model,
}


def median_seconds(step: Step) -> float:
    import torch

    seconds: list[float] = []
    while sum(seconds) < SECONDS_IN_A_ROUND:
        start = time.perf_counter()
        step()
        torch.cuda.synchronize()
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds)


def resident_mib(process: int) -> float:
    pages = int(Path(f"/proc/{process}/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGE_SIZE") / 2**20


def cpu_seconds(process: int) -> float:
    fields = Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def settle(steps: list[Step]) -> float:
    """Steps until dnnrepro has checked the first call of each kind, which it does once, on other cores."""
    start = time.perf_counter()
    while time.perf_counter() - start < MOST_SECONDS_TO_SETTLE:
        before, began = cpu_seconds(os.getppid()), time.perf_counter()
        for step in steps:
            median_seconds(step)
        if cpu_seconds(os.getppid()) - before < 0.5 * (time.perf_counter() - began):
            break
    return time.perf_counter() - start


def memory_over_steps() -> Json:
    import torch

    step = tiny_model()
    sizes: Json = {"program": [], "dnnrepro": []}
    for count in (EARLY_STEPS, LATE_STEPS - EARLY_STEPS):
        for _ in range(count):
            step()
        torch.cuda.synchronize()
        sizes["program"].append(resident_mib(os.getpid()))
        sizes["dnnrepro"].append(resident_mib(os.getppid()))
    return sizes


def child() -> None:
    """Makes one measurement for each line of standard input."""
    import torch

    torch.manual_seed(0)
    # Attention is left with cuDNN alone.
    torch.backends.cuda.enable_flash_sdp(False)
    torch.backends.cuda.enable_mem_efficient_sdp(False)
    torch.backends.cuda.enable_math_sdp(False)
    steps: dict[str, Step] = {}
    for line in sys.stdin:
        request = line.strip()
        answer: Any = None
        if request == "memory":
            answer = memory_over_steps()
        elif request == "warm up":
            steps = {name: make() for name, make in MODELS.items()}
            for step in [*steps.values()] * WARM_UP_STEPS:
                step()
            torch.cuda.synchronize()
        elif request == "settle":
            answer = settle(list(steps.values()))
        else:
            answer = median_seconds(steps[request])
        print(ANSWER + json.dumps(answer), flush=True)


class Side:
    def __init__(self, launcher: list[str]) -> None:
        command = [*launcher, sys.executable, str(Path(__file__).resolve()), "--child"]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def send(self, request: str) -> "Side":
        print(request, file=self.process.stdin, flush=True)
        return self

    def receive(self) -> Any:
        for line in self.process.stdout or []:
            if line.startswith(ANSWER):
                return json.loads(line.removeprefix(ANSWER))
        sys.exit("a measuring process has ended early")


def step_rows(bare: Side, watched: Side) -> Iterator[Row]:
    """The two take turns, since a shared host's speed drifts by more than the watcher costs."""
    for name in MODELS:
        pairs = [[side.send(name).receive() for side in (watched, bare)] for _ in range(ROUNDS)]
        ratios = [slow / fast for slow, fast in pairs]
        slow, fast = (statistics.median(times) * 1e3 for times in zip(*pairs, strict=True))
        note = f"{slow:.2f} ms against {fast:.2f} ms; rounds from {min(ratios):.2f} to {max(ratios):.2f}"
        title = f"{name}: step time, watched over bare"
        yield Row(title, statistics.median(ratios), at_most=MOST_SLOWDOWN, note=note)


def other_rows(watched: Json, answer: Json) -> Iterator[Row]:
    for name in ("program", "dnnrepro"):
        title = f"Growth of resident memory in MiB: {name}"
        early, late = watched[name]
        note = f"{early:.1f} after {EARLY_STEPS:,} steps, {late:.1f} after {LATE_STEPS:,}"
        yield Row(title, late - early, at_most=MOST_GROWTH_MIB, note=note)
    # A watcher that missed the program would cost nothing, and meet every other target.
    calls = answer.get("calls") or {}
    note = f"{calls.get('checked')} checked; blame: {answer.get('blame')}"
    yield Row("Calls seen", calls.get("seen"), at_least=LATE_STEPS, note=note)


def main() -> int:
    if sys.argv[1:] == ["--child"]:
        child()
        return 0
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dnnrepro")
    options = parser.parse_args()
    program = os.path.abspath(shutil.which(options.dnnrepro) or parser.error("no such dnnrepro"))
    with tempfile.TemporaryDirectory(prefix="dnnrepro-overhead-") as name:
        record = Path(name) / "answer.json"
        bare = Side([]).send("warm up")
        watched = Side([program, "explain", "--json", str(record), "--out", name, "--"])
        # This comes first: freeing a larger model's memory could hide a leak.
        memory = watched.send("memory").receive()
        watched.send("warm up").receive()
        bare.receive()
        settling = watched.send("settle").receive()
        print(f"The checks of first calls went on for {settling:.1f} s after the warm-up.")
        rows = list(step_rows(bare, watched))
        for side in (bare, watched):
            side.process.communicate()
        rows += other_rows(memory, json.loads(record.read_text()))
    print(table(rows))
    return 0 if all(row.met for row in rows) else 1


if __name__ == "__main__":
    sys.exit(main())
