"""Fixtures that run only the front end, on a file named model.json."""

import json
import re

import pytest


def without_locations(module):
    module = re.sub(r"(?m)^#loc.*\n", "", module)
    while (simpler := re.sub(r"( loc\([^()]*)\([^()]*\)", r"\1", module)) != module:
        module = simpler
    return re.sub(r" loc\([^()]*\)", "", module)


@pytest.fixture
def read(tinyc, tmp_path):
    """read(model, *flags, status=0) takes a dictionary, text or bytes, and returns the process."""

    def read_model(model, *flags, status=0):
        text = json.dumps(model) if isinstance(model, dict) else model
        (tmp_path / "model.json").write_bytes(text.encode() if isinstance(text, str) else text)
        return tinyc("model.json", "--emit", "mlir", *flags, status=status, cwd=tmp_path)

    return read_model


@pytest.fixture
def module(read):
    """module(model, *flags) is the model's IR, which is equal for two spellings of one model."""
    return lambda *arguments: without_locations(read(*arguments).stdout)


@pytest.fixture
def refusal(read):
    """refusal(model, *flags) is the message with which the model is refused."""

    def refuse(*arguments):
        result = read(*arguments, status=1)
        assert not result.stdout and len(result.stderr) < 4000
        return result.stderr

    return refuse
