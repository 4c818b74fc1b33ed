#!/usr/bin/env python3
"""Runs `dnnrepro explain --rerun` on slow, hungry and well-set jobs, and checks the costs that it names.

Needs an H100 or H200, PyTorch, torchvision and transformers, and onnxruntime-gpu for the job `onnx`.
Exits 1 if any answer is wrong.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

FOLDER = Path(__file__).resolve().parent / "programs"
MOST_ERROR_OF_GAIN = 1.5


@dataclass
class Job:
    name: str
    causes: tuple[str, ...] = ()  # the first must come first; a well-set job has no cost at all
    verified: bool = False  # its first remedy needs no edit
    on_gpu: bool = True  # its cost is the GPU's time, so it needs the GPU to itself

    def command(self) -> list[str]:
        words = ["onnx_job.py", "DEFAULT"] if self.name == "onnx" else ["jobs.py", self.name]
        return [sys.executable, str(FOLDER / words[0]), words[1]]


JOBS = [
    Job("llama_unpadded", ("plan-building", "plan-cache"), verified=True, on_gpu=False),
    Job("llama_generate", ("plan-building",), verified=True, on_gpu=False),
    Job("conv1d", ("plan-building",), on_gpu=False),
    Job("autotuned", ("autotuning",), verified=True, on_gpu=False),
    Job("grouped_conv3d", ("slow-engine",), verified=True),
    Job("onnx", ("slow-engine",), verified=True),
    Job("resnet_nchw", ("layout",)),
    Job("large_workspace", ("workspace",)),
    Job("resnet"),
    Job("resnet_host_bound"),  # the other layout would only leave its GPU idle for longer
    Job("llama"),
]


def faults_of(job: Job, answer: dict[str, Any]) -> Iterator[str]:
    costs = answer.get("costs") or []
    causes = [cost["cause"] for cost in costs]
    if answer.get("blame") != "none":
        yield f"the blame is {answer.get('blame')}"
    # A workspace may come of the layout, whose cost in time is then listed before it.
    is_first = causes[:1] == list(job.causes[:1]) or job.causes == ("workspace",)
    if not is_first or not set(job.causes) <= set(causes):
        yield f"expected {list(job.causes)}"
    elif job.verified:
        speedups = [each["speedup"] for each in costs[0]["workarounds"] if each["verified"]]
        predicted = 1 / (1 - min(costs[0]["share"], 0.999))
        if not speedups:
            yield "no remedy was verified"
        elif max(predicted / speedups[0], speedups[0] / predicted) > MOST_ERROR_OF_GAIN:
            yield f"a gain of {predicted:.1f} was predicted, and {speedups[0]:.1f} measured"


def check(options: argparse.Namespace, job: Job) -> bool:
    stem = options.out.resolve() / job.name
    record = Path(f"{stem}.json")
    record.unlink(missing_ok=True)
    command = [options.dnnrepro, "explain", "--json", record, "--html", f"{stem}.html", "--out", stem]
    command += ["--rerun", "--"] if job.verified else ["--"]
    start = time.monotonic()
    with open(f"{stem}.txt", "w") as log:
        environment = {**os.environ, "OMP_NUM_THREADS": "2"}
        subprocess.run(command + job.command(), stdout=log, stderr=log, env=environment, check=False)
    answer = json.loads(record.read_text()) if record.exists() else {}
    faults = list(faults_of(job, answer))
    costs = [
        (cost["cause"], round(cost["share"] or 0, 2), [each["speedup"] for each in cost["workarounds"]][:1])
        for cost in answer.get("costs") or []
    ]
    line = f"{'WRONG' if faults else 'right'}  {job.name:16} {time.monotonic() - start:4.0f} s  {costs}"
    print(f"{line}  {'; '.join(faults)}".rstrip() + "\n", end="", flush=True)
    return not faults


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dnnrepro")
    parser.add_argument("names", nargs="*", metavar="JOB", help=", ".join(job.name for job in JOBS))
    parser.add_argument("--out", type=Path, default=Path("build/slow-jobs"), help="gets each job's answer")
    options = parser.parse_intermixed_args()
    if unknown := set(options.names) - {job.name for job in JOBS}:
        parser.error(f"no job is named {', '.join(sorted(unknown))}")
    options.out.mkdir(parents=True, exist_ok=True)
    chosen = [job for job in JOBS if not options.names or job.name in options.names]
    with ThreadPoolExecutor(len(JOBS)) as pool:
        right = list(pool.map(lambda job: check(options, job), [job for job in chosen if not job.on_gpu]))
    right += [check(options, job) for job in chosen if job.on_gpu]
    print(f"{sum(right)} of {len(right)} right; the output is in {options.out}")
    return 0 if all(right) else 1


if __name__ == "__main__":
    sys.exit(main())
