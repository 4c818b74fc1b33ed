#!/usr/bin/env python3
"""Runs `dnnrepro explain` on failing and healthy programs, and checks each answer.

Needs an H100 or H200, and PyTorch, torchvision, transformers and JAX with a cuDNN 9 from pip. A program that
meets a defect must be found healthy where the defect's own case passes. Exits 1 if any answer is wrong.
"""

import argparse
import importlib.util
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Json = dict[str, Any]

FOLDER = Path(__file__).resolve().parent / "programs"
MOST_SECONDS_AFTER_PROGRAM = 60
# The programs share one GPU and its host's cores.
ENVIRONMENT = {**os.environ, "XLA_PYTHON_CLIENT_PREALLOCATE": "false", "OMP_NUM_THREADS": "2"}


@dataclass
class Program:
    name: str
    command: list[str]
    blame: str = "none"
    cause: str | None = None
    patterns: tuple[str, ...] = ()  # what the output must hold, in either case of letters
    alone: bool = False  # needs the GPU to itself
    rerun: bool = False  # must get a verified workaround under --rerun
    upgraded: bool = False  # one of them must be another release, which pip or the cache must have
    traced: bool = False  # must lead to its backward attention call, and to a script that fails
    whole: bool = False  # every call must be scanned, and none left unchecked


def python(file: str, variant: str) -> list[str]:
    return [sys.executable, str(FOLDER / file), variant]


def failing(
    name: str, blame: str, cause: str, *patterns: str, alone: bool = False, rerun: bool = False
) -> Program:
    framework, variant = name.split("/")
    return Program(name, python(f"failing_{framework}.py", variant), blame, cause, patterns, alone, rerun)


def transformer(variant: str) -> Program:
    command = python("drifting_transformer.py", variant)
    return Program(
        f"transformer/{variant}", command, "cudnn", "defect", (r"\bdq\b",), rerun=True, traced=True
    )


def healthy(name: str, command: list[str] | None = None) -> Program:
    framework, variant = name.split("/")
    # The last word shows that the program ran to its end.
    return Program(name, command or python(f"healthy_{framework}.py", variant), patterns=("finished",))


def serving(variant: str, blame: str = "none", cause: str | None = None, *patterns: str) -> Program:
    return Program(f"serving/{variant}", python("serving_torch.py", variant), blame, cause, patterns)


def llama(variant: str) -> Program:
    return Program(f"llama/{variant}", python("llama.py", variant), patterns=("finished",), whole=True)


TORCHRUN = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--no-python"]
TORCHRUN += ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--rdzv-conf=is_host=1"]
TORCHRUN += ["--local-addr=127.0.0.1"]
IN_BACKGROUND = ["sh", "-c", '"$@" &', "launcher"]

# The slowest come first.
PROGRAMS = [
    transformer("qk"),
    transformer("bias"),
    Program(
        "llama/low_scores", python("llama.py", "low_scores"), "cudnn", "defect", rerun=True, upgraded=True
    ),
    failing("jax/nan_dq", "cudnn", "defect", r"\bdq\b", "at replay", rerun=True),
    serving("compiled_nan_dq", "cudnn", "defect", r"\bdq\b", "at replay", r"serving_torch\.py:\d+"),
    serving("compiled", "none", None, "Replayed by CUDA graphs"),
    serving("large_nan_dq", "cudnn", "defect", r"\bdq\b", "sample 5 and group 19"),
    serving("graph_nan_dq", "cudnn", "defect", r"\bdq\b", "at replay 31"),
    serving("graph_nan_input", "caller", "nonfinite-input", "at replay 31", "sample 1 of the batch"),
    serving("graph", "none", None, "Replayed by CUDA graphs: 80"),
    serving("ragged", "none", None, "scanned the outputs of all"),
    serving("ragged_nan_input", "caller", "nonfinite-input"),
    healthy("jax/training"),
    healthy("jax/inference"),
    healthy("torch/ranks", TORCHRUN + python("healthy_torch.py", "ranks")),
    healthy("torch/resnet18"),
    Program("torch/language_model", [sys.executable, str(FOLDER / "language_model.py")]),
    *(llama(variant) for variant in ("training", "padded", "prefill", "generate")),
    failing("torch/nan_into_attention", "caller", "nonfinite-input", "attention"),
    Program("torch/vision_transformer", [sys.executable, str(FOLDER / "vision_transformer.py")]),
    healthy("torch/forks"),
    failing("torch/ctc_batch", "cudnn", "defect", "cudnnCTCLoss", "65,?536", rerun=True),
    failing("torch/survived_refusal", "cudnn", "defect", "cudnnCTCLoss", "65,?536"),
    failing("jax/attention_batch", "cudnn", "defect", "attention", "65,?53[56]"),
    failing("torch/long_lstm", "limit", "refused", "NOT_SUPPORTED", "65,?53[56]"),
    failing("torch/empty_label", "cudnn", "defect", "ctc"),
    failing("torch/nan_input", "caller", "nonfinite-input", "conv"),
    failing("torch/transposed", "caller", "nonfinite-input", "conv forward", "transposed convolution"),
    failing("jax/nan_input", "caller", "nonfinite-input", "conv"),
    failing("torch/overflow", "caller", "overflow", "f16"),
    failing("jax/overflow", "caller", "overflow", "f16"),
    failing("torch/embedding_conv", "caller", "earlier-kernel", "CUDA_LAUNCH_BLOCKING|compute-sanitizer"),
    failing("torch/embedding_lstm", "caller", "earlier-kernel", "CUDA_LAUNCH_BLOCKING|compute-sanitizer"),
    failing("torch/stray_write", "caller", "earlier-kernel", "illegal"),
    failing("torch/label_out_of_range", "caller", "bad-argument", r"label.*\b37\b"),
    failing("torch/host_lengths", "caller", "bad-argument", "cudnnCTCLoss_v8", "host memory"),
    failing("torch/misaligned", "caller", "bad-argument", "align"),
    failing("torch/import_error", "unknown", "not-cudnn"),
    healthy("torch/autotune"),
    healthy("torch/loss_scaler"),
    healthy("torch/infinite_mask"),
    healthy("torch/masked_rows"),
    healthy("torch/masked_rows_boolean"),
    healthy("torch/biases"),
    healthy("torch/cuda_graph"),
    healthy("torch/streams"),
    healthy("torch/threads"),
    healthy("torch/speech"),
    healthy("torch/background", IN_BACKGROUND + python("healthy_torch.py", "plain")),
    failing("torch/memory_full", "environment", "out-of-memory", "cudnnCreate", "free", alone=True),
]
# The built-in case of each defect that programs above meet.
DEFECTS = {
    "attention/nan-dq": ["transformer/qk", "transformer/bias", "jax/nan_dq", "llama/low_scores"]
    + [f"serving/{way}_nan_dq" for way in ("graph", "compiled", "large")],
    "attention/batch-66000": ["jax/attention_batch"],
    "ctc/batch-65536": ["torch/ctc_batch", "torch/survived_refusal"],
    "ctc/empty-label": ["torch/empty_label"],
}


