"""Two small models: one that shows the rows it was given, and one that learns in a few steps."""

import numpy as np
import pytest
from safetensors.numpy import load_file

from support.pictures import noise


@pytest.fixture(scope="session")
def echo_model(compile_model):
    """echo_model(x=("f32", 2, 3), ...) is a library whose output `x_out` is its input `x`."""

    def build(**inputs):
        model = {
            "inputs": {
                name: {"dtype": dtype, "shape": [4, *row]} for name, (dtype, *row) in inputs.items()
            },
            "graph": [{"op": "identity", "name": f"{name}_out", "in": name} for name in inputs],
            "outputs": [f"{name}_out" for name in inputs],
        }
        return compile_model(model, "-O0")

    return build


class Reader:
    """Passes data options to `predict` on an echo model."""

    def __init__(self, tinyc_run, library, out):
        self.predict = lambda *given, **options: tinyc_run(
            "predict", library, "--out", out, *given, **options
        )
        self.out = out
        self.warnings = ""

    def rows(self, *arguments, **options):
        """What each input got."""
        self.warnings = self.predict(*arguments, **options).stderr
        return {name.removesuffix("_out"): rows for name, rows in load_file(self.out).items()}

    def error(self, *arguments):
        """The message of a refusal, which must leave the output as it was."""
        self.out.write_text("earlier")
        message = self.predict(*arguments, status=1).stderr
        assert self.out.read_text() == "earlier"
        return message


@pytest.fixture
def reader(tinyc_run, echo_model, tmp_path):
    return lambda **inputs: Reader(tinyc_run, echo_model(**inputs), tmp_path / "out.safetensors")


@pytest.fixture(scope="session")
def classifier(compile_model):
    """classifier(classes=3, name="classifier") is a library for 8 by 8 colour images.

    Its buffers, optimizer state, schedule and random numbers all have to survive a checkpoint.
    """

    def build(classes=3, name="classifier", flags=(), **options):
        model = {
            "name": name,
            "inputs": {
                "image": {"shape": [4, 8, 8, 3], "dtype": "u8"},
                "label": {"shape": [4], "dtype": "i64"},
            },
            "graph": [
                {"op": "div", "in": ["image", 255]},
                {"op": "flatten"},
                {"op": "linear", "name": "body", "out_features": 8},
                {"op": "batch_norm", "name": "norm"},
                {"op": "dropout", "p": 0.1},
                {"op": "linear", "name": "head", "out_features": classes},
                {"op": "cross_entropy", "name": "loss", "in": ["head", "label"]},
                {"op": "accuracy", "name": "accuracy", "in": ["head", "label"]},
            ],
            "outputs": ["head"],
            "train": {
                "loss": "loss",
                "metrics": ["accuracy"],
                "optimizer": {"type": "adam", "lr": 0.01, "schedule": {"type": "cosine"}},
                "steps": 40,
                "eval_every": 10,
            },
        }
        return compile_model(model, *flags, **options)

    return build


@pytest.fixture(scope="session")
def colours():
    """30 noisy images, whose class is their strongest channel."""
    label = np.arange(30) % 3
    noise = np.random.default_rng(0).integers(128, size=(30, 8, 8, 3))
    return {"image": (noise + 120 * np.eye(3)[label, None, None]).astype("u1"), "label": label}


@pytest.fixture
def train(tinyc_run, classifier, colours, data_file):
    """train(*arguments) runs the classifier on `colours`. `train.words` is that command line."""
    data = data_file(**colours)

    def call(*arguments, **options):
        return tinyc_run(*call.words, *arguments, **options)

    call.data = data
    call.words = ["train", classifier(), "--data", data, "--eval-data", data]
    return call


@pytest.fixture
def file(tmp_path):
    def write(contents, name="table.csv"):
        (tmp_path / name).write_bytes(contents.encode() if isinstance(contents, str) else contents)
        return tmp_path / name

    return write


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "images"


@pytest.fixture
def save(folder):
    def write(name, image=None, **options):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (image or noise()).save(folder / name, **options)
        return folder / name

    return write
