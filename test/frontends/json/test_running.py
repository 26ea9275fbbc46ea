"""What the reader tells the compiler about names and about the batch holds in a running library."""

import numpy as np
import pytest
from safetensors.numpy import load_file

from support.models import linear, model, trained

ROWS = np.arange(7 * 6, dtype=np.float32).reshape(7, 6)


@pytest.fixture
def predict(compile_model, tinyc_run, data_file, tmp_path):
    """predict(nodes, rows, status=0) runs batches of 4, and gives the output or the message."""

    def predict_rows(nodes, rows, status=0):
        source = model(*nodes, config={"batch": 4}, inputs={"x": {"shape": ["=batch", 6]}})
        out = tmp_path / "out.safetensors"
        arguments = [compile_model(source), "--data", data_file(x=rows), "--out", out]
        result = tinyc_run("predict", *arguments, status=status)
        return result.stderr if status else load_file(out)["y"]

    return predict_rows


def test_a_size_that_is_a_multiple_of_batch_shrinks(predict):
    nodes = [{"op": "reshape", "shape": ["=batch * 3", 2]}, {"op": "neg"}]
    np.testing.assert_array_equal(predict(nodes, ROWS), -ROWS.reshape(21, 2))


def test_a_source_sized_by_batch_shrinks(predict):
    ones = {"op": "constant", "value": 1, "shape": ["=batch"]}
    nodes = [ones, {"op": "sum"}, {"op": "mul", "in": ["x", "_"]}]
    np.testing.assert_array_equal(predict(nodes, ROWS), np.vstack([4 * ROWS[:4], 3 * ROWS[4:]]))


def test_batch_as_a_number_needs_whole_batches(predict):
    nodes = [{"op": "mul", "name": "scaled", "in": ["x", "=batch"]}]
    np.testing.assert_array_equal(predict(nodes, ROWS[:4]), 4 * ROWS[:4])
    message = predict(nodes, ROWS, status=1)
    assert "mul 'scaled'" in message and "eval_batch" in message


def test_names_are_kept_as_they_are_written(compile_model, tinyc_run, data_file, tmp_path):
    names = ["größe 層", 'a "b" \\', "*/ %s <b>"]
    weights = tmp_path / "weights.safetensors"
    library = compile_model(trained(*map(linear, names)))
    tinyc_run("train", library, "--data", data_file(x=ROWS), "--save", weights)
    assert load_file(weights).keys() == {
        f"{name}.{role}" for name in ["fc", *names] for role in ("weight", "bias")
    }
