"""`--precision bf16` on the CPU, with each way to multiply."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from safetensors.numpy import load_file, save_file

import tinyc
from support.programs import describe, read_log
from support.samples import SMALL, easy_data

BF16 = ("--precision", "bf16")
FORMS = ["native", "simulated-bf16", "simulated-amx"]


def linear(rows, inputs, outputs):
    node = {"op": "linear", "out_features": outputs}
    return [rows, inputs], [outputs, inputs], node, F.linear


def conv(shape, channels, size, **options):
    node = {"op": "conv2d", "out_channels": channels, "kernel_size": size, **options}
    weight = [channels, shape[1] // options.get("groups", 1), size, size]
    return shape, weight, node, lambda x, w: F.conv2d(x, w, **options)


LAYERS = {
    "primes": linear(37, 71, 29),
    "odd_blocks": linear(1031, 1101, 70),
    "packed_weight": linear(2048, 256, 128),
    "small_pictures": conv([12, 64, 5, 5], 96, 3, padding=1),
    "odd_channels": conv([3, 7, 19, 17], 21, 3, padding=1, stride=2),
    "groups": conv([4, 48, 9, 9], 64, 3, padding=2, dilation=2, groups=2),
}


def one_layer(shape, node, *more):
    """The gradient of `shift` is that of the layer's input."""
    graph = [{"op": "add", "in": ["x", "shift"]}, node | {"name": "y", "bias": False}, *more]
    return {
        "inputs": {"x": {"shape": shape}},
        "parameters": {"shift": {"shape": [1, *shape[1:]], "init": 0}},
        "graph": graph,
        "outputs": ["y"],
    }


@pytest.fixture
def step(compile_model, tinyc_run, data_file, tmp_path):
    """step(model, weights, data, *flags) gives the outputs and the gradients."""

    def run(model, weights, data, *flags):
        model = model | {"train": {"loss": "loss", "optimizer": {"type": "sgd", "lr": 0.1}}}
        library = compile_model(model, *BF16, "--keep-grads", "--no-winograd", *flags)
        given = ["--load", data_file(**weights), "--data", data_file(**data)]
        outputs, grads = tmp_path / "outputs.safetensors", tmp_path / "grads.safetensors"
        tinyc_run("predict", library, *given, "--out", outputs)
        tinyc_run("train", library, *given, "--steps", 1, "--save-grads", grads)
        return load_file(outputs), load_file(grads)

    return run


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("layer", LAYERS)
def test_all_three_products_of_small_integers_are_exact(step, layer, form):
    shape, weight_shape, node, function = LAYERS[layer]
    torch.manual_seed(0)
    x, w = (torch.randint(-4, 5, s).float().requires_grad_() for s in (shape, weight_shape))
    y = function(x, w)
    t = torch.randint(-4, 5, y.shape).float()
    y.backward(t)

    model = one_layer(shape, node, {"op": "mul", "in": ["y", "t"]}, {"op": "sum", "name": "loss"})
    model["inputs"]["t"] = {"shape": list(t.shape)}
    weights = {"shift": np.zeros([1, *shape[1:]], "f4"), "y.weight": w.detach().numpy()}
    outputs, grads = step(model, weights, {"x": x.detach().numpy(), "t": t.numpy()}, "--arch", form)
    np.testing.assert_array_equal(outputs["y"], y.detach())
    np.testing.assert_array_equal(grads["y.weight"], w.grad)
    np.testing.assert_array_equal(grads["shift"], x.grad.sum(0, keepdim=True))


@pytest.mark.parametrize("form", FORMS)
def test_a_factor_is_rounded_as_in_pytorch(compile_model, tinyc_run, data_file, tmp_path, form):
    x = np.random.default_rng(0).standard_normal((16, 32), "f4")
    x[0, :4] = 1 + np.array([1, 3, 5, 7]) * 2.0**-8  # halfway between two
    library = compile_model(one_layer([16, 32], linear(16, 32, 32)[2]), *BF16, "--arch", form)
    weights = data_file(**{"shift": np.zeros((1, 32), "f4"), "y.weight": np.eye(32, dtype="f4")})
    out = tmp_path / "y.safetensors"
    tinyc_run("predict", library, "--load", weights, "--data", data_file(x=x), "--out", out)
    np.testing.assert_array_equal(load_file(out)["y"], torch.from_numpy(x).bfloat16().float())
    with tinyc.load(library) as session:
        # A NaN that rounding would carry into the sign.
        session.write("shift", np.full((1, 32), 0x7FFFFFFF, "u4").view("f4"))
        assert np.isnan(session.predict(x)).all()


