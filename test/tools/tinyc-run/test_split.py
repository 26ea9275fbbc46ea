"""--eval-split, on each kind of source."""

import numpy as np
import pytest
from PIL import Image

from support.programs import read_log

ROWS, HELD_OUT = 8, 2
BITS = (2 ** np.arange(ROWS)).astype("u1")


@pytest.fixture
def train(tinyc_run, compile_model):
    """Its loss is the mean of `x`. Each row has a bit of its own, so sums tell the rows."""
    model = {
        "inputs": {"x": {"shape": [1, 2, 2], "dtype": "u8"}},
        "parameters": {"p": {"shape": [1]}},
        "graph": [{"op": "add", "in": ["x", "p"]}, {"op": "mean", "name": "loss"}],
        "train": {"loss": "loss", "optimizer": {"type": "sgd", "lr": 0}, "epochs": 1},
    }
    library = compile_model(model, "-O0")
    return lambda *given, **options: tinyc_run("train", library, *given, **options)


@pytest.fixture
def sources(file, data_file, tmp_path):
    rows = BITS.repeat(4).reshape(ROWS, 2, 2)
    (tmp_path / "pictures").mkdir()
    for i, pixels in enumerate(rows):
        Image.fromarray(pixels).save(tmp_path / f"pictures/{i}.png")
    return {
        "array": ["--data", data_file(x=rows)],
        "text": ["--text", file(rows.tobytes(), "text")],
        "table": ["--data", file("".join(f"{n},{n},{n},{n}\n" for n in BITS))],
        "pictures": ["--data", tmp_path / "pictures"],
    }


def rows_in(log):
    """The bits of the training rows, and those of the evaluation rows."""
    trained = sum(round(record["loss"]) for record in read_log(log, "train"))
    return trained, round(HELD_OUT * read_log(log, "eval")[-1]["loss"])


def test_every_source_is_split_alike(train, sources, tmp_path):
    splits = set()
    for name, given in sources.items():
        train(*given, "--eval-split", 0.25, "--log", tmp_path / f"{name}.log")
        splits.add(rows_in(tmp_path / f"{name}.log"))
    [(trained, evaluated)] = splits
    assert evaluated.bit_count() == HELD_OUT and trained + evaluated == BITS.sum()


def test_the_split_follows_the_seed_through_a_checkpoint(train, sources, tmp_path):
    given, state = [*sources["array"], "--eval-split", 0.25], tmp_path / "state"
    train(*given, "--log", tmp_path / "other")
    train(*given, "--seed", 5, "--log", tmp_path / "whole")
    train(*given, "--seed", 5, "--log", tmp_path / "cut", "--checkpoint", state, "--stop-after", 2)
    train(*given, "--resume", state, "--log", tmp_path / "cut")
    assert rows_in(tmp_path / "cut") == rows_in(tmp_path / "whole") != rows_in(tmp_path / "other")


def test_a_split_that_cannot_be_made_is_refused(train, sources):
    given = sources["array"]
    for fraction in ["0", "1", "20%", "nan"]:
        assert "between 0 and 1" in train(*given, "--eval-split", fraction, status=2).stderr
    assert "nothing to train on" in train(*given, "--eval-split", 0.99, status=1).stderr
    both = train(*given, "--eval-split", 0.5, "--eval-data", given[1], status=2)
    assert "cannot go with --eval-data" in both.stderr
