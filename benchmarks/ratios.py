#!/usr/bin/env python3
"""Measures dnnrepro's speed targets, each against its baseline in the same run.

Exit status: 0 every target is met, 1 one is missed or could not be measured, 2 bad usage.
"""

import argparse
import dataclasses
import json
import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from sections import alarms, hunts, large_sum, processes, profiler, references, suites
from sections.machine import Machine
from sections.row import Row, table

# References come before the PyTorch script, so that it finds PyTorch's files in the page cache.
SECTIONS: dict[str, Callable[[Machine], Iterator[Row]]] = {
    "snippet": processes.snippet,
    "many": processes.many,
    "references": references.against_torch,
    "script": processes.script,
    "suite": suites.default_suite,
    "ctest": suites.under_ctest,
    "convolutions": suites.large_convolutions,
    "large": suites.large_cases,
    "hunt": hunts.all_ops,
    "attention": hunts.attention,
    "sum": large_sum.memory_and_scaling,
    "profiler": profiler.against_kernel_times,
    "alarms": alarms.false_and_planted,
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("sections", nargs="*", metavar="SECTION", help=f"any of: {', '.join(SECTIONS)} (default: all)")
    add("--build", type=Path, default=Path("build"), help="holds dnnrepro and benchmarks/reference_benchmark")
    add("--cudnn", type=Path, help="the cuDNN to load (default: the one that dnnrepro finds)")
    add("--cuda", type=Path, default=Path("/usr/local/cuda"), help="the toolkit to build the snippet with")
    add("--python", default=sys.executable, help="a Python that has PyTorch (default: this one)")
    add("--profiler", choices=["ncu", "torch"], help="default: ncu, or PyTorch's if that fails")
    add("--seconds", type=float, default=900, help="stops after this long, with what it has (default: 900)")
    add("--seed", type=int, help="repeats an earlier hunt (default: a fresh seed for each)")
    add("--json", type=Path, help="also writes the rows and their raw numbers, after each section")
    arguments = parser.parse_args()
    for name in arguments.sections:
        if name not in SECTIONS:
            parser.error(f"no section is named '{name}'; there are: {', '.join(SECTIONS)}")
    if not os.access(arguments.build / "dnnrepro", os.X_OK):
        parser.error(f"--build: {arguments.build} holds no dnnrepro program")
    if arguments.json and (arguments.json.is_dir() or not os.access(arguments.json.parent, os.W_OK)):
        parser.error(f"--json: cannot write {arguments.json}")
    return arguments


def measure(name: str, machine: Machine) -> Iterator[Row]:
    try:
        yield from SECTIONS[name](machine)
    except Exception as error:  # one section must not cost the others
        reason = f"{type(error).__name__}: {error}"
        print(f"{name}: {reason}", file=sys.stderr)
        yield Row(name, None, note=reason.splitlines()[0][:70], raw={"error": reason})


def heading(machine: Machine) -> str:
    found = machine.environment
    parts = [gpu["name"] for gpu in found.get("gpus", [])[:1]]
    parts += [f"{key} {found[key]}" for key in ("driver", "cudnn") if found.get(key)]
    text = ", ".join([*parts, f"{len(os.sched_getaffinity(0))} cores"])
    return text + (" (the stand-in: these numbers say nothing about cuDNN)" if found.get("stand_in") else "")


def main() -> int:
    arguments = parse_arguments()
    rows: list[Row] = []
    seconds: dict[str, float] = {}
    with tempfile.TemporaryDirectory(prefix="dnnrepro-ratios-") as folder:
        machine = Machine(
            build=arguments.build.resolve(),
            cudnn=arguments.cudnn,
            cuda=arguments.cuda,
            python=arguments.python,
            profiler=arguments.profiler,
            seed=arguments.seed,
            folder=Path(folder),
            deadline=time.monotonic() + arguments.seconds,
        )
        for name in arguments.sections or SECTIONS:
            start = time.monotonic()
            rows += measure(name, machine)
            seconds[name] = round(time.monotonic() - start, 1)
            print(f"{name} took {seconds[name]} s", file=sys.stderr)
            if arguments.json:
                listed = [{**dataclasses.asdict(row), "met": row.met} for row in rows]
                report = {"environment": machine.environment, "seconds": seconds, "rows": listed}
                arguments.json.write_text(json.dumps(report, indent=1) + "\n")
    print(heading(machine), table(rows), sep="\n")
    return 0 if all(row.met for row in rows) else 1


if __name__ == "__main__":
    sys.exit(main())
