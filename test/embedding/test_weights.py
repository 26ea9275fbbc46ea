"""Weights as other programs save them."""

import pytest
import torch
from safetensors.torch import load_file, save_file

from support.paths import ROOT

CLASSIFIER = ROOT / "test" / "embedding" / "classifier.json"


@pytest.fixture
def weights():
    layers = {"l1": torch.nn.Linear(5, 200), "norm": torch.nn.BatchNorm1d(200)}
    return torch.nn.ModuleDict({**layers, "scores": torch.nn.Linear(200, 3)}).state_dict()


@pytest.fixture
def reload(compile_model, tinyc_run, tmp_path):
    """reload(weights, *flags) loads them, takes a step of no length, and saves to saved.st."""

    def load_and_save(tensors, *flags, status=0):
        save_file(tensors, tmp_path / "given.st")
        save_file({"x": torch.rand(16, 5), "label": torch.zeros(16).long()}, tmp_path / "data.st")
        files = ["--data", "data.st", "--load", "given.st", "--save", "saved.st"]
        command = ["train", compile_model(CLASSIFIER), *files, "--steps", 1, "--lr-scale", 0]
        return tinyc_run(*command, *flags, cwd=tmp_path, status=status).stderr

    return load_and_save


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float64])
def test_any_float_type_loads(weights, reload, tmp_path, dtype):
    given = {name: value.to(dtype) for name, value in weights.items() if value.ndim}
    reload(given)
    saved = load_file(tmp_path / "saved.st")
    for name in ("l1.weight", "l1.bias", "norm.weight", "scores.weight"):
        assert torch.equal(saved[name], given[name].float())


def test_every_misfit_is_named_or_skipped(weights, reload, tmp_path):
    weights["scores.weight"] = torch.zeros(10, 200)
    weights["l1.bais"] = weights.pop("l1.bias")
    misfits = [
        '"scores.weight" has the shape [10, 200], and the model\'s is [3, 200]',
        '"l1.bias" is missing',
        '"l1.bais" is not in the model',
    ]
    refusal = reload(weights, status=1)
    assert not (tmp_path / "saved.st").exists()
    warnings = reload(weights, "--load-partial")
    assert all(misfit in refusal and misfit in warnings for misfit in misfits)
    assert torch.equal(load_file(tmp_path / "saved.st")["l1.weight"], weights["l1.weight"])
