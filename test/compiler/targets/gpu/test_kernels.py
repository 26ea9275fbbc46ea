"""Shapes that take the GPU code generator where small models do not, run on lavapipe."""

import numpy as np
import pytest
from safetensors.numpy import load_file

from support.gpus import LAVAPIPE


@pytest.fixture
def predict(compile_model, tinyc_run, data_file, tmp_path):
    """predict(nodes, name=array, ...) gives the last node's value on one batch."""

    def run(nodes, environment=LAVAPIPE, **inputs):
        kinds = {"float32": "f32", "int64": "i64", "int32": "i32", "uint8": "u8"}
        model = {
            "inputs": {
                name: {"shape": [1, *array.shape], "dtype": kinds[array.dtype.name]}
                for name, array in inputs.items()
            },
            "graph": [*nodes, {"op": "identity", "name": "y"}],
            "outputs": ["y"],
        }
        library, out = compile_model(model, "--target", "vulkan"), tmp_path / "y.safetensors"
        data = data_file(**{name: array[None] for name, array in inputs.items()})
        tinyc_run("predict", library, "--data", data, "--out", out, "--allow-nan", env=environment)
        return load_file(out)["y"][0]

    return run


def integers(*shape, dtype="f4"):
    """Sums of these are exact in any order."""
    return np.random.default_rng(sum(shape)).integers(-3, 4, shape).astype(dtype)


@pytest.mark.parametrize(
    ("m", "n", "k"),
    [
        pytest.param(2044, 1020, 20, id="largest-tile-with-edges"),
        pytest.param(4099, 21, 37, id="tall-and-unaligned"),
        pytest.param(12, 8200, 8, id="wide-in-one-step"),
        pytest.param(20, 24, 200003, id="split-unevenly"),
    ],
)
@pytest.mark.parametrize("transposed", [False, True])
def test_products(predict, m, n, k, transposed):
    a, b = integers(m, k), integers(k, n)
    product = {"op": "matmul", "in": ["a", "b"]}
    if transposed:
        turns = [{"op": "permute", "name": x, "in": f"{x}t", "dims": [0, 2, 1]} for x in "ab"]
        got = predict([*turns, product], at=a.T, bt=b.T)
    else:
        got = predict([product], a=a, b=b)
    np.testing.assert_array_equal(got, a @ b)


@pytest.mark.parametrize("dtype", ["f4", "i8"])
@pytest.mark.parametrize(("shape", "axis"), [((3, 300004), 1), ((300001, 8), 0), ((70, 1001), 1)])
def test_sums(predict, shape, axis, dtype):
    x = integers(*shape, dtype=dtype)
    if dtype == "i8":
        x *= 2**33 + 1
    got = predict([{"op": "sum", "in": "x", "dim": axis + 1}], x=x)
    np.testing.assert_array_equal(got, x.sum(axis))


def test_a_maximum_keeps_nan(predict):
    x = integers(3, 5000)
    x[1, 1234], x[2] = np.nan, -np.inf
    np.testing.assert_array_equal(predict([{"op": "amax", "in": "x", "dim": 2}], x=x), x.max(1))


@pytest.mark.parametrize(("shape", "axis"), [((2, 50000), 1), ((50000, 2), 0)])
def test_a_sum_has_the_same_bits_for_any_subgroup_size(predict, shape, axis):
    x = np.random.default_rng(0).standard_normal(shape, dtype="f4")
    nodes = [{"op": "sum", "in": "x", "dim": axis + 1}]
    four, eight = (
        predict(nodes, LAVAPIPE | {"LP_NATIVE_VECTOR_WIDTH": bits}, x=x) for bits in ("128", "256")
    )
    assert four.tobytes() == eight.tobytes()
    np.testing.assert_allclose(four, x.sum(axis, dtype="f8"), atol=1e-3)


def test_more_workgroups_than_one_axis_of_the_grid_takes(predict):
    x = integers(65537 * 256 + 1, dtype="u1")
    np.testing.assert_array_equal(predict([{"op": "add", "in": ["x", "x"]}], x=x), x + x)


def test_signed_comparisons_of_widened_integers(predict):
    x = np.int32([-(2**31), -5, 0, 3, 4, 2**31 - 1])
    nodes = [{"op": "cast", "in": "x", "dtype": "i64"}, {"op": "lt", "in": ["_", 4]}]
    np.testing.assert_array_equal(predict(nodes, x=x), x < 4)


@pytest.mark.parametrize(("rows", "tokens"), [(70001, 300), (7, 70001)])
def test_long_scatters(compile_model, tinyc_run, data_file, tmp_path, rows, tokens):
    """One step of size 1 from zero leaves each row of an embedding at minus its gradient."""
    embedding = {"num_embeddings": rows, "embedding_dim": 3, "weight": {"init": 0}}
    model = {
        "inputs": {"i": {"shape": [1, tokens], "dtype": "i64"}, "t": {"shape": [1, tokens, 3]}},
        "graph": [
            {"op": "embedding", "name": "e", "in": "i", **embedding},
            {"op": "mul", "in": ["e", "t"]},
            {"op": "sum", "name": "loss"},
        ],
        "train": {"loss": "loss", "optimizer": {"type": "sgd", "lr": 1}, "steps": 1},
    }
    i, t = np.random.default_rng(0).integers(rows, size=tokens), integers(tokens, 3)
    library, weights = compile_model(model, "--target", "vulkan"), tmp_path / "w.safetensors"
    data = data_file(i=i[None], t=t[None])
    tinyc_run("train", library, "--data", data, "--save", weights, env=LAVAPIPE)
    wanted = np.zeros((rows, 3), "f4")
    np.subtract.at(wanted, i, t)
    np.testing.assert_array_equal(load_file(weights)["e.weight"], wanted)
