"""eval, predict, bench and info, and the runner as the front of an executable."""

import json

import numpy as np
import pytest
from safetensors.numpy import load_file

from support.programs import read_log, run


def test_usage(tinyc_run):
    assert tinyc_run("--version").stdout.startswith("tinyc-run ")
    assert "--stop-at" in tinyc_run("train", "--help").stdout
    for wrong in [[], ["fit"], ["train"], ["predict", "a.so"], ["info", "a.so", "--steps", 1]]:
        assert "--help" in tinyc_run(*wrong, status=2).stderr
    assert "'a.so' is no command" in tinyc_run("a.so", "train", status=2).stderr


def test_files_that_are_no_library(tinyc_run, classifier, tmp_path):
    (tmp_path / "model.json").write_text("{}")
    (tmp_path / "cut.so").write_bytes(classifier().read_bytes()[:5000])
    for name, cause in [
        ("absent.so", "cannot open"),
        ("model.json", "is not a shared library"),
        ("cut.so", "byte 5000: the library is truncated"),
    ]:
        assert f"{name}: {cause}" in tinyc_run("info", name, status=1, cwd=tmp_path).stderr


def test_a_model_without_a_recipe_only_predicts(tinyc_run, echo_model):
    for command in ["train", "eval", "bench"]:
        assert "only predict" in tinyc_run(command, echo_model(x=("f32",)), status=1).stderr


def test_eval_and_predict_agree_with_training(
    tinyc_run, classifier, train, colours, data_file, tmp_path
):
    state, log, out = tmp_path / "state", tmp_path / "log", tmp_path / "out"
    train("--checkpoint", state, "--log", log)
    evaluate = ["eval", classifier(), "--data", train.data, "--resume", state]
    record = json.loads(tinyc_run(*evaluate).stdout)
    assert record == read_log(log, "eval")[-1]
    assert json.loads(tinyc_run(*evaluate, "--require", "loss<=0", status=3).stdout) == record

    unlabelled = data_file(image=colours["image"])
    tinyc_run("predict", classifier(), "--data", unlabelled, "--load", state, "--out", out)
    scores = load_file(out)["head"].astype("f8")
    losses = np.log(np.exp(scores).sum(1)) - scores[np.arange(30), colours["label"]]
    assert losses.mean() == pytest.approx(record["loss"], abs=1e-6)


def test_untrained_weights_get_a_warning(tinyc_run, classifier, train):
    assert "without --load" in tinyc_run("eval", classifier(), "--data", train.data).stderr


def test_info(tinyc_run, classifier):
    info = json.loads(tinyc_run("info", classifier(), "--json").stdout)
    assert info["inputs"][0] == {"name": "image", "dtype": "u8", "shape": [4, 8, 8, 3]}
    scores = {"classes": 3, "prediction": "logits", "class_axis": 1, "label_input": "label"}
    assert info["outputs"] == [{"name": "head", "dtype": "f32", "shape": [4, 3]} | scores]
    assert info["inputs"][1]["classes"] == 3
    assert info["parameter_count"] == 193 * 8 + 2 * 8 + 9 * 3
    assert info["train"]["steps"] == 40 and info["train"]["metrics"] == ["accuracy"]
    assert info["memory"]["state_bytes"] >= 3 * 4 * info["parameter_count"]
    text = " ".join(tinyc_run("info", classifier()).stdout.split())
    assert "body.weight f32 [8, 192]" in text and "norm.running_mean f32 [8]" in text
    assert "[4] labels of 3 classes" in text and "logits of 3 classes along axis 1" in text


def test_bench_estimates_the_run(tinyc_run, classifier):
    flops = json.loads(tinyc_run("info", classifier(), "--json").stdout)["train"]["step_flops"]
    given = ["--seconds", 0.05, "--epochs", 2, "--rows", 1001]
    result = json.loads(tinyc_run("bench", classifier(), *given).stdout)
    assert result["gflops"] == pytest.approx(flops / result["step_ms"] / 1e6, rel=1e-3)
    assert result["run_steps"] == 500
    assert result["run_seconds"] == pytest.approx(result["step_ms"] / 2, rel=1e-3)


def test_the_profile_has_each_kernel_of_a_step(tinyc_run, classifier):
    kernels = json.loads(tinyc_run("info", classifier(), "--json").stdout)["kernels"]
    names = [kernel["name"] for kernel in kernels if kernel["function"] == "step"]
    result = tinyc_run("bench", classifier(), "--seconds", 0.05, "--profile", "--threads", 1)
    assert [kernel["name"] for kernel in json.loads(result.stdout)["kernels"]] == names
    assert [line.split()[0] for line in result.stderr.splitlines()[2:]] == [*names, "total"]


def test_an_executable_takes_the_same_arguments(classifier, train, tmp_path):
    executable = classifier(output="model")
    assert "LIB" not in run(executable, "train", "--help").stdout
    run(executable, "train", *train.words[2:], "--save", tmp_path / "a", env={})
    train("--save", tmp_path / "b")
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
