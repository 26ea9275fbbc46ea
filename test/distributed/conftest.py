"""Training on any number of ranks, in a scratch folder."""

import itertools
import types

import numpy as np
import pytest
from PIL import Image
from safetensors.numpy import load_file

from support.mpi import on_ranks
from support.programs import read_log, run
from support.rank_models import MODELS, rows


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def runner(bin_dir):
    return bin_dir / "tinyc-run"


@pytest.fixture
def library_for(compile_model):
    """library_for(name, *flags, **defines) compiles one of the small models, or a sample."""
    return lambda name, *flags, **defines: compile_model(MODELS.get(name, name), *flags, **defines)


@pytest.fixture
def data(data_file):
    """More than one epoch, with rows left over."""
    return data_file(**rows(101))


@pytest.fixture
def image_folder(tmp_path):
    """48 files. Row i is <i mod 3>/<i div 3>.png."""
    for row, image in enumerate(rows(48)["image"]):
        path = tmp_path / "images" / str(row % 3) / f"{row // 3:02}.png"
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(image.transpose(1, 2, 0)).save(path)
    return tmp_path / "images"


@pytest.fixture
def train(runner, tmp_path):
    """train(ranks, library, *options) gives the run's weights and records. One rank is a plain
    process."""
    numbers = itertools.count()

    def train_on(ranks, library, *options, **settings):
        stem = tmp_path / f"run{next(numbers)}"
        log, weights = stem.with_suffix(".jsonl"), stem.with_suffix(".safetensors")
        command = [runner, "train", library, "--log", log, "--save", weights, *options]
        result = run(*(on_ranks(ranks, *command) if ranks > 1 else command), **settings)
        return types.SimpleNamespace(
            tensors=load_file(weights),
            weights=weights.read_bytes(),
            steps=read_log(log, "train"),
            evaluations=read_log(log, "eval"),
            stdout=result.stdout,
            stderr=result.stderr,
        )

    return train_on


@pytest.fixture
def assert_alike():
    """assert_alike(one, other) checks that two runs differ only by rounding."""

    def numbers(training):
        records = training.steps + training.evaluations
        return [[each["step"], each["loss"], *each["metrics"].values()] for each in records]

    def check(one, other):
        np.testing.assert_allclose(numbers(one), numbers(other), rtol=2e-5)
        assert one.tensors.keys() == other.tensors.keys()
        for name, tensor in other.tensors.items():
            np.testing.assert_allclose(one.tensors[name], tensor, 1e-5, 1e-5, err_msg=name)

    return check
