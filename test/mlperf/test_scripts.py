"""The scripts, on made-up files in each data set's format, and predictions whose score is known."""

import json
import sys
from functools import partial

import nibabel
import numpy as np
import pytest
import soundfile
from PIL import Image
from safetensors.numpy import load_file, save_file

from support.paths import ROOT
from support.programs import run

SCRIPTS = ROOT / "samples/mlperf/scripts"


@pytest.fixture
def source(tmp_path):
    def place(name):
        path = tmp_path / "source" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    return place


@pytest.fixture
def prepare(mlperf, tmp_path):
    """Gives the test rows, or the message."""

    def run_script(task, status=0, **settings):
        path = tmp_path / "settings.json"
        path.write_text(json.dumps(mlperf(task, output="mlir", **settings)[1]))
        script = SCRIPTS / f"prepare_{task}.py"
        said = run(
            sys.executable, script, path, tmp_path / "source", tmp_path, status=status
        ).stderr
        return said if status else load_file(tmp_path / "test.safetensors")

    return run_script


@pytest.fixture
def score(tmp_path):
    def run_script(name, status=0, **found):
        save_file({key: np.ascontiguousarray(x) for key, x in found.items()}, tmp_path / "found")
        result = run(
            sys.executable,
            SCRIPTS / f"score_{name}.py",
            tmp_path,
            tmp_path / "found",
            status=status,
        )
        assert status or Image.open(tmp_path / "predictions.png").getextrema()[0][0] < 255
        return result.stdout + result.stderr

    return run_script


def test_sentences(source, prepare, score):
    lines = [f'"Is my {thing}, $lost$ or\nlate?",{thing}' for thing in ("card", "cash")] * 20
    for split in ("train", "test"):
        source(f"{split}.csv").write_text("\ufefftext,category\r\n" + "\r\n".join([*lines, ","]))
    rows = prepare("bert")
    tokens, answers = rows["input_ids"], rows["answers"]
    assert (
        tokens.shape == (40, 48) and (tokens[:, 0] == 2).all() and (tokens[:, [11, 22]] == 3).all()
    )
    assert np.array_equal(tokens == 4, answers >= 0)
    pairs = np.eye(2, dtype="f4")[1 - rows["next_sentence_label"]]
    said = score("bert", guesses=answers.clip(0)[..., None], next_sentence=pairs)
    assert "masked-token accuracy: 1.0000" in said and "next-sentence accuracy: 0.0000" in said


def test_volumes(source, prepare, score):
    label = np.zeros((6, 9, 5), "u1")
    label[1:5, 2:4, 1:3], label[1:5, 5:7, 1:3] = 1, 2
    for name in "ab":
        for folder, values in [("imagesTr", label * np.int16(300)), ("labelsTr", label)]:
            nibabel.save(nibabel.Nifti1Image(values, np.eye(4)), source(f"{folder}/{name}.nii.gz"))
    source("imagesTr/._a.nii.gz").write_bytes(b"what macOS adds")
    assert "a.nii.gz: depth, height and width: [6, 9, 5] is more than" in prepare(
        "unet3d", 1, depth=8, height=8, width=8, window=8
    )
    rows = prepare("unet3d")
    assert rows["extent"].tolist() == [[6, 9, 5]]
    assert rows["image"][0, :6, :9, :5].std() == pytest.approx(1)
    half = rows["label"].copy()
    half[:, 3:] = 0
    assert "mean Dice: 0.6667" in score("unet3d", segmentation=half)


def test_speech(source, prepare, score):
    for name in ("1_ann_0", "7_ann_1", "2_ann_5"):
        noise = np.random.default_rng(0).uniform(-0.5, 0.5, 900)
        soundfile.write(source(f"recordings/{name}.wav"), noise, 8000)
    assert "its rate is 8000 Hz, and sample_rate is 16000" in prepare(
        "rnnt", 1, sample_rate=16000, n_fft=512
    )
    rows = prepare("rnnt")
    text = np.where(np.arange(23) < rows["text_length"][:, None], rows["text"], -1)
    words = (text == 0).sum(1) + 1
    assert np.array_equal(rows["audio_length"], 900 * words)
    text[0] = -1
    whole = np.ones(len(text), bool)
    assert f"{words[0] / words.sum():.4f}" in score("rnnt", transcript=text, is_whole=whole)
    assert "more than 23 tokens" in score("rnnt", 1, transcript=text, is_whole=~whole)


def perfect(rows):
    return {
        "found_boxes": rows["boxes"],
        "found_labels": rows["labels"],
        "found_scores": np.ones(rows["labels"].shape, "f4"),
    }


def test_boxes(source, prepare, score):
    def thing(name, left, right):
        box = f"<xmin>{left}</xmin><ymin>8</ymin><xmax>{right}</xmax><ymax>40</ymax>"
        return f"<object><name>{name}</name><bndbox>{box}</bndbox></object>"

    things = thing("red", 4, 20) + thing("blue", 40, 70) + thing("red", 9, 9)
    source("Annotations/a.xml").write_text(f"<annotation>{things}</annotation>")
    Image.new("L", (80, 128)).save(source("JPEGImages/a.jpg"))
    for listing in ("trainval", "test"):
        source(f"ImageSets/Main/{listing}.txt").write_text("a\r\n")
    assert "a.jpg: most_objects: [2] is more than" in prepare("retinanet", 1, most_objects=1)
    rows = prepare("retinanet")
    assert rows["labels"][0, :3].tolist() == [1, 0, -1]
    assert rows["boxes"][0, 0].tolist() == [16, 16, 80, 80]
    found = perfect(rows)
    found["found_boxes"][0, 0] += 50
    assert "box AP at IoU 0.5: 0.5000" in score("detections", **found)


@pytest.mark.parametrize("is_joined", [False, True])
def test_masks(source, prepare, score, is_joined):
    numbers = np.zeros((256, 256), "u2")
    numbers[10:30, 40:90], numbers[100:140, 5:25] = 1, 300
    for name in "ab":
        place = partial("{}{}/{}.png".format, "" if is_joined else f"{name}/")
        Image.fromarray(numbers * 200).save(source(place("images", name)))
        masks = {name: numbers} if is_joined else {n: numbers == n for n in (1, 300)}
        for stem, mask in masks.items():
            Image.fromarray(mask).save(source(place("masks", stem)))
    rows = prepare("maskrcnn")
    assert rows["boxes"][0, :2].tolist() == [[40, 10, 90, 30], [5, 100, 25, 140]]
    assert np.array_equal(rows["instances"][0, 0], numbers.clip(max=2))
    assert rows["image"].max() == 300 * 200 >> 8
    said = score("detections", **perfect(rows), found_masks=np.ones((1, 400, 28, 28), "f4"))
    assert "mask AP at IoU 0.5: 1.0000, from 0.5 to 0.95: 1.0000" in said
