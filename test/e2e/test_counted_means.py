"""However rows are cut into batches, the results are those of one batch that has them all."""

import json

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from PIL import Image
from safetensors.numpy import load_file

from support.counted_means import MODEL, node, rows
from support.gpus import LAVAPIPE, fake_cuda
from support.programs import read_log

TARGETS = {"cpu": None, "cuda": fake_cuda(), "vulkan": LAVAPIPE}


@pytest.fixture(autouse=True)
def without_the_assembler(monkeypatch):
    monkeypatch.setenv("TINYC_PTXAS", "")  # the stand-in driver reads only PTX


@pytest.fixture
def train(tinyc_run, tmp_path):
    """train(library, *options) gives the weights, and each step's loss and metrics."""

    def run(library, *options, env=None):
        weights, log = tmp_path / "weights.safetensors", tmp_path / "log"
        tinyc_run("train", library, "--save", weights, "--log", log, *options, env=env)
        steps = read_log(log, "train")
        return load_file(weights), [[step["loss"], *step["metrics"].values()] for step in steps]

    return run


def assert_alike(one, other):
    np.testing.assert_allclose(one[1], other[1], rtol=1e-5)
    for name, tensor in other[0].items():
        np.testing.assert_allclose(one[0][name], tensor, atol=1e-6, rtol=1e-5, err_msg=name)


def by_pytorch(weights):
    given = {name: torch.from_numpy(array) for name, array in (rows() | weights).items()}
    words = F.linear(given["x"], given["words.weight"], given["words.bias"])
    topics = F.linear(given["x"].mean(1), given["topics.weight"], given["topics.bias"])
    word_loss = F.cross_entropy(words.transpose(1, 2), given["word"])
    errors, counted = words.sum(2) ** 2, given["word"] != -100
    masked_loss = errors[given["valid"]].mean()
    loss = word_loss * given["log_scale"].exp() + given["log_scale"] ** 2
    loss += F.cross_entropy(topics, given["topic"], ignore_index=0) / 4
    loss += 0.01 * (masked_loss + errors.mean())
    accuracy = (words.argmax(2) == given["word"])[counted].float().mean()
    return [x.item() for x in (loss, accuracy, word_loss.exp(), errors.mean().sqrt(), masked_loss)]


@pytest.mark.parametrize(
    ("target", "eval_batch"), [("cpu", 1), ("cpu", 2), ("cpu", 8), ("cpu", 64), ("cuda", 8)]
)
def test_evaluation_is_that_of_one_batch(
    compile_model, tinyc_run, data_file, train, target, eval_batch
):
    data = data_file(**rows())
    weights, _ = train(compile_model(MODEL), "--data", data)
    library = compile_model(MODEL, "--target", target, eval_batch=eval_batch)
    options = ["--load", data_file(**weights), "--data", data]
    record = json.loads(tinyc_run("eval", library, *options, env=TARGETS[target]).stdout)
    got = [record["loss"], *record["metrics"].values()]
    np.testing.assert_allclose(got, by_pytorch(weights), rtol=1e-5)


@pytest.mark.parametrize(
    ("target", "batch"), [("cpu", 1), ("cpu", 2), ("cpu", 4), ("cuda", 4), ("vulkan", 4)]
)
def test_accumulation_is_one_batch(compile_model, data_file, train, target, batch):
    data = ["--data", data_file(**rows())]
    library = compile_model(MODEL, "--target", target, batch=batch, accumulate=12 // batch)
    assert_alike(train(library, *data, env=TARGETS[target]), train(compile_model(MODEL), *data))


def test_accumulation_is_one_batch_on_rows_that_are_pulled(compile_model, train, tmp_path):
    rng = np.random.default_rng(0)
    for number in range(24):
        path = tmp_path / "pictures" / "aaabc"[number % 5] / f"{number}.png"
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(rng.integers(256, size=(3, 3), dtype="u1")).save(path)
    model = MODEL | {
        "inputs": {
            "image": {"shape": ["=batch", 3, 3], "dtype": "u8"},
            "label": {"shape": ["=batch"], "dtype": "i64"},
        },
        "graph": [
            node("div", "scaled", "image", 255),
            node("flatten", "flat", "scaled"),
            node("linear", "scores", "flat", out_features=3),
            node("cross_entropy", "loss", "scores", "label", ignore_index=0),
        ],
        "train": MODEL["train"] | {"metrics": []},
    }
    data = ["--data", tmp_path / "pictures"]
    parts = compile_model(model, batch=3, accumulate=4)
    assert_alike(train(parts, *data), train(compile_model(model), *data))


def test_an_input_that_only_the_count_reads_is_still_asked_for(compile_model, data_file, train):
    graph = [
        node("mul", "scaled", "x", "log_scale"),
        node("sum", "total", "scaled"),
        node("sum", "count", "valid"),
        node("div", "loss", "total", "count"),
    ]
    model = MODEL | {"graph": graph, "train": MODEL["train"] | {"metrics": []}}
    data = ["--data", data_file(**rows())]
    parts = compile_model(model, batch=1, accumulate=12)
    assert_alike(train(parts, *data), train(compile_model(model), *data))
