#!/usr/bin/env python3
"""Pack all that checks and times the GPU targets on a machine with PyTorch and no LLVM.

Copy the folder there and start its `run`.
"""

import argparse
import json
import os
import shutil
import sys
import tarfile
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from fnmatch import fnmatch
from pathlib import Path

import safetensors

ROOT = Path(__file__).resolve().parents[2]
sys.path[1:1] = [str(ROOT / "test"), str(ROOT / "tools/bench")]

from conformance.suites import SUITES
from contenders import BATCHES, SAMPLES, CannotRun, execute
from plan import LIBRARIES, Benchmark, Check, Plan, target_of
from prebuilt import library_name
from support.programs import define_flags

MAX_BYTES = 60_000_000
TARGETS = ["cuda", "vulkan"]
LOOSEN = {"f32": 1, "tf32": 20, "bf16": None}
SUITES_IN_FULL = ["nets", "ops", "edges", "recipes", "detection", "speech"]
DEFAULT_CASES = [
    *(f"{suite}/*" for suite in SUITES_IN_FULL),
    "attention/head*",
    "indexing/scatter*",
]
# Sizes that fill a large GPU.
FULL_SIZES = {
    "mlp": {"batch": 8192},
    "mnist": {"batch": 2048},
    "cifar": {"batch": 1024},
    "resnet50": {"batch": 64},
    "gpt": {"batch": 8, "context": 1024, "width": 768, "heads": 12, "layers": 12},
}
CONTRACTIONS = ["ops/matmul*", "ops/linear*", "ops/conv*", "ops/attention*", "attention/*"]
SOURCES = ["test/conformance", "test/support", "samples/models", "tools/bench", "tools/gpu-pack"]
RUN_SCRIPT = """#!/bin/sh
exec "${PYTHON:-python3}" "$(dirname "$0")/tools/gpu-pack/run.py" "$@"
"""


class Compilations:
    """Collects the libraries that are wanted, and then compiles each once."""

    def __init__(self, options: argparse.Namespace, scratch: Path) -> None:
        self.options, self.scratch = options, scratch
        self.wanted: dict[str, tuple[Path, Sequence[str]]] = {}
        self.probes: dict[str, str] = {}

    def flags(self, build: str) -> list[str]:
        target, precision = build.split()
        if target == "cpu":
            return ["--arch", "x86-64-v3", "--precision", precision]
        for_cuda = ["--arch", self.options.arch, "--precision", precision]
        return ["--target", target, *(for_cuda if target == "cuda" else [])]

    def want(self, build: str, model: Path, defines: Sequence[str]) -> str:
        flags = [*defines, *self.flags(build)]
        name = library_name(model, flags)
        self.wanted[name] = model, flags
        if target_of(build) in TARGETS:
            self.probes.setdefault(target_of(build), name)
        return name

    def compile(self, name: str) -> None:
        model, flags = self.wanted[name]
        try:
            execute(self.options.build / "bin/tinyc", model, "-o", self.scratch / name, *flags)
        except CannotRun as error:
            sys.exit(f"cannot compile {model.stem} with {' '.join(flags)}: {error}")

    def archive(self, path: Path) -> None:
        """Every library has a copy of the runtime, which one compressed stream holds only once."""
        with ThreadPoolExecutor(self.options.jobs) as pool, tarfile.open(path, "w:xz") as archive:
            try:
                for name, _ in zip(self.wanted, pool.map(self.compile, self.wanted), strict=True):
                    archive.add(self.scratch / name, name)
            finally:
                pool.shutdown(cancel_futures=True)


def matches(name: str, patterns: Sequence[str]) -> bool:
    return any(fnmatch(name, pattern) for pattern in patterns)


