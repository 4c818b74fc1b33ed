#!/usr/bin/env python3
"""Measures what `dnnrepro explain` adds to a job's steps, and whether memory grows in a long run.

The steps need a GPU to themselves, PyTorch, torchvision and transformers. `memory` uses the stand-in.
Exit status: 0 every target is met, 1 one is missed or could not be measured, 2 bad usage.
"""

import argparse
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from sections.row import Row, table

JOBS = Path(__file__).resolve().parents[1] / "tests/gpu/programs"
STEADY, NEW_SHAPES = 1.05, 1.25
# With the most that each may take, and the steps of a round. `autotuned` changes a setting, so it is last.
TARGETS = {
    "resnet": (STEADY, 6),
    "resnet_nchw": (STEADY, 4),
    "resnet_graphed": (STEADY, 6),
    "llama": (STEADY, 8),
    "llama_graphed": (STEADY, 12),
    "conv1d": (NEW_SHAPES, 10),
    "speech": (NEW_SHAPES, 8),
    "autotuned": (NEW_SHAPES, 1),
}
WARM_UP_STEPS, ROUNDS = 3, 10
ANSWER = "answer: "
EARLY_SHAPES, LATE_SHAPES = 20_000, 100_000
MOST_GROWTH_MIB = 8  # which finds a leak of about 100 bytes a shape


def child() -> None:
    """Each line of standard input names a job and a number of steps, and is answered with their seconds."""
    sys.path.insert(0, str(JOBS))
    import jobs
    import torch

    torch.manual_seed(0)
    steps: dict[str, Any] = {}
    for line in sys.stdin:
        name, count = line.split()
        if name not in steps:
            steps = {name: jobs.JOBS[name][0]()}
        start = time.perf_counter()
        for _ in range(int(count)):
            steps[name]()
        torch.cuda.synchronize()
        print(f"{ANSWER}{time.perf_counter() - start}", flush=True)


class Side:
    def __init__(self, launcher: list[str]) -> None:
        command = [*launcher, sys.executable, str(Path(__file__).resolve()), "--child"]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def send(self, name: str, steps: int) -> "Side":
        print(name, steps, file=self.process.stdin, flush=True)
        return self

    def receive(self) -> float:
        for line in self.process.stdout or []:
            if line.startswith(ANSWER):
                return float(line.removeprefix(ANSWER))
        sys.exit("a measuring process has ended early")


def step_row(name: str, watched: Side, bare: Side) -> Row:
    """The two take turns, since a shared host's speed drifts by more than the watcher costs."""
    most, steps = TARGETS[name]
    for side in [side.send(name, WARM_UP_STEPS) for side in (watched, bare)]:
        side.receive()
    pairs = []
    for _ in range(ROUNDS):
        slow = watched.send(name, steps).receive()
        # Its checks would slow the bare side too, and so hide their own cost.
        watched.process.send_signal(signal.SIGSTOP)
        pairs.append((slow, bare.send(name, steps).receive()))
        watched.process.send_signal(signal.SIGCONT)
    ratios = sorted(slow / fast for slow, fast in pairs)
    slow, fast = (sum(seconds) * 1e3 / (steps * ROUNDS) for seconds in zip(*pairs, strict=True))
    note = f"{slow:.2f} ms against {fast:.2f} ms; rounds from {ratios[0]:.2f} to {ratios[-1]:.2f}"
    note += f", their median {ratios[ROUNDS // 2]:.2f}"
    return Row(f"{name}: watched over bare", slow / fast, at_most=most, note=note)


def step_rows(program: str, names: list[str], after: float, folder: Path) -> Iterator[Row]:
    record = folder / "answer.json"
    sides = Side([program, "explain", "--json", str(record), "--out", str(folder), "--"]), Side([])
    # dnnrepro spends more on a job's first minute.
    start = time.monotonic()
    while time.monotonic() < start + after:
        sides[0].send("resnet", 10).receive()
    for name in names:
        row = step_row(name, *sides)
        print(name, row.note, file=sys.stderr)
        yield row
    for side in sides:
        side.process.communicate()
    # A watcher that missed the program would cost nothing, and meet every other target.
    answer = json.loads(record.read_text())
    calls = answer["calls"]
    note = f"of {calls['seen']} calls; {calls['checked']} distinct ones checked; blame: {answer['blame']}"
    yield Row("Share of calls scanned", calls["scanned"] / max(calls["seen"], 1), at_least=0.99, note=note)


def memory_rows(program: str) -> Iterator[Row]:
    build = Path(program).parent
    words = f"shapes {EARLY_SHAPES} sleep 2000 memory shapes {LATE_SHAPES - EARLY_SHAPES} sleep 2000 memory"
    command = [program, "explain", "--", str(build / "tests/explain/caller_linked"), *words.split()]
    environment = {**os.environ, "LD_LIBRARY_PATH": str(build / "stand-in")}
    output = subprocess.run(command, env=environment, stdout=subprocess.PIPE, text=True, check=True).stdout
    mib = [int(kib) / 1024 for kib in output.split()]
    for name, early, late in zip(("program", "dnnrepro"), mib[:2], mib[2:], strict=True):
        note = f"{early:.1f} after {EARLY_SHAPES:,} distinct shapes, {late:.1f} after {LATE_SHAPES:,}"
        yield Row(
            f"Growth of resident memory in MiB: {name}", late - early, at_most=MOST_GROWTH_MIB, note=note
        )


def main() -> int:
    if sys.argv[1:] == ["--child"]:
        child()
        return 0
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dnnrepro")
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"memory, or any of: {', '.join(TARGETS)}")
    parser.add_argument(
        "--after", type=float, default=0, metavar="SECONDS", help="of other work under explain"
    )
    options = parser.parse_args()
    program = os.path.abspath(shutil.which(options.dnnrepro) or parser.error("no such dnnrepro"))
    if options.names != ["memory"] and not set(options.names) <= set(TARGETS):
        parser.error("name jobs, or memory alone")
    names = [name for name in TARGETS if name in options.names or not options.names]
    with tempfile.TemporaryDirectory(prefix="dnnrepro-overhead-") as folder:
        rows = list(step_rows(program, names, options.after, Path(folder)) if names else memory_rows(program))
    print(table(rows))
    return 0 if all(row.met for row in rows) else 1


if __name__ == "__main__":
    sys.exit(main())
