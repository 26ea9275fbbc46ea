"""The samples compile and learn, and give the same bits on any number of threads."""

import json

import numpy as np
import pytest

from support.programs import read_log
from support.samples import SMALL, easy_data


@pytest.fixture
def train(compile_model, tinyc_run, data_file):
    def train_sample(sample, *arguments):
        library, data = compile_model(sample, **SMALL[sample]), data_file(**easy_data(sample, 100))
        tinyc_run("train", library, "--data", data, *arguments)

    return train_sample


@pytest.mark.parametrize(
    ("sample", "steps"), [("mlp", 30), ("mnist", 20), ("cifar", 20), ("resnet50", 30), ("gpt", 80)]
)
def test_loss_falls(train, tmp_path, sample, steps):
    train(sample, "--steps", steps, "--log", tmp_path / "log.jsonl")
    losses = [record["loss"] for record in read_log(tmp_path / "log.jsonl", "train")]
    assert len(losses) == steps
    assert np.mean(losses[-3:]) < 0.7 * losses[0]


@pytest.mark.parametrize("sample", SMALL)
def test_threads_do_not_change_a_bit(train, tmp_path, sample):
    def trained(threads):
        weights = tmp_path / f"{threads}.safetensors"
        train(sample, "--steps", 3, "--threads", threads, "--save", weights)
        return weights.read_bytes()

    assert len({trained(threads) for threads in (1, 2, 5)}) == 1


def test_the_seed_decides_the_run(train, tmp_path):
    def trained(seed):
        train("mlp", "--steps", 3, "--seed", seed, "--save", tmp_path / "weights.safetensors")
        return (tmp_path / "weights.safetensors").read_bytes()

    assert trained(1) == trained(1) != trained(2)


# Rounding alone moves the result of mnist.json's own 70 steps between 83% and 85%, where PyTorch
# reached 84.0% and 84.8% on two seeds. As many rows in smaller steps give about 86%.
@pytest.mark.parametrize(
    ("sample", "config", "accuracy"),
    [("mlp", {}, 0.82), ("mnist", {"batch": 128, "steps": 280, "lr": 0.0005}, 0.83)],
    ids=["mlp", "mnist"],
)
def test_fashion_mnist(compile_model, tinyc_run, fashion_mnist, tmp_path, sample, config, accuracy):
    library = compile_model(sample, **config)
    log, weights = tmp_path / "log.jsonl", tmp_path / "weights"
    options = ["--eval-every", 10000, "--log", log, "--save", weights]
    tinyc_run("train", library, *fashion_mnist, *options)
    final = read_log(log, "eval")[-1]
    assert final["metrics"]["accuracy"] >= accuracy

    test_rows = [word.replace("--eval-data", "--data") for word in fashion_mnist[4:]]
    reloaded = json.loads(tinyc_run("eval", library, *test_rows, "--load", weights).stdout)
    assert (reloaded["loss"], reloaded["metrics"]) == (final["loss"], final["metrics"])
