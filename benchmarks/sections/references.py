"""The float64 references against PyTorch's float64 CPU ops, on the same cores."""

import json
from collections.abc import Iterator
from statistics import median

from .machine import Machine
from .row import Row

REPETITIONS = 5  # as in torch_side.py


def against_torch(machine: Machine) -> Iterator[Row]:
    program = machine.build / "benchmarks" / "reference_benchmark"
    flags = [
        "--benchmark_format=json",
        "--benchmark_min_time=0.001",
        f"--benchmark_repetitions={REPETITIONS}",
    ]
    runs = json.loads(machine.run([program, *flags]).output)["benchmarks"]
    runs = [run for run in runs if run["run_type"] == "iteration"]
    cases = {run["run_name"]: json.loads(run["label"]) for run in runs}
    for name, theirs in zip(cases, machine.time_torch("cpu_ms", list(cases.values())), strict=True):
        ours = [run["real_time"] for run in runs if run["run_name"] == name]
        yield Row(
            f"reference / PyTorch float64: {name.split('/')[0]}",
            median(ours) / median(theirs),
            at_most=1,
            note=f"{median(ours):.0f} ms, {median(theirs):.0f} ms",
            raw={"case": cases[name], "ours_ms": ours, "torch_ms": theirs},
        )
