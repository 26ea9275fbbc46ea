"""Attention over long sequences, whose scores are tiled and never stored."""

import numpy as np
import pytest
from safetensors.numpy import load_file

from support.models import linear, trained
from support.programs import describe


def attention(length, **attributes):
    attend = {"op": "attention", "in": ["fc", "k", "v"], **attributes}
    layers = [linear("k", **{"in": "x"}), linear("v", **{"in": "x"}), attend, {"op": "square"}]
    return trained(*layers, steps=2) | {"inputs": {"x": {"shape": [2, 2, length, 6]}}}


@pytest.mark.parametrize("is_causal", [False, True])
def test_memory_grows_with_the_length_and_not_its_square(compile_model, is_causal):
    def memory(length):
        sizes = describe(compile_model(attention(length, is_causal=is_causal)))["memory"]
        return sizes["arena_bytes"] + sizes["arena_bytes_per_thread"]

    assert memory(8191) == pytest.approx(memory(8192), rel=0.1)
    assert memory(16384) < 2.05 * memory(8192) < 8192 * 8192 * 4 / 4


def written_out(length):
    """Without optimisation, this stays as it is written."""
    model = attention(length)
    model["graph"][3:4] = [
        {"op": "transpose", "in": "k", "dims": [2, 3]},
        {"op": "matmul", "in": ["fc", "_"]},
        {"op": "softmax"},
        {"op": "dropout", "p": 0.5},
        {"op": "matmul", "in": ["_", "v"]},
    ]
    return model


def test_attention_that_is_written_out_takes_no_more_memory(compile_model):
    raised, op = (describe(compile_model(form(4099))) for form in (written_out, attention))
    assert raised["memory"]["arena_bytes"] < 1.5 * op["memory"]["arena_bytes"]


@pytest.mark.parametrize(
    "model",
    [
        attention(640, dropout_p=0.5),
        attention(640, dropout_p=0.5, is_causal=True),
        written_out(1100),
    ],
    ids=["short", "causal", "long"],
)
def test_the_backward_pass_drops_what_the_forward_pass_dropped(
    compile_model, tinyc_run, data_file, tmp_path, model
):
    shape = model["inputs"]["x"]["shape"]
    data = data_file(x=np.random.default_rng(0).normal(size=shape).astype(np.float32))

    def gradients(*flags, threads=2):
        library, saved = compile_model(model, "--keep-grads", *flags), tmp_path / "grads"
        tinyc_run("train", library, "--data", data, "--save-grads", saved, "--threads", threads)
        return load_file(saved)

    stored, tiled, alone = gradients("-O0"), gradients(), gradients(threads=1)
    for name in ("fc.weight", "k.weight", "v.weight"):
        assert np.linalg.norm(tiled[name] - stored[name]) < 1e-4 * np.linalg.norm(stored[name])
        np.testing.assert_array_equal(tiled[name], alone[name])
