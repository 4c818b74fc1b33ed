"""check_schema.py PROGRAM FOLDER: the program's JSON Schema and its loader agree.

The schema must take every case in the folder, as written and as `show` prints it, and both must refuse
each bad case below. Needs jsonschema and pyyaml; .ci/run provides them.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import jsonschema
import yaml

SUM: dict[str, Any] = {"op": "reduce", "shape": [8, 4], "axes": [1]}
GOOD: list[Any] = [
    [SUM, SUM | {"dtype": "f16"}],
    SUM | {"shape": ["65_536", 4], "alpha": "1e-5", "axes": 1},
    SUM | {"data": {"x": {"cycle": [1, ".nan"]}}, "offset": {"x": 1}},
    {"op": "reduce", "axes": [0], "matrix": {"shape": [[2], [3, 4]]}},
]
BAD: list[Any] = [
    {"shape": [8, 4], "axes": [1]},
    {"op": "reduce", "axes": [1]},
    {"op": "reduce", "axes": [1], "matrix": {"dtype": ["f16"]}},
    {"op": "batchnorm", "shape": [8]},
    [SUM, {"op": "pool"}],
    SUM | {"functon": "sum"},
    SUM | {"cell": "gru"},
    SUM | {"function": "median"},
    SUM | {"shape": [8, 0]},
    SUM | {"shape": [8, 1.5]},
    SUM | {"shape": [8, 2**31]},
    SUM | {"indices": "perhaps"},
    SUM | {"format": 2},
    SUM | {"matrix": {"dtype": ["f8"]}},
    SUM | {"matrix": {"title": ["a"]}},
    SUM | {"data": {"x": {"gaussian": [0, 1]}}},
    SUM | {"data": {"x": {"normal": [0]}}},
    SUM | {"offset": {"x": -1}},
    SUM | {"known": {"tensors": ["y"]}},
]


def main(program: str, folder: str) -> None:
    def output_of(*arguments: str) -> str:
        return subprocess.check_output([program, *arguments], text=True)

    def loads(case: Any) -> bool:
        with tempfile.NamedTemporaryFile("w", suffix=".yaml") as file:
            json.dump(case, file)
            file.flush()
            return subprocess.run([program, "list", file.name], capture_output=True).returncode == 0

    schema = json.loads(output_of("schema"))
    jsonschema.Draft7Validator.check_schema(schema)
    validator = jsonschema.Draft7Validator(schema)

    texts = {str(path): path.read_text() for path in sorted(Path(folder).rglob("*.yaml"))}
    texts["show"] = output_of("show", str(Path(folder).resolve()))
    documents = [(origin, case) for origin, text in texts.items() for case in yaml.safe_load_all(text)]
    faults = [
        f"{origin}: {case['id']}: {error.json_path}: {error.message}"
        for origin, case in documents
        for error in validator.iter_errors(case)
    ]
    for judge, accepts in (("schema", validator.is_valid), ("loader", loads)):
        faults += [f"the {judge} refuses {case}" for case in GOOD if not accepts(case)]
        faults += [f"the {judge} takes {case}" for case in BAD if accepts(case)]
    if faults:
        sys.exit("\n".join(faults))
    print(f"The schema takes {len(documents)} cases and refuses {len(BAD)} bad ones")


if __name__ == "__main__":
    main(*sys.argv[1:])
