"""A sum of 2^30 f32 elements: the host memory that checking it takes, and how its time grows."""

import contextlib
import time
from collections.abc import Iterator
from pathlib import Path

from .machine import Machine, MeasureError
from .row import Row

ELEMENTS = 2**30


def family(process: int) -> set[int]:
    """A process and its children."""
    found = {process}
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError, IndexError):
            if int(stat.read_text().rpartition(")")[2].split()[1]) == process:
                found.add(int(stat.parent.name))
    return found


def proportional_bytes(process: int) -> int:
    """Resident memory, with each page divided among the processes that map it."""
    for name in ("smaps_rollup", "smaps"):
        with contextlib.suppress(OSError):
            lines = Path(f"/proc/{process}/{name}").read_text().splitlines()
            return 1024 * sum(int(line.split()[1]) for line in lines if line.startswith("Pss:"))
    return 0


def memory_and_scaling(machine: Machine) -> Iterator[Row]:
    def command(elements: int) -> list[str | Path]:
        return machine.dnnrepro("run", f"{{op: reduce, shape: [{elements}], axes: [0]}}")

    samples: list[int] = []

    def sample(process: int) -> None:
        samples.append(sum(map(proportional_bytes, family(process))))
        time.sleep(0.01)

    # Sampling slows the run, so the times come from others.
    machine.run(command(ELEMENTS), watch=sample)
    peak, tensor = max(samples), 4 * ELEMENTS
    if peak < tensor / 2:
        raise MeasureError(f"this kernel's /proc shows only {peak} bytes, which cannot hold the tensor")
    yield Row(
        "2^30 sum: peak host memory / tensor",
        peak / tensor,
        at_most=2,
        note=f"{peak / 2**30:.2f} GiB, parent and worker",
        raw={"peak_bytes": peak, "samples": len(samples)},
    )
    tenth = min(machine.run(command(ELEMENTS // 10)).seconds for _ in range(2))
    whole = machine.run(command(ELEMENTS)).seconds
    yield Row("2^30 sum: time / a tenth's", whole / tenth, at_most=12, note=f"{whole:.2f} s, {tenth:.2f} s")