def fixed_programs(dnnrepro: str) -> list[str]:
    """Those whose defect is gone from this Python's cuDNN."""
    package = importlib.util.find_spec("nvidia.cudnn")
    assert package and package.submodule_search_locations, "this Python has no cuDNN from pip"
    cudnn = next(iter(package.submodule_search_locations))
    command = [dnnrepro, "run", *DEFECTS, "--cudnn", cudnn, "--no-timing", "--json", "-"]
    results = json.loads(subprocess.run(command, capture_output=True, check=False).stdout)["results"]
    return [name for result in results if result["observed"] == "pass" for name in DEFECTS[result["id"]]]


def run(command: list[str], folder: Path, log: Path, seconds: float) -> tuple[int | None, str]:
    """The exit status, or None after a timeout, and the output."""
    # A pipe stays open until a job in the background has ended too.
    process = subprocess.Popen(
        command,
        cwd=folder,
        env=ENVIRONMENT,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,
    )
    try:
        output, status = process.communicate(timeout=seconds)[0], process.returncode
    except subprocess.TimeoutExpired as timeout:
        output, status = timeout.output or b"", None
        stop(process)
    log.write_bytes(output)
    return status, output.decode(errors="replace")


def stop(process: subprocess.Popen[bytes]) -> None:
    try:
        # A launcher needs the first signal to end ranks that are in groups of their own.
        for number in (signal.SIGTERM, signal.SIGKILL):
            os.killpg(process.pid, number)
            time.sleep(2)
    except ProcessLookupError:
        pass
    process.wait()


def answer_faults(program: Program, answer: Json, text: str) -> Iterator[str]:
    if answer.get("blame") != program.blame or (program.cause and answer.get("cause") != program.cause):
        yield f"expected {program.blame} {program.cause or ''}".strip()
    # Tracebacks name the program's file, whose path must not stand in for an answer.
    text = text.replace(str(FOLDER), "")
    for pattern in program.patterns:
        if not re.search(pattern, text, re.IGNORECASE):
            yield f"the output lacks /{pattern}/"
    if program.rerun and not any(each["verified"] for each in answer.get("workarounds", [])):
        yield "no workaround was verified"
    if program.upgraded and not re.search(r"Upgrade to cuDNN.*\(verified", text):
        yield "no upgrade was verified"
    if program.blame == "none":
        calls = answer.get("calls") or {}
        yield from (f"no call was {count}" for count in ("seen", "checked") if not calls.get(count))
        if program.whole and (calls.get("unchecked") or calls.get("scanned") != calls.get("seen")):
            yield f"not every call was scanned and checked: {calls}"


