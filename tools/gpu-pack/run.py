#!/usr/bin/env python3
"""Check the GPU targets against PyTorch, time the samples beside it, and print a Markdown report.

What does not fit into the time is reported as not run. The status is 0 only if every check ran and
passed, and tinyc ran every sample and agreed with the CPU.
"""

import argparse
import json
import multiprocessing
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

PACK = Path(__file__).resolve().parents[2]
sys.path[1:1] = [str(PACK / "test"), str(PACK / "tools/bench")]
sys.path.append(str(PACK / "spare"))

import torch

import agreement
import vulkan
from conformance.autocast import check_against_autocast
from conformance.comparison import Failure, Settings, check_case
from conformance.suites import SUITES
from contenders import PEERS, CannotRun, execute, parse
from plan import LIBRARIES, Check, Plan, target_of
from tables import NOTHING, figure, table

PASSED, FAILED, NOT_RUN = "passed", "failed", "not run"
MOST_HANGS = 3
PYTORCHS = ["torch-eager", "torch-channels-last", "torch-compile"]
CASES = {f"{suite}/{case.name}": case for suite, make in SUITES.items() for case in make()}


@dataclass
class Run:
    """The first half of the time is for the cases, while torch.compile fills its cache."""

    plan: Plan
    options: argparse.Namespace
    bin: Path  # the libraries, tinyc-run and what takes the place of tinyc
    start: float

    def seconds_until(self, share: float) -> float:
        return float(self.start + share * 60 * self.options.minutes - time.monotonic())

    def until(self, share: float, longest: float = 1) -> list[str]:
        """A prefix that ends a command at that share of the time, or after the share `longest`."""
        seconds = min(self.seconds_until(share), longest * 60 * self.options.minutes)
        if seconds < 1:
            raise CannotRun("no time was left")
        return ["timeout", "--verbose", "--kill-after=2", f"{seconds:.0f}"]

    def bench_command(self, library: str, seconds: float) -> list[str]:
        return [f"{self.bin}/tinyc-run", "bench", f"{self.bin}/{library}", f"--seconds={seconds}"]

    def peer_command(self, name: str, model: str, seconds: float) -> list[str]:
        script = PACK / "tools/bench/peers" / PEERS[name].script
        choices = ["--device", self.options.torch_device, "--precision", self.plan.precision]
        sizes = json.dumps(next(b.sizes for b in self.plan.benchmarks if b.model == model))
        timing = [model, "--sizes", sizes, "--seconds", str(seconds), *PEERS[name].arguments]
        return [sys.executable, str(script), *timing, *choices]

    def check(self, check: Check) -> str:
        # The workers count a build's hangs in files, so that it cannot take the others' time.
        hangs = self.bin / f"hangs of {check.build}"
        hangs.mkdir(exist_ok=True)
        if self.seconds_until(0.5) < 0 or len([*hangs.iterdir()]) >= MOST_HANGS:
            return NOT_RUN
        # A case runs up to nine programs, which must all fit into the other half.
        timeout = 60 * self.options.minutes / 18
        settings = Settings(self.bin, check.flags, [], timeout, check.loosen or 1, builds=((),))
        with tempfile.TemporaryDirectory() as folder:
            try:
                if check.loosen:
                    check_case(CASES[check.case], Path(folder), settings, note=lambda _: None)
                else:
                    check_against_autocast(CASES[check.case], Path(folder), settings)
            except Failure as failure:
                if isinstance(failure.__cause__, subprocess.TimeoutExpired):
                    (hangs / Path(folder).name).touch()
                print(bullet(f"{check.build}, {check.case}", failure), flush=True)
                return FAILED
        return PASSED


def unpack(folder: Path) -> None:
    shutil.unpack_archive(PACK / LIBRARIES, folder)
    shutil.copy(PACK / "tinyc-run", folder)
    script = Path(__file__).with_name("prebuilt.py").read_text().partition("\n")[2]
    (folder / "tinyc").write_text(f"#!{sys.executable} -S\n{script}")
    for program in ("tinyc", "tinyc-run"):
        (folder / program).chmod(0o755)


def bullet(subject: str, message: object) -> str:
    return f"- {subject}: `{' '.join(str(message).replace('`', chr(39)).split())}`"


def find_devices(run: Run) -> tuple[set[str], list[str]]:
    """The targets that have a device, and a line about each. No kernel runs, so none can fail."""
    usable, lines = set(), []
    for target, library in run.plan.probes.items():
        try:
            command = [run.bin / "tinyc-run", "info", run.bin / library, "--json"]
            info = parse(execute(*run.until(0.5, longest=0.05), *command))
            names = [device["name"] for device in info["devices"] if device["default"]]
            if not names:
                problems = [device["problem"] for device in info["devices"]]
                raise CannotRun("; ".join(problems) or info["driver_problem"])
            lines.append(bullet(target, names[0]))
            usable.add(target)
        except CannotRun as error:
            lines.append(bullet(f"{target} cannot run", error))
    return usable, lines


