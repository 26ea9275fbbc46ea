"""The whitening init, compared with the reference."""

import numpy as np
import pytest
import torch
from safetensors.numpy import load_file

from conformance.case import conv, node
from conformance.reference import Model


@pytest.mark.parametrize(
    "attributes", [{"kernel": 2}, {"kernel": [3, 1], "stride": 2, "padding": 1}], ids=str
)
def test_filters_match_the_reference(attributes, compile_model, tinyc_run, data_file, tmp_path):
    filters = 3 * int(np.prod(np.broadcast_to(attributes["kernel"], 2)))
    weight = {"init": {"type": "whitening", "eps": 0.05}, "trainable": False}
    spec = {
        "inputs": {"x": {"shape": [8, 3, 7, 6]}},
        "graph": [
            node("add", None, ["x", 0.5]),
            node("dropout"),
            conv("white", filters, weight=weight, **attributes),
            node("square", "loss"),
        ],
        "train": {"loss": "loss", "optimizer": {"type": "sgd", "lr": 0.1}, "steps": 1},
    }
    # Sums along every axis keep the eigenvalues apart, and 29 rows leave a short batch.
    x = np.random.default_rng(0).normal(size=(29, 3, 7, 6)).cumsum(1).cumsum(2).cumsum(3) / 5
    x, saved = x.astype("f4"), tmp_path / "weights.safetensors"
    tinyc_run("train", compile_model(spec), "--data", data_file(x=x), "--save", saved)

    reference = Model(spec)
    reference.whiten({"x": torch.from_numpy(x)})
    expected = reference.state["white.weight"].numpy()
    np.testing.assert_allclose(load_file(saved)["white.weight"], expected, atol=2e-3)
