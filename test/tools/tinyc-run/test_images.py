"""Folders of pictures: their rows, their classes and their sampling."""

import json

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image
from safetensors import safe_open

from support.pictures import noise
from support.programs import read_log


@pytest.fixture
def images(reader):
    return reader(image=("u8", 8, 8, 3), label=("i64",))


def metadata(read, key):
    with safe_open(read.out, "numpy") as file:
        return json.loads(file.metadata()[key])


def test_rows_take_the_classes_in_turn_in_byte_order(images, folder, save):
    order = ["Z/10.png", "a/B.png", "é/1.png", "Z/9.png", 'a/a "1".png', "a/more/c.png"]
    for seed, name in enumerate(order):
        save(name, noise(seed=seed))
    rows = images.rows("--data", folder)
    assert metadata(images, "files") == order and metadata(images, "classes") == ["Z", "a", "é"]
    assert rows["label"].tolist() == [0, 1, 2, 0, 1, 1]
    assert_array_equal(rows["image"], [noise(seed=seed) for seed in range(6)])


def test_stray_files_are_left_out(images, folder, save):
    save("a/1.png"), save("b/1.png"), save("loose.png"), save(".ipynb_checkpoints/1.png")
    save("__MACOSX/a/1.png")
    for name in [".DS_Store", "a/.DS_Store", "a/._1.png", "b/Thumbs.db", "b/notes.txt"]:
        (folder / name).write_text("not an image")
    assert images.rows("--data", folder)["label"].tolist() == [0, 1]
    assert "'b/notes.txt'" in images.warnings and "'loose.png'" in images.warnings
    assert "DS_Store" not in images.warnings


@pytest.mark.parametrize(
    ("name", "damage", "cause"),
    [
        ("bad.jpg", lambda data: data[:-200], "Premature end of JPEG file"),
        ("bad.png", lambda data: data[:-200], "the file is truncated"),
        ("bad.png", lambda data: data[:99] + b"????" + data[103:], "cannot decode the PNG"),
        ("bad.jpg", lambda data: b"", "the file is empty"),
        ("bad.jpg", lambda data: b"<html>", "is not a JPEG, PNG, BMP, TIFF or WebP image"),
        ("bad.bmp", lambda data: data[:-200], "cannot decode the BMP"),
        ("bad.tif", lambda data: data[:-200], "cannot decode the TIFF"),
        ("bad.webp", lambda data: data[:-200], "cannot decode the WebP"),
    ],
)
def test_a_damaged_image_is_named(images, folder, save, name, damage, cause):
    save("a/good.png")
    path = save(f"b/{name}", noise(40, 40))
    path.write_bytes(damage(path.read_bytes()))
    message = images.error("--data", folder)
    assert f"{path}: row 1: " in message and cause in message


def test_folders_that_cannot_be_used(images, reader, folder, save):
    folder.mkdir()
    assert "holds no JPEG, PNG, BMP, TIFF or WebP images" in images.error("--data", folder)
    save("a/1.png")
    assert "holds images, which need an input" in reader(x=("f32",)).error("--data", folder)
    (folder / "a/loop").symlink_to(folder)
    assert "a/loop: this link leads back" in images.error("--data", folder)


@pytest.mark.parametrize(("write", "read"), [("--save", "--load"), ("--checkpoint", "--resume")])
def test_evaluation_keeps_the_class_numbers_of_training(
    tinyc_run, classifier, folder, save, colours, write, read
):
    for row, (image, label) in enumerate(zip(colours["image"], colours["label"], strict=True)):
        save(f"train/{'rgb'[label]}/{row}.png", Image.fromarray(image))
    save("test/r/0.png", Image.fromarray(colours["image"][0]))
    command = ["train", classifier(), "--data", folder / "train", "--eval-data", folder / "test"]
    tinyc_run(*command, "--require", "accuracy>=1", write, folder / "state")
    later = ["--data", folder / "test", read, folder / "state"]
    tinyc_run("eval", classifier(), *later, "--require", "accuracy>=1")
    save("test/yellow/0.png")
    assert "'yellow' is not in the training data" in tinyc_run(*command, status=1).stderr
    tinyc_run("predict", classifier(), *later, "--out", folder / "out")
    with safe_open(folder / "out", "numpy") as out:
        assert json.loads(out.metadata()["classes"]) == ["b", "g", "r"]


def test_other_classes_are_for_fine_tuning(tinyc_run, classifier, folder, save, tmp_path):
    for row in range(6):
        save(f"old/{'abc'[row % 3]}/{row}.png"), save(f"new/{'xyz'[row % 3]}/{row}.png")
    old, new = tmp_path / "old", tmp_path / "new"
    tinyc_run("train", classifier(), "--data", folder / "old", "--save", old)
    given = [classifier(), "--data", folder / "new", "--load"]
    for command in ("train", "eval"):
        assert "'x' is not in the training data" in tinyc_run(command, *given, old, status=1).stderr
    tinyc_run("train", *given, old, "--load-partial", "--save", new)
    tinyc_run("predict", *given, new, "--out", tmp_path / "out")
    with safe_open(tmp_path / "out", "numpy") as out:
        assert json.loads(out.metadata()["classes"]) == ["x", "y", "z"]


