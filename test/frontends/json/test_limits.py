"""Each documented limit is enforced, by a message that states it."""

import json

import pytest

from support.models import linear, model, trained
from support.paths import ROOT

RELU = {"op": "relu"}


def tower(height, calls):
    """Each block calls the one below it."""
    blocks = {f"B{i}": {"graph": [{"op": f"B{i - 1}"}] * calls} for i in range(1, height)}
    return model({"op": f"B{height - 1}"}, blocks={"B0": {"graph": [RELU]}, **blocks})


def doubling(count, first=0):
    return {"v0": first} | {f"v{i + 1}": [f"=v{i}"] * 2 for i in range(count)}


def filled(shape):
    return {"op": "constant", "value": 0, "shape": shape}


# What is over a limit: the limit in the message, the limit in the manual, and the model.
OVER = {
    "file": ("16 MiB", "16 MiB", lambda: json.dumps(model()) + " " * 2**24),
    "values": ("1000000", "1,000,000", lambda: model(config={"v": [0] * 10**6})),
    "doubled values": ("1000000", "1,000,000", lambda: model(config=doubling(80))),
    "doubled text": ("1000000", "1,000,000", lambda: model(config=doubling(10, "x" * 10**5))),
    "doubled keys": ("1000000", "1,000,000", lambda: model(config=doubling(17, {"x" * 999: 0}))),
    "lists": ("100", "100", lambda: "[" * 101 + "]" * 101),
    "signs": ("100", "100", lambda: model(config={"v": "=" + "-" * 101 + "1"})),
    "calls": ("100", "100", lambda: tower(101, 1)),
    "expression": ("4096", "4,096 bytes", lambda: model(config={"v": "=1" + "+1" * 2048})),
    "name": ("1024", "1,024 bytes", lambda: model(linear("n" * 1025))),
    "repeat": ("50000", "50,000", lambda: model(RELU | {"repeat": 50_000})),
    "chunks": ("50000", "50,000", lambda: model({"op": "chunk", "chunks": 10**15})),
    "doubled calls": ("50000", "50,000", lambda: tower(60, 2)),
    "work": (
        "2000000",
        "2,000,000",
        lambda: model({"op": "constant", "value": [0] * 10**4, "repeat": 10**4}),
    ),
    "primitives": (
        "200000",
        "200,000",
        lambda: model({"op": "gelu", "approximate": "tanh", "repeat": 49_000}),
    ),
    "accumulate": (str(2**24), "2²⁴", lambda: trained(accumulate=2**24 + 1)),
    "globs": ("10000", "10,000", lambda: trained(freeze=["*.bias"] * 10_001)),
    "glob": ("1024", "1,024 bytes", lambda: trained(freeze="*" * 1024 + "bias")),
    "axes": ("12", "12", lambda: model(filled([1] * 13))),
    "elements": (str(2**36), "2³⁶", lambda: model(filled([2**18, 2**18 + 1]))),
}


@pytest.mark.parametrize("what", OVER)
def test_a_limit(refusal, what):
    limit, documented, make = OVER[what]
    assert f"limit of {limit}" in refusal(make())
    assert f"| {documented} |" in (ROOT / "docs" / "model-format.md").read_text()


def test_a_model_at_the_limits_is_read(module):
    source = tower(100, 1) | {"config": {"sum": "=1" + "+1" * 2047, "v": [0] * 900_000}}
    source["graph"].insert(0, {"op": "identity", "repeat": 49_000})
    assert module(source) == module(model(RELU))
