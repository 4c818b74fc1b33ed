#!/usr/bin/env python3
"""Checks that the emitted program of each case in a record has the outcome that the runner saw."""

import argparse
import json
import os
import runpy
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

Json = dict[str, Any]


def emit(options: argparse.Namespace, result: Json, language: str) -> subprocess.CompletedProcess[str]:
    command = [options.program, "emit", result["id"], "--result", options.record, "--lang", language]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def build(options: argparse.Namespace, result: Json) -> Path:
    program = Path(options.programs, result["fingerprint"])
    if not program.exists():
        flags = [f"-I{options.cuda}/include", f"-L{options.cuda}/lib", f"-L{options.cuda}/lib64", "-s"]
        libraries = ["-l:libcudnn.so.9", "-l:libcudart.so.13"]
        command = ["c++", "-std=c++17", *flags, "-xc++", "-", "-o", str(program), *libraries]
        subprocess.run(command, input=emit(options, result, "cpp").stdout, text=True, check=True)
    return program


def check_cpp(options: argparse.Namespace, environment: Json, result: Json) -> str:
    path = f"{environment['cudnn_folder']}:{options.cuda}/lib64:{os.environ.get('LD_LIBRARY_PATH', '')}"
    variables = {**os.environ, "LD_LIBRARY_PATH": path}
    ran = subprocess.run([build(options, result)], capture_output=True, text=True, env=variables, check=False)
    failure = result.get("failure") or {}
    if result["observed"] == "error" and failure["status"].startswith("CUDNN"):
        alike = ran.returncode == 1 and failure["status"] in ran.stdout
    elif result["observed"] == "error":
        alike = ran.returncode == 1 and "cudaError" in ran.stdout
    else:
        alike = ran.stdout.endswith("wrong\n") if result["observed"] == "wrong" else ran.returncode == 0
    return "alike" if alike else f"differs: {ran.stdout.strip()[-300:]}"


def check_torch(script: subprocess.CompletedProcess[str], result: Json) -> str:
    if script.returncode != 0:
        return "no script"
    with tempfile.NamedTemporaryFile("w", suffix=".py") as file:
        file.write(script.stdout)
        file.flush()
        try:
            runpy.run_path(file.name)
        except SystemExit:
            return "not sent to cuDNN"
        except (AssertionError, RuntimeError) as error:
            return (
                "alike" if result["observed"] != "pass" else f"differs: {' '.join(str(error).split())[:300]}"
            )
    return "alike" if result["observed"] == "pass" else "differs: it passes"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program")
    parser.add_argument("record", help="from `run --json`")
    parser.add_argument("--lang", choices=["cpp", "torch"], default="cpp")
    parser.add_argument("--cuda", default="/usr/local/cuda")
    parser.add_argument("--programs", default="build/emitted", help="programs already there are not rebuilt")
    parser.add_argument("--build-only", action="store_true", help="needs no GPU")
    options = parser.parse_args()
    Path(options.programs).mkdir(parents=True, exist_ok=True)
    record = json.loads(Path(options.record).read_text())
    results = [result for result in record["results"] if result["observed"] != "skipped"]
    counts: Counter[str] = Counter()
    outcomes: Iterator[str]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        if options.build_only:
            outcomes = ("built" for _ in pool.map(lambda result: build(options, result), results))
        elif options.lang == "cpp":
            outcomes = pool.map(lambda result: check_cpp(options, record["environment"], result), results)
        else:
            # The scripts share this process, since PyTorch takes seconds to start.
            outcomes = map(check_torch, pool.map(lambda r: emit(options, r, "torch"), results), results)
        for result, outcome in zip(results, outcomes, strict=True):
            counts[outcome.split(":")[0]] += 1
            print(f"{result['id']} ({result['observed']}): {outcome}", flush=True)
    print(dict(counts), "on the STAND-IN" if record["environment"].get("stand_in") else "")
    return 1 if counts["differs"] else 0


if __name__ == "__main__":
    sys.exit(main())
