"""Tuning for a GPU. The times of the stand-in and of lavapipe mean nothing, but are times."""

import json
import re

import numpy as np
import pytest

from support.gpus import LAVAPIPE, fake_cuda
from support.paths import MODELS
from support.programs import read_log
from support.samples import easy_data

MLP = [MODELS / "mlp.json", "-Dbatch=64"]


@pytest.fixture(autouse=True)
def without_cubins(monkeypatch):
    monkeypatch.setenv("TINYC_PTXAS", "")


@pytest.mark.parametrize(("target", "arch"), [("cuda", "sm_80"), ("vulkan", "vulkan")])
def test_a_search_saves_what_it_built(tinyc, tmp_path, target, arch):
    file, environment = tmp_path / "tuning.json", fake_cuda() if target == "cuda" else LAVAPIPE
    flags = [*MLP, "--target", target, "--tuning", file]
    searched = tinyc(*flags, "--tune", 2, "-o", tmp_path / "a.so", env=environment).stderr
    timed, kept = map(
        int, re.search(rf"timed (\d+) tiles on {arch}, and kept (\d+)", searched).groups()
    )
    assert timed >= 3
    assert [entry["arch"] for entry in json.loads(file.read_text())["entries"]] == [arch] * kept
    tinyc(*flags, "-o", tmp_path / "b.so")
    assert (tmp_path / "a.so").read_bytes() == (tmp_path / "b.so").read_bytes()


def test_without_a_device_it_builds_the_untuned_library(tinyc, compile_model, tmp_path):
    flags = ["--target", "cuda", "--tune", 1, "-o", tmp_path / "a.so"]
    assert "no tile is timed" in tinyc(*MLP, *flags, env=fake_cuda(devices=0)).stderr
    untuned = compile_model("mlp", "--target", "cuda", batch=64)
    assert (tmp_path / "a.so").read_bytes() == untuned.read_bytes()


@pytest.fixture
def with_tile(tinyc, tmp_path):
    """with_tile(text, precision) compiles with that schedule for each product."""

    def compile_with(text, precision, status=0):
        flags = [*MLP, "--target", "cuda", "--precision", precision]
        tinyc(*flags, "--report", tmp_path / "report.html")
        keys = set(re.findall(r'"key":"(\w{16})"', (tmp_path / "report.html").read_text()))
        entries = [{"arch": "sm_80", "nest": key, "node": "", "schedule": text} for key in keys]
        (tmp_path / "tuning.json").write_text(json.dumps({"tinyc_tuning": 1, "entries": entries}))
        flags += ["--tuning", tmp_path / "tuning.json", "-o", tmp_path / "tuned.so"]
        return tinyc(*flags, status=status)

    return compile_with


@pytest.mark.parametrize("precision", ["f32", "tf32"])
@pytest.mark.parametrize(
    "text",
    [
        "tile 128 by 128 depth 16 stages 3",
        "tile 16 by 128 depth 64 stages 2",
        "tile 64 by 16 depth 32 stages 4",
    ],
)
def test_any_tile_computes_the_same(
    with_tile, compile_model, tinyc_run, data_file, tmp_path, text, precision
):
    def losses(library):
        log, data = library.with_suffix(".jsonl"), data_file(**easy_data("mlp", 128))
        tinyc_run("train", library, "--data", data, "--steps", 3, "--log", log, env=fake_cuda())
        return [record["loss"] for record in read_log(log, "train")][-3:]

    assert not with_tile(text, precision).stderr
    untuned = compile_model("mlp", "--target", "cuda", "--precision", precision, batch=64)
    assert (tmp_path / "tuned.so").read_bytes() != untuned.read_bytes()
    np.testing.assert_allclose(losses(tmp_path / "tuned.so"), losses(untuned), rtol=1e-4)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("tile 48 by 64 depth 16 stages 2", "there is no such tile"),
        ("tile 128 by 128 depth 64 stages 4", "no room for so many stages"),
        ("tasks [] levels [0 by 1]", "must be of the form 'tile"),
    ],
)
def test_a_tile_that_does_not_fit_is_refused(with_tile, text, message):
    assert message in with_tile(text, "f32", status=1).stderr
