"""The options of `train` that set a run's length, judge it and choose its weights."""

import json

import numpy as np
import pytest
from safetensors.numpy import load_file

from support.models import trained
from support.programs import read_log


@pytest.fixture
def log(tmp_path):
    return tmp_path / "log.jsonl"


@pytest.fixture
def weights(tmp_path):
    return tmp_path / "weights.safetensors"


@pytest.mark.parametrize(
    ("arguments", "steps", "evaluations"),
    [
        ([], 40, [10, 20, 30, 40]),
        (["--steps", "025"], 25, [10, 20, 25]),
        (["--epochs", 3, "--eval-every", "epoch"], 21, [7, 14, 21]),
        (["--eval-every", 15], 40, [15, 30, 40]),
        (["--eval-from", 30], 40, [30, 40]),
        (["--stop-after", 23], 23, [10, 20]),
    ],
)
def test_length_and_evaluations(train, log, arguments, steps, evaluations):
    train("--log", log, *arguments)
    assert [record["step"] for record in read_log(log, "train")] == [*range(1, steps + 1)]
    assert [record["step"] for record in read_log(log, "eval")] == evaluations


def test_the_seed_decides_the_weights(train, weights):
    def saved(*arguments):
        train("--save", weights, *arguments)
        return weights.read_bytes()

    assert saved() == saved("--seed", 0, "--threads", 5) != saved("--seed", 1)


def test_stop_at_ends_at_the_first_evaluation_that_meets_it(train, log):
    train("--log", log, "--eval-every", 2)
    losses = [record["loss"] for record in read_log(log, "eval")]
    bound = (losses[0] + min(losses)) / 2
    first = next(i for i, loss in enumerate(losses) if loss < bound)
    train("--log", log, "--eval-every", 2, "--stop-at", f"loss < {bound}")
    assert [record["loss"] for record in read_log(log, "eval")] == losses[: first + 1]
    assert len(read_log(log, "train")) == 2 * (first + 1)


def test_an_unmet_requirement_has_status_3_and_still_saves(train, weights):
    train("--require", "accuracy>=1")
    message = train("--require", "accuracy>1", "--save", weights, status=3).stderr
    assert "accuracy is 1 at step 40" in message and "head.weight" in load_file(weights)


@pytest.mark.parametrize("stop", [40, 33])
def test_save_best_keeps_the_best_evaluation(
    tinyc_run, classifier, colours, data_file, train, log, weights, tmp_path, stop
):
    # With wrong labels, training makes the evaluation worse.
    wrong = data_file(image=colours["image"], label=(colours["label"] + 1) % 3)
    state = tmp_path / "state"
    command = ["train", classifier(), "--data", train.data, "--eval-data", wrong, "--log", log]
    command += ["--eval-every", 2, "--save-best", "loss:min", "--checkpoint", state]
    tinyc_run(*command, "--save", tmp_path / "earlier", "--stop-after", stop)
    tinyc_run(*command, "--save", weights, "--resume", state)

    best = min(read_log(log, "eval"), key=lambda record: record["loss"])
    saved = tinyc_run("eval", classifier(), "--data", wrong, "--load", weights).stdout
    assert best["step"] < 33 and json.loads(saved)["loss"] == best["loss"]


def test_saved_gradients_explain_the_first_step(tinyc_run, classifier, train, weights, tmp_path):
    command = ["train", classifier(flags=["--keep-grads"]), "--data", train.data, "--steps", 1]
    tinyc_run(*command, "--lr-scale", 0, "--save", tmp_path / "before")
    tinyc_run(*command, "--save", weights, "--save-grads", tmp_path / "gradients")
    before, after, gradient = (
        load_file(path)["head.weight"]
        for path in (tmp_path / "before", weights, tmp_path / "gradients")
    )
    np.testing.assert_allclose(before - after, 0.01 * np.sign(gradient), atol=1e-6)


