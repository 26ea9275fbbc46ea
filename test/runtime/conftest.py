"""A small model with every kind of state and random numbers, and a way to train it."""

import collections
import itertools
import types

import numpy as np
import pytest
from safetensors.numpy import load_file

from support.programs import read_log

MODEL = {
    "config": {"batch": 16, "accumulate": 1, "sampler": "shuffle", "width": 32},
    "inputs": {"x": {"shape": ["=batch", 64]}, "label": {"shape": ["=batch"], "dtype": "i64"}},
    "graph": [
        {"op": "linear", "name": "l1", "in": "x", "out_features": "=width", "bias": False},
        {"op": "batch_norm", "name": "norm"},
        {"op": "tanh"},
        {"op": "dropout", "p": 0.3},
        {"op": "linear", "name": "scores", "out_features": 3},
        {"op": "cross_entropy", "name": "loss", "in": ["scores", "label"]},
    ],
    "outputs": ["scores"],
    "train": {
        "loss": "loss",
        "optimizer": {"type": "sgd", "lr": 0.05, "momentum": 0.9, "schedule": {"type": "cosine"}},
        "steps": 12,
        "sampler": "=sampler",
        "accumulate": "=accumulate",
    },
}


@pytest.fixture
def library_for(compile_model):
    """library_for(target, *flags, **defines) compiles the model."""
    return lambda target, *flags, **defines: compile_model(
        MODEL, "--target", target, *flags, **defines
    )


@pytest.fixture
def rows(data_file):
    """rows(count) gives a file of data."""

    def write(count=100):
        x = np.random.default_rng(0).standard_normal((count, 64), dtype="f4")
        return data_file(x=x, label=x[:, :3].argmax(axis=1))

    return write


@pytest.fixture
def train(tinyc_run, rows, tmp_path):
    """train(library, environment, *options) gives the run's `losses`, its `weights`, and in
    `calls` how often it made each call to a driver that keeps a trace."""
    numbers = itertools.count()

    def run(library, environment, *options, data=None):
        stem = tmp_path / f"run{next(numbers)}"
        log, weights, trace = (stem.with_suffix(end) for end in (".jsonl", ".safetensors", ".txt"))
        trace.touch()
        traced = environment | {"IMPOSTOR_TRACE": str(trace), "FAKE_CUDA_TRACE": str(trace)}
        outputs = ["--log", log, "--save", weights, "--quiet"]
        result = tinyc_run(
            "train", library, "--data", data or rows(), *outputs, *options, env=traced
        )
        assert result.stdout == ""
        lines = trace.read_text().splitlines()
        return types.SimpleNamespace(
            losses=[record["loss"] for kind in ("train", "eval") for record in read_log(log, kind)],
            weights=weights.read_bytes(),
            tensors=load_file(weights),
            calls=collections.Counter(line.split()[0] for line in lines),
        )

    return run


@pytest.fixture
def refusal(tinyc_run, rows):
    """refusal(library, environment, *options) gives the message of a run that must fail."""

    def run(library, environment, *options):
        result = tinyc_run("train", library, "--data", rows(), *options, env=environment, status=1)
        return result.stderr

    return run
