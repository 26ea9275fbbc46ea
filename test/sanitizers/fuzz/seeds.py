"""seeds.py FUZZER FOLDER writes a fuzzer's first inputs, mostly the other tests' cases."""

import hashlib
import io
import json
import runpy
import sys
import tempfile
import zipfile
from pathlib import Path

from support.paths import BUILD, MODELS, ROOT
from support.programs import run


def cases_in(path):
    return runpy.run_path(ROOT / "test" / path)


def arrays(*kinds):
    tests = cases_in("tools/tinyc-run/test_arrays.py")
    files = tests["SAME_ROWS"] | {name: case[0] for name, case in tests["REFUSED"].items()}
    files["cifar"] = tests["CIFAR"][0].tobytes()
    return [contents for name, contents in files.items() if name.startswith(kinds)]


def tables():
    tests = cases_in("tools/tinyc-run/test_tables.py")
    return [*tests["SAME_TABLE"].values(), *(case[0] for case in tests["REFUSED"].values())]


def pictures():
    tests = cases_in("tools/tinyc-run/test_pixels.py")
    with tempfile.TemporaryDirectory() as folder:
        for name, (_, options) in tests["KINDS"].items():
            tests["sample_of"](name).save(Path(folder, name), **options)
            yield Path(folder, name).read_bytes()


def checkpoints():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "x.csv").write_text("x\n1\n2\n")
        run(BUILD / "bin/tinyc", Path(__file__).with_name("resumable.json"), "-o", folder / "a.so")
        options = "--data x.csv --eval-data x.csv --eval-every 1 --stop-after 2 --checkpoint state"
        options += " --save weights --save-best loss:min"
        run(BUILD / "bin/tinyc-run", "train", "a.so", *options.split(), cwd=folder)
        return [(folder / file).read_bytes() for file in ("state", "weights")]


def models():
    from conformance.suites import SUITES

    errors = cases_in("frontends/json/test_errors.py")
    return [
        *(path.read_bytes() for path in MODELS.glob("*.json")),
        *(case.spec for cases in SUITES.values() for case in cases()),
        *(text for text, _ in errors["BAD_MODELS"].values()),
        *errors["FAULTS"].values(),
        errors["NESTED"],
    ]


def archives():
    """A program for each of PyTorch's ops, in the form that Archive.cpp packs; and one ZIP."""
    import torch

    from python.op_table import Call, entries

    for entry in entries().values():
        file, files = io.BytesIO(), {}
        try:
            sample = next(iter(entry.sample_inputs("cpu", torch.float32, requires_grad=True)))
            torch.export.save(torch.export.export(Call(entry, sample), ()), file)
        except Exception:
            continue
        with zipfile.ZipFile(file) as archive:
            for path in archive.namelist():
                name, contents = path.partition("/")[2], archive.read(path)
                if name.endswith(".json"):
                    files[name] = json.loads(contents, object_hook=without_metadata)
                elif name.startswith(("archive_format", "data/weights", "data/constants")):
                    files[name] = len(contents)
        yield files
    yield file.getvalue()


def without_metadata(members):
    return members | {"metadata": {}} if "metadata" in members else members


def tunings():
    schedule = "tasks [0 by 8] levels [0 by 4, 1 by 16, 2 by 1] vector 1 lanes 8 rows 0 unroll 2"
    entry = {"arch": "x86-64-v3", "nest": "0123456789abcdef", "node": "fc", "schedule": schedule}
    return [{"tinyc_tuning": 1, "entries": [entry, entry | {"arch": "x86-64"}]}]


SEEDS = {
    "archive": archives,
    "checkpoint": checkpoints,
    "idx": lambda: arrays("idx", "gzip", "cifar"),
    "model": models,
    "numpy": lambda: arrays("npy", "npz"),
    "picture": pictures,
    "safetensors": lambda: arrays("safetensors") + checkpoints(),
    "table": tables,
    "tuning": tunings,
}

if __name__ == "__main__":
    _, fuzzer, corpus = sys.argv
    Path(corpus).mkdir(parents=True, exist_ok=True)
    for seed in SEEDS[fuzzer]():
        text = json.dumps(seed) if isinstance(seed, dict) else seed
        contents = text.encode() if isinstance(text, str) else text
        Path(corpus, hashlib.sha1(contents).hexdigest()).write_bytes(contents)
