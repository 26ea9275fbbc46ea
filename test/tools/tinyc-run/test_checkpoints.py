"""Stopping a run, by choice or by force, and carrying on."""

import json
import random
import re
import resource
import signal

import numpy as np
import pytest
from PIL import Image
from safetensors.numpy import load_file, save_file

from support.programs import kill_after_records


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def history(log):
    """A log without its timings."""
    keys = ("event", "step", "loss", "lr", "metrics")
    return [[json.loads(line).get(key) for key in keys] for line in log.read_text().splitlines()]


def outputs(name):
    return ["--save", f"{name}.safetensors", "--log", f"{name}.jsonl"]


@pytest.fixture
def assert_same_run(tmp_path):
    def check(first, second):
        weights = [(tmp_path / f"{name}.safetensors").read_bytes() for name in (first, second)]
        assert weights[0] == weights[1]
        assert history(tmp_path / f"{first}.jsonl") == history(tmp_path / f"{second}.jsonl")

    return check


@pytest.mark.parametrize("stop", [13, 20, 40])
def test_a_resumed_run_equals_one_left_alone(train, assert_same_run, stop):
    settings = ["--seed", 7, "--lr-scale", 0.5, "--steps", 50]
    train(*settings, *outputs("alone"), "--threads", 1)
    train(*settings, *outputs("resumed"), "--checkpoint", "state", "--stop-after", stop)
    train(*outputs("resumed"), "--resume", "state", "--threads", 3)
    assert_same_run("alone", "resumed")


@pytest.mark.parametrize("flag", ["--arch=x86-64-v2", "-O0"])
def test_another_build_of_the_model_resumes(tinyc_run, classifier, train, flag):
    train("--save", "alone")
    train("--checkpoint", "state", "--stop-after", 25)
    given = ["--data", train.data, "--resume", "state", "--save", "resumed"]
    tinyc_run("train", classifier(flags=[flag]), *given)
    # Not the bias before the norm: its gradient is rounding noise, which Adam magnifies.
    for name in ["body.weight", "norm.running_var", "head.weight"]:
        np.testing.assert_allclose(load_file("resumed")[name], load_file("alone")[name], atol=1e-5)


def test_resuming_a_finished_run_only_writes_its_outputs(train, tmp_path):
    train(*outputs("first"), "--checkpoint", "state")
    log = (tmp_path / "first.jsonl").read_text()
    train("--resume", "state", "--save", "again", "--log", "first.jsonl", "--require", "loss<9")
    assert (tmp_path / "again").read_bytes() == (tmp_path / "first.safetensors").read_bytes()
    assert (tmp_path / "first.jsonl").read_text() == log


def test_an_older_checkpoint_rewinds_the_log(train, assert_same_run, tmp_path):
    train(*outputs("alone"))
    train(*outputs("rewound"), "--checkpoint", "state-{step}", "--stop-after", 35)
    assert {path.name for path in tmp_path.glob("state-*")} == {
        f"state-{n}" for n in (10, 20, 30, 35)
    }
    with (tmp_path / "rewound.jsonl").open("a") as log:
        log.write('{"event": "tra')
    train(*outputs("rewound"), "--resume", "state-20")
    assert_same_run("alone", "rewound")


def test_checkpoints_at_an_interval_of_their_own(train, tmp_path):
    train("--checkpoint", "state-{step}", "--checkpoint-every", 15)
    assert {path.name for path in tmp_path.glob("state-*")} == {f"state-{n}" for n in (15, 30, 40)}


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_saves_the_last_step(bin_dir, train, assert_same_run, tmp_path, number):
    endless = ["--steps", 10**9, "--eval-every", 10**9]
    command = [bin_dir / "tinyc-run", *train.words, *endless, *outputs("stopped")]
    log = tmp_path / "stopped.jsonl"
    assert kill_after_records([*command, "--checkpoint", "state"], log, 5, number) == 128 + number
    last = len(history(log))
    train(*endless, *outputs("alone"), "--stop-after", last)
    assert_same_run("alone", "stopped")
    assert f"resumed after step {last}\n" in train("--resume", "state", "--stop-after", 1).stdout


