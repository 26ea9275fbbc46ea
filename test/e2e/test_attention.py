"""Attention over long sequences, whose scores are tiled and never stored."""

import json

import numpy as np
import pytest
from safetensors.numpy import load_file

from support.models import linear, trained


def attention(length, **attributes):
    attend = {"op": "attention", "in": ["fc", "k", "v"], **attributes}
    layers = [linear("k", **{"in": "x"}), linear("v", **{"in": "x"}), attend, {"op": "square"}]
    return trained(*layers, steps=2) | {"inputs": {"x": {"shape": [2, 2, length, 6]}}}


def test_memory_grows_with_the_length_and_not_its_square(compile_model, tinyc_run):
    def memory(length):
        library = compile_model(attention(length))
        sizes = json.loads(tinyc_run("info", library, "--json").stdout)["memory"]
        return sizes["arena_bytes"] + sizes["arena_bytes_per_thread"]

    one_head = 4096 * 4096 * 4
    assert memory(4096) < min(one_head / 4, 4.1 * memory(1024))


@pytest.mark.parametrize("is_causal", [False, True])
def test_the_backward_pass_drops_what_the_forward_pass_dropped(
    compile_model, tinyc_run, data_file, tmp_path, is_causal
):
    model = attention(640, dropout_p=0.5, is_causal=is_causal)
    data = data_file(x=np.random.default_rng(0).normal(size=(2, 2, 640, 6)).astype(np.float32))

    def gradients(*flags, threads=2):
        library, saved = compile_model(model, "--keep-grads", *flags), tmp_path / "grads"
        tinyc_run("train", library, "--data", data, "--save-grads", saved, "--threads", threads)
        return load_file(saved)

    stored, tiled, alone = gradients("-O0"), gradients(), gradients(threads=1)
    for name in ("fc.weight", "k.weight", "v.weight"):
        assert np.linalg.norm(tiled[name] - stored[name]) < 1e-4 * np.linalg.norm(stored[name])
        np.testing.assert_array_equal(tiled[name], alone[name])
