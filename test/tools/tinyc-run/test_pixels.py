"""Decoding and resizing. Pillow and torchvision say what the pixels should be."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageOps

from support.pictures import noise

KINDS = {
    "baseline.jpg": ("RGB", {}),
    "upper.JPEG": ("RGB", {}),
    "progressive.jpg": ("RGB", {"progressive": True}),
    "gray.jpg": ("L", {}),
    "cmyk.jpg": ("CMYK", {}),
    "really-png.JPEG": ("RGB", {"format": "PNG"}),
    "really-jpeg.png": ("RGB", {"format": "JPEG"}),
    "no-extension": ("RGB", {"format": "JPEG"}),
    "alpha.PNG": ("RGBA", {}),
    "gray.png": ("L", {}),
    "gray-alpha.png": ("LA", {}),
    "palette.png": ("P", {"transparency": 3}),
    "keyed.png": ("L", {"transparency": 100}),
    "one-bit.png": ("1", {}),
    "colour.bmp": ("RGB", {}),
    "gray.bmp": ("L", {}),
    "palette.bmp": ("P", {}),
    "one-bit.bmp": ("1", {}),
    "colour.tif": ("RGB", {}),
    "alpha.tiff": ("RGBA", {}),
    "palette.tif": ("P", {}),
    "lzw.tif": ("RGB", {"compression": "tiff_lzw"}),
    "deflate.tif": ("L", {"compression": "tiff_adobe_deflate"}),
    "fax.tif": ("1", {"compression": "group4"}),
    "lossy.webp": ("RGB", {}),
    "lossless.webp": ("RGB", {"lossless": True}),
    "alpha.webp": ("RGBA", {"lossless": True}),
}


def sample_of(kind):
    picture = noise().convert(KINDS[kind][0])
    if picture.mode.endswith("A"):
        picture.putalpha(noise(seed=1).convert("L"))
    return picture


@pytest.mark.parametrize("name", KINDS)
def test_every_kind_decodes_as_pillow_shows_it_over_white(reader, folder, save, name):
    with Image.open(save(name, sample_of(name), **KINDS[name][1])) as stored:
        shown = Image.alpha_composite(Image.new("RGBA", (8, 8), "white"), stored.convert("RGBA"))
    rows = reader(image=("u8", 8, 8, 3)).rows("--data", folder)["image"]
    assert_array_equal(rows, [shown.convert("RGB")])


@pytest.mark.parametrize("extension", ["jpg", "png", "webp", "tif"])
def test_pictures_stand_upright(reader, folder, save, extension):
    expected = []
    for orientation in range(1, 9):
        exif = Image.Exif()
        exif[274] = orientation
        lying = noise(6, 9) if orientation > 4 else noise(9, 6)
        with Image.open(save(f"{orientation}.{extension}", lying, exif=exif)) as stored:
            lying = lying if extension == "tif" else stored.copy()
        # Pillow turns a TIFF as it loads it, so the tag goes onto the pixels that were saved.
        lying.getexif()[274] = orientation
        expected.append(np.array(ImageOps.exif_transpose(lying).convert("RGB")))
    assert_array_equal(reader(image=("u8", 6, 9, 3)).rows("--data", folder)["image"], expected)


LEVELS = np.arange(64, dtype="u2").reshape(8, 8) * 1001


@pytest.mark.parametrize("name", ["deep.png", "deep.tif"])
def test_sixteen_bits_reach_an_input_that_holds_them(reader, folder, save, name):
    save(name, Image.fromarray(LEVELS))

    def read(dtype, *options):
        return reader(image=(dtype, 8, 8)).rows("--data", folder, *options)["image"][0]

    assert_array_equal(read("f32"), LEVELS)
    assert_array_equal(read("i32"), LEVELS)
    assert_array_equal(read("u8"), LEVELS >> 8)
    assert_allclose(read("f32", "--pixel-bits", 8), LEVELS / 257, rtol=1e-6)


def test_one_input_has_one_range(reader, folder, save):
    save("1.png", Image.fromarray(LEVELS)), save("2.png", Image.fromarray(LEVELS))
    save("3.png", Image.new("L", (8, 8), 255))
    read = reader(image=("f32", 8, 8))
    assert (read.rows("--data", folder)["image"][2] == 65535).all()
    assert "3.png: has 8 bits" in read.warnings


def test_measurements_in_a_tiff_keep_their_values(reader, folder, save):
    heights = np.linspace(-40.5, 3000, 64, dtype="f4").reshape(8, 8)
    save("heights.tif", Image.fromarray(heights))
    assert_array_equal(reader(image=("f32", 8, 8)).rows("--data", folder)["image"], [heights])
    assert "-40.5 does not convert to u8" in reader(image=("u8", 8, 8)).error("--data", folder)


def test_a_huge_picture_is_refused_by_its_header(reader, folder, save):
    path = save("huge.bmp")
    contents = path.read_bytes()
    path.write_bytes(contents[:18] + (10**6).to_bytes(4, "little") * 2 + contents[26:])
    assert "too large: 1000000 by 1000000" in reader(image=("u8", 8, 8, 3)).error("--data", folder)


def test_the_input_says_where_the_channels_go(reader, folder, save):
    picture = noise(6, 5)
    save("unlabelled.png", picture)
    first = reader(image=("f32", 3, 5, 6)).rows("--data", folder)["image"]
    assert_array_equal(first[0], np.array(picture).transpose(2, 0, 1))
    gray = reader(image=("u8", 1, 5, 6)).rows("--data", folder)["image"]
    assert_array_equal(gray[0, 0], picture.convert("L"))


SIZES = [(50, 37), (37, 50), (5, 3), (14, 14), (200, 9), (1, 1)]


@pytest.fixture
def resized(reader, folder, save):
    for number, size in enumerate(SIZES):
        save(f"{number}.png", noise(*size))
    return lambda *given: reader(image=("u8", 14, 14, 3)).rows("--data", folder, *given)["image"]


@pytest.mark.parametrize("name", ["bilinear", "bicubic", "nearest"])
def test_stretching_gives_the_pixels_of_pillow(resized, name):
    expected = [noise(*size).resize((14, 14), Image.Resampling[name.upper()]) for size in SIZES]
    assert_array_equal(
        resized(*(["--interpolation", name] if name != "bilinear" else [])), expected
    )


@pytest.mark.parametrize(
    ("options", "side", "interpolation"),
    [
        ("--resize imagenet", 16, "BILINEAR"),
        ("--resize crop", 14, "BILINEAR"),
        ("--crop-fraction 0.8 --interpolation bicubic", 17, "BICUBIC"),
    ],
)
def test_the_centre_crop_gives_the_pixels_of_torchvision(resized, options, side, interpolation):
    from torchvision.transforms.functional import InterpolationMode, center_crop, resize

    scaled = [resize(noise(*size), side, InterpolationMode[interpolation]) for size in SIZES]
    assert_array_equal(resized(*options.split()), [center_crop(each, 14) for each in scaled])
