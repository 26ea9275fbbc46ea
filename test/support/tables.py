"""What the tests of tables share."""

import csv
import json

from safetensors import safe_open


def lists(rows):
    return {name: values.tolist() for name, values in rows.items()}


def read_csv(path, **dialect):
    with path.open(encoding="utf-8-sig", newline="") as text:
        return list(csv.DictReader(text, **dialect))


def metadata(path, key):
    with safe_open(path, "numpy") as tensors:
        return json.loads(tensors.metadata()[key])


def table_classifier(width=3, classes=3):
    """A model of `x` and `label`, whose output `seen` shows the rows that `x` got."""
    return {
        "inputs": {"x": {"shape": [2, width]}, "label": {"shape": [2], "dtype": "i64"}},
        "graph": [
            {"op": "identity", "name": "seen", "in": "x"},
            {"op": "linear", "name": "scores", "out_features": classes},
            {"op": "cross_entropy", "name": "loss", "in": ["scores", "label"]},
        ],
        "outputs": ["seen", "scores"],
        "train": {"loss": "loss", "optimizer": {"type": "adam", "lr": 0.1}, "steps": 200},
    }
