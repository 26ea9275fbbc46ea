"""Whatever a step keeps and however it updates, its bits depend only on the data and the seed."""

import copy

import numpy as np
import pytest
from safetensors.numpy import load_file

from support.models import linear, trained
from support.programs import describe

ADAM = {"type": "adam", "lr": 0.01}
# A little of everything whose order of sums, or whose state, could go wrong.
EVERYTHING = {
    "inputs": {"x": {"shape": [64, 40], "dtype": "i64"}},
    "buffers": {"memory": {"shape": [1, 64, 32]}},
    "graph": [
        {"op": "embedding", "name": "words", "num_embeddings": 20000, "embedding_dim": 32},
        {"op": "dropout", "p": 0.1},
        {"op": "gru", "name": "r", "hidden_size": 32, "batch_first": True, "h_0": "memory"},
        {"op": "assign", "in": ["memory", "r.h_n"]},
        {"op": "topk", "name": "top", "in": "r", "k": 8},
        {"op": "scatter_add", "in": ["r", "top.indices", "top.values"], "dim": 1},
        {"op": "flatten", "name": "features"},
        linear("head"),
        linear("slow", **{"in": "features"}),
        {"op": "mse_loss", "name": "first", "in": ["head", "slow"]},
        {"op": "softplus", "name": "second", "in": "head"},
    ],
    "train": {
        "phases": [
            {"loss": "first", "optimizer": [{"type": "sparse_adam", "params": "words.*"}, ADAM]},
            {"loss": "second", "params": "head.*", "optimizer": ADAM, "every": 2},
        ],
        "follow": {"target": "slow", "source": "head", "tau": 0.1},
        "ema_decay": 0.9,
        "sampler": "sequential",
        "steps": 6,
    },
}


@pytest.fixture
def tokens():
    return np.random.default_rng(0).integers(300, size=(6 * 64, 40))


@pytest.fixture
def train(compile_model, tinyc_run, tmp_path):
    """Gives the checkpoint's tensors."""

    def call(model, data, *arguments, name="run", status=0):
        checkpoint = tmp_path / f"{name}.safetensors"
        options = ["--data", data, "--checkpoint", checkpoint, *arguments]
        tinyc_run("train", compile_model(model), *options, status=status)
        return load_file(checkpoint)

    return call


def test_threads_change_no_bit(train, data_file, tokens):
    data = data_file(x=tokens)
    alone = train(EVERYTHING, data, "--threads", 1, name="alone")
    np.testing.assert_equal(train(EVERYTHING, data, "--threads", 3), alone)


def test_a_resumed_run_has_the_same_bits(train, data_file, tokens, tmp_path):
    data = data_file(x=tokens)
    whole = train(EVERYTHING, data, name="whole")
    assert train(EVERYTHING, data, "--stop-after", 3)["memory"].any()
    resumed = train(EVERYTHING, data, "--resume", tmp_path / "run.safetensors")
    np.testing.assert_equal(resumed, whole)


def test_a_failed_step_changes_nothing(train, data_file, tokens):
    before = train(EVERYTHING, data_file(x=tokens), "--stop-after", 4, name="before")
    tokens[4 * 64 + 9, 3] = -1
    np.testing.assert_equal(train(EVERYTHING, data_file(x=tokens), status=1), before)


def table(entries, optimizer):
    words = {"op": "embedding", "name": "y", "num_embeddings": entries, "embedding_dim": 16}
    recipe = {"loss": "y", "optimizer": {"type": optimizer}, "steps": 1, "clip_grad_norm": 1}
    return {"inputs": {"x": {"shape": [32, 4], "dtype": "i64"}}, "graph": [words], "train": recipe}


@pytest.mark.parametrize("optimizer", ["sgd", "adagrad", "sparse_adam"])
def test_a_step_does_not_grow_with_its_table(compile_model, optimizer):
    def traffic(entries):
        kernels = describe(compile_model(table(entries, optimizer)))["kernels"]
        return sum(kernel["bytes"] for kernel in kernels if kernel["function"] == "step")

    assert traffic(1_000_000) < 2 * traffic(1000)


def test_recomputing_saves_memory_and_changes_no_bit(train, compile_model, data_file):
    graph = [
        {"op": "layer_norm", "name": "norm"},
        linear("up", 256),
        {"op": "gelu"},
        {"op": "dropout", "p": 0.1},
        linear("down", 32),
        {"op": "add", "in": ["_", "x"]},
    ]
    kept = trained(linear("in", 32), {"op": "Block", "name": "b", "repeat": 8}, steps=2)
    kept |= {"inputs": {"x": {"shape": [1024, 6]}}, "blocks": {"Block": {"graph": graph}}}
    recomputed = copy.deepcopy(kept)
    recomputed["blocks"]["Block"]["recompute"] = True
    data = data_file(x=np.random.default_rng(0).normal(size=(1024, 6)).astype("f4"))
    np.testing.assert_equal(train(recomputed, data), train(kept, data, name="kept"))
    # A larger cache lets one launch reach across several blocks.
    for arch in ("x86-64-v3", "x86-64-v4"):
        less, more = (
            describe(compile_model(x, "--arch", arch))["memory"]["arena_bytes"]
            for x in (recomputed, kept)
        )
        assert less < more / 2
