"""Data beyond 32-bit indices, and a model beyond the machine."""

import re

import numpy as np
import pytest

from support.models import linear, trained
from support.programs import read_log

ROWS, WIDTH = 4200, 2**20
FIRST_AND_LAST = {
    "inputs": {"x": {"shape": [1, WIDTH], "dtype": "u8"}},
    "parameters": {"w": {"shape": [1]}},
    "graph": [
        {"op": "slice", "name": "first", "in": "x", "dim": 1, "start": 0, "end": 1},
        {"op": "slice", "name": "last", "in": "x", "dim": 1, "start": WIDTH - 1, "end": WIDTH},
        {"op": "mul", "name": "loss", "in": ["w", "last"]},
    ],
    "train": {
        "loss": "loss",
        "metrics": ["first", "last"],
        "optimizer": {"type": "sgd", "lr": 0.001},
        "epochs": 1,
    },
}


def test_every_row_of_more_than_four_billion_elements_is_reached(
    compile_model, tinyc_run, tmp_path
):
    """The file is sparse: each row has only its number, in its first and last bytes."""
    path, log = tmp_path / "x.npy", tmp_path / "log.jsonl"
    start = np.lib.format.open_memmap(path, "w+", "u1", (ROWS, WIDTH)).offset
    with path.open("r+b", buffering=0) as file:
        for row in range(ROWS):
            for place, byte in zip((0, WIDTH - 1), divmod(row, 256), strict=True):
                file.seek(start + row * WIDTH + place)
                file.write(bytes([byte]))
    data = ["--data", path, "--eval-data", path]
    tinyc_run("train", compile_model(FIRST_AND_LAST), *data, "--log", log, "--quiet")
    path.unlink()

    def number(record):
        return 256 * record["metrics"]["first"] + record["metrics"]["last"]

    assert ROWS * WIDTH > 2**32
    assert sorted(map(number, read_log(log, "train"))) == [*range(ROWS)]
    assert number(read_log(log, "eval")[0]) == pytest.approx((ROWS - 1) / 2)


def test_a_model_too_large_for_memory_says_what_it_needs(compile_model, tinyc_run):
    library = compile_model(trained(linear("wide", 2**18), linear("square", 2**18, repeat=16)))
    message = tinyc_run("train", library, "--data", "never-opened.npy", status=1).stderr
    needed, limit = re.search(r"needs (\d+) MiB of memory, .* can have (\d+) MiB", message).groups()
    assert int(limit) < 16 * 2**18 * 2**18 * 4 // 2**20 <= int(needed)
