"""A conformance case, and the short ways to write one."""

import json
from dataclasses import dataclass, field

import numpy as np

from support.paths import MODELS


@dataclass
class Case:
    name: str
    spec: dict
    defines: dict = field(default_factory=dict)
    values: dict = field(default_factory=dict)  # exact parameters or inputs; the rest is random
    classes: int = 10  # i64 inputs are drawn below this
    short_batch: bool = True  # the rows do not fill the last evaluation batch
    steps: int = 1
    tolerance: float = 1e-4  # on |got - wanted| / |wanted|, in the 2-norm of each tensor


def node(op, name=None, operands=None, **attributes):
    given = {"op": op, "name": name, "in": operands}
    return {key: value for key, value in given.items() if value is not None} | attributes


def op_case(name, operands, *nodes, blocks=None, lr=0.5, **options):
    """Nodes over parameters a, b and c, each a shape or {"is": contents}.

    The loss weighs each element of the result differently.
    """
    parameters, values = {}, {}
    for key, operand in zip("abc", operands, strict=False):
        if isinstance(operand, dict):
            values[key] = operand["is"]
        shape = list(np.shape(values[key])) if key in values else operand
        parameters[key] = {"shape": shape, "init": {"type": "normal"}}
    graph = [
        node("identity", None, "a"),
        *nodes,
        node("identity", "y"),
        node("reshape", shape=[1, -1]),
        node(
            "linear",
            "loss",
            out_features=1,
            bias=False,
            weight={"init": {"type": "normal"}, "trainable": False},
        ),
    ]
    train = {"loss": "loss", "optimizer": {"type": "sgd", "lr": lr}, "steps": 1}
    spec = {"parameters": parameters, "graph": graph, "outputs": ["y"], "train": train}
    return Case(name, spec | ({"blocks": blocks} if blocks else {}), values=values, **options)


def net_case(name, shape, *nodes, recipe=None, steps=3, tolerance=3e-3, blocks=None, **options):
    """A classifier over input x, trained with cross-entropy."""
    inputs = {"x": {"shape": shape}, "label": {"shape": shape[:1], "dtype": "i64"}}
    graph = [
        *nodes,
        node("identity", "y"),
        node("cross_entropy", "loss", ["y", "label"]),
        node("accuracy", "accuracy", ["y", "label"]),
    ]
    train = {
        "loss": "loss",
        "metrics": ["accuracy"],
        "optimizer": {"type": "sgd", "lr": 0.01},
        "steps": steps,
        **(recipe or {}),
    }
    spec = {
        "inputs": inputs,
        **({"blocks": blocks} if blocks else {}),
        "graph": graph,
        "outputs": ["y"],
        "train": train,
    }
    return Case(name, spec, steps=steps, tolerance=tolerance, **options)


def sample(name, model, steps=2, tolerance=1e-2, labels=10, **defines):
    spec = json.loads((MODELS / f"{model}.json").read_text())
    for item in spec["graph"]:  # the oracle cannot follow random draws
        if item["op"] in ("random_crop", "random_flip"):
            item["if"] = False
    return Case(name, spec, defines, classes=labels, steps=steps, tolerance=tolerance)


def weighted_mean(name, shape, target, *nodes, **options):
    """loss = mean(net(x) * t), one SGD step: the classic end-to-end comparison with PyTorch."""
    graph = [*nodes, node("identity", "y"), node("mul", None, ["y", "t"]), node("mean", "loss")]
    train = {"loss": "loss", "optimizer": {"type": "sgd", "lr": 0.001}, "steps": 1}
    spec = {
        "inputs": {"x": {"shape": shape}, "t": {"shape": target}},
        "graph": graph,
        "outputs": ["y"],
        "train": train,
    }
    return Case(name, spec, tolerance=1e-3, **options)


def integers(name, values):
    return node("constant", name, value=values, dtype="i64")


def joined(*names):
    """Nodes that put all the elements of these values in one list."""
    flat = [node("reshape", f"flat{i}", name, shape=[-1]) for i, name in enumerate(names)]
    return [*flat, node("cat", None, [item["name"] for item in flat])]


def linear(name, features, **attributes):
    return node("linear", name, out_features=features, **attributes)


def conv(name, channels, kernel, rank=2, **attributes):
    return node(f"conv{rank}d", name, out_channels=channels, kernel_size=kernel, **attributes)


RELU, FLATTEN = node("relu"), node("flatten")
