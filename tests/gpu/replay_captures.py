#!/usr/bin/env python3
"""Captures real PyTorch programs, replays their cases, and compares the two API logs.

Needs a GPU, PyTorch and torchvision. The logs are read by code of this file's own, so that a mistake in the
importer cannot hide itself.
"""

import argparse
import json
import lzma
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

PRELUDE = "import json, sys, torch\nfrom torch import nn\ntorch.manual_seed(0)\n"
PROGRAMS = {
    "batchnorm": """
x = torch.randn(8, 16, 14, 14, device="cuda", requires_grad=True)
norm = nn.BatchNorm2d(16, eps=1e-3, momentum=0.25).cuda()
norm(x).square().sum().backward()
half = x.detach().half().contiguous(memory_format=torch.channels_last).requires_grad_()
norm(half).float().square().sum().backward()
with torch.no_grad():
    norm.eval()(x)
""",
    "lstm": """
x = torch.randn(9, 4, 12, device="cuda", requires_grad=True)
packed = nn.utils.rnn.pack_padded_sequence(x, [9, 7, 7, 2])
nn.LSTM(12, 16, num_layers=2, bidirectional=True).cuda()(packed)[0].data.square().sum().backward()
""",
    "ctc": """
labels = torch.randint(1, 20, (12,), dtype=torch.int32)
x = torch.randn(30, 3, 20, device="cuda", requires_grad=True)
nn.functional.ctc_loss(x.log_softmax(2), labels, [30, 30, 30], [5, 3, 4]).backward()
lengths = [torch.tensor(v, dtype=torch.int32, device="cuda") for v in ([30, 30, 30], [5, 3, 4])]
nn.functional.ctc_loss(x.log_softmax(2), labels.cuda(), *lengths).backward()
""",
    "resnet18": """
import torchvision
model = torchvision.models.resnet18().cuda()
layers = []
def note(m, inputs, output):
    shape = list(inputs[0].shape)
    if isinstance(m, nn.Conv2d):
        layers.append(["conv", shape, m.out_channels, m.kernel_size, m.stride, m.padding])
    elif isinstance(m, nn.BatchNorm2d):
        layers.append(["batchnorm", shape])
for module in model.modules():
    if not list(module.children()):
        module.register_forward_hook(note)
logits = model(torch.randn(4, 3, 224, 224, device="cuda"))
nn.functional.cross_entropy(logits, torch.arange(4, device="cuda")).backward()
torch.optim.SGD(model.parameters(), lr=0.1).step()
with open(sys.argv[1], "w") as file:
    json.dump(layers, file)
""",
}
RESNET18_LAYERS = 40  # 20 convolutions and 20 batch norms

COMPUTE = re.compile(r"cudnn(BatchNormalization|RNNForward|RNNBackward|CTCLossInternal|BackendExecute$)")
HEADER = re.compile(r"([IWE])! CuDNN \(.*?\) function (\w+)\(")
FIELD = re.compile(r"i! ( +)(\w+): (?:.*?val=([^;]*);)?")
# Sizes, types, layouts and algorithms. Addresses, workspaces and the handle may differ.
COMPARED = re.compile(
    r"dataType|type|computeType|compType|mathPrec|dimA|strideA|layout|seqLengthArray|labelLengths|inputLengths"
    r"|maxLabelLength|algo|mode|bnOps|epsilon|exponentialAverageFactor|cellMode|biasMode|inputSize|hiddenSize"
    r"|projSize|numLayers|bidirectional|mathMode|fwdMode|dropout|normMode|gradMode|(upp|low)erPadA|dilationA"
)
# Batch norm ignores these unless it is fused.
UNUSED_BY_PLAIN_BATCHNORM = {
    "Forward": ("zDesc", "activationDesc"),
    "Backward": ("yDesc", "dzDesc", "activationDesc"),
}

Call = tuple[str, tuple[tuple[str, str], ...]]