@pytest.mark.parametrize("source", ["arrays", "images"])
def test_a_run_killed_at_random_moments(
    bin_dir, tinyc_run, classifier, colours, data_file, assert_same_run, tmp_path, source
):
    data = data_file(**colours)
    if source == "images":
        data = tmp_path / "images"
        for row, (image, label) in enumerate(zip(*colours.values(), strict=True)):
            (data / str(label)).mkdir(parents=True, exist_ok=True)
            Image.fromarray(image).resize((90, 70)).save(data / f"{label}/{row}.jpg")
    words = ["train", classifier(), "--data", data, "--eval-data", data, "--resize", "imagenet"]
    words += ["--steps", 10**9, "--eval-every", 3, "--save-best", "loss:min"]
    killed = [*words, *outputs("killed"), "--checkpoint", "state"]

    rng, log, resume = random.Random(0), tmp_path / "killed.jsonl", []
    for number in [signal.SIGTERM, signal.SIGKILL, signal.SIGKILL] * 4:
        records = (log.read_bytes().count(b"\n") if resume else 0) + rng.randint(1, 20)
        command = [bin_dir / "tinyc-run", *killed, *resume, "--threads", rng.randint(1, 3)]
        assert kill_after_records(command, log, records, number) in (128 + number, -number)
        resume = ["--resume", "state"]

    end = ["--stop-after", log.read_bytes().count(b'"train"') + 5]
    tinyc_run(*killed, *resume, *end)
    tinyc_run(*words, *outputs("alone"), "--checkpoint", "alone-state", *end)
    assert_same_run("alone", "killed")
    np.testing.assert_equal(load_file("state"), load_file("alone-state"))


@pytest.fixture
def state(train, tmp_path):
    """A checkpoint of step 10, which the test must leave as it is."""
    train("--checkpoint", "state", "--stop-after", 10)
    before = (tmp_path / "state").read_bytes()
    yield tmp_path / "state"
    assert (tmp_path / "state").read_bytes() == before
    assert not list(tmp_path.glob(".*"))


@pytest.mark.parametrize(
    "damage",
    [lambda data: data[:-9], lambda data: data[:-9] + bytes([data[-9] ^ 1]) + data[-8:]],
    ids=["cut", "one bit"],
)
def test_a_damaged_checkpoint_is_refused(train, state, tmp_path, damage):
    (tmp_path / "broken").write_bytes(damage(state.read_bytes()))
    refused = train("--resume", "broken", "--checkpoint", state, "--overwrite", status=1)
    assert "error: broken: " in refused.stderr


@pytest.mark.parametrize("other", [{"classes": 5}, {"name": "other"}])
def test_a_checkpoint_of_another_model_is_refused(tinyc_run, classifier, train, state, other):
    given = ["--data", train.data, "--resume", state, "--checkpoint", state]
    assert "another model" in tinyc_run("train", classifier(**other), *given, status=1).stderr


@pytest.mark.parametrize("key", ["tinyc.weights", "tinyc.checkpoint"])
@pytest.mark.parametrize("how", [["--resume"], ["--load"], ["--load-partial", "--load"]], ids=str)
def test_a_newer_format_is_refused(train, state, key, how):
    save_file(load_file(state), "newer", {key: "2"})
    assert "has format 2, and needs a newer tinyc" in train(*how, "newer", status=1).stderr


def test_another_seed_is_refused(train, state):
    assert "the run has the seed 0" in train("--resume", state, "--seed", 1, status=1).stderr


def test_a_full_disk_leaves_the_last_checkpoint(train, state):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    message = train("--resume", state, "--checkpoint", state, status=1, preexec_fn=limit).stderr
    assert f"{state}: " in message and "File too large" in message


def test_divergence_leaves_the_last_checkpoint(train, state):
    given = ["--resume", state, "--checkpoint", state, "--lr-scale", 3e38, "--eval-every", 99]
    assert re.search(r"step \d+: the loss is (NaN|infinite)", train(*given, status=1).stderr)
