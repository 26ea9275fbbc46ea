#!/usr/bin/env python3
"""Time samples under Node, beside one native thread whose vectors are as wide.

Each figure is the median of the rounds, in which the two take turns.
"""

import argparse
import statistics
import tempfile
from pathlib import Path

from contenders import SAMPLES, execute, parse


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--models", nargs="+", default=["mlp", "mnist"], help="the samples' names")
    add("--seconds", type=float, default=3, help="how long each run measures")
    add("--rounds", type=int, default=5, help="how often each takes its turn")
    add("--build", type=Path, default=Path("build"), help="the build folder")
    return parser.parse_args()


def row_for(model: str, options: argparse.Namespace, scratch: Path) -> str:
    programs, source = options.build / "bin", SAMPLES / f"{model}.json"
    module, library = scratch / f"{model}.wasm", scratch / f"{model}.so"
    execute(programs / "tinyc", source, "-o", module)
    execute(programs / "tinyc", source, "-o", library, "--arch", "x86-64-v2")
    bench = [programs / "tinyc-run", "bench", library, "--threads=1", "--seconds", options.seconds]
    rounds = [
        (
            float(execute("node", Path(__file__).with_suffix(".mjs"), module, options.seconds)),
            parse(execute(*bench))["step_ms"],
        )
        for _ in range(options.rounds)
    ]
    web, native = map(statistics.median, zip(*rounds, strict=True))
    size = module.stat().st_size / 1024
    return f"| `{model}` | {web:.3g} | {native:.3g} | {native / web:.0%} | {size:.0f} KiB |"


def main() -> None:
    options = parse_options()
    print("| model | Node, ms | `x86-64-v2`, ms | of the native speed | module |")
    print("| --- | --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as scratch:
        for model in options.models:
            print(row_for(model, options, Path(scratch)))


if __name__ == "__main__":
    main()
