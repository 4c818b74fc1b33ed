#!/usr/bin/env python3
"""Checks that each built-in defect's short programs exit 1 where the defect is, and 0 on its neighbour.

Defects that the given cuDNN lacks are left out.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path
from typing import Any

Json = dict[str, Any]
FAILURES = ("wrong", "error", "crash")


def constant(value: float) -> Json:
    return {"data": {"x": {"constant": value}}}


# By the start of a defect's ID: what to change, or the built-in case to take, so that it passes.
NEIGHBOURS: dict[str, Json | str] = {
    "attention/nan-dq-no-bias": {"kv_len": 640},
    "attention/nan-dq": "attention/nan-dq-640",
    "attention/two-keys": {"data": {}},
    "attention/wide-keys": "attention/wide-keys-192-bias-gradient",
    "attention/one-query-dropout-257": {"kv_len": 256},
    "attention/one-query-dropout": "attention/one-query-dropout-256",
    "attention/one-query-one-head": {"heads": 2, "kv_heads": 2},
    "attention/one-query": {"data": {}},
    "attention/ragged-decode": {"kv_heads": 8},
    "attention/ragged-head": {"ragged": False},
    "attention/ragged-wide-keys": {"v_head_size": 248},
    "attention/bias-past": {"q_len": 4096, "kv_len": 4096, "bias": [2, 1, 4096, 4096]},
    "attention/stats-layout": {"layout": "bhsd"},
    "attention/fp8-backward": "attention/fp8-backward:e5m2_gradients=true",
    "attention/fp8-last-rows": {"q_len": 256, "kv_len": 256},
    "attention/fp8-sink": {"sink": False},
    "attention/sink-gradient": {"dropout": 0},
    "attention/batch": "attention/batch-65535",
    "attention/heads": "attention/heads-65535",
    "graph/pointwise-leaky-relu": "graph/pointwise-leaky-relu-after-neg",
    "graph/pointwise-clipped-relu": "graph/pointwise-clipped-relu-after-neg",
    "conv/uneven-padding-dx": {"engine": "heuristic"},
    "conv/uneven-padding-17": "conv/uneven-padding-16-dx",
    "conv/uneven-padding": {"post_padding": 0},
    "graph/attention-f32-bias": {"tensors": {"bias": [1, 1, 32, 32]}},
    "graph/matmul-two-outputs": {"tensors": {"bias": [2, 1, 64]}},
    "graph/pointwise-gelu": "graph/pointwise-gelu-backward",
    "reduce/transposed": {"strides": [40, 5, 1]},
    "conv/offset": {"offset": {}},
    "conv/large-volume": {"shape": [1, 16, 24, 1282, 722]},
    "conv/large-depthwise": "conv/large-depthwise-below-2g",
    "conv/negative-overflow-3d": {"data": {"x": {"constant": 1}, "weight": {"constant": 10000}}},
    "conv/negative-overflow": "conv/positive-overflow",
    "conv/engine-72": "conv/engine-72-nhwc",
    "conv/engine-67": {"offset": {}},
    "conv/engine-69": "conv/engine-69-neighbour",
    "conv/engine-71-batch": "conv/engine-71-batch-65535",
    "conv/engine-84": {"shape": [65535, 3, 1]},
    "conv/engine-7": {"engine": "heuristic"},
    "conv/all-engines": {"engine": "heuristic"},
    "conv/batch": "conv/batch-131069",
    "pool/channels": {"shape": [1, 65535, 2, 2]},
    "softmax/channels-last-5d-513": "softmax/channels-last-5d-512",
    "softmax/channels-last": {"layout": "nchw"},
    "ctc/batch": {"batch": 65535},
    "ctc/empty-label": {"label_lengths": [1, 5]},
    "ctc/all-labels-empty": {"label_lengths": 1},
    "ctc/unlikely-label": "ctc/unlikely-label-80",
    "ctc/unlikely-blank": {"data": {"x": {"values": [0, 5]}}},
    "ctc/masked-blank": {"data": {"x": {"values": [-5, 0]}}},
    "reduce/max": constant(-1e30),
    "reduce/min": constant(1e30),
    "reduce/argmax": {"data": {"x": {"values": [-6e4, -5e4]}}},
    "reduce/argmin": {"data": {"x": {"values": [6e4, 5e4]}}},
    "reduce/prod-nonzero": {"data": {"x": {"uniform": [0.9, 1.1]}}},
}


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout


def neighbour_of(defect: Json, listed: dict[str, Json], program: str) -> Json:
    change = next(change for start, change in NEIGHBOURS.items() if defect["id"].startswith(start))
    case = listed[change]["case"] if isinstance(change, str) else {**defect["case"], **change}
    if isinstance(change, dict) and "tensors" in change:
        case["tensors"] = defect["case"]["tensors"] | change["tensors"]
    # With the defect's `known`, its programs look at the same call or output.
    shown = output_of(program, "show", defect["id"]).splitlines()
    known = next(line for line in shown if line.startswith("known: "))
    return {"id": re.sub("[:,=]", "-", defect["id"]) + "-passes", "case": case, "known": known}


class Checker:
    def __init__(self, options: argparse.Namespace, folder: Path) -> None:
        self.options = options
        self.folder = folder
        self.record = folder / "record.json"

    def run(self, names: list[str]) -> list[Json]:
        flags = ["--cudnn", self.options.cudnn, "--no-timing", "--json", str(self.record)]
        subprocess.run([self.options.program, "run", *names, *flags], stdout=subprocess.DEVNULL, check=False)
        results: list[Json] = json.loads(self.record.read_text())["results"]
        return results

    def command_for(self, source: Path) -> list[str | Path]:
        if source.suffix == ".py":
            return [sys.executable, source]
        cuda, cudnn = self.options.cuda, self.options.cudnn
        binary = source.with_suffix("")
        flags = [
            f"-I{cudnn}/../include",
            f"-I{cuda}/include",
            f"-L{cuda}/lib64",
            "-Wl,--allow-shlib-undefined",
        ]
        libraries: list[str | Path] = [max(Path(cudnn).glob("libcudnn.so.?")), "-l:libcudart.so.13"]
        subprocess.run(["c++", "-std=c++17", *flags, source, "-o", binary, *libraries], check=True)
        # A wheel's cuDNN for another CUDA needs the NVRTC and cuBLAS that lie beside it.
        folders = [cudnn, *map(str, Path(cudnn).glob("../../*/lib")), f"{cuda}/lib64"]
        return ["env", f"LD_LIBRARY_PATH={':'.join(folders)}:{os.environ.get('LD_LIBRARY_PATH', '')}", binary]

    def check(self, number: int, name: str, result: Json, language: str) -> str:
        if name.endswith(".yaml") and result["observed"] != "pass":
            return f"differs: the runner says {result['observed']}: {result.get('reason')}"
        text = output_of(
            self.options.program, "emit", name, "--short", "--lang", language, "--result", self.record
        )
        if not text:
            return "differs: there is no program" if language == "cpp" else "no script"
        source = self.folder / f"short{number}.{'cpp' if language == 'cpp' else 'py'}"
        source.write_text(text)
        # PyTorch copies a CTC batch's lengths once for each sample, and threads slow that down.
        variables = {**os.environ, "OMP_NUM_THREADS": "1"}
        ran = subprocess.run(
            self.command_for(source), capture_output=True, text=True, env=variables, check=False
        )
        errors = ran.stderr.splitlines()
        said = [line for line in errors if "Error" in line] or ran.stdout.splitlines() or errors or [""]
        lines = sum(not line.startswith(("//", "# ", "#!")) for line in text.splitlines())
        # A program that gets no plan exits 1 too, and has then not reached a later failure.
        is_early = "no engine takes" in ran.stdout and "cudnnBackendFinalize" not in result["reason"]
        is_right = ran.returncode == (result["observed"] in FAILURES) and not is_early
        outcome = f"{'' if is_right else 'differs: '}exits {ran.returncode}"
        return f"{outcome}: {lines} lines; {said[-1][:110]}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program")
    parser.add_argument("ids", nargs="*", help="the starts of the defects' IDs; by default all")
    parser.add_argument("--cudnn", required=True, help="a folder; for --lang torch, PyTorch's own")
    parser.add_argument("--lang", nargs="+", choices=["cpp", "torch", "frontend"], default=["cpp"])
    parser.add_argument("--cuda", default="/usr/local/cuda")
    parser.add_argument("--at-once", type=int, default=8)
    options = parser.parse_args()
    listed = {c["id"]: c for c in json.loads(output_of(options.program, "list", "--json", "-"))["cases"]}
    starts = tuple(options.ids or [""])
    defects = [c for c in listed.values() if c["shows"] == "defect" and c["id"].startswith(starts)]
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(options.at_once) as pool:
        checker = Checker(options, Path(scratch))
        names = {defect["id"]: defect["id"] for defect in defects}
        neighbours = {}
        for number, defect in enumerate(defects):
            neighbour = neighbour_of(defect, listed, options.program)
            file = Path(scratch, f"{number}.yaml")
            lines = [f"{key}: {json.dumps(value)}" for key, value in neighbour["case"].items()]
            file.write_text("\n".join([f"id: {neighbour['id']}", *lines, neighbour["known"]]))
            names[neighbour["id"]] = str(file)
            neighbours[defect["id"]] = neighbour["id"]
        results = checker.run(list(names.values()))
        absent = {each["id"] for each in results if each["observed"] not in FAILURES} & set(neighbours)
        print(f"{len(absent)} of {len(defects)} defects are not in this cuDNN, or were skipped")
        absent |= {neighbours[each] for each in absent}
        results = [each for each in results if each["id"] not in absent]
        jobs = [(result, language) for language in options.lang for result in results]
        running = {
            pool.submit(checker.check, number, names[result["id"]], result, language): (result, language)
            for number, (result, language) in enumerate(jobs)
        }
        counts: Counter[str] = Counter()
        for future in as_completed(running):
            (result, language), outcome = running[future], future.result()
            counts[f"{language} {outcome.split(':')[0]}"] += 1
            print(f"{result['id']} ({result['observed']}), {language}: {outcome}", flush=True)
    print(dict(counts))
    return 1 if not counts or any("differs" in key for key in counts) else 0


if __name__ == "__main__":
    sys.exit(main())
