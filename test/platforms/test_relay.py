"""Weights, checkpoints and random draws are the same on every processor."""

import numpy as np
import pytest
from safetensors.numpy import load_file

from support.paths import BUILD
from support.platforms import arm_runner, wasm_runner
from support.programs import read_log, run

MODEL = {
    "inputs": {"x": {"shape": [8, 3, 8, 8]}, "y": {"shape": [8], "dtype": "i64"}},
    "graph": [
        {"op": "conv2d", "name": "conv", "in": "x", "out_channels": 8, "kernel_size": 3},
        {"op": "batch_norm", "name": "norm"},
        {"op": "tanh"},
        {"op": "dropout", "p": 0.3},
        {"op": "flatten"},
        {"op": "linear", "name": "scores", "out_features": 5},
        {"op": "cross_entropy", "name": "loss", "in": ["scores", "y"]},
    ],
    "train": {
        "loss": "loss",
        "optimizer": {"type": "sgd", "lr": 0.05, "momentum": 0.9, "schedule": {"type": "cosine"}},
    },
}


@pytest.fixture
def legs(compile_model):
    """A command that trains the model, for each processor in turn."""
    arm, wasm = arm_runner(), wasm_runner()
    return [
        [BUILD / "bin/tinyc-run", "train", compile_model(MODEL)],
        [*arm, "train", compile_model(MODEL, "--arch", "aarch64")],
        [*wasm, "train", compile_model(MODEL, output="model.wasm")],
    ]


@pytest.fixture
def data(data_file):
    rng = np.random.default_rng(0)
    return data_file(x=rng.standard_normal((44, 3, 8, 8), "f4"), y=rng.integers(5, size=44))


def assert_close(got, wanted):
    got, wanted = load_file(got), load_file(wanted)
    assert got.keys() == wanted.keys()
    for name, tensor in wanted.items():
        np.testing.assert_allclose(got[name], tensor, rtol=1e-4, atol=1e-5, err_msg=name)


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 1, 0)])
def test_a_run_goes_on_from_processor_to_processor(legs, data, tmp_path, order):
    common = ["--data", data, "--steps", 24]
    whole, relayed, log = tmp_path / "whole", tmp_path / "relayed", tmp_path / "log.jsonl"
    run(*legs[0], *common, "--seed", 7, "--save", whole, "--log", log)
    wanted, losses, start = [r["loss"] for r in read_log(log, "train")], [], ["--seed", 7]
    for number, leg in enumerate(order):
        checkpoint, log = tmp_path / f"{number}.safetensors", tmp_path / f"{number}.jsonl"
        end = ["--stop-after", 8 * (number + 1), "--checkpoint", checkpoint, "--save", relayed]
        run(*legs[leg], *common, *start, *end, "--log", log)
        losses += [record["loss"] for record in read_log(log, "train")]
        start = ["--resume", checkpoint]
    np.testing.assert_allclose(losses, wanted, rtol=1e-4)
    assert_close(relayed, whole)


def test_a_seed_gives_the_same_draws(legs, data, tmp_path):
    for number, leg in enumerate(legs):
        run(
            *leg,
            "--data",
            data,
            "--steps",
            1,
            "--seed",
            2**40 + 3,
            "--save",
            tmp_path / str(number),
        )
        assert_close(tmp_path / str(number), tmp_path / "0")