def records(log: Path) -> Iterator[tuple[str, dict[str, str]]]:
    """Each compute call's name, and its values by dotted path."""
    name, values = "", dict[str, str]()
    path: list[str] = []
    with log.open(errors="replace") as lines:
        for line in lines:
            if header := HEADER.match(line):
                if values:
                    yield name, values
                name, values = header[2] if header[1] == "I" and COMPUTE.match(header[2]) else "", {}
            elif name and (field := FIELD.match(line)):
                path[len(field[1]) // 4 - 1 :] = [field[2]]
                if field[3] is not None:
                    values[".".join(path)] = field[3]
    if values:
        yield name, values


def comparable(name: str, values: dict[str, str]) -> Call:
    unused: tuple[str, ...] = ()
    if "OPS_BN " in values.get("bnOps", ""):
        unused = UNUSED_BY_PLAIN_BATCHNORM["Backward" if "Backward" in name else "Forward"]
    if "RNN" in name and "LSTM" not in values.get("rnnDesc.cellMode", ""):
        unused = ("cDesc",)
    kept = {
        path: value
        for path, value in values.items()
        if COMPARED.fullmatch(path.rpartition(".")[2]) and not path.startswith(("handle", *unused))
    }
    # A dimension of size 1 has no meaningful stride, and trailing ones are only padding.
    for path in [path for path in kept if path.endswith(".dimA")]:
        sizes = json.loads(kept[path])
        while len(sizes) > 3 and sizes[-1] == 1:
            sizes.pop()
        kept[path] = str(sizes)
        if (strides := path.replace(".dimA", ".strideA")) in kept:
            steps = json.loads(kept[strides])
            kept[strides] = str([steps[axis] for axis, size in enumerate(sizes) if size != 1])
    return name, tuple(sorted(kept.items()))


def calls_in(log: Path) -> dict[Call, set[str]]:
    """The distinct compute calls, each with the engines that ran it."""
    calls: dict[Call, set[str]] = {}
    for name, values in records(log):
        call = comparable(name, values)
        if call[1]:
            calls.setdefault(call, set()).update(
                v for path, v in values.items() if path.endswith(".engine_id")
            )
    return calls


def difference(call: Call, replayed: list[Call]) -> str:
    rivals = [dict(other[1]) for other in replayed if other[0] == call[0]]
    if not rivals:
        return f"{call[0]} was not replayed"
    ours = dict(call[1])
    nearest = min(rivals, key=lambda other: len(ours.items() ^ other.items()))
    paths = sorted({path for path, _ in ours.items() ^ nearest.items()})
    return f"{call[0]}: " + "; ".join(f"{p} {ours.get(p)} became {nearest.get(p)}" for p in paths[:4])


def layer_of(case: dict[str, Any]) -> list[Any]:
    if case["op"] != "conv":
        return [case["op"], case.get("shape")]
    per_axis = [case["kernel"], case.get("stride", 1), case.get("padding", 0)]
    return ["conv", case["shape"], case["filters"], *(v if isinstance(v, list) else [v, v] for v in per_axis)]


def run(command: list[str], seconds: float, variables: dict[str, str] | None = None) -> tuple[int, str]:
    done = subprocess.run(
        command,
        env=os.environ | (variables or {}),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        timeout=seconds,
        check=False,
    )
    return done.returncode, done.stdout


class Trial:
    """One program, captured and replayed."""

    def __init__(self, name: str, binary: str, folder: Path, seconds: float) -> None:
        self.name, self.binary, self.folder, self.seconds = name, binary, folder, seconds
        self.facts: list[str] = []
        self.problems: list[str] = []
        self.captured: dict[str, Any] = {}

    def file(self, suffix: str) -> Path:
        return self.folder / f"{self.name}-{suffix}"

    def capture(self) -> None:
        self.file("program.py").write_text(PRELUDE + PROGRAMS[self.name] + "torch.cuda.synchronize()\n")
        status, output = run(
            [
                self.binary,
                "capture",
                "--out",
                str(self.file("cases")),
                "--json",
                str(self.file("capture.json")),
            ]
            + ["--keep-log", str(self.file("program.log"))]
            + ["--", sys.executable, str(self.file("program.py")), str(self.file("layers.json"))],
            self.seconds,
        )
        self.file("capture.txt").write_text(output)
        if status != 0:
            self.problems.append(f"capture gave exit status {status}: {output[-600:]}")
        self.captured = json.loads(self.file("capture.json").read_text())
        self.facts.append(f"{len(self.captured['cases'])} cases from cuDNN {self.captured['cudnn']}")
        if self.captured["uncovered"] or self.captured["damaged_records"]:
            self.problems.append(
                f"uncovered {self.captured['uncovered']}, damaged {self.captured['damaged_records']}"
            )

    def replay(self) -> None:
        libraries = [Path(path) for path in self.captured["libraries"] if "libcudnn.so" in path]
        if not libraries:
            self.problems.append("capture did not see which cuDNN was mapped")
        # One log for each process, since cuDNN empties the file that it opens.
        variables = {"CUDNN_LOGLEVEL_DBG": "3", "CUDNN_LOGDEST_DBG": str(self.file("worker-%i.part"))}
        status, output = run(
            [self.binary, "run", str(self.file("cases")), "--no-timing", "--json", str(self.file("run.json"))]
            + (["--cudnn", str(libraries[0].parent)] if libraries else []),
            self.seconds,
            variables,
        )
        self.file("run.txt").write_text(output)
        with self.file("replay.log").open("wb") as whole:
            for part in sorted(self.folder.glob(f"{self.name}-worker-*.part")):
                whole.write(part.read_bytes())
                part.unlink()
        if not self.file("run.json").exists():
            raise RuntimeError(f"run gave exit status {status}: {output[-600:]}")
        results = json.loads(self.file("run.json").read_text())["results"]
        failed = [result for result in results if result["verdict"] != "pass"]
        self.facts.append(f"{len(results) - len(failed)} pass")
        self.problems += [f"{r['id']} is {r['verdict']}: {r.get('reason', '')}"[:300] for r in failed]
        if len(results) != len(self.captured["cases"]):
            self.problems.append(f"only {len(results)} cases ran")

    def compare_logs(self) -> None:
        original, replayed = calls_in(self.file("program.log")), calls_in(self.file("replay.log"))
        missing = [call for call in original if call not in replayed]
        self.facts.append(f"{len(original) - len(missing)} of {len(original)} distinct calls replayed alike")
        self.problems += [difference(call, list(replayed)) for call in missing]
        if not original:
            self.problems.append("the program made no cuDNN compute call")
        # Not a failure: the choice also depends on the memory that is free.
        if graphs := [call for call, engines in original.items() if engines]:
            alike = sum(bool(original[call] & replayed.get(call, set())) for call in graphs)
            self.facts.append(f"{alike} of {len(graphs)} graphs on the same engine")

    def check_layers(self) -> None:
        layers = json.loads(self.file("layers.json").read_text())
        cases = [entry["case"] for entry in self.captured["cases"]]
        trained = [layer_of(case) for case in cases if "pass" not in case and "only" not in case]
        missing = [layer for layer in layers if layer not in trained]
        self.facts.append(f"{len(layers) - len(missing)} of {RESNET18_LAYERS} layers have a case")
        self.problems += [f"no case trains {layer}" for layer in missing]
        if len(layers) != RESNET18_LAYERS:
            self.problems.append(f"the hooks saw {len(layers)} layers")

    def carry_out(self) -> str:
        start = time.monotonic()
        steps = [self.capture, self.replay, self.compare_logs]
        for step in steps + ([self.check_layers] if self.name == "resnet18" else []):
            try:
                step()
            except (
                OSError,
                ValueError,
                LookupError,
                TypeError,
                RuntimeError,
                subprocess.SubprocessError,
            ) as error:
                self.problems.append(f"{step.__name__}: {error!r}"[:800])
        verdict = "FAIL" if self.problems else "ok  "
        head = f"{verdict} {self.name}: {', '.join(self.facts)} ({time.monotonic() - start:.0f} s)"
        more = [f"and {len(self.problems) - 5} more"] if len(self.problems) > 5 else []
        return "\n       ".join([head, *self.problems[:5], *more])


def keep(folder: Path, destination: Path) -> None:
    shutil.copytree(folder, destination, dirs_exist_ok=True, ignore=shutil.ignore_patterns("*.log", "*.part"))
    for log in folder.glob("*.log"):
        with log.open("rb") as raw, lzma.open(destination / f"{log.name}.xz", "wb", preset=1) as packed:
            shutil.copyfileobj(raw, packed)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path, help="the dnnrepro program")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="leave the cases and compressed logs here")
    parser.add_argument("--only", choices=list(PROGRAMS), action="append", help="run this program alone")
    parser.add_argument(
        "--timeout", type=float, default=90, metavar="S", help="for each capture and each replay"
    )
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(len(PROGRAMS)) as pool:
        binary = str(options.binary.resolve())
        trials = [Trial(name, binary, Path(scratch), options.timeout) for name in options.only or PROGRAMS]
        for report in pool.map(Trial.carry_out, trials):
            print(report, flush=True)
        if options.keep:
            keep(Path(scratch), options.keep)
    return int(any(trial.problems for trial in trials))


if __name__ == "__main__":
    sys.exit(main())