def trace_faults(program: Program, answer: Json, folder: Path, timeout: float) -> Iterator[str]:
    call = answer.get("call") or {}
    if (call.get("op"), call.get("pass")) != ("attention", "backward"):
        yield f"the call is {call.get('op')} {call.get('pass')}"
    if not re.search(re.escape(Path(program.command[1]).name) + r":\d+$", call.get("source") or ""):
        yield f"the source is {call.get('source')}"
    seconds = answer.get("seconds_after_program")
    if seconds is None or seconds >= MOST_SECONDS_AFTER_PROGRAM:
        yield f"seconds_after_program is {seconds}"
    page = folder / (answer.get("report") or "report.md")
    # The programs are kept private if they need the program's own values.
    if (private := Path(f"{page.parent}-private") / page.name).exists():
        page = private
    if not page.exists() or "`short.py` was run, and showed the failure" not in page.read_text():
        yield "the report does not say that short.py showed the failure"
        return
    status, text = run([sys.executable, "short.py"], page.parent, folder / "short.txt", timeout)
    if status != 1 or "AssertionError" not in text:
        yield f"short.py ended with {status}, or through a mistake of its own"


def bits_in(text: str) -> list[str]:
    return re.findall(r"bits: ([0-9a-f]{64})", text)


def bits_faults(program: Program, watched: list[str], folder: Path, timeout: float) -> Iterator[str]:
    bare = bits_in(run(program.command, folder, folder / "bare.txt", timeout)[1])
    if not bare:
        yield "the bare run printed no bits"
    elif bare != watched:
        again = bits_in(run(program.command, folder, folder / "bare-again.txt", timeout)[1])
        yield "the bits differ from a bare run's" if again == bare else "two bare runs differ in their bits"


def check(options: argparse.Namespace, program: Program) -> bool:
    folder = options.out.resolve() / program.name.replace("/", "-")
    shutil.rmtree(folder, ignore_errors=True)  # An earlier run's answer must not count.
    folder.mkdir(parents=True)
    record = folder / "explain.json"
    command = [options.dnnrepro, "explain", "--json", str(record), "--out", str(folder / "out")]
    command += ["--seconds", options.seconds] if options.seconds else []
    command += ["--rerun", "--"] if program.rerun else ["--"]
    start = time.monotonic()
    status, text = run(command + program.command, folder, folder / "explain.txt", options.timeout)
    seconds = time.monotonic() - start
    answer: Json = {}
    faults = [f"no end within {options.timeout:g} s"] if status is None else []
    try:
        answer = json.loads(record.read_text())
    except (OSError, ValueError):
        faults.append(f"no JSON, and exit status {status}")
    else:
        faults += answer_faults(program, answer, text)
        if program.traced:
            faults += trace_faults(program, answer, folder, options.timeout)
        if bits_in(text) and not options.skip_bits:
            faults += bits_faults(program, bits_in(text), folder, options.timeout)
    blame, cause = (answer.get(field) or "-" for field in ("blame", "cause"))
    line = f"{'WRONG' if faults else 'right'}  {program.name:26} {blame:12} {cause:16} {seconds:5.1f} s"
    print(f"{line}  {'; '.join(faults)}".rstrip() + "\n", end="", flush=True)
    return not faults


def matches(program: Program, name: str) -> bool:
    kind = "healthy" if program.blame == "none" else "failing"
    return name in (program.name, *program.name.split("/"), kind)


def main() -> int:
    names = ", ".join(program.name for program in PROGRAMS)
    parser = argparse.ArgumentParser(description=__doc__, epilog=f"The programs: {names}")
    add = parser.add_argument
    add("dnnrepro")
    add("names", nargs="*", metavar="NAME", help="a program, either half of its name, healthy or failing")
    add("--at-once", type=int, default=8, metavar="N", help="default: 8")
    add("--out", type=Path, default=Path("build/explained"), help="gets a folder for each program")
    add("--seconds", help="for shrinking, as in explain")
    add("--skip-bits", action="store_true", help="does not run the healthy programs bare")
    add("--timeout", type=float, default=150, help="seconds for each run (default: 150)")
    options = parser.parse_intermixed_args()
    options.dnnrepro = os.path.abspath(shutil.which(options.dnnrepro) or parser.error("no such dnnrepro"))
    if options.at_once < 1:
        parser.error("--at-once must be at least 1")
    for name in options.names:
        if not any(matches(program, name) for program in PROGRAMS):
            parser.error(f"no program is named '{name}'; there are: {names}")
    chosen = [p for p in PROGRAMS if not options.names or any(matches(p, name) for name in options.names)]
    fixed = fixed_programs(options.dnnrepro)
    chosen = [Program(p.name, p.command) if p.name in fixed else p for p in chosen]
    with ThreadPoolExecutor(options.at_once) as pool:
        right = list(pool.map(lambda program: check(options, program), [p for p in chosen if not p.alone]))
    right += [check(options, program) for program in chosen if program.alone]
    print(f"{sum(right)} of {len(right)} right; the output is in {options.out}")
    return 0 if all(right) else 1


if __name__ == "__main__":
    sys.exit(main())
