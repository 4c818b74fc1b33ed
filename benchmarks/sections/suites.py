"""Whole selections of cases: the default suite, and the large cases."""

import collections
import json
from collections.abc import Iterator

from .machine import Machine, timed_results
from .processes import script_seconds
from .row import Row

# Their kernels need no compiling, so these show the suite's own costs.
PRECOMPILED_OPS = ("batchnorm", "conv", "ctc", "reduce", "rnn")
LARGE_CONVOLUTIONS = {
    "depthwise convolution of 4 GiB": "{op: conv, dtype: f16, shape: [100, 2, 3280, 3280], filters: 2, "
    "groups: 2, kernel: 3, padding: 1, layout: nhwc, pass: forward}",
    "3-D convolution of 10 GiB": "{op: conv, shape: [1, 256, 5, 1090, 1922], filters: 64, kernel: 3, "
    "pass: forward}",
}


def timed_run(machine: Machine, *selection: str) -> tuple[float, str]:
    """The seconds, and the count of each verdict."""
    path = machine.folder / "suite.json"
    seconds = machine.run(machine.dnnrepro("run", *selection, "--json", path), statuses=(0, 1)).seconds
    record = json.loads(path.read_text())
    machine.environment = record["environment"]
    timed_results(record)
    verdicts = collections.Counter(result["verdict"] for result in record["results"])
    return seconds, ", ".join(f"{count} {verdict}" for verdict, count in verdicts.most_common())


def precompiled_cases(machine: Machine, large: bool) -> list[str]:
    listed = json.loads(machine.run(machine.dnnrepro("list", "--json", "-")).output)["cases"]
    return [
        c["id"]
        for c in listed
        if c["case"]["op"] in PRECOMPILED_OPS and ("large" in c["tags"] if large else c["default"])
    ]


def default_suite(machine: Machine) -> Iterator[Row]:
    seconds, counts = timed_run(machine)
    yield Row("default suite, seconds", seconds, at_most=20, note=counts)
    seconds, counts = timed_run(machine, *precompiled_cases(machine, large=False))
    theirs = script_seconds(machine)
    note = f"{seconds:.2f} s, {theirs:.2f} s; {counts}"
    yield Row("its five precompiled ops / PyTorch script", seconds / theirs, at_most=0.7, note=note)


def under_ctest(machine: Machine) -> Iterator[Row]:
    def ctest(*selection: str) -> float:
        variables = ["DNNREPRO_REQUIRE_GPU=1", f"DNNREPRO_CUDNN={machine.cudnn or ''}"]
        return machine.run(["env", *variables, "ctest", "--test-dir", machine.build, *selection]).seconds

    yield Row("ctest -L gpu, seconds", ctest("-L", "gpu"), at_most=20)
    yield Row("ctest -R of one case, seconds", ctest("-R", "^ctc/one-label$"))


def large_convolutions(machine: Machine) -> Iterator[Row]:
    for name, case in LARGE_CONVOLUTIONS.items():
        seconds, counts = timed_run(machine, case)
        yield Row(f"{name}, seconds", seconds, at_most=4, note=counts)


def large_cases(machine: Machine) -> Iterator[Row]:
    seconds, counts = timed_run(machine, *precompiled_cases(machine, large=True))
    yield Row("large cases of the five precompiled ops, seconds", seconds, at_most=30, note=counts)
