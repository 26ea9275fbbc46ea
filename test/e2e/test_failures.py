"""A failure has status 1 and a message, and leaves earlier outputs whole and no litter."""

import resource
import signal

import pytest

from support.paths import MODELS
from support.samples import easy_data

OUTPUTS = ["model.so", "model.o", "model.a", "model", "model.mlir", "model.ll", "model.s"]


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def full_disk():
    """Makes this process's writes fail once a file has 4 KiB."""
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))


@pytest.fixture
def earlier(tmp_path):
    """A folder of earlier outputs, which the test must leave as it is."""
    folder = tmp_path / "earlier"
    folder.mkdir()
    for name in [*OUTPUTS, "model.h", "weights", "outputs"]:
        (folder / name).write_text(f"the earlier {name}, with a header's mark: TINYC_RUNTIME_H")
    before = contents(folder)
    yield folder
    assert contents(folder) == before


@pytest.fixture
def fails_to_train(compile_model, tinyc_run, earlier):
    def train(data, *arguments, **options):
        given = ["--data", data, "--steps", 20, "--save", earlier / "weights", *arguments]
        return tinyc_run("train", compile_model("mlp"), *given, status=1, **options).stderr

    return train


def test_bad_model(tinyc, earlier):
    result = tinyc(MODELS / "mlp.json", "-D", "hidden=0", "-o", earlier / "model.so", status=1)
    assert "mlp.json:" in result.stderr and "l1" in result.stderr


@pytest.mark.parametrize("output", OUTPUTS)
def test_disk_fills_while_compiling(tinyc, earlier, output):
    result = tinyc(MODELS / "mlp.json", "-o", earlier / output, status=1, preexec_fn=full_disk)
    assert "File too large" in result.stderr


def test_disk_fills_while_saving(fails_to_train, data_file, earlier):
    message = fails_to_train(data_file(**easy_data("mlp", 64)), preexec_fn=full_disk)
    assert str(earlier / "weights") in message and "File too large" in message


def test_data_cut_short(fails_to_train, data_file):
    data = data_file(**easy_data("mlp", 64))
    data.write_bytes(data.read_bytes()[:-100])
    assert data.name in fails_to_train(data)


def test_label_out_of_range(fails_to_train, data_file):
    data = easy_data("mlp", 64)
    data["label"][:] = 10
    message = fails_to_train(data_file(**data))
    assert "label" in message and "step 1" in message


def test_training_diverges(fails_to_train, data_file):
    assert "step" in fails_to_train(data_file(**easy_data("mlp", 64)), "--lr-scale", 1e30)


def test_weights_of_another_size(compile_model, tinyc_run, data_file, tmp_path, earlier):
    data, weights = ["--data", data_file(**easy_data("mlp", 64))], tmp_path / "narrow.safetensors"
    tinyc_run("train", compile_model("mlp", hidden=7), *data, "--steps", 1, "--save", weights)
    options = ["--load", weights, "--out", earlier / "outputs"]
    message = tinyc_run("predict", compile_model("mlp"), *data, *options, status=1).stderr
    assert all(word in message for word in (weights.name, "l1.", "7", "128"))
