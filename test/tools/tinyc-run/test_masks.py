"""Masks for segmentation: their numbers, and the pictures that they belong to."""

import json

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

from support.pictures import noise
from support.programs import read_log

CLASSES = (np.arange(64).reshape(8, 8) % 3 * 4).astype("u1")


def flat(level):
    return Image.new("L", (8, 8), level)


@pytest.fixture
def pairs(reader, folder):
    read = reader(image=("u8", 8, 8), mask=("i64", 8, 8))
    read.data = ["--data", f"image={folder}/photos", "--data", f"mask={folder}/truth"]
    return read


@pytest.mark.parametrize("extension", ["png", "bmp", "tif"])
def test_a_palette_gives_its_indices(reader, folder, save, extension):
    mask = Image.fromarray(CLASSES).convert("P")
    mask.putpalette(np.array(noise(16, 16)).tobytes())
    save(f"a.{extension}", mask)
    assert_array_equal(reader(mask=("i64", 8, 8)).rows("--data", folder)["mask"], [CLASSES])


@pytest.mark.parametrize("size", [(5, 6), (19, 13)])
def test_resizing_invents_no_class(reader, folder, save, size):
    save("a.png", Image.fromarray(CLASSES))
    rows = reader(mask=("i64", *size)).rows("--data", folder, "--interpolation", "bicubic")
    expected = Image.fromarray(CLASSES).resize(size[::-1], Image.Resampling.NEAREST)
    assert_array_equal(rows["mask"], [expected])


def test_colours_are_not_classes(reader, folder, save):
    save("a.png")
    read = reader(mask=("i64", 8, 8))
    assert "a mask holds class numbers, but this one has the colour" in read.error("--data", folder)
    rows = read.rows("--data", folder, "--not-mask", "mask")
    assert_array_equal(rows["mask"], [noise().convert("L")])


@pytest.mark.parametrize(
    ("picture", "mask"),
    [
        ("{}.png", "{}_mask.png"),
        ("img{}.bmp", "mask_{:03}.tif"),
        ("Scan {}.PNG", "scan-{}_GT.png"),
        ("city/{}_leftImg.png", "city/{}_fine.png"),
        ("{}_training.tif", "{}_manual1.png"),
    ],
)
def test_a_picture_meets_its_mask_by_name(pairs, save, picture, mask):
    for number in (1, 2, 10, 100):
        save("photos/" + picture.format(number), flat(number))
        save("truth/" + mask.format(number), flat(number))
    rows = pairs.rows(*pairs.data)
    assert sorted(rows["image"][:, 0, 0]) == [1, 2, 10, 100]
    assert_array_equal(rows["image"], rows["mask"])


def test_one_folder_may_hold_both(pairs, folder, save):
    for number in (1, 2, 10):
        save(f"{number}.png", flat(number)), save(f"{number}_mask.png", flat(number + 1))
    rows = pairs.rows("--data", f"image={folder}", "--data", f"mask={folder}")
    assert rows["image"][:, 0, 0].tolist() == [1, 10, 2]
    assert_array_equal(rows["image"] + 1, rows["mask"])


def test_every_picture_needs_exactly_one_mask(pairs, save):
    save("photos/1.png"), save("photos/2.png")
    save("truth/2_mask.png", flat(2)), save("truth/10_mask.png", flat(10))
    assert "photos/1.png: has no mask for input 'mask'" in pairs.error(*pairs.data)
    save("truth/1_mask.png", flat(1))
    assert pairs.rows(*pairs.data)["mask"][:, 0, 0].tolist() == [1, 2]
    assert "belonging to no picture" in pairs.warnings
    save("truth/1_label.png", flat(1))
    assert "photos/1.png: has more than one mask" in pairs.error(*pairs.data)


def test_a_mask_gets_the_crop_of_its_picture(compile_model, tinyc_run, pairs, save, tmp_path):
    ramp = Image.fromarray(np.add.outer(np.arange(120), np.arange(130)).astype("u1"))
    save("photos/1.png", ramp), save("truth/1.png", ramp)
    model = {
        "inputs": {
            "image": {"shape": [1, 32, 32], "dtype": "u8"},
            "mask": {"shape": [1, 32, 32], "dtype": "i64"},
        },
        "parameters": {"w": {"shape": [1]}},
        "graph": [
            {"op": "cast", "name": "levels", "in": "image", "dtype": "f32"},
            {"op": "amin", "name": "corner"},
            {"op": "sub", "in": ["levels", "mask"]},
            {"op": "abs"},
            {"op": "amax", "name": "apart"},
            {"op": "mul", "name": "loss", "in": ["w", "apart"]},
        ],
        "train": {
            "loss": "loss",
            "metrics": ["apart", "corner"],
            "optimizer": {"type": "sgd", "lr": 0.01},
            "steps": 20,
        },
    }
    options = [*pairs.data, "--resize", "imagenet", "--log", tmp_path / "log"]
    tinyc_run("train", compile_model(model, "-O0"), *options)
    steps = [step["metrics"] for step in read_log(tmp_path / "log", "train")]
    assert len({step["corner"] for step in steps}) > 10
    # The picture is interpolated, and the mask is not.
    assert max(step["apart"] for step in steps) <= 2


def test_white_is_the_second_of_two_classes(compile_model, tinyc_run, pairs, save):
    save("photos/1.png"), save("truth/1.png", Image.fromarray(255 * (CLASSES == 4).astype("u1")))
    model = {
        "inputs": {"image": {"shape": [1, 8, 8]}, "mask": {"shape": [1, 8, 8]}},
        "parameters": {"w": {"shape": [1]}},
        "graph": [
            {"op": "mul", "name": "logit", "in": ["image", "w"]},
            {"op": "bce_with_logits", "name": "loss", "in": ["logit", "mask"]},
            {"op": "sum", "name": "lit", "in": "mask"},
        ],
        "train": {"loss": "loss", "metrics": ["lit"], "optimizer": {"type": "sgd", "lr": 1}},
    }
    record = json.loads(tinyc_run("eval", compile_model(model, "-O0"), *pairs.data).stdout)
    assert record["metrics"]["lit"] == (CLASSES == 4).sum()
