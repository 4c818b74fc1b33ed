"""`compare` must be silent on a cuDNN against itself, and must notice a slowdown of 10%."""

import copy
import json
from collections.abc import Iterator

from .machine import CASES, Json, Machine, MeasureError, timed_results
from .row import Row

COMPARISONS = 10
SLOWDOWN = 1.1
KERNEL_BOUND_MICROSECONDS = 150


def changes(machine: Machine, before: Json, after: Json) -> list[Json]:
    paths = machine.write("before.json", json.dumps(before)), machine.write("after.json", json.dumps(after))
    output = machine.run(machine.dnnrepro("compare", *paths, "--json", "-"), statuses=(0, 1)).output
    return list(json.loads(output)["changes"])


def slower(machine: Machine, before: Json, after: Json) -> set[str]:
    return {change["id"] for change in changes(machine, before, after) if change["kind"] == "slower"}


def long_results(record: Json) -> list[Json]:
    """Those of cases whose kernels, not their launches, take the time. Others get a margin of over 10%."""
    named = [result for result in timed_results(record) if result["id"].startswith("long/")]
    return [result for result in named if result["timing"]["median_us"] >= KERNEL_BOUND_MICROSECONDS]


def with_scaled_times(record: Json) -> Json:
    record = copy.deepcopy(record)
    for result in long_results(record):
        timing = result["timing"]
        timing["samples_us"] = [sample * SLOWDOWN for sample in timing["samples_us"]]
        for name in ("median_us", "forward_us", "backward_us"):
            timing[name] *= SLOWDOWN
    return record


def with_more_work(machine: Machine, record: Json) -> Json:
    """A real slowdown: the long batch norms run on a tenth more data, under their old names."""
    originals = {result["id"]: result for result in long_results(record) if result["op"] == "batchnorm"}
    if not originals:
        raise MeasureError(f"no batch norm took {KERNEL_BOUND_MICROSECONDS} us")
    cases = []
    for name, result in originals.items():
        batch, *rest = result["case"]["shape"]
        cases.append(json.dumps({**result["case"], "id": name, "shape": [round(batch * SLOWDOWN), *rest]}))
    grown = machine.record("bench", machine.write("grown.yaml", "\n---\n".join(cases)))
    for result in grown["results"]:
        result.update({key: originals[result["id"]][key] for key in ("case", "fingerprint")})
    return grown


def medians(record: Json) -> dict[str, float]:
    return {result["id"]: result["timing"]["median_us"] for result in timed_results(record)}


def false_and_planted(machine: Machine) -> Iterator[Row]:
    records = [machine.record("bench", CASES / "steady.yaml")]
    alarms: list[Json] = []
    missed: list[str] = []
    planted = 0
    try:
        while len(records) <= COMPARISONS:
            before, after = records[-1], machine.record("bench", CASES / "steady.yaml")
            found = changes(machine, before, after)
            caught = slower(machine, before, with_scaled_times(after))
            alarms += found
            missed += [result["id"] for result in long_results(after) if result["id"] not in caught]
            planted += len(long_results(after))
            records.append(after)
    except MeasureError as error:  # the comparisons so far still count
        yield Row("comparisons made", len(records) - 1, at_least=COMPARISONS, note=str(error).splitlines()[0])
    if len(records) == 1:
        return
    times = [medians(record) for record in records]
    timings = [result["timing"] for record in records for result in timed_results(record)]
    yield Row(
        "a cuDNN against itself: alarms",
        len(alarms),
        at_most=0,
        note=f"{len(records) - 1} comparisons of {len(times[0])} timed cases",
        raw={
            "alarms": alarms,
            "medians_us": {name: [run.get(name) for run in times] for name in times[0]},
            "disturbances": sorted({text for timing in timings for text in timing["disturbances"]}),
        },
    )
    yield Row(
        "recorded times raised by 10%: cases caught",
        planted - len(missed),
        at_least=max(planted, 1),
        note=f"the long cases of the same {len(records) - 1} comparisons",
        raw={"missed": missed},
    )
    grown = with_more_work(machine, records[-1])
    yield Row(
        "a tenth more work: cases caught",
        len(slower(machine, records[-1], grown)),
        at_least=len(grown["results"]),
        note=", ".join(f"{time / times[-1][name] - 1:+.1%}" for name, time in medians(grown).items()),
        raw={"medians_us": medians(grown)},
    )
