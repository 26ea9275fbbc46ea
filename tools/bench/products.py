#!/usr/bin/env python3
"""Time the three products of a linear layer in tinyc, MKL, OpenBLAS and oneDNN, in turn.

The table has each one's share of the peak that tinyc-run measures. tinyc's time is that of the
three kernels within a training step, so it includes the weight's update.
"""

import argparse
import json
import math
import sys
import tempfile
from functools import partial
from pathlib import Path

from bench import Runs, machine, take_turns
from contenders import Peer, Timing, execute, parse
from tables import NOTHING, TINYC, table

SHAPES = ["256x768x3072", "1024x1024x1024", "2048x256x1024", "2048x3072x768", "512x768x16384"]
LIBRARIES = ["mkl", "openblas", "onednn"]


def compile_layer(build: Path, folder: Path, shape: list[int]) -> Path:
    rows, inputs, outputs = shape
    graph = [
        # A trained layer in front makes the step need the input's gradient.
        {"op": "layer_norm", "name": "norm", "in": "x"},
        {"op": "linear", "name": "layer", "out_features": outputs, "bias": False},
        {"op": "mse_loss", "name": "loss", "in": ["layer", "y"]},
    ]
    model = {
        "inputs": {"x": {"shape": [rows, inputs]}, "y": {"shape": [rows, outputs]}},
        "graph": graph,
        "train": {"loss": "loss", "optimizer": {"type": "sgd", "lr": 0.01}},
    }
    source, library = folder / "layer.json", folder / "layer.so"
    source.write_text(json.dumps(model))
    execute(build / "bin/tinyc", source, "-o", library)
    return library


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("shapes", nargs="*", default=SHAPES, help="each as ROWSxINPUTSxOUTPUTS")
    add("--seconds", type=float, default=1, help="how long each run measures")
    add("--rounds", type=int, default=3, help="how often each contender takes its turn")
    add("--build", type=Path, default=Path("build"), help="the build folder")
    add("--numpy-python", type=Path, default=sys.executable, help="has NumPy with OpenBLAS")
    options = parser.parse_args()
    peaks: list[float] = []

    def time_products(library: Path, flops: int) -> Timing:
        command = [options.build / "bin/tinyc-run", "bench", library, "--profile"]
        result = parse(execute(*command, "--seconds", 2 * options.seconds))
        peaks.append(result["peaks"]["gflops"])
        products = (k for k in result["kernels"] if 1e6 * k["ms"] * k["gflops"] > flops / 2)
        return Timing(sum(kernel["ms"] for kernel in products))

    rates: dict[str, list[float | None]] = {}
    for name in options.shapes:
        shape = [int(size) for size in name.split("x")]
        flops, peer = 2 * math.prod(shape), Peer("blas_peer.py", ())
        with tempfile.TemporaryDirectory() as folder:
            layer = compile_layer(options.build, Path(folder), shape)
            runs: Runs = {TINYC: partial(time_products, layer, flops)}
            for library in LIBRARIES:
                python = options.numpy_python if library == "openblas" else Path(sys.executable)
                runs[library] = partial(
                    next, peer.turns(python, library, options.seconds, "--shape", *shape)
                )
            results = take_turns(name, runs, options.rounds).values()
        rates[name] = [3e-6 * flops / r.step_ms if isinstance(r, Timing) else None for r in results]

    peak = max(peaks, default=math.nan)
    rows = [
        [name, *(f"{rate / peak:.0%}" if rate else NOTHING for rate in row)]
        for name, row in rates.items()
    ]
    print(f"{machine()}, with a peak of {peak:.0f} GFLOP/s.\n")
    print(table(["rows x inputs x outputs", TINYC, *LIBRARIES], rows))


if __name__ == "__main__":
    main()
