#!/usr/bin/env python3
"""Time a step of each MLPerf task, at its reference size and one row, beside its PyTorch twin."""

import argparse
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from bench import CORES, Runs, machine, names_from, take_turns
from contenders import HERE, Peer, Tinyc, execute
from tables import TINYC, Results, markdown

#: Each task, and whether it has convolutions.
TASKS = {"bert": False, "unet3d": True, "rnnt": False, "retinanet": True, "maskrcnn": True}


def runs_of(task: str, tinyc: Tinyc, seconds: float) -> Runs:
    library, rows = tinyc.scratch / f"{task}.so", tinyc.scratch / f"{task}.safetensors"
    words = ["batch=1", *(["accumulate=1"] if task != "unet3d" else [])]
    start = time.perf_counter()
    settings = execute(tinyc.build / "samples/mlperf/mlperf", task, library, *words)
    tinyc.compile_seconds[library] = time.perf_counter() - start
    peer = Peer("mlperf_peer.py", (task,), ("--settings", settings))
    execute(
        sys.executable, HERE / "peers" / peer.script, task, *peer.arguments, "--write-rows", rows
    )
    turns = partial(peer.turns, Path(sys.executable), task, seconds)
    runs: Runs = {
        TINYC: partial(tinyc.time, library, seconds, CORES, "--data", rows),
        "torch-eager": partial(next, turns()),
    }
    if TASKS[task]:
        runs["torch-channels-last"] = partial(next, turns("--channels-last"))
    return runs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--tasks", type=names_from(TASKS), default=[*TASKS], help=f"from {','.join(TASKS)}")
    add("--seconds", type=float, default=1, help="how long each run measures")
    add("--rounds", type=int, default=3, help="how often each contender takes its turn")
    add("--build", type=Path, default=Path("build"), help="the build folder")
    options, results = parser.parse_args(), Results()
    for task in options.tasks:
        with tempfile.TemporaryDirectory() as scratch:
            tinyc = Tinyc(options.build.resolve(), Path(scratch), flags=[])
            results.training[f"mlperf {task}"] = take_turns(
                task, runs_of(task, tinyc, options.seconds), options.rounds
            )
    print(markdown(results, machine()))


if __name__ == "__main__":
    main()
