"""The examples of the pages on PyTorch, and the samples that they name."""

import os
import re
import sys

import numpy as np
import pytest
from PIL import Image

from python.small import Pair, rows
from support.manual import examples, run_commands
from support.paths import PYTHON_PACKAGE, ROOT
from support.programs import run

SAMPLES = ROOT / "samples" / "pytorch"
downloads = pytest.mark.skipif(not os.environ.get("TINYC_SLOW_TESTS"), reason="downloads a model")


def test_the_page_on_python(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    exec("".join(examples("python.md", "python")), names)
    assert (names["scores"].argmax(1) == names["y"].numpy()).mean() > 0.9


def test_the_page_on_archives(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(*examples("pt2.md", "python"), {})
    (tmp_path / "classifier.json").write_text(*examples("pt2.md", "json"))
    assert "1.running_mean" in run_commands("pt2.md", tmp_path).stdout
    assert (tmp_path / "classifier.so").exists()


def test_a_c_program_goes_on_with_an_exported_training(build_dir, tmp_path):
    Pair().trainer.export(tmp_path / "train.so")
    for split in ("train", "test"):
        for name, values in zip("xy", rows(500), strict=True):
            values.numpy().tofile(tmp_path / f"{split}.{name}.bin")
    output = run(build_dir / "samples/pytorch/continue_training", tmp_path, 300).stdout
    before, after = map(float, re.findall(r"loss (\S+)", output))
    assert after < before / 2 and (tmp_path / "continued.safetensors").exists()


def figures_of(sample, *arguments):
    environment = os.environ | {"PYTHONPATH": str(PYTHON_PACKAGE)}
    output = run(sys.executable, SAMPLES / sample, *arguments, env=environment).stdout
    return [*map(float, re.findall(r"(?m)^(?:accuracy|held-out).*: +(\S+)$", output))]


@downloads
def test_resnet_learns_a_folder(tmp_path):
    random = np.random.default_rng(0)
    for number in range(64):
        (folder := tmp_path / "pictures" / str(number % 2)).mkdir(parents=True, exist_ok=True)
        pixels = random.integers(100, size=(32, 32, 3), dtype=np.uint8) + 150 * (number % 2)
        Image.fromarray(pixels).save(folder / f"{number}.png")
    folders = [tmp_path / "pictures"] * 2
    ours, theirs = figures_of(
        "image_folder.py", *folders, tmp_path / "w", "--size=32", "--epochs=40"
    )
    assert ours == theirs > 0.9


@downloads
def test_minilm_learns_sentences(tmp_path):
    lines = [f"{n} {word},{word}" for n in range(64) for word in ("cats", "trains")]
    (tmp_path / "rows.csv").write_text("\n".join(["text,category", *lines]))
    ours, theirs = figures_of("sentences.py", *[tmp_path / "rows.csv"] * 2, tmp_path / "model")
    assert ours == theirs > 0.9


@downloads
def test_lora_learns_a_text(tmp_path):
    before, after, in_peft = figures_of(
        "lora.py", ROOT / "docs/tutorial.md", tmp_path, "--steps=10"
    )
    assert before > after == pytest.approx(in_peft, abs=2e-4)