def test_fine_tuning_with_a_new_head(tinyc_run, classifier, train, weights, tmp_path):
    train("--save", weights)
    command = ["train", classifier(classes=5), "--data", train.data, "--load", weights]
    assert "head.weight" in tinyc_run(*command, status=1).stderr
    frozen = ["--lr-scale", 0, "--save", tmp_path / "tuned"]
    warnings = tinyc_run(*command, "--load-partial", *frozen).stderr
    assert "head.weight" in warnings and "head.bias" in warnings and "body" not in warnings
    tuned = load_file(tmp_path / "tuned")
    np.testing.assert_array_equal(tuned["body.weight"], load_file(weights)["body.weight"])
    assert tuned["head.weight"].shape == (5, 8)


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        (["--steps", 0], 2, "--steps takes a whole number of at least 1, not '0'"),
        (["--steps", "1e3"], 2, "--steps takes a whole number"),
        (["--steps", 5, "--epochs", 1], 2, "excludes"),
        (["--lr-scale", "nan"], 2, "--lr-scale takes a number"),
        (["--save", ""], 2, "--save was given an empty value"),
        (["--save", "--quiet"], 2, "--save needs a value before '--quiet'"),
        (["--save", "-"], 2, "--save does not take '-'"),
        (["--data", ""], 2, "--data was given an empty value"),
        (["--save", "model.json"], 2, "--save writes safetensors, not .json"),
        (["--checkpoint", "state.PT"], 2, "--checkpoint writes safetensors, not .PT"),
        (["--epochs", 2**63 - 1], 2, "more steps than can be counted"),
        (["--lr", 0.1], 2, "train has no option '--lr'"),
        (["--data", "1.bin", "2.bin", "3.bin"], 2, "'2.bin' belongs to no option; each file"),
        (["--stop-at", "accuracy"], 2, "as in 'accuracy>=0.9'"),
        (["--require", "top1>0"], 2, "no metric 'top1'; it has 'loss', 'accuracy'"),
        (["--save", "w", "--save-best", "loss"], 2, "METRIC:max or METRIC:min"),
        (["--save", "w", "--checkpoint", "./w"], 2, "is both --checkpoint and --save"),
        (["--save", "data0.safetensors"], 2, "is both --save and the data"),
        (["--save", "absent/w"], 1, "absent/w: cannot write"),
        (["--save", "."], 1, "this is a folder"),
        (["--save-grads", "g"], 1, "--keep-grads"),
        (["--resume", "absent"], 1, "absent: "),
    ],
)
def test_mistakes_are_found_before_the_first_step(train, log, tmp_path, arguments, status, cause):
    log.write_text("earlier")
    assert cause in train("--log", log, *arguments, status=status, cwd=tmp_path).stderr
    assert log.read_text() == "earlier"


def test_a_run_says_what_it_will_not_do(tinyc_run, classifier, train, weights):
    result = tinyc_run("train", classifier(), "--data", train.data, "--eval-every", 5)
    assert "the weights will not be saved" in result.stdout
    assert "--eval-every does nothing without --eval-data" in result.stderr
    result = train("--save", weights, "--eval-every", 5)
    assert "not be saved" not in result.stdout and result.stderr == ""


def test_a_loss_of_nan_points_to_one_in_the_data(tinyc_run, compile_model, data_file):
    rows = np.ones((4, 6), "f4")
    clean = data_file(x=rows)
    rows[2, 5] = np.nan
    gapped = data_file(x=rows)
    given = [compile_model(trained()), "--data", clean, "--data", gapped]
    for command in (["train", *given, "--epochs", 1], ["eval", *given]):
        message = tinyc_run(*command, status=1).stderr
        assert f"see {gapped}: tensor 'x': row 2: input 'x' has the value nan" in message


def test_faults_in_the_data_name_its_file(tinyc_run, classifier, colours, data_file, train):
    few = data_file(**{name: rows[:3] for name, rows in colours.items()})
    message = tinyc_run("train", classifier(), "--data", few, status=1).stderr
    assert few.name in message and "3 rows" in message
    wrong = data_file(image=colours["image"], label=colours["label"] + 1)
    for training, evaluation in [(wrong, train.data), (train.data, wrong)]:
        given = ["--data", training, "--eval-data", evaluation]
        message = tinyc_run("train", classifier(), *given, status=1).stderr
        assert wrong.name in message and train.data.name not in message and "'label'" in message
