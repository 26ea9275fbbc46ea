"""Binary accuracy, frozen statistics, missing values in predictions, and masks that follow their
pictures."""

import json

import numpy as np
import pytest
from safetensors.numpy import load_file

from support.counted_means import node
from support.programs import read_log

ONE_STEP = {"loss": "loss", "optimizer": {"type": "sgd", "lr": 1}, "steps": 1}


def with_inputs(graph, **more):
    """A model whose loss is the sum of its parameter, unless the graph has another."""
    inputs = {name: {"shape": s, "dtype": t} for name, (s, t) in more.pop("inputs").items()}
    loss = [] if any(item["name"] == "loss" for item in graph) else [node("sum", "loss", "p")]
    model = {"inputs": inputs, "parameters": {"p": {"shape": [1]}}, "graph": [*graph, *loss]}
    return model | {"train": ONE_STEP | more.pop("train", {})} | more


@pytest.mark.parametrize(
    ("scores", "labels", "dtype", "through"),
    [
        ([1], [1], "f32", "identity"),
        ([1], [], "i64", "identity"),
        ([], [], "bool", "identity"),
        ([], [1], "u8", "identity"),
        ([1, 1, 1], [1, 1], "i64", "identity"),
        ([1], [1], "f32", "sigmoid"),
    ],
)
def test_a_single_logit_has_binary_accuracy(
    compile_model, tinyc_run, data_file, scores, labels, dtype, through
):
    model = with_inputs(
        [node(through, "z", "x"), node("accuracy", "accuracy", "z", "y")],
        inputs={"x": ([2, *scores], "f32"), "y": ([2, *labels], dtype)},
        train={"metrics": ["accuracy"]},
    )
    data = data_file(x=np.float32([3, 0.2, -0.2, -3, 1]), y=np.int64([1, 1, 0, 0, 0]))
    record = json.loads(tinyc_run("eval", compile_model(model), "--data", data).stdout)
    assert record["metrics"]["accuracy"] == pytest.approx(0.8)


def test_binary_accuracy_ignores_and_refuses_labels(compile_model, tinyc_run, data_file):
    library = compile_model(
        with_inputs(
            [node("accuracy", "accuracy", "x", "y")],
            inputs={"x": ([2, 1], "f32"), "y": ([2], "i64")},
            train={"metrics": ["accuracy"]},
        )
    )
    x = np.float32([1, 1, -1])
    result = tinyc_run("eval", library, "--data", data_file(x=x, y=np.int64([1, -100, 0])))
    assert json.loads(result.stdout)["metrics"]["accuracy"] == 1
    result = tinyc_run("eval", library, "--data", data_file(x=x, y=np.int64([1, 2, 1])), status=1)
    assert "a label of 'accuracy' is outside [0, 1]" in result.stderr


def normalised(freeze, **attributes):
    graph = [node("batch_norm", "bn", "x", **attributes), node("add", "loss", "bn", "p")]
    return with_inputs(graph, inputs={"x": ([2, 1], "f32")}, train={"freeze": freeze})


@pytest.mark.parametrize(
    ("freeze", "attributes", "is_frozen", "bias"),
    [
        (["bn.*"], {}, True, 0),
        (["*.running_*"], {}, True, -1),
        ([], {"freeze_running_stats": True}, True, -1),
        (["bn.weight", "bn.bias"], {}, False, 0),
    ],
)
def test_frozen_statistics_normalise_and_stay(
    compile_model, tinyc_run, data_file, tmp_path, freeze, attributes, is_frozen, bias
):
    saved, log = tmp_path / "saved.safetensors", tmp_path / "log"
    library, data = compile_model(normalised(freeze, **attributes)), data_file(x=np.float32([4, 6]))
    tinyc_run("train", library, "--data", data, "--save", saved, "--log", log)
    weights = load_file(saved)
    assert read_log(log, "train")[0]["loss"] == pytest.approx(5 * is_frozen, abs=1e-3)
    assert weights["bn.running_mean"] == pytest.approx(0 if is_frozen else 0.5)
    assert weights["bn.num_batches_tracked"] == (not is_frozen)
    assert weights["bn.bias"] == bias


def test_half_of_the_statistics_cannot_be_frozen(tinyc, tmp_path):
    (source := tmp_path / "model.json").write_text(json.dumps(normalised(["*_mean"])))
    assert "freeze both or neither" in tinyc(source, "-o", tmp_path / "m.so", status=1).stderr


SCORES = node("linear", "scores", "x", out_features=2)
SPOILT = {
    "scores": [node("identity", "y", "scores")],
    "argmax": [node("argmax", "y", "scores", dim=1)],
    "threshold": [node("gt", "high", "scores", 0), node("cast", "y", "high", dtype="f32")],
}


@pytest.fixture
def predict(compile_model, tinyc_run, data_file, tmp_path):
    def run(graph, value, status):
        x = np.ones((7, 2), "f4")
        x[5] = value, -value
        model = {"inputs": {"x": {"shape": [3, 2]}}, "graph": graph, "outputs": ["y"]}
        weights = {"scores.weight": np.ones((2, 2), "f4"), "scores.bias": np.zeros(2, "f4")}
        given = ["--load", data_file(**weights), "--data", data_file(x=x)]
        out = tmp_path / "out.safetensors"
        result = tinyc_run("predict", compile_model(model), *given, "--out", out, status=status)
        assert out.exists() == (status == 0)
        return result.stderr

    return run


@pytest.mark.parametrize("value", [np.nan, np.inf])
@pytest.mark.parametrize("output", SPOILT)
def test_a_missing_value_stops_a_prediction(predict, output, value):
    message = predict([SCORES, *SPOILT[output]], value, status=1)
    assert "row 5: " in message and "cannot be predicted" in message


def test_a_model_may_fill_missing_values_itself(predict):
    fill = [node("ne", "missing", "x", "x"), node("where", "filled", "missing", 0, "x")]
    assert not predict([*fill, SCORES | {"in": "filled"}, *SPOILT["argmax"]], np.nan, status=0)


@pytest.mark.parametrize(
    ("dtype", "draws", "agrees"),
    [("i64", {}, True), ("f32", {"draws": "view"}, True), ("f32", {}, False)],
)
def test_a_mask_is_flipped_and_cropped_with_its_picture(
    compile_model, tinyc_run, data_file, tmp_path, dtype, draws, agrees
):
    graph = [
        item
        for name in ("image", "mask")
        for item in (
            node("random_flip", f"{name}_flipped", name, dim=-1, **draws),
            node("random_crop", f"{name}_cropped", "_", padding=2, **draws),
        )
    ]
    graph += [node("flatten", "a", "image_cropped"), node("flatten", "b", "mask_cropped")]
    graph += [node("ne", "differs", "a", "b"), node("flatten", "c", "image")]
    graph += [node("ne", "moved", "a", "c")]
    model = with_inputs(
        graph,
        inputs={"image": ([16, 1, 6, 6], "f32"), "mask": ([16, 6, 6], dtype)},
        train={"metrics": ["differs", "moved"]},
    )
    pixels, log = np.arange(16 * 36).reshape(16, 6, 6), tmp_path / "log"
    data = data_file(image=pixels, mask=pixels)
    tinyc_run("train", compile_model(model), "--data", data, "--log", log)
    metrics = read_log(log, "train")[0]["metrics"]
    assert metrics["moved"] > 0.5
    assert (metrics["differs"] == 0) == agrees
