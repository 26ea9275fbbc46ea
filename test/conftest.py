"""Fixtures that find the build, compile a model and run it. TINYC_BUILD_DIR moves the build."""

import functools
import itertools
import json

import pytest
from safetensors.numpy import save_file

from support import paths
from support.programs import define_flags, run


@pytest.fixture(scope="session")
def build_dir():
    return paths.BUILD


@pytest.fixture(scope="session")
def bin_dir(build_dir):
    return build_dir / "bin"


@pytest.fixture(scope="session")
def tinyc(bin_dir):
    """tinyc(*arguments, status=0) runs the compiler and returns the finished process."""
    return functools.partial(run, bin_dir / "tinyc")


@pytest.fixture(scope="session")
def tinyc_run(bin_dir):
    """tinyc_run(*arguments, status=0) runs the runner and returns the finished process."""
    return functools.partial(run, bin_dir / "tinyc-run")


@pytest.fixture(scope="session")
def compile_model(tinyc, tmp_path_factory):
    """compile_model(model, *flags, output="model.so", **defines) returns the output's path.

    The model is a dictionary, a path, or the name of a sample such as "mlp". Equal calls share
    one output, so a test must not change it.
    """
    outputs = {}

    def compile_once(model, *flags, output="model.so", **defines):
        arguments = [*map(str, flags), *define_flags(defines)]
        key = json.dumps([model, arguments, output], default=str)
        if key not in outputs:
            folder = tmp_path_factory.mktemp("model")
            if isinstance(model, dict):
                source = folder / "model.json"
                source.write_text(json.dumps(model, indent=1))
            else:
                source = paths.MODELS / f"{model}.json" if isinstance(model, str) else model
            tinyc(source, "-o", folder / output, *arguments)
            outputs[key] = folder / output
        return outputs[key]

    return compile_once


@pytest.fixture
def data_file(tmp_path):
    """data_file(name=array, ...) writes NumPy arrays to a safetensors file and returns its path."""
    numbers = itertools.count()

    def write(**arrays):
        path = tmp_path / f"data{next(numbers)}.safetensors"
        save_file({name: array.copy(order="C") for name, array in arrays.items()}, path)
        return path

    return write


@pytest.fixture(scope="session")
def fashion_mnist():
    """The runner's arguments that train and evaluate on Fashion-MNIST."""
    files = {"image": "images-idx3", "label": "labels-idx1"}
    return [
        word
        for option, split in (("--data", "train"), ("--eval-data", "t10k"))
        for name, kind in files.items()
        for word in (option, f"{name}={paths.FASHION_MNIST}/{split}-{kind}-ubyte.gz")
    ]
