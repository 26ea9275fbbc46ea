#!/usr/bin/env python3
"""Time a sample on several ranks of one thread each, against one such process, on this machine.

As many unconnected processes at once show what the machine itself loses when it is full. Each
figure is the median of the rounds, in which the three take turns.
"""

import argparse
import json
import shlex
import statistics
import subprocess
import tempfile
from pathlib import Path

MODELS = Path(__file__).resolve().parents[2] / "samples" / "models"
Figures = dict[str, float]


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--model", default="mnist", help="a sample's name")
    add("--ranks", type=int, default=2)
    add("--seconds", type=float, default=5, help="how long each run measures")
    add("--rounds", type=int, default=5, help="how often each takes its turn")
    add("--flags", type=shlex.split, default=[], help="more arguments for tinyc")
    add("--mpirun", type=shlex.split, default=["mpirun"], help="the launcher, with its options")
    add("--build", type=Path, default=Path("build"), help="the build folder")
    return parser.parse_args()


def measure(command: list[str], copies: int = 1) -> Figures:
    """Runs copies of a benchmark at once. Their rows add up, and the slowest gives the times."""
    processes = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(copies)]
    outputs = [process.communicate()[0] for process in processes]
    if any(process.returncode for process in processes):
        raise SystemExit(f"failed: {shlex.join(command)}")
    results: list[Figures] = [json.loads(output) for output in outputs]
    slowest = max(results, key=lambda result: result["step_ms"])
    return slowest | {"rows_per_s": sum(result["rows_per_s"] for result in results)}


def median(rounds: list[Figures], key: str) -> float:
    return statistics.median(figures.get(key, 0) for figures in rounds)


def main() -> None:
    options = parse_options()
    ranks, programs = options.ranks, options.build / "bin"
    with tempfile.TemporaryDirectory() as scratch:
        library = f"{scratch}/model.so"
        model = MODELS / f"{options.model}.json"
        subprocess.run([programs / "tinyc", model, "-o", library, *options.flags], check=True)
        bench = [f"{programs}/tinyc-run", "bench", library, "--threads=1"]
        bench.append(f"--seconds={options.seconds}")
        contenders = {
            "1 process": (bench, 1),
            f"{ranks} unconnected processes": (bench, ranks),
            f"{ranks} ranks": ([*options.mpirun, "-n", str(ranks), *bench], 1),
        }
        results: dict[str, list[Figures]] = {name: [] for name in contenders}
        for name in [*contenders] * options.rounds:
            results[name].append(measure(*contenders[name]))

    alone = median(results["1 process"], "rows_per_s")
    print(f"| {options.model} | ms a step | in all-reduce | rows/s | of {ranks} times one |")
    print("| --- | --- | --- | --- | --- |")
    for name, rounds in results.items():
        step, waiting, rows = (
            median(rounds, key) for key in ("step_ms", "all_reduce_ms", "rows_per_s")
        )
        share = rows / alone / ranks
        print(f"| {name} | {step:.4g} | {waiting:.2g} | {rows:,.0f} | {share:.0%} |")


if __name__ == "__main__":
    main()
