"""Builds a package index in a folder, whose cuDNN wheels hold the stand-in.

Usage: make_index.py STAND_IN_FOLDER INDEX_FOLDER
"""

import base64
import hashlib
import json
import sys
import zipfile
from pathlib import Path

RELEASES = ["9.9.0.1", "9.10.0.5", "9.10.2.9", "9.10.2.21", "9.11.0.1", "9.12.0.1", "9.13.0.1", "9.14.0.1"]
RELEASES += ["9.15.0.1", "9.16.0.1", "9.17.0.1", "9.18.0.1"]
FIRST_WRONG = 11  # the minor version from which a reduction is wrong
DIFFERS_FROM_INDEX = "9.17.0.1"
DIFFERS_FROM_OWN_LIST = "9.18.0.1"


def add_wheel(index: Path, package: str, release: str, files: dict[str, bytes], requires: str = "") -> None:
    stem = f"{package.replace('-', '_')}-{release}"
    info = f"{stem}.dist-info"
    metadata = f"Metadata-Version: 2.1\nName: {package}\nVersion: {release}\n"
    files[f"{info}/METADATA"] = (metadata + (f"Requires-Dist: {requires}\n" if requires else "")).encode()
    files[f"{info}/WHEEL"] = b"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
    record = f"{info}/RECORD,,\n"
    for name, content in files.items():
        digest = hashlib.sha256(content + b"!" if release == DIFFERS_FROM_OWN_LIST else content).digest()
        record += f"{name},sha256={base64.urlsafe_b64encode(digest).decode().rstrip('=')},{len(content)}\n"
    files[f"{info}/RECORD"] = record.encode()

    path = index / package / f"{stem}-py3-none-any.whl"
    path.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path, "w") as wheel:
        for name, content in files.items():
            wheel.writestr(name, content)
    listed = hashlib.sha256(b"" if release == DIFFERS_FROM_INDEX else path.read_bytes()).hexdigest()
    with (path.parent / "index.html").open("a") as page:
        page.write(f'<a href="{path.name}#sha256={listed}">{path.name}</a>\n')


def main() -> None:
    stand_in, index = map(Path, sys.argv[1:])
    libraries = {f"nvidia/cudnn/lib/{path.name}": path.read_bytes() for path in stand_in.glob("*.so*")}
    for release in RELEASES:
        version = release.rpartition(".")[0]
        wrong = int(release.split(".")[1]) >= FIRST_WRONG
        faults = [{"when": {"op": "reduce"}, "do": "corrupt", "tensor": "y"}] if wrong else []
        settings = json.dumps({"version": version, "faults": faults}).encode()
        files = {**libraries, "nvidia/cudnn/lib/stand-in.json": settings}
        add_wheel(index, "nvidia-cudnn-cu12", release, files, requires="nvidia-cublas-cu12")
    add_wheel(index, "nvidia-cublas-cu12", "12.9.0.1", {"nvidia/cublas/lib/marker": b"cuBLAS"})
    for release in RELEASES[5:]:  # as in life, the newer CUDA's package starts later
        add_wheel(index, "nvidia-cudnn-cu13", release, {})


if __name__ == "__main__":
    main()
