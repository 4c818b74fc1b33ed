#!/usr/bin/env python3
"""Measures what `dnnrepro explain` adds to a job's steps, and whether memory grows in a long run.

The steps need a GPU to themselves, PyTorch, torchvision and transformers. `memory` uses the stand-in.
Exit status: 0 every target is met, 1 one is missed or could not be measured, 2 bad usage.
"""

import argparse
import importlib
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from sections.row import Row, table

JOBS = Path(__file__).resolve().parents[1] / "tests/gpu/programs"
STEADY, NEW_SHAPES = 1.05, 1.25
# With the most that each may take, its rounds, and the steps of a round. A step that the host bounds varies
# more, and gets more rounds.
TARGETS = {
    "resnet": (STEADY, 10, 8),
    "resnet_nchw": (STEADY, 10, 5),
    "resnet_graphed": (STEADY, 10, 8),
    "llama": (STEADY, 50, 4),
    "llama_graphed": (STEADY, 10, 12),
    "conv1d": (NEW_SHAPES, 24, 5),
    "speech": (NEW_SHAPES, 20, 4),
    "autotuned": (NEW_SHAPES, 10, 1),
}
FIRST_STEPS = 3
LEAST_SECONDS_TO_SETTLE, MOST_SECONDS_TO_SETTLE = 3, 20
ANSWER = "answer: "
EARLY_SHAPES, LATE_SHAPES = 20_000, 100_000
MOST_GROWTH_MIB = 8  # which finds a leak of about 100 bytes a shape


def child(name: str) -> None:
    """Each line of standard input is a number of steps, and is answered with their seconds."""
    sys.path.insert(0, str(JOBS))
    import jobs
    import torch

    # The job's imports are slow, and all jobs make them side by side.
    importlib.import_module("transformers.models.llama.modeling_llama" if "llama" in name else "torchvision")
    print(f"{ANSWER}0", flush=True)
    step = None
    for line in sys.stdin:
        if step is None:
            # Cores differ in speed, so both sides get the same two: for Python, and for autograd's thread.
            os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[-2:])
            torch.set_num_threads(1)
            torch.manual_seed(0)
            step = jobs.JOBS[name][0]()
        start = time.perf_counter()
        for _ in range(int(line)):
            step()
        torch.cuda.synchronize()
        print(f"{ANSWER}{time.perf_counter() - start}", flush=True)


class Side:
    def __init__(self, launcher: list[str], name: str) -> None:
        command = [*launcher, sys.executable, str(Path(__file__).resolve()), "--child", name]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def seconds_for(self, steps: int) -> float:
        print(steps, file=self.process.stdin, flush=True)
        return self.receive()

    def receive(self) -> float:
        for line in self.process.stdout or []:
            if line.startswith(ANSWER):
                return float(line.removeprefix(ANSWER))
        sys.exit("a measuring process has ended early")

    def cpu_seconds(self) -> float:
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


class Pair:
    """One job, under a dnnrepro of its own and bare."""

    def __init__(self, program: str, name: str, folder: Path) -> None:
        self.name, self.record = name, folder / f"{name}.json"
        self.most, self.rounds, self.steps = TARGETS[name]
        self.watched = Side(
            [program, "explain", "--json", str(self.record), "--out", str(folder), "--"], name
        )
        self.bare = Side([], name)

    def settle(self) -> None:
        """Steps until dnnrepro has checked the first call of each kind, which it does once."""
        start = time.monotonic()
        while (began := time.monotonic()) < start + MOST_SECONDS_TO_SETTLE:
            before = self.watched.cpu_seconds()
            while time.monotonic() < began + 1:
                self.watched.seconds_for(self.steps)
            if self.watched.cpu_seconds() - before < 0.25 and began + 1 >= start + LEAST_SECONDS_TO_SETTLE:
                return

    def step_row(self) -> Row:
        """The two take turns, since a shared host's speed drifts by more than the watcher costs."""
        start = time.monotonic()
        # A job with new shapes never settles, but its first copies end. Both sides must meet the same shapes.
        first_steps = FIRST_STEPS if self.most == STEADY else self.rounds * self.steps
        with ThreadPoolExecutor() as pool:
            list(pool.map(lambda side: side.seconds_for(first_steps), (self.watched, self.bare)))
        if self.most == STEADY:
            self.settle()
        settled = time.monotonic() - start
        pairs = []
        for _ in range(self.rounds):
            slow = self.watched.seconds_for(self.steps)
            # Its checks would slow the bare side too, and so hide their own cost.
            self.watched.process.send_signal(signal.SIGSTOP)
            pairs.append((slow, self.bare.seconds_for(self.steps)))
            self.watched.process.send_signal(signal.SIGCONT)
        ratios = sorted(slow / fast for slow, fast in pairs)
        slow, fast = (sum(each) * 1e3 / (self.steps * self.rounds) for each in zip(*pairs, strict=True))
        note = f"{slow:.2f} ms against {fast:.2f} ms, after {settled:.0f} s; rounds from {ratios[0]:.3f} to "
        note += f"{ratios[-1]:.3f}, their median {ratios[self.rounds // 2]:.3f}"
        return Row(f"{self.name}: watched over bare", slow / fast, at_most=self.most, note=note)

    def stop(self) -> dict[str, Any]:
        """Gives the counts of calls from the preliminary answer, since the full one may take a minute."""
        self.watched.process.terminate()
        while not self.record.exists() and self.watched.process.poll() is None:
            time.sleep(0.05)
        for side in (self.watched, self.bare):
            side.process.kill()
            side.process.communicate()
        return dict(json.loads(self.record.read_text())["calls"])


def step_rows(program: str, names: list[str], folder: Path) -> Iterator[Row]:
    pairs = [Pair(program, name, folder) for name in names]
    for pair in pairs:
        pair.watched.receive()
        pair.bare.receive()
    shares = []
    for pair in pairs:
        yield (row := pair.step_row())
        calls = pair.stop()
        print(f"{pair.name}: {row.note}; {calls['checked']} distinct calls checked", file=sys.stderr)
        shares.append(calls["scanned"] / max(calls["seen"], 1))
    # A watcher that missed the program would cost nothing, and meet every other target.
    yield Row("Least share of calls scanned", min(shares), at_least=0.99)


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
    if sys.argv[1:2] == ["--child"]:
        child(sys.argv[2])
        return 0
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dnnrepro")
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"memory, or any of: {', '.join(TARGETS)}")
    options = parser.parse_args()
    program = os.path.abspath(shutil.which(options.dnnrepro) or parser.error("no such dnnrepro"))
    if options.names != ["memory"] and not set(options.names) <= set(TARGETS):
        parser.error("name jobs, or memory alone")
    names = [name for name in TARGETS if name in options.names or not options.names]
    with tempfile.TemporaryDirectory(prefix="dnnrepro-overhead-") as folder:
        rows = list(step_rows(program, names, Path(folder)) if names else memory_rows(program))
    print(table(rows))
    return 0 if all(row.met for row in rows) else 1


if __name__ == "__main__":
    sys.exit(main())
