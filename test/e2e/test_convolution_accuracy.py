"""Data that rounding treats badly: blank windows, fill values and large offsets."""

import json

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from safetensors.numpy import load_file

from support.programs import run

ONE_STEP = {"loss": "loss", "optimizer": {"type": "sgd", "lr": 1}, "steps": 1}
FILL = -9999


def convolution(channels, kernel=3, **more):
    return {"op": "conv2d", "name": "c", "out_channels": channels, "kernel_size": kernel, **more}


def uses_winograd(tinyc, bin_dir, library):
    module = library.with_name("read.mlir")
    tinyc(library.with_suffix(".json"), "-o", module)
    passes = ["--expand-effects", "--apply-winograd"]
    return "tiny.transform" in run(bin_dir / "tinyc-opt", module, *passes).stdout


@pytest.mark.parametrize(("dtype", "kernel"), [("u8", 3), ("u8", 5), ("f32", 3)])
def test_blank_windows_keep_a_relu_shut(
    compile_model, tinyc, tinyc_run, bin_dir, data_file, tmp_path, dtype, kernel
):
    rng = np.random.default_rng(0)
    x = rng.integers(1, 256, size=(8, 32, 16, 16)) * (rng.random((8, 1, 16, 16)) < 0.02)
    weight = rng.standard_normal((32, 32, kernel, kernel), dtype="f4")
    graph = [{"op": "cast", "dtype": "f32"}, convolution(32, kernel, padding=1), {"op": "relu"}]
    library = compile_model(
        {
            "inputs": {"x": {"shape": x.shape, "dtype": dtype}},
            "graph": [*graph, {"op": "sum", "name": "loss"}],
            "train": ONE_STEP,
        }
    )
    assert uses_winograd(tinyc, bin_dir, library) == (dtype == "u8")
    start = data_file(**{"c.weight": weight, "c.bias": np.zeros(32, "f4")})
    saved = tmp_path / "saved.safetensors"
    tinyc_run("train", library, "--data", data_file(x=x), "--load", start, "--save", saved)
    exact = F.conv2d(torch.from_numpy(x).double(), torch.from_numpy(weight).double(), padding=1)
    np.testing.assert_array_equal(-load_file(saved)["c.bias"], (exact > 0).sum((0, 2, 3)))


IS_FILL = {"op": "eq", "name": "is_fill", "in": ["x", FILL]}
# Each leaves the fill value as large as it is.
UNLIMITED = {
    "floats": ("f32", []),
    "integers": ("i32", [{"op": "cast", "dtype": "f32"}]),
    "rectified": ("f32", [{"op": "neg"}, {"op": "relu"}]),
    "clamped from one side": ("f32", [{"op": "clamp", "max": 100}]),
    "running statistics": ("f32", [{"op": "batch_norm", "name": "n"}]),
    "put back": (
        "f32",
        [IS_FILL, {"op": "tanh", "in": "x"}, {"op": "where", "in": ["is_fill", FILL, "_"]}],
    ),
    "added back": (
        "f32",
        [
            IS_FILL,
            {"op": "mul", "name": "fill", "in": ["is_fill", float(FILL)]},
            {"op": "tanh", "in": "x"},
            {"op": "add", "in": ["_", "fill"]},
        ],
    ),
}


@pytest.mark.parametrize("form", UNLIMITED)
def test_a_fill_value_stays_in_its_windows(compile_model, tinyc_run, data_file, tmp_path, form):
    dtype, graph = UNLIMITED[form]
    x = np.random.default_rng(0).integers(-3, 4, size=(4, 64, 32, 32))
    library = compile_model(
        {
            "inputs": {"x": {"shape": x.shape, "dtype": dtype}},
            "graph": [*graph, convolution(64, padding=1)],
            "outputs": ["c"],
        }
    )

    def predict(rows):
        out = tmp_path / "out.safetensors"
        tinyc_run("predict", library, "--data", data_file(x=rows), "--out", out)
        return load_file(out)["c"][..., 11:]

    np.testing.assert_array_equal(predict(np.where(np.arange(32) < 10, FILL, x)), predict(x))


@pytest.mark.parametrize(
    "limit",
    [
        [{"op": "clamp", "min": 0, "max": 6}],
        [{"op": "batch_norm", "name": "n"}, {"op": "gelu"}, {"op": "max_pool2d", "kernel_size": 2}],
        [{"op": "group_norm", "name": "n", "num_groups": 4}, {"op": "silu"}, {"op": "dropout"}],
        [{"op": "sigmoid"}, {"op": "upsample", "scale_factor": 2, "mode": "bilinear"}],
    ],
    ids=lambda graph: graph[0]["op"],
)
def test_a_limited_operand_gets_the_fast_method(compile_model, tinyc, bin_dir, limit):
    graph = [*limit, convolution(64), {"op": "sum", "name": "loss"}]
    model = {"inputs": {"x": {"shape": [4, 64, 32, 32]}}, "graph": graph, "train": ONE_STEP}
    assert uses_winograd(tinyc, bin_dir, compile_model(model, output="model.mlir"))


@pytest.mark.parametrize(
    ("norm", "shape"),
    [
        ({"op": "batch_norm"}, (16, 8, 32, 32)),
        ({"op": "batch_norm"}, (4096, 8, 1, 1)),
        ({"op": "group_norm", "num_groups": 16}, (16, 8, 32, 32)),
    ],
    ids=str,
)
def test_a_norm_keeps_its_digits_on_offset_inputs(
    compile_model, tinyc_run, data_file, tmp_path, norm, shape
):
    rng = np.random.default_rng(0)
    x = 1000 + rng.standard_normal(shape, dtype="f4")
    weight = rng.standard_normal((16, 8, 1, 1), dtype="f4")
    graph = [convolution(16, 1, bias=False), {**norm, "name": "n", "weight": False, "bias": False}]
    graph += [{"op": "identity", "name": "y"}, {"op": "sum", "name": "loss"}]
    if norm["op"] == "batch_norm":
        graph[1]["track_running_stats"] = False
    model = {"inputs": {"x": {"shape": shape}}, "graph": graph, "outputs": ["c", "y"]}
    out = tmp_path / "out.safetensors"
    given = ["--data", data_file(x=x), "--load", data_file(**{"c.weight": weight})]
    tinyc_run("predict", compile_model(model), *given, "--out", out)
    got = load_file(out)
    axes = (0, 2, 3) if norm["op"] == "batch_norm" else (2, 3)
    c = got["c"].astype("f8")
    # The normalised values' mean is how far off the mean was, in standard deviations.
    error = np.abs(got["y"].mean(axes, dtype="f8")) * c.std(axes)
    assert (error <= np.spacing(np.abs(c.mean(axes)).astype("f4"))).all()


def test_a_deep_residual_net_with_frozen_norms_keeps_winograd(tinyc, bin_dir, tmp_path):
    branch = [
        convolution(32, 1),
        {"op": "batch_norm", "name": "n"},
        {"op": "add", "in": ["_", "x"]},
    ]
    model = {
        "inputs": {"image": {"shape": [8, 32, 16, 16], "dtype": "u8"}},
        "blocks": {"Residual": {"graph": branch}},
        "graph": [
            {"op": "div", "name": "first", "in": ["image", 255]},
            {"op": "Residual", "name": "body", "repeat": 16},
            {"op": "add", "in": ["_", "first"]},
            convolution(32, padding=1),
        ],
        "outputs": ["c"],
    }
    (tmp_path / "model.json").write_text(json.dumps(model))
    assert uses_winograd(tinyc, bin_dir, tmp_path / "model.so")