def test_weights_without_names_need_every_class(tinyc_run, classifier, train, folder, save):
    save("a/1.png"), save("c/1.png")
    train("--save", folder / "weights")
    command = ["eval", classifier(), "--data", folder, "--load", folder / "weights"]
    message = tinyc_run(*command, status=1).stderr
    assert "has 2 sub-folders ('a', 'c'), but input 'label' has 3 classes" in message
    (folder / "b").mkdir()
    tinyc_run(*command)


@pytest.mark.parametrize(("write", "read"), [("--save", "--load"), ("--checkpoint", "--resume")])
def test_resizing_is_recorded(tinyc_run, classifier, folder, save, tmp_path, write, read):
    for row in range(6):
        save(f"{'abc'[row % 3]}/{row}.png", noise(40, 20, row))
    chosen = ["--resize", "imagenet", "--interpolation", "bicubic", "--crop-fraction", 0.7]
    tinyc_run("train", classifier(), "--data", folder, *chosen, write, tmp_path / "state")

    def loss(*options):
        given = ["--data", folder, read, tmp_path / "state", *options]
        return json.loads(tinyc_run("eval", classifier(), *given).stdout)["loss"]

    assert loss() == loss(*chosen) != loss("--resize", "stretch")


def test_a_single_picture_is_one_row(reader, save):
    rows = reader(image=("u8", 8, 8, 3)).rows("--data", save("one.png"))
    assert_array_equal(rows["image"], [noise()])


@pytest.fixture
def sampled(compile_model, tinyc_run, folder, save, tmp_path):
    """The row and the crop of each step, on images whose red is x and whose green is y."""
    x, y = np.meshgrid(np.arange(256), np.arange(256))
    for row in range(10):
        pixels = np.dstack([x, y, np.full_like(x, row)]).astype("u1")
        save(f"{row}.png", Image.fromarray(pixels))

    def run(*arguments, sampler="shuffle"):
        graph = [{"op": "cast", "name": "pixels", "dtype": "f32"}]
        for channel, name in enumerate(["x", "y", "row"]):
            plane = {"op": "slice", "in": "pixels", "dim": 3, "start": channel, "end": channel + 1}
            graph.append(plane | {"name": name})
            graph += [{"op": op, "name": f"{name}_{op}", "in": name} for op in ("amin", "amax")]
        metrics = ["row_amin", "x_amin", "x_amax", "y_amin", "y_amax"]
        model = {
            "inputs": {"image": {"shape": [1, 32, 32, 3], "dtype": "u8"}},
            "parameters": {"w": {"shape": [1]}},
            "graph": [*graph, {"op": "mul", "name": "loss", "in": ["w", "row_amin"]}],
            "train": {
                "loss": "loss",
                "metrics": metrics,
                "optimizer": {"type": "sgd", "lr": 0.01},
                "sampler": sampler,
            },
        }
        log = tmp_path / "log.jsonl"
        data = ["--data", folder, "--resize", "imagenet"]
        tinyc_run("train", compile_model(model, "-O0"), *data, "--log", log, *arguments)
        return np.array([[step["metrics"][m] for m in metrics] for step in read_log(log, "train")])

    return run


def test_the_samplers_of_a_stream(sampled):
    assert sampled("--epochs", 2, sampler="sequential")[:, 0].tolist() == [*range(10)] * 2
    first, second = sampled("--epochs", 2)[:, 0].reshape(2, 10).tolist()
    assert sorted(first) == sorted(second) == [*range(10)] and first != second
    drawn = sampled("--epochs", 10, sampler="random")[:, 0]
    assert set(drawn) == {*range(10)} and len(set(drawn[:10])) < 10


def test_a_stream_depends_on_the_seed_alone(sampled):
    alone = sampled("--steps", 30, "--threads", 1)
    assert_array_equal(sampled("--steps", 30, "--threads", 5), alone)
    other = sampled("--steps", 30, "--seed", 1)
    assert (other != alone).any(axis=0).all()


def test_random_crops_span_the_stated_areas_and_ratios(sampled):
    _, left, right, top, bottom = sampled("--steps", 600).T
    # From the centre of the first of 32 pixels to that of the last, give or take one level.
    width, height = (right - left) * 32 / 31, (bottom - top) * 32 / 31
    area, ratio = width * height / 256**2, width / height
    assert 0.095 < area.min() < 0.12 and 0.9 < area.max() < 1.01
    assert 0.73 < ratio.min() < 0.77 and 1.3 < ratio.max() < 1.37
    for start, end, size in [(left, right, width), (top, bottom, height)]:
        place = (((start + end) / 2 - size / 2) / (256 - size))[size < 200]
        assert np.quantile(place, [0.1, 0.5, 0.9]) == pytest.approx([0.1, 0.5, 0.9], abs=0.08)
