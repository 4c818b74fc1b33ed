"""How many cases `hunt` compares in a minute, shrinking included."""

import json
import random
import re
import sys
from collections.abc import Iterator

from .machine import Json, Machine
from .row import Row


def hunt(machine: Machine, *flags: str) -> tuple[float, Json, str]:
    """The cases compared in a minute, the record, and a note."""
    path = machine.folder / "hunt.json"
    seed = random.randrange(10**6) if machine.seed is None else machine.seed
    print(f"hunting with seed {seed}", file=sys.stderr)  # a hunt that fails leaves no record of it
    command = machine.dnnrepro("hunt", *flags, "--seed", str(seed), "--out", machine.folder, "--json", path)
    seconds = machine.run(command, statuses=(0, 1)).seconds
    record: Json = json.loads(path.read_text())
    machine.environment = record["environment"]
    note = f"seed {seed}: {record['compared']} of {record['tried']} compared in {seconds:.0f} s"
    return 60 * record["compared"] / seconds, record, note


def all_ops(machine: Machine) -> Iterator[Row]:
    rate, record, note = hunt(machine)
    yield Row("hunt, cases a minute", rate, at_least=15000, note=note, raw=record)


def attention(machine: Machine) -> Iterator[Row]:
    rate, record, note = hunt(machine, "--op", "attention", "--no-corpus")
    yield Row("hunt of attention, cases a minute", rate, at_least=1500, note=note, raw=record)
    nans = [each for each in record["findings"] if re.match(r"dq\b.* is -?nan", each["reason"])]
    if record["environment"]["cudnn"].startswith("9.19."):
        yield Row("its findings of a NaN dq", len(nans), at_least=1, note="cuDNN 9.19 has this defect")
