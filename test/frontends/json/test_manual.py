"""The examples of docs/model-format.md. A model's first line names its file."""

import os
import re

import pytest

from support.paths import ROOT
from support.programs import run

MANUAL = (ROOT / "docs" / "model-format.md").read_text()
MODELS = {name: text for text, name in re.findall(r"(?s)```jsonc\n(// (\S+)\n.*?)```", MANUAL)}
COMMANDS = re.findall(r"(?m)^\$ (.*)\n((?:[^$`\n].*\n)*)", MANUAL)


@pytest.fixture
def folder(tmp_path):
    assert len(MODELS) == MANUAL.count("```json")
    for name, text in MODELS.items():
        (tmp_path / name).write_text(text)
    return tmp_path


@pytest.mark.parametrize("name", MODELS)
def test_a_model_compiles(tinyc, folder, name):
    assert not tinyc(name, "-o", "model.so", cwd=folder).stderr


@pytest.mark.parametrize(("command", "shown"), COMMANDS, ids=[pair[0] for pair in COMMANDS])
def test_a_command_prints_what_is_shown(bin_dir, folder, command, shown):
    environment = {**os.environ, "PATH": f"{bin_dir}:{os.environ['PATH']}"}
    result = run("sh", "-c", command, cwd=folder, env=environment, status=int("error:" in shown))
    assert result.stdout + result.stderr == shown
