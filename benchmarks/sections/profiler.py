"""The medians of `bench` against a profiler's kernel times, for calls that are one long kernel."""

import csv
import itertools
import json
import shutil
import sys
from collections.abc import Iterator
from statistics import median

from .machine import CASES, Json, Machine, MeasureError, timed_results
from .row import Row

Launches = list[tuple[str, float]]  # each kernel's name and microseconds

LEAST_MICROSECONDS = 100
LEAST_CALLS = 3
# One kernel that no case shares. It shows where each case ends in the profile.
MARKER = {"op": "batchnorm", "shape": [1, 3, 2, 2], "pass": "inference"}


def ncu_launches(machine: Machine, results: list[Json]) -> dict[str, Launches]:
    """Nsight Compute watches dnnrepro's own worker, with clocks and caches left alone."""
    cases = []
    for number, result in enumerate(results):
        cases += [{"id": f"case/{number}", **result["case"]}, {"id": f"marker/{number}", **MARKER}]
    log = machine.folder / "ncu.csv"
    ncu = [shutil.which("ncu") or str(machine.cuda / "bin" / "ncu"), "--target-processes", "all"]
    ncu += ["--clock-control", "none", "--cache-control", "none", "--metrics", "gpu__time_duration.sum"]
    ncu += ["--csv", "--print-units", "base", "--log-file", str(log)]
    path = machine.write("marked.yaml", "\n---\n".join(map(json.dumps, cases)))
    # The log decides: ncu may take the ending of the worker for a failure.
    machine.run([*ncu, *machine.dnnrepro("run", path, "--jobs", "1")], statuses=range(256), seconds=20)
    text = log.read_text()
    rows = list(csv.DictReader(line for line in text.splitlines() if line.startswith('"')))

    def is_marker(row: dict[str, str]) -> bool:
        return all(row[column] == rows[-1][column] for column in ("Kernel Name", "Grid Size", "Block Size"))

    groups = [
        [(row["Kernel Name"], float(row["Metric Value"].replace(",", "")) / 1e3) for row in group]
        for marker, group in itertools.groupby(rows, is_marker)
        if not marker
    ]
    if len(groups) != len(results):
        raise MeasureError(f"ncu saw {len(groups)} of {len(results)} cases\n{text[:800]}")
    return {result["id"]: group for result, group in zip(results, groups, strict=True)}


def torch_launches(machine: Machine, results: list[Json]) -> dict[str, Launches]:
    """PyTorch's profiler watches the calls that PyTorch hands to cuDNN unchanged."""
    cases = {result["id"]: result["case"] for result in results if result["op"] == "batchnorm"}
    return dict(zip(cases, machine.time_torch("kernels", list(cases.values())), strict=True))


def profile(machine: Machine, results: list[Json]) -> tuple[str, dict[str, Launches]]:
    if machine.profiler != "torch":
        try:
            return "ncu", ncu_launches(machine, results)
        except (MeasureError, OSError, KeyError, ValueError) as error:
            if machine.profiler == "ncu":
                raise
            print(f"ncu failed, so PyTorch's profiler is used: {error}", file=sys.stderr)
    return "torch.profiler", torch_launches(machine, results)


def against_kernel_times(machine: Machine) -> Iterator[Row]:
    results = timed_results(machine.record("bench", CASES / "one-kernel.yaml"))
    ours = {result["id"]: result["timing"]["median_us"] for result in results}
    tool, profiled = profile(machine, results)
    left_out = {}
    for name, launches in profiled.items():
        kernels = sorted({kernel for kernel, _ in launches})
        times = [microseconds for _, microseconds in launches]
        if len(kernels) != 1 or median(times) <= LEAST_MICROSECONDS:
            left_out[name] = {"ours_us": ours[name], "launches": launches}
            continue
        yield Row(
            f"bench / {tool}: {name}",
            ours[name] / median(times),
            at_least=0.95,
            at_most=1.05,
            note=f"{ours[name]:.1f} us, {median(times):.1f} us",
            raw={"kernel": kernels[0], "kernel_us": times},
        )
    yield Row(
        f"calls that are one kernel of over {LEAST_MICROSECONDS} us",
        len(profiled) - len(left_out),
        at_least=LEAST_CALLS,
        note=f"of {len(profiled)} profiled",
        raw={"left_out": left_out},
    )
