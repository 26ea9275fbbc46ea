"""The distributed step of any graph computes what the ordinary one does.

Two ranks that are each given the same batches must train as one process does on those.
"""

import copy

import numpy as np
import pytest
import torch
from safetensors.torch import save_file

from conformance.comparison import draw
from conformance.random_moves import random_graph
from conformance.reference import Model


def assert_twins_agree(case, compile_model, train):
    spec = copy.deepcopy(case.spec)
    spec["train"]["sampler"] = "sequential"
    torch.manual_seed(0)
    weights, data = draw(case)
    save_file(weights, "weights")
    shapes = Model(case.spec, case.defines).inputs(True)
    once, twice = {}, {}
    for name, rows in data.items():
        batch = shapes[name]["shape"][0]
        batches = rows[: len(rows) // batch * batch].unflatten(0, (-1, batch))
        once[name] = batches.flatten(0, 1).contiguous()
        twice[name] = batches.repeat_interleave(2, dim=0).flatten(0, 1)

    library, results = compile_model(spec, **case.defines), []
    for ranks, tensors in ((1, once), (2, twice)):
        save_file(tensors, "data")
        options = ["--load", "weights", "--steps", 1, *["--data", "data"] * bool(data)]
        results.append(train(ranks, library, *options))
    alone, together = results
    assert together.steps[0]["loss"] == pytest.approx(alone.steps[0]["loss"], rel=1e-5)
    for name, tensor in alone.tensors.items():
        change = np.linalg.norm(tensor - weights[name].numpy())
        assert np.linalg.norm(together.tensors[name] - tensor) <= case.tolerance * change, name


@pytest.mark.parametrize("seed", range(6))
def test_random_graphs(compile_model, train, seed):
    assert_twins_agree(random_graph(seed).case("graph"), compile_model, train)