def plan_checks(options: argparse.Namespace, compilations: Compilations) -> list[Check]:
    cases = {f"{suite}/{case.name}": case for suite, make in SUITES.items() for case in make()}
    for pattern in options.cases:
        if not any(fnmatch(name, pattern) for name in cases):
            sys.exit(f"no case matches '{pattern}'; the suites are {', '.join(SUITES)}")
    checks = []
    for name, case in cases.items():
        if not matches(name, options.cases):
            continue
        # As the checker will ask for it.
        spec = {**case.spec, "train": {**case.spec["train"], "sampler": "sequential"}}
        model = compilations.scratch / f"{name.replace('/', '-')}.json"
        model.write_text(json.dumps(spec))
        for target in options.targets:
            uses_tensor_cores = target == "cuda" and matches(name, CONTRACTIONS)
            for precision in LOOSEN if uses_tensor_cores else ["f32"]:
                build = f"{target} {precision}"
                compilations.want(build, model, define_flags(case.defines))
                checks.append(Check(build, name, compilations.flags(build), LOOSEN[precision]))
    return checks


def plan_benchmarks(options: argparse.Namespace, compilations: Compilations) -> list[Benchmark]:
    benchmarks = []
    for model in options.models:
        sizes = {"batch": BATCHES[model]} if options.small else FULL_SIZES[model]
        source, defines = SAMPLES / f"{model}.json", define_flags(sizes)
        references = [compilations.want(f"cpu {p}", source, defines) for p in ("f32", "bf16")]
        for target in options.targets:
            build = f"{target} {options.precision if target == 'cuda' else 'f32'}"
            library = compilations.want(build, source, defines)
            benchmarks.append(Benchmark(build, model, library, sizes, references))
    return benchmarks


def copy_programs(build: Path, folder: Path) -> None:
    caches = shutil.ignore_patterns("__pycache__")
    for source in SOURCES:
        shutil.copytree(ROOT / source, folder / source, ignore=caches)
    # For a machine that has PyTorch and cannot install more. Its extension suits every Python 3.
    package = Path(safetensors.__file__).parent
    shutil.copytree(package, folder / "spare" / package.name, ignore=caches)
    for loader in Path("/usr/lib").glob("*/libvulkan.so.1"):
        shutil.copy(loader, folder / "spare")
    shutil.copy(build / "bin/tinyc-run", folder)
    (folder / "run").write_text(RUN_SCRIPT)
    (folder / "run").chmod(0o755)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("folder", type=Path, help="the folder to make")
    add("--arch", default="sm_80,sm_90", help="tinyc's --arch for CUDA")
    add("--precision", choices=list(LOOSEN), default="bf16", help="of CUDA's and PyTorch's timings")
    add("--targets", nargs="+", choices=TARGETS, default=TARGETS)
    add("--models", nargs="*", choices=list(BATCHES), default=list(BATCHES), help="those to time")
    add("--small", action="store_true", help="time them at the CPU's sizes, for a rehearsal")
    add("--cases", nargs="+", default=DEFAULT_CASES, help="globs over suite/case")
    add("--build", type=Path, default=Path("build"), help="the build folder")
    add("--jobs", type=int, default=len(os.sched_getaffinity(0)), help="compilations at once")
    options = parser.parse_args()
    if options.folder.exists():
        parser.error(f"{options.folder} exists already")
    if options.jobs < 1:
        parser.error("--jobs must be positive")
    return options


def main() -> None:
    options = parse_options()
    options.folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=options.folder.parent) as scratch:
        compilations, folder = Compilations(options, Path(scratch)), Path(scratch) / "pack"
        checks = plan_checks(options, compilations)
        benchmarks = plan_benchmarks(options, compilations)
        folder.mkdir()
        print(f"compiling {len(compilations.wanted)} libraries", file=sys.stderr)
        compilations.archive(folder / LIBRARIES)
        Plan(options.precision, compilations.probes, checks, benchmarks).save(folder)
        copy_programs(options.build, folder)
        size = sum(path.stat().st_size for path in folder.rglob("*"))
        folder.rename(options.folder)
    print(f"{options.folder}: {size / 1e6:.1f} MB, with {len(checks)} checks")
    if size >= MAX_BYTES:
        sys.exit(f"that is over {MAX_BYTES // 10**6} MB; choose fewer cases or architectures")


if __name__ == "__main__":
    try:
        main()
    except OSError as error:
        sys.exit(str(error))