def run_checks(run: Run, targets: set[str]) -> bool:
    """Prints each failure as it comes, and then the counts."""
    checks = [check for check in run.plan.checks if target_of(check.build) in targets]
    random.Random(0).shuffle(checks)  # so that all builds get their share if time runs out
    torch.set_num_threads(1)  # forking is safe while PyTorch has no threads
    with ProcessPoolExecutor(run.options.jobs, multiprocessing.get_context("fork")) as pool:
        results = list(zip(checks, pool.map(run.check, checks), strict=True))
    counts = Counter((check.build, outcome) for check, outcome in results)
    rows = []
    for build, total in sorted(Counter(check.build for check in run.plan.checks).items()):
        passed, failed = counts[build, PASSED], counts[build, FAILED]
        rows.append([build, *map(str, (passed, failed, total - passed - failed))])
    show(table(["build", PASSED, FAILED, NOT_RUN], rows))
    return sum(outcome == PASSED for _, outcome in results) == len(run.plan.checks)


def run_benchmarks(run: Run, targets: set[str]) -> bool:
    """Prints each time as it comes, and then a table."""
    seconds, models = run.options.seconds, models_of(run.plan)
    commands = {
        (f"tinyc {b.build}", b.model): run.bench_command(b.library, seconds)
        for b in run.plan.benchmarks
        if target_of(b.build) in targets
    }
    ours, versions = [*commands], set()
    for model in models:
        for name in run.options.peers:
            if model in PEERS[name].models:
                command = run.peer_command(name, model, seconds)
                commands[f"{name} {run.plan.precision}", model] = command
    cells = {}
    # Vulkan goes last: its first call compiles every shader, and its device may be software.
    for contender, model in sorted(commands, key=lambda key: "vulkan" in key[0]):
        try:
            limit = run.until(0.8, longest=0.04 if "cuda" in contender else 0.15)
            result = parse(execute(*limit, *commands[contender, model]))
            cells[contender, model] = figure(result["step_ms"])
            versions.add(result.get("version"))
            line = bullet(f"{contender}, {model}", f"{cells[contender, model]} ms")
        except CannotRun as error:
            why = "it took too long" if str(error).startswith("timeout:") else error
            line = bullet(f"{contender} could not run {model}", why)
        print(line, flush=True)
    contenders = [*dict.fromkeys(contender for contender, _ in commands)]
    rows = [[model, *(cells.get((c, model), NOTHING) for c in contenders)] for model in models]
    show(table(["step (ms)", *contenders], rows), "; ".join(sorted(filter(None, versions))))
    return len(ours) == len(run.plan.benchmarks) and all(key in cells for key in ours)


def check_what_was_timed(run: Run, targets: set[str]) -> bool:
    """Large tiles, pipelines and splits are planned only for large tensors."""

    def weights_of(library: str) -> dict[str, torch.Tensor]:
        return agreement.train(run.until(0.99, 0.1), run.bin / "tinyc-run", run.bin / library)

    agreed = 0
    for model in models_of(run.plan):
        references: list[dict[str, torch.Tensor]] = []
        for b in run.plan.benchmarks:
            if b.model != model or target_of(b.build) not in targets:
                continue
            try:
                references = references or [weights_of(library) for library in b.references]
                agreement.compare(weights_of(b.library), *references)
                agreed += 1
                print(bullet(f"{b.build}, {model}", "agrees with the CPU"), flush=True)
            except CannotRun as error:
                print(bullet(f"{b.build}, {model} failed", error), flush=True)
    return agreed == len(run.plan.benchmarks)


def models_of(plan: Plan) -> list[str]:
    return [*dict.fromkeys(benchmark.model for benchmark in plan.benchmarks)]


def start_compiling(run: Run) -> list[subprocess.Popen[bytes]]:
    if "torch-compile" not in run.options.peers or run.seconds_until(0.5) < 2:
        return []
    commands = [run.peer_command("torch-compile", model, 0) for model in models_of(run.plan)]
    quiet = subprocess.DEVNULL  # the timed run reports what goes wrong
    return [
        subprocess.Popen(run.until(0.5) + c, stdin=quiet, stdout=quiet, stderr=quiet)
        for c in commands
    ]


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="run", description=__doc__)
    add = parser.add_argument
    add("--minutes", type=float, default=9.5, help="the time for everything")
    add("--seconds", type=float, default=1, help="how long each timing measures")
    add("--jobs", type=int, default=min(16, len(os.sched_getaffinity(0))), help="checks at once")
    add("--peers", nargs="*", choices=PYTORCHS, default=PYTORCHS)
    add("--torch-device", choices=["cuda", "cpu"], default="cuda", help="cpu is for a rehearsal")
    options = parser.parse_args()
    if not (options.minutes > 0 and options.seconds > 0 and options.jobs > 0):
        parser.error("--minutes, --seconds and --jobs must be positive")
    return options


def show(*paragraphs: str) -> None:
    print("\n" + "\n\n".join(filter(None, paragraphs)), end="\n\n", flush=True)


def main() -> int:
    start, options = time.monotonic(), parse_options()
    with tempfile.TemporaryDirectory() as scratch:
        run = Run(Plan.load(PACK), options, Path(scratch), start)
        compiling = start_compiling(run)
        unpack(run.bin)
        vulkan.supply_what_is_missing(PACK / "spare", run.bin)
        targets, lines = find_devices(run)
        show("## Devices", "\n".join(lines))
        show("## Checks")
        all_passed = run_checks(run, targets)
        for process in compiling:
            process.wait()
        show("## Timings")
        all_ran = run_benchmarks(run, targets)
        show("## The timed libraries")
        all_agree = check_what_was_timed(run, targets)
    return 0 if all_passed and all_ran and all_agree else 1


if __name__ == "__main__":
    sys.exit(main())
