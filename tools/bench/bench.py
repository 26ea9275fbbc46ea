#!/usr/bin/env python3
"""Time a training step of each model in tinyc and its peers, in turn, and print Markdown tables.

Everything runs on random data, on all cores. A step time is the median of a run, and of
several rounds the median counts. The status is 1 if tinyc itself could not run.
"""

import argparse
import os
import re
import shlex
import statistics
import sys
import tempfile
from collections.abc import Callable, Collection
from dataclasses import replace
from functools import partial
from pathlib import Path

from contenders import BATCHES, IMPORTS, PEERS, CannotRun, Timing, Tinyc, pytorch
from tables import IMPORTED, ONE_THREAD, TINYC, Result, Results, markdown

CORES = len(os.sched_getaffinity(0))
PREDICT = "predict"
Runs = dict[str, Callable[[], Timing]]


def names_from(known: Collection[str]) -> Callable[[str], list[str]]:
    def split(text: str) -> list[str]:
        names = [] if text == "none" else text.split(",")
        for name in names:
            if name not in known:
                raise argparse.ArgumentTypeError(f"'{name}' is none of {', '.join(known)}")
        return names

    return split


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add, models = parser.add_argument, [*BATCHES, *IMPORTS, PREDICT]
    add("--models", type=names_from(models), default=models, help=f"from {','.join(models)}")
    add("--peers", type=names_from(PEERS), help=f"none, or from {','.join(PEERS)}")
    add("--precision", choices=["f32", "bf16"], default="f32", help="of tinyc")
    add("--seconds", type=float, default=2, help="how long each run measures")
    add("--rounds", type=int, default=3, help="how often each contender takes its turn")
    add("--flags", type=shlex.split, default=[], help="more arguments for tinyc")
    add("--build", type=Path, default=Path("build"), help="the build folder")
    add("--torch-python", type=Path, default=sys.executable, help="has PyTorch and torchvision")
    add("--peer-python", type=Path, default=sys.executable, help="has JAX, Optax and tinygrad")
    options = parser.parse_args()
    if not options.seconds > 0 or options.rounds < 1:
        parser.error("--seconds and --rounds must be positive")
    if options.peers is None:
        options.peers = [p for p in PEERS if options.precision == "bf16" or "autocast" not in p]
    return options


def training_runs(model: str, tinyc: Tinyc, options: argparse.Namespace) -> Runs:
    imported = partial(tinyc.train_imported, options.torch_python, model, options.seconds, CORES)
    runs: Runs = {TINYC: imported}
    if model in BATCHES:
        runs[TINYC] = partial(tinyc.train, model, options.seconds, CORES)
        if CORES > 1:
            runs[ONE_THREAD] = partial(tinyc.train, model, options.seconds, 1)
        if any(PEERS[name].is_pytorch for name in options.peers):
            runs[IMPORTED] = imported
    for name in options.peers:
        peer = PEERS[name]
        if model in peer.models:
            python = options.torch_python if peer.is_pytorch else options.peer_python
            runs[name] = partial(next, peer.turns(python, model, options.seconds))
    return runs


def prediction_runs(tinyc: Tinyc, options: argparse.Namespace) -> Runs:
    runs: Runs = {TINYC: partial(tinyc.predict, "mlp", options.seconds)}
    if any(PEERS[name].is_pytorch for name in options.peers):
        turns = partial(pytorch("predict").turns, options.torch_python, "mlp", options.seconds)
        runs["torch-eager"] = partial(next, turns())
        runs["torch-eager, one thread"] = partial(next, turns("--threads", 1))
    return runs


def median_of(turns: list[Timing]) -> Timing:
    return replace(turns[-1], step_ms=statistics.median(turn.step_ms for turn in turns))


def take_turns(subject: str, runs: Runs, rounds: int) -> dict[str, Result]:
    turns: dict[str, list[Timing]] = {name: [] for name in runs}
    failures: dict[str, CannotRun] = {}
    for name in [*runs] * rounds:
        if name in failures:
            continue
        try:
            turns[name].append(runs[name]())
            print(f"{subject}: {name}: {turns[name][-1].step_ms:.4g} ms", file=sys.stderr)
        except CannotRun as error:
            failures[name] = error
            print(f"{subject}: {name}: could not run", file=sys.stderr)
    return {name: failures.get(name) or median_of(turns[name]) for name in runs}


def machine() -> str:
    name = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return f"{name[1] if name else 'Unknown processor'}, {CORES} core{'s' * (CORES > 1)}"


def main() -> int:
    options, results = parse_options(), Results()
    with tempfile.TemporaryDirectory() as scratch:
        tinyc = Tinyc(options.build.resolve(), Path(scratch), options.flags, options.precision)
        for model in options.models:
            if model == PREDICT:
                runs = prediction_runs(tinyc, options)
                results.prediction = take_turns(model, runs, options.rounds)
            else:
                runs = training_runs(model, tinyc, options)
                results.training[model] = take_turns(model, runs, options.rounds)
    print(markdown(results, machine()))
    rows = [*results.training.values(), results.prediction]
    ours = [row.get(name) for row in rows for name in (TINYC, ONE_THREAD, IMPORTED)]
    return int(any(isinstance(result, CannotRun) for result in ours))


if __name__ == "__main__":
    sys.exit(main())
