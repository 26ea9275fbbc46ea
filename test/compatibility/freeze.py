"""python -m compatibility.freeze FOLDER, from test/: records what this build does with a new
release's model, programs, scripts and CMakeLists.txt, for later builds to be held to."""

import json
import re
import shutil
import sys
import tempfile
import textwrap
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

from compatibility.release import (
    SCRIPTS,
    build_programs,
    findings_of,
    findings_of_script,
    public_names,
)
from support.paths import BUILD, ROOT
from support.programs import run
from support.reports import nests_of, read_facts

TINYC, RUNNER = BUILD / "bin/tinyc", BUILD / "bin/tinyc-run"


def write_data(path):
    random = np.random.default_rng(0)
    signal = random.normal(size=(26, 2, 4)).astype("f4")
    kind = random.integers(4, size=26, dtype="i4")
    save_file({"signal": signal, "kind": kind, "label": signal[:, 0, :3].argmax(axis=1)}, path)


def write_state(release, library):
    data, weights = release / "data.safetensors", release / "weights.safetensors"
    train = [RUNNER, "train", library, "--data", data, "--eval-data", data, "--seed", 3]
    train += ["--lr-scale", 0.5]
    run(*train, "--stop-after", 10, "--checkpoint", release / "checkpoint.safetensors")
    run(*train, "--save", weights)
    scores = release / "scores.safetensors"
    run(RUNNER, "predict", library, "--load", weights, "--data", data, "--out", scores)


def write_tuning(release, scratch):
    """What a search keeps depends on timings, so this lists the schedules of some products."""
    report = scratch / "report.html"
    run(TINYC, release / "model.json", "--arch", "x86-64", "--report", report)
    nests = [nest for nest in nests_of(read_facts(report), "step") if nest["reducing"]]
    schedules = {nest["key"]: nest["schedule"] for nest in nests if len(nest["parallel"]) > 1}
    entries = [
        {"arch": "x86-64", "nest": key, "node": "", "schedule": schedule}
        for key, schedule in schedules.items()
    ]
    text = json.dumps({"tinyc_tuning": 1, "entries": entries[:6]}, indent=2)
    (release / "tuning.json").write_text(text + "\n")


def write_dsl_names(path):
    text = "".join(header.read_text() for header in ROOT.glob("frontends/dsl/include/*/dsl/*.h"))
    text = re.sub(r"(?s)namespace dsl \{.*?\} // namespace dsl", "", text)
    types = re.findall(r"(?m)^(?:struct|class|enum class|using)(?: \[\[\w+]])? (\w+) ", text)
    functions = re.findall(r"(?m)^\w[\w:<> ]* (\w+)\(", text)
    names = ", ".join(f"tinyc::{name}" for name in sorted({*types, *functions}))
    declaration = textwrap.fill(f"using {names};", 100, subsequent_indent="    ")
    path.write_text(
        "// Every name that the DSL declared.\n\n#include <tinyc/tinyc.h>\n\n"
        f"namespace declared {{\n{declaration}\n}}\n"
    )


def freeze(release, scratch):
    library, data = scratch / "frozen.so", release / "data.safetensors"
    run(TINYC, release / "model.json", "-o", library)
    (release / "header").mkdir()  # Fails if the folder is frozen already.
    shutil.copy(library.with_suffix(".h"), release / "header")
    write_data(data)
    write_state(release, library)
    write_tuning(release, scratch)
    write_dsl_names(release / "names.h")

    run("cmake", "--install", BUILD, "--prefix", scratch / "prefix")
    build_programs(release, scratch / "prefix", scratch / "build")
    for name in ("host", "program"):
        findings = findings_of(name, release, scratch / "build")
        (release / f"{name}.expected.json").write_text(json.dumps(findings) + "\n")
    for name in SCRIPTS:
        findings = findings_of_script(name, release, BUILD / "bin", scratch)
        (release / f"{name}.expected.json").write_text(json.dumps(findings) + "\n")
    names = public_names(BUILD / "bin", library, data, scratch)
    lines = {group: " ".join(sorted(words)) for group, words in names.items()}
    (release / "names.json").write_text(json.dumps(lines, indent=1) + "\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        freeze(Path(sys.argv[1]).resolve(), Path(folder))