@pytest.mark.parametrize("form", FORMS)
def test_the_gradient_of_a_maximum_finds_it(step, form):
    after = [
        {"op": "mul", "in": ["y", 0.3]},
        {"op": "amax", "dim": 1},
        {"op": "sum", "name": "loss"},
    ]
    model, rng = one_layer([16, 32], linear(16, 32, 32)[2], *after), np.random.default_rng(0)
    x = rng.permuted(np.tile(np.arange(32, dtype="f4") / 32, (16, 1)), axis=1)
    weights = {"shift": np.zeros((1, 32), "f4"), "y.weight": np.eye(32, dtype="f4")}
    _, grads = step(model, weights, {"x": x}, "--arch", form)
    wanted = (x == x.max()).sum(0, keepdims=True) * 0.3
    np.testing.assert_allclose(grads["shift"], wanted, rtol=2**-8)


@pytest.fixture
def train(compile_model, tinyc_run, data_file, tmp_path):
    """train(name, flags, *arguments) trains a small GPT, and gives the file of its weights."""

    def run(name, flags, *arguments):
        library = compile_model("gpt", *flags, **SMALL["gpt"])
        weights, data = tmp_path / f"{name}.safetensors", data_file(**easy_data("gpt", 64))
        tinyc_run("train", library, "--data", data, "--save", weights, *arguments)
        return weights

    return run


@pytest.mark.parametrize("form", ["native", "simulated-amx"])
def test_any_number_of_threads_gives_the_same_bits(train, form):
    flags = (*BF16, "--arch", form)
    one, three = (train(f"on{n}", flags, "--steps", 3, "--threads", n) for n in (1, 3))
    assert one.read_bytes() == three.read_bytes()


def test_a_checkpoint_moves_between_precisions(train, tmp_path):
    whole, parts, checkpoint = tmp_path / "whole", tmp_path / "parts", tmp_path / "checkpoint"
    train("whole", (), "--steps", 9, "--log", whole)
    for last, flags in [(3, ()), (6, BF16), (9, ())]:
        options = ["--stop-after", last, "--checkpoint", checkpoint, "--log", parts]
        options += ["--resume", checkpoint] * (last > 3)
        train(f"to{last}", flags, "--steps", 9, *options)
    unbroken, moved = ([r["loss"] for r in read_log(log, "train")] for log in (whole, parts))
    assert moved[:3] == unbroken[:3]
    assert moved != unbroken
    np.testing.assert_allclose(moved, unbroken, rtol=2**-8)


@pytest.mark.parametrize("is_embedded", [False, True])
def test_a_frozen_weight_is_kept_in_half_the_bytes(
    compile_model, tinyc_run, data_file, tmp_path, is_embedded
):
    model = one_layer([8, 512], linear(8, 512, 512)[2], {"op": "square", "name": "loss"})
    model["train"] = {"loss": "loss", "optimizer": {"type": "sgd", "lr": 0}, "freeze": "y.*"}
    weight, path = torch.randn(512, 512), tmp_path / "first.safetensors"
    save_file({"shift": np.full((1, 512), 0.1, "f4"), "y.weight": weight.numpy()}, path)
    flags, given = (["--weights", path], []) if is_embedded else ([], ["--load", path])
    wide, narrow = compile_model(model, *flags), compile_model(model, *flags, *BF16)

    def size(library):
        return library.stat().st_size + describe(library)["memory"]["state_bytes"]

    assert size(wide) - size(narrow) > 0.4 * weight.nbytes
    saved, data = tmp_path / "saved.safetensors", data_file(x=np.ones((8, 512), "f4"))
    tinyc_run("train", narrow, *given, "--data", data, "--steps", 1, "--save", saved)
    np.testing.assert_array_equal(load_file(saved)["y.weight"], weight.bfloat16().float())
    np.testing.assert_array_equal(load_file(saved)["shift"], np.float32(0.1))


def test_a_library_runs_the_best_architecture_that_it_can(train):
    archs = "x86-64-v4-amx,x86-64-v4-bf16,x86-64-v4,x86-64-v3,x86-64-v2"
    several = load_file(train("several", (*BF16, "--arch", archs), "--steps", 2))
    for name, tensor in load_file(train("wide", (), "--steps", 2)).items():
        np.testing.assert_allclose(several[name], tensor, atol=1e-3)
