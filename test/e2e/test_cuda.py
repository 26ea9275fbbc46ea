"""The CUDA target's kernels, executed by the stand-in driver."""

import re

import numpy as np
import pytest
from safetensors.numpy import load_file

from support.cuda import slow
from support.gpus import fake_cuda
from support.programs import read_log
from support.samples import SMALL, easy_data

PRECISIONS = ["f32", "tf32", "bf16"]


@pytest.fixture(autouse=True)
def without_cubins(monkeypatch):
    """The stand-in reads only PTX."""
    monkeypatch.setenv("TINYC_PTXAS", "")


@pytest.fixture
def predict(compile_model, tinyc_run, data_file, tmp_path):
    """predict(nodes, inputs) runs a graph on one batch, and gives the value of each node."""

    def outputs_of(nodes, inputs, precision="f32", outputs=None, **settings):
        model = {
            "inputs": {name: {"shape": array.shape} for name, array in inputs.items()},
            "graph": nodes,
            "outputs": outputs or [node["name"] for node in nodes],
        }
        library = compile_model(model, "--target", "cuda", "--precision", precision)
        data = data_file(**{name: array.astype("f4") for name, array in inputs.items()})
        out = tmp_path / "outputs.safetensors"
        tinyc_run("predict", library, "--data", data, "--out", out, env=fake_cuda(**settings))
        return load_file(out)

    return outputs_of


# Each matrix is read both ways, so no choice of layouts makes these products alike.
PRODUCTS = [("a", "b"), ("c", "bt"), ("at", "c"), ("b", "ct")]


@pytest.mark.parametrize("precision", PRECISIONS)
@pytest.mark.parametrize(
    "sizes",
    [
        (16, 16, 16),
        (16, 128, 40),
        (37, 29, 71),
        (64, 64, 64),
        (132, 20, 96),
        (24, 24, 5000),
        (1100, 1200, 36),
    ],
    ids=str,
)
def test_products_are_exact_and_free_of_bank_conflicts(predict, tmp_path, precision, sizes):
    (m, n, k), rng = sizes, np.random.default_rng(0)
    shapes = {"a": (1, m, k), "b": (1, k, n), "c": (1, m, n)}
    inputs = {name: rng.integers(-9, 10, shape).astype("f8") for name, shape in shapes.items()}
    matrices = inputs | {f"{name}t": array.swapaxes(1, 2) for name, array in inputs.items()}
    nodes = [{"op": "transpose", "name": f"{x}t", "in": x, "dims": [1, 2]} for x in inputs]
    nodes += [{"op": "matmul", "name": f"{x}_{y}", "in": [x, y]} for x, y in PRODUCTS]
    trace = tmp_path / "trace"
    # Warps in reverse order expose the missing barriers that the conformance cases would not.
    got = predict(
        nodes, inputs, precision, [f"{x}_{y}" for x, y in PRODUCTS], reverse=1, trace=trace
    )
    for x, y in PRODUCTS:
        np.testing.assert_array_equal(got[f"{x}_{y}"], matrices[x] @ matrices[y], f"{x} @ {y}")
    conflicts = re.findall(r"kernel product.* bank_conflicts=(\d+)", trace.read_text())
    assert conflicts == ["0"] * len(PRODUCTS)


@pytest.mark.parametrize(("precision", "bits"), [("f32", 24), ("tf32", 11), ("bf16", 8)])
def test_factors_round_to_the_nearest(predict, precision, bits):
    a = np.random.default_rng(0).uniform(1, 2, (1, 64, 64)).astype("f4")
    nodes = [{"op": "matmul", "name": "y", "in": ["a", "b"]}]
    got = predict(nodes, {"a": a, "b": np.eye(64)[None]}, precision)["y"]
    unit = 2.0 ** (1 - bits)
    assert (got.astype("f8") % unit == 0).all()
    assert np.abs(got - a).max() <= unit / 2


@pytest.mark.parametrize("sample", ["mlp", "gpt"])
def test_a_sample_trains_as_on_the_cpu(compile_model, tinyc_run, data_file, tmp_path, sample):
    def losses(*flags):
        library, log = (
            compile_model(sample, *flags, **SMALL[sample]),
            tmp_path / f"{len(flags)}.jsonl",
        )
        data = data_file(**easy_data(sample, 100))
        tinyc_run("train", library, "--data", data, "--steps", 3, "--log", log, env=fake_cuda())
        return [record["loss"] for record in read_log(log, "train")]

    np.testing.assert_allclose(losses("--target", "cuda"), losses(), rtol=1e-4)


@slow
def test_a_tensor_of_more_than_2_to_the_31_elements(compile_model, tinyc_run, data_file, tmp_path):
    rows, width = 2**21 + 128, 1024
    x = np.zeros((1, rows, width), "u1")
    marked = [0, 2**19, 2**20, 2**21 - 1, 2**21, rows - 1]
    x[0, marked] = np.random.default_rng(0).integers(256, size=(len(marked), width))
    graph = [{"op": "cast", "in": "x", "dtype": "f32"}, {"op": "amax", "name": "y", "dim": 2}]
    model = {"inputs": {"x": {"shape": x.shape, "dtype": "u8"}}, "graph": graph, "outputs": ["y"]}
    library, out = compile_model(model, "--target", "cuda"), tmp_path / "out.safetensors"
    tinyc_run(
        "predict", library, "--data", data_file(x=x), "--out", out, env=fake_cuda(memory=2**33)
    )
    np.testing.assert_array_equal(load_file(out)["y"], x.max(axis=2))
