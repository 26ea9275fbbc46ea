"""The CUDA target's kernels, executed by the stand-in driver."""

import re

import numpy as np
import pytest
from safetensors.numpy import load_file

from support.cuda import attention_model, slow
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
            "inputs": {f"{name}_in": {"shape": array.shape} for name, array in inputs.items()},
            # Only a product of something learned is a layer, which bf16 may round.
            "parameters": {"one": {"shape": [], "init": 1}},
            "graph": [{"op": "mul", "name": x, "in": [f"{x}_in", "one"]} for x in inputs] + nodes,
            "outputs": outputs or [node["name"] for node in nodes],
        }
        library = compile_model(model, "--target", "cuda", "--precision", precision)
        data = data_file(**{f"{name}_in": array.astype("f4") for name, array in inputs.items()})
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


@pytest.fixture
def train(compile_model, tinyc_run, tmp_path):
    """train(model, *flags) gives the weights after a step, and each kernel's bank conflicts."""

    def one_step(model, *flags):
        trace, weights = tmp_path / "trace", tmp_path / "weights.safetensors"
        trace.write_text("")
        command = ["train", compile_model(model, *flags), "--steps", 1, "--save", weights]
        tinyc_run(*command, env=fake_cuda(reverse=1, trace=trace))
        conflicts = re.findall(r"kernel ([a-z]+).* bank_conflicts=(\d+)", trace.read_text())
        return {name: x.copy() for name, x in load_file(weights).items()}, conflicts

    return one_step


@pytest.mark.parametrize(
    ("precision", "tolerance"), [("f32", 1e-5), ("tf32", 3e-3), ("bf16", 3e-2)]
)
@pytest.mark.parametrize(
    "shape", [[2, 70, 16], [2, 130, 48], [216, 128, 64], [1, 99, 80], [1, 64, 128]], ids=str
)
def test_attention_drops_what_the_cpu_does_and_is_free_of_bank_conflicts(
    train, shape, precision, tolerance
):
    model = attention_model(shape, is_causal=True, dropout_p=0.25)
    model["graph"].append({"op": "mul", "name": "total", "in": ["loss", float(np.prod(shape))]})
    model["train"]["loss"] = "total"
    (wanted, _), (got, conflicts) = (
        train(model),
        train(model, "--target", "cuda", "--precision", precision),
    )
    for name, tensor in wanted.items():
        np.testing.assert_allclose(got[name], tensor, atol=tolerance, err_msg=name)
    # Three kernels in the step, and again in the trial step before the weights are saved.
    assert conflicts.count(("attention", "0")) == 6
    assert {count for _, count in conflicts} == {"0"}


@pytest.mark.parametrize("channels", [16, 40, 70, 128])
def test_a_convolution_s_epilogue_sums_for_its_batch_norm(train, channels):
    conv = {"op": "conv2d", "out_channels": channels, "kernel_size": 3, "padding": 1}
    model = {
        "parameters": {"x": {"shape": [6, 8, 45, 45], "init": {"type": "normal", "mean": 1}}},
        "graph": [
            conv | {"name": "first", "in": "x"},
            {"op": "batch_norm", "name": "norm"},
            {"op": "tanh"},
            conv | {"name": "second", "out_channels": 16},
            {"op": "square", "name": "loss"},
        ],
        "train": {"loss": "loss", "optimizer": {"type": "sgd", "lr": 1}},
    }
    (wanted, _), (got, conflicts) = (
        train(model),
        train(model, "--target", "cuda", "--precision", "bf16"),
    )
    for name in (
        "norm.running_mean",
        "norm.running_var",
        "norm.weight",
        "norm.bias",
        "second.bias",
    ):
        np.testing.assert_allclose(got[name], wanted[name], atol=1e-3, err_msg=name)
    assert {count for _, count in conflicts} == {"0"}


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
