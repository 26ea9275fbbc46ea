"""A loop is compiled once, however long it is."""

import numpy as np
import pytest
from safetensors.numpy import load_file

from support.models import trained
from support.programs import describe, read_log


def lstm(length):
    layer = {"op": "lstm", "name": "r", "hidden_size": 64, "batch_first": True}
    return trained(layer, {"op": "square"}, steps=2) | {"inputs": {"x": {"shape": [8, length, 6]}}}


def test_the_code_does_not_grow_with_the_length(compile_model):
    short, long = compile_model(lstm(10)), compile_model(lstm(1000))
    assert long.stat().st_size < 1.25 * short.stat().st_size
    assert len(describe(long)["kernels"]) < 1.25 * len(describe(short)["kernels"])


def looping(*body, operands=("x",), inputs=None, **loop):
    scan = {"op": "scan", "name": "loop", "body": "Body", "in": list(operands), "dim": 1, **loop}
    return {
        "inputs": inputs or {"x": {"shape": [4, 50, 6]}},
        "blocks": {"Body": {"graph": list(body)}},
        "graph": [scan, {"op": "identity", "name": "y"}],
        "outputs": ["y"],
    }


def test_each_iteration_and_each_row_has_draws_of_its_own(
    compile_model, tinyc_run, data_file, tmp_path
):
    draws = {"op": "rand", "shape": ["=batch", 6]}
    model = looping(draws, {"op": "add", "in": ["_", "x"]})
    model |= {"config": {"batch": 4}, "inputs": {"x": {"shape": ["=batch", 50, 6]}}}
    data = data_file(x=np.zeros((10, 50, 6), "f4"))

    def predict(batch):
        library = compile_model(model, batch=batch)
        tinyc_run("predict", library, "--data", data, "--out", tmp_path / "y.safetensors")
        return load_file(tmp_path / "y.safetensors")["y"]

    y = predict(4)
    assert len(np.unique(y)) > 0.99 * y.size and y.mean() == pytest.approx(0.5, abs=0.02)
    np.testing.assert_array_equal(y, predict(7))


def test_the_backward_loop_drops_what_the_forward_loop_dropped(
    compile_model, tinyc_run, data_file, tmp_path
):
    model = looping({"op": "dropout", "name": "kept"}, {"op": "square"}, operands=["w"])
    model["parameters"] = {"w": {"shape": [4, 50, 6], "init": 1}}
    model["train"] = {"loss": "y", "optimizer": {"type": "sgd", "lr": 1}, "steps": 1}
    del model["inputs"]
    grads, log = tmp_path / "grads", tmp_path / "log.jsonl"
    tinyc_run("train", compile_model(model, "--keep-grads"), "--save-grads", grads, "--log", log)
    gradient, [record] = load_file(grads)["w"], read_log(log, "train")
    assert 0.4 < np.mean(gradient > 0) < 0.6
    assert 4 * np.mean(gradient > 0) == pytest.approx(record["loss"], rel=1e-5)


def test_a_bad_index_in_any_iteration_fails_the_call(compile_model, tinyc_run, data_file, tmp_path):
    table = {"op": "embedding", "name": "e", "num_embeddings": 5, "embedding_dim": 3}
    library = compile_model(looping(table, inputs={"x": {"shape": [4, 50], "dtype": "i64"}}))
    tokens = np.zeros((4, 50), "i8")
    tokens[2, 17] = 5
    options = ["--data", data_file(x=tokens), "--out", tmp_path / "y.safetensors"]
    message = tinyc_run("predict", library, *options, status=1).stderr
    assert "the input 'x'" in message and "outside [0, 5)" in message


def test_an_expanded_index_is_not_kept_for_its_check(compile_model):
    model = looping(
        {"op": "expand", "shape": [4, 100_000]},
        {"op": "gather", "in": ["table", "_"], "dim": 0},
        {"op": "sum", "dim": 1},
        inputs={"x": {"shape": [4, 500, 1], "dtype": "i64"}},
    )
    model["parameters"] = {"table": {"shape": [3, 100_000]}}
    assert describe(compile_model(model))["memory"]["arena_bytes"] < 16 << 20
