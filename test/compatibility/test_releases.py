"""The promises of docs/compatibility.md, held against the frozen folder of each release."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from compatibility.release import (
    PROGRAMS,
    ROUNDING,
    SCRIPTS,
    build_programs,
    findings_of,
    findings_of_script,
    metadata_of,
    public_names,
)
from support.programs import run

RELEASES = sorted(Path(__file__).parent.glob("[0-9]*"))


@pytest.fixture(scope="module", params=RELEASES, ids=lambda path: path.name)
def release(request):
    return request.param


@pytest.fixture(scope="module")
def built(release, build_dir, tmp_path_factory):
    folder = tmp_path_factory.mktemp("release")
    run("cmake", "--install", build_dir, "--prefix", folder / "prefix")
    build_programs(release, folder / "prefix", folder / "build")
    return folder / "build"


@pytest.fixture
def library(release, compile_model):
    return compile_model(release / "model.json")


@pytest.fixture
def runner(release, library, tinyc_run):
    """runner(command, *options) runs the release's model on its data."""

    def run_on_data(command, *options, library=library, status=0):
        data = release / "data.safetensors"
        return tinyc_run(command, library, "--data", data, *options, status=status)

    return run_on_data


def assert_holds(path, frozen, **tolerance):
    tensors = load_file(path)
    for name, expected in load_file(frozen).items():
        np.testing.assert_allclose(tensors[name], expected, err_msg=name, **tolerance)


def assert_finds(found, frozen):
    expected = json.loads(frozen.read_text())
    assert found.keys() == expected.keys()
    for key, values in expected.items():
        np.testing.assert_allclose(found[key], values, err_msg=key, **ROUNDING)


# ---- Programs keep working ----


@pytest.mark.parametrize("program", PROGRAMS)
def test_a_program_builds_and_finds_what_it_found(release, built, program):
    frozen = release / f"{program.split('_')[0]}.expected.json"
    assert_finds(findings_of(program, release, built), frozen)


@pytest.mark.parametrize(
    "script",
    [release / name for release in RELEASES for name in SCRIPTS if (release / name).exists()],
    ids=lambda path: f"{path.parent.name}/{path.name}",
)
def test_a_script_finds_what_it_found(script, bin_dir, tmp_path):
    found = findings_of_script(script.name, script.parent, bin_dir, tmp_path)
    assert_finds(found, Path(f"{script}.expected.json"))


def test_the_old_header_is_the_one_in_use(release, built):
    dependencies = run("ninja", "-C", built, "-t", "deps").stdout
    assert dependencies.count(str(release / "header/frozen.h")) == 1


def test_no_name_has_gone(release, bin_dir, library, tmp_path):
    today = public_names(bin_dir, library, release / "data.safetensors", tmp_path)
    for group, names in json.loads((release / "names.json").read_text()).items():
        assert set(names.split()) - today[group] == set(), group


def test_the_model_trains_to_the_same_weights(release, runner, tmp_path):
    runner("train", "--seed", 3, "--lr-scale", 0.5, "--save", tmp_path / "weights")
    assert_holds(tmp_path / "weights", release / "weights.safetensors", **ROUNDING)


# ---- Stored files open whole ----


def test_the_weights_predict_the_same(release, runner, tmp_path):
    runner("predict", "--load", release / "weights.safetensors", "--out", tmp_path / "scores")
    assert_holds(tmp_path / "scores", release / "scores.safetensors", **ROUNDING)


def test_the_checkpoint_loses_nothing(release, runner, tmp_path):
    frozen, copy = release / "checkpoint.safetensors", tmp_path / "checkpoint"
    runner("train", "--resume", frozen, "--stop-after", 10, "--checkpoint", copy)
    assert_holds(copy, frozen, rtol=0)
    before, after = metadata_of(frozen), metadata_of(copy)
    for key in ("model", "step", "total_steps", "seed", "rate_scale_bits", "whitened"):
        assert after[f"tinyc.{key}"] == before[f"tinyc.{key}"]
    notes = [json.loads(metadata["tinyc.note"]) for metadata in (before, after)]
    assert notes[1]["last"] == notes[0]["last"]


def test_the_checkpoint_finishes_its_run(release, runner, tmp_path):
    runner("train", "--resume", release / "checkpoint.safetensors", "--save", tmp_path / "weights")
    assert_holds(tmp_path / "weights", release / "weights.safetensors", **ROUNDING)


def test_the_tuning_file_builds_the_model_and_keeps_its_entries(release, tinyc, runner, tmp_path):
    tuning, library = Path(shutil.copy(release / "tuning.json", tmp_path)), tmp_path / "tuned.so"

    def nests():
        return {entry["nest"] for entry in json.loads(tuning.read_text())["entries"]}

    before = nests()
    flags = ["--arch", "x86-64", "--tuning", tuning, "--tune", 0.1]
    tinyc(release / "model.json", *flags, "-o", library)
    assert before and before <= nests()
    runner("train", "--seed", 3, "--lr-scale", 0.5, "--save", tmp_path / "w", library=library)
    assert_holds(tmp_path / "w", release / "weights.safetensors", **ROUNDING)


# ---- A newer release's files are refused ----


@pytest.mark.parametrize(
    ("kind", "option"),
    [("weights", "--load"), ("checkpoint", "--load"), ("checkpoint", "--resume")],
)
def test_newer_state_is_refused(release, runner, tmp_path, kind, option):
    frozen, newer = release / f"{kind}.safetensors", tmp_path / "newer"
    assert f"tinyc.{kind}" in metadata_of(frozen)
    save_file(load_file(frozen), newer, metadata_of(frozen) | {f"tinyc.{kind}": "1000"})
    assert "needs a newer tinyc" in runner("train", option, newer, status=1).stderr


@pytest.mark.parametrize(("name", "key"), [("model", "format"), ("tuning", "tinyc_tuning")])
def test_a_newer_json_file_is_refused(release, tinyc, tmp_path, name, key):
    files = {kind: release / f"{kind}.json" for kind in ("model", "tuning")}
    files[name] = tmp_path / "newer.json"
    files[name].write_text(json.dumps({"a new key": 0, key: 1000}))
    result = tinyc(files["model"], "--tuning", files["tuning"], "-o", tmp_path / "m.so", status=1)
    assert "needs a newer tinyc" in result.stderr
