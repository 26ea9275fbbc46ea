"""The runner's data, signals, criteria and monitors with GPU libraries, which run ahead of it."""

import json
import signal

import numpy as np
import pytest
from PIL import Image
from safetensors.numpy import load_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from support.gpus import LAVAPIPE, fake_cuda
from support.programs import kill_after_records, read_log

STAND_INS = LAVAPIPE | fake_cuda()


@pytest.fixture(autouse=True)
def in_scratch_folder_with_stand_ins(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("VK_ICD_FILENAMES", "LD_LIBRARY_PATH"):
        monkeypatch.setenv(name, STAND_INS[name])
    monkeypatch.setenv("TINYC_PTXAS", "")


@pytest.fixture(params=["vulkan", "cuda"])
def target(request):
    return request.param


@pytest.fixture
def library(classifier, target):
    return classifier(flags=["--target", target])


@pytest.fixture
def images(colours, tmp_path):
    """The same rows as `colours`, in the same order."""
    for row, (image, label) in enumerate(zip(*colours.values(), strict=True)):
        (tmp_path / f"images/{label}").mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(tmp_path / f"images/{label}/{row:02}.png")
    return tmp_path / "images"


def losses(log, event="train"):
    return [record["loss"] for record in read_log(log, event)]


def test_every_format_gives_the_scores_of_the_cpu(
    tinyc_run, classifier, library, colours, images, train, tmp_path
):
    pixels = colours["image"].reshape(30, -1)
    np.save("fortran.npy", np.asfortranarray(pixels.astype(">f2")))
    np.savez_compressed("rows.npz", **colours)
    np.savetxt("rows.csv", pixels, "%d", ";")
    (tmp_path / "idx").write_bytes(b"\0\0\x08\x02\0\0\0\x1e\0\0\0\xc0" + pixels.tobytes())
    (tmp_path / "text").write_bytes(pixels.tobytes())
    joined = [f"--data={name}" for name in ("fortran.npy", "rows.npz", "rows.csv", "idx")]
    joined += ["--data", train.data, "--text", "text"]

    def scores(library, *data):
        tinyc_run("predict", library, "--load", "weights", *data, "--out", "scores")
        return load_file("scores")["head"].reshape(-1, 30, 3)

    train("--save", "weights")
    expected = scores(classifier(), "--data", train.data)
    got = np.vstack([scores(library, *joined), scores(library, "--data", images)])
    np.testing.assert_allclose(got, expected.repeat(7, axis=0), atol=1e-4)


def test_a_streamed_run_that_is_killed_ends_as_if_left_alone(
    bin_dir, tinyc_run, library, images, tmp_path
):
    words = ["train", library, "--data", images, "--eval-data", images, "--resize", "imagenet"]
    words += ["--steps", 10**9, "--eval-every", 7]
    killed = [*words, "--log", "killed.jsonl", "--checkpoint", "state"]
    log, resume = tmp_path / "killed.jsonl", []
    for number in (signal.SIGTERM, signal.SIGKILL, signal.SIGINT):
        records = (log.read_bytes().count(b"\n") if resume else 0) + 9
        status = kill_after_records([bin_dir / "tinyc-run", *killed, *resume], log, records, number)
        assert status == (-number if number == signal.SIGKILL else 128 + number)
        resume = ["--resume", "state"]

    end = ["--stop-after", len(losses(log)) + 5]
    tinyc_run(*killed, *resume, *end, "--save", "killed")
    tinyc_run(*words, *end, "--save", "alone", "--log", "alone.jsonl")
    assert (tmp_path / "killed").read_bytes() == (tmp_path / "alone").read_bytes()
    assert all(losses(log, kind) == losses("alone.jsonl", kind) for kind in ("train", "eval"))


def test_a_streamed_run_moves_from_target_to_target(tinyc_run, classifier, images):
    data = ["--data", images, "--resize", "imagenet", "--checkpoint", "state"]
    tinyc_run("train", classifier(), *data, "--stop-after", 12, "--log", "alone.jsonl")
    resume = ["--overwrite"]
    for stop, flags in [(4, ["--target", "vulkan"]), (8, ["--target", "cuda"]), (12, [])]:
        given = [*data, *resume, "--stop-after", stop, "--log", "moved.jsonl"]
        tinyc_run("train", classifier(flags=flags), *given)
        resume = ["--resume", "state"]
    np.testing.assert_allclose(losses("moved.jsonl"), losses("alone.jsonl"), rtol=1e-3)


def test_criteria_and_monitors(tinyc_run, library, colours, data_file, train):
    # With wrong labels, training makes the evaluation worse.
    wrong = data_file(image=colours["image"], label=(colours["label"] + 1) % 3)
    given = ["--data", train.data, "--eval-data", wrong, "--eval-every", 3, "--log", "log"]
    given += ["--save", "best", "--save-best", "loss:min", "--stop-at", "loss>2"]
    tinyc_run("train", library, *given, "--tensorboard", "events", "--require", "loss<2", status=3)

    evaluations = losses("log", "eval")
    assert max(evaluations[:-1]) <= 2 < evaluations[-1]
    assert len(losses("log")) == 3 * len(evaluations) < 40
    saved = tinyc_run("eval", library, "--data", wrong, "--load", "best").stdout
    assert json.loads(saved)["loss"] == min(evaluations)
    events = EventAccumulator("events").Reload().Scalars("train/loss")
    assert [event.value for event in events] == list(np.float32(losses("log")))
    assert all(step["ms"] > 0 and step["gflops"] > 0 for step in read_log("log", "train"))


def test_fine_tuning_from_the_weights_of_the_cpu(tinyc_run, classifier, library, train):
    tinyc_run("train", classifier(classes=5), "--data", train.data, "--save", "old")
    given = ["--load", "old", "--load-partial", "--lr-scale", 0, "--steps", 1, "--save", "new"]
    assert "head.weight" in tinyc_run("train", library, "--data", train.data, *given).stderr
    np.testing.assert_array_equal(load_file("new")["body.weight"], load_file("old")["body.weight"])
    assert load_file("new")["head.weight"].shape == (3, 8)
