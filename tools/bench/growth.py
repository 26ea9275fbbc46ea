"""Measures CPU time and peak memory at a job's usual size and at ten times that."""

import argparse
import json
import os
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image

MLP = Path(__file__).resolve().parents[2] / "samples" / "models" / "mlp.json"
FASHION_MNIST = Path("/usr/share/datasets/fashion-mnist")
CLASSES = 10
Command = list[str | Path | int]


def run(command: Command) -> None:
    subprocess.run([*map(str, command)], check=True, stdout=subprocess.DEVNULL)


def write_model(row: list[int], layers: int = 1) -> None:
    """A classifier of rows of bytes, with two nodes in each layer."""
    layer = [{"op": "linear", "name": "fc", "out_features": 32}, {"op": "tanh"}]
    model = {
        "inputs": {
            "image": {"shape": [50, *row], "dtype": "u8"},
            "label": {"shape": [50], "dtype": "i64"},
        },
        "blocks": {"Layer": {"graph": layer}},
        "graph": [
            {"op": "div", "in": ["image", 255]},
            {"op": "flatten"},
            {"op": "Layer", "name": "body", "repeat": layers},
            {"op": "linear", "name": "head", "out_features": CLASSES},
            {"op": "cross_entropy", "name": "loss", "in": ["head", "label"]},
        ],
        "train": {"loss": "loss", "optimizer": {"type": "sgd", "lr": 0.01}, "epochs": 1},
    }
    Path("model.json").write_text(json.dumps(model))


def training(*arguments: str | int) -> Command:
    return ["tinyc-run", "train", "model.so", "--threads", 1, "--quiet", *arguments]


def one_epoch(row: list[int], data: str) -> Command:
    write_model(row)
    run(["tinyc", "model.json", "-o", "model.so"])
    return training("--data", data)


def pixels(*shape: int) -> np.typing.NDArray[np.uint8]:
    return np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8)


def array_rows(count: int) -> Command:
    np.savez("rows.npz", image=pixels(count, 784), label=np.arange(count) % CLASSES)
    return one_epoch([784], "rows.npz")


def table(rows: int, columns: int) -> Command:
    header = ",".join([*(f"c{column}" for column in range(columns)), "label"])
    cells = np.column_stack([pixels(rows, columns), np.arange(rows) % CLASSES])
    np.savetxt("rows.csv", cells, "%d", ",", header=header, comments="")
    return one_epoch([columns], "rows.csv")


def image_files(count: int) -> Command:
    for label in range(CLASSES):
        folder = Path("images", str(label))
        folder.mkdir(parents=True)
        Image.fromarray(pixels(32, 32, 3)).save(folder / "0.jpg")
        for number in range(1, count // CLASSES):
            os.link(folder / "0.jpg", folder / f"{number}.jpg")
    return one_epoch([32, 32, 3], "images")


def steps(count: int) -> Command:
    run(["tinyc", MLP, "-o", "model.so"])
    files = {"image": "train-images-idx3-ubyte.gz", "label": "train-labels-idx1-ubyte.gz"}
    data = [f"--data={name}={FASHION_MNIST / file}" for name, file in files.items()]
    return training(*data, "--steps", count, "--log", os.devnull)


def nodes(count: int) -> Command:
    write_model([32], layers=count // 2)
    return ["tinyc", "model.json", "-o", "model.so"]


# Each job's usual size, and what writes its files and gives its command.
JOBS: dict[str, tuple[int, Callable[[int], Command]]] = {
    "array-rows": (60_000, array_rows),
    "table-rows": (100_000, lambda rows: table(rows, 20)),
    "table-columns": (1000, lambda columns: table(1000, columns)),
    "image-files": (50_000, image_files),
    "steps": (100_000, steps),
    "nodes": (200, nodes),
}


def measure(prepare: Callable[[int], Command], size: int) -> tuple[float, float]:
    """CPU seconds and MiB."""
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        run(["time", "--format=%U %S %M", "--output=usage", *prepare(size)])
        user, system, kibibytes = map(float, Path("usage").read_text().split())
    return user + system, kibibytes / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", type=Path, default=Path("build/bin"), help="holds tinyc")
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=JOBS, help="default: all")
    options = parser.parse_args()
    os.environ["PATH"] = f"{options.bin.resolve()}:{os.environ['PATH']}"
    print("| job | sizes | CPU time, s | peak memory, MiB |\n| --- | --- | --- | --- |")
    for name in options.jobs:
        size, prepare = JOBS[name]
        (time, memory), (more_time, more_memory) = (measure(prepare, n) for n in (size, 10 * size))
        cells = [f"{size:,} → {10 * size:,}", f"{time:.2f} → {more_time:.2f}"]
        print(f"| {name} | {' | '.join(cells)} | {memory:.1f} → {more_memory:.1f} |", flush=True)


if __name__ == "__main__":
    main()
