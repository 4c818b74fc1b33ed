#!/usr/bin/env python3
"""Adds a cuDNN release to knowledge/measured.yaml.

Given a version, it runs every built-in case on that release, on this machine's GPU. Given records of
`dnnrepro run --json`, it takes their results. Exits 1 if a case failed in a way that is not yet known.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
HEADING = (
    "# Written by ci/add-release.py. Each case has a letter for each release; measured.hpp names them.\n"
)
LETTERS = {"pass": "p", "imprecise": "i", "inconclusive": "n", "skipped": "s"}
FAULTS = {"wrong": "W", "error": "E", "crash": "C", "hang": "H"}
REFUSALS = ("NOT_SUPPORTED", "BAD_PARAM")

Json = dict[str, Any]


def letter_of(result: Json) -> str:
    if result.get("cause") == "environment":
        return "."
    status = (result.get("failure") or {}).get("status", "")
    if result["observed"] == "error" and any(word in status for word in REFUSALS):
        return "r"
    return (LETTERS | FAULTS)[result["observed"]]


def add(table: Json, record: Json) -> None:
    machine = record["environment"]
    if machine.get("stand_in") or not machine["cudnn"]:
        sys.exit("that record is not from a real cuDNN")
    versions = [release["version"] for release in table["releases"]]
    if machine["cudnn"] not in versions:
        versions = sorted(
            [*versions, machine["cudnn"]], key=lambda text: [int(part) for part in text.split(".")]
        )
    at = versions.index(machine["cudnn"])
    after = at if len(versions) > len(table["releases"]) else at + 1
    # A release's cases may come from several machines.
    earlier = [name for release in table["releases"][at:after] for name in release["gpu"].split(", ")]
    gpu = ", ".join(sorted({*earlier, machine["gpus"][record["results"][0]["gpu"]]["name"]}))
    table["releases"][at:after] = [{"version": machine["cudnn"], "gpu": gpu, "driver": machine["driver"]}]
    cases = {name: row[:at] + (row[at:after] or ".") + row[after:] for name, row in table["cases"].items()}
    for result in record["results"]:
        row = cases.get(result["id"], "." * len(versions))
        cases[result["id"]] = row[:at] + letter_of(result) + row[at + 1 :]
    table["cases"] = dict(sorted(cases.items()))


def records_of(name: str, dnnrepro: str) -> list[Json]:
    if Path(name).is_file():
        saved = json.loads(Path(name).read_text())
        return list(saved.get("records", [saved]))
    records = []
    for cases in (["*"], ["--tag", "large"]):
        command = [dnnrepro, "run", *cases, "--cudnn", name, "--no-timing", "--json", "-"]
        output = subprocess.run(command, stdout=subprocess.PIPE, check=False).stdout
        records.append(json.loads(output or sys.exit(f"{name} could not be run")))
    return records


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="+", metavar="VERSION_OR_RECORD")
    parser.add_argument("--dnnrepro", default=str(ROOT / "build/dnnrepro"))
    parser.add_argument("--table", type=Path, default=ROOT / "knowledge/measured.yaml")
    options = parser.parse_args()
    table = json.loads(options.table.read_text().removeprefix(HEADING))
    table["cases"] = {line.split()[1]: line.split()[0] for line in table["cases"]}
    records = [record for name in options.names for record in records_of(name, options.dnnrepro)]
    for record in records:
        add(table, record)
    table["cases"] = [f"{letters} {name}" for name, letters in table["cases"].items()]
    options.table.write_text(HEADING + json.dumps(table, indent=1) + "\n")
    failed = [
        (record, result) for record in records for result in record["results"] if result["verdict"] in FAULTS
    ]
    for record, result in failed:
        print(f"to look into, on {record['environment']['cudnn']}: {result['id']}: {result['reason']}")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
