"""A graph that grows node by node, and becomes a conformance case.

Each new node is tried in PyTorch first. That gives its shape, finds its batch axis (the one that
changes with the number of rows), and keeps out what is invalid or badly conditioned.
"""

import math
from dataclasses import dataclass, field

import torch

from conformance.case import Case, node
from conformance.reference import Model, Node
from conformance.reference_ops import OPS, result_names

MAX_RANK = 5
NORMAL = {"type": "normal"}


class Rejected(Exception):
    """The node does not fit its operands."""


@dataclass(frozen=True)
class Value:
    name: str
    shape: tuple
    batch_axis: int | None

    @property
    def rank(self):
        return len(self.shape)

    def without_batch(self):
        """The shape that broadcasts over the rows."""
        return [1 if axis == self.batch_axis else size for axis, size in enumerate(self.shape)]


@dataclass
class Graph:
    """What a model is made from. Its loss and outputs follow from the values that nothing uses."""

    batch: int
    rows_apart: bool  # no op moves data between rows, so the last batch may be short
    recipe: dict
    large: bool = False  # its tensors outgrow the cache
    inputs: dict = field(default_factory=dict)  # name: (shape of a row, dtype)
    parameters: dict = field(default_factory=dict)  # name: shape
    nodes: list = field(default_factory=list)
    values: dict = field(default_factory=dict)  # name: Value, for those that are f32

    @property
    def max_elements(self):
        return 800_000 if self.large else 150_000

    def used(self):
        return {name for item in self.nodes for name in [*item["in"], item.get("share")]}

    def sinks(self):
        read = {name for item in self.nodes for name in item["in"]}
        names = [item["name"] for item in self.nodes if item["name"] not in read]
        return [self.values[name] for name in names if name in self.values]

    def case(self, name):
        used, losses = self.used(), []
        graph = [
            {key: x for key, x in item.items() if (key, x) != ("in", [])} for item in self.nodes
        ]
        inputs = {
            key: {"shape": ["=batch", *row], "dtype": dtype}
            for key, (row, dtype) in self.inputs.items()
            if key in used
        }
        parameters = {
            key: {"shape": list(shape), "init": NORMAL}
            for key, shape in self.parameters.items()
            if key in used
        }
        # The loss weighs each place differently, and gives each row a gradient of its own.
        for sink in self.sinks():
            weights = f"{sink.name}_weights"
            parameters[weights] = {"shape": sink.without_batch(), "init": NORMAL}
            losses.append(f"{sink.name}_loss")
            graph += [node("mul", None, [sink.name, weights]), node("sin")]
            graph.append(node("mean", losses[-1]))
        graph += [node("add", None, ["_", loss]) for loss in losses[:-1]]
        graph.append(node("identity", "loss"))
        spec = {
            "config": {"batch": self.batch},
            **({"inputs": inputs} if inputs else {}),
            "parameters": parameters,
            "graph": graph,
            "train": {"loss": "loss", **self.recipe},
        }
        outputs = [sink.name for sink in self.sinks() if sink.batch_axis == 0 or not inputs]
        if outputs:
            spec["outputs"] = outputs
        # Among so many values, rounding tips some ReLU or maximum on every draw.
        steps, tolerance = self.recipe["steps"], 1e-2 if self.large else 1e-3
        return Case(name, spec, short_batch=self.rows_apart, steps=steps, tolerance=tolerance)


class Builder:
    def __init__(self, graph):
        self.graph, self.count = graph, 0
        self.samples = {}  # name: its tensor at each of `batches`
        self.batches = [graph.batch, graph.batch + 1] if graph.rows_apart else [graph.batch]
        self.layers = Model({"graph": []})
        self.layers.training = True

    def _name(self, stem):
        self.count += 1
        return f"{stem}{self.count}"

    def _record(self, name, samples):
        first, last = samples[0], samples[-1]
        if first.dim() != last.dim() or first.dim() > MAX_RANK:
            raise Rejected
        changing = [axis for axis in range(first.dim()) if first.shape[axis] != last.shape[axis]]
        if len(changing) > 1 or not 0 < first.numel() <= self.graph.max_elements:
            raise Rejected
        value = Value(name, tuple(first.shape), changing[0] if changing else None)
        if first.is_floating_point():
            spread = first.std() if first.numel() > 1 else first.abs()
            if not (spread > 0.02 and first.abs().max() < 50):
                raise Rejected
            self.graph.values[name] = value
        self.samples[name] = samples
        return value

    def input(self, row, dtype="f32"):
        name = self._name("x")
        self.graph.inputs[name] = (list(row), dtype)
        shapes = [[rows, *row] for rows in self.batches]
        if dtype == "f32":
            return self._record(name, [torch.randn(shape) for shape in shapes])
        return self._record(name, [torch.randint(Case.classes, shape) for shape in shapes])

    def parameter(self, shape):
        if math.prod(shape) > self.graph.max_elements:
            raise Rejected
        name = self._name("p")
        self.graph.parameters[name] = list(shape)
        return self._record(name, [torch.randn(list(shape))] * len(self.batches))

    @torch.no_grad()
    def add(self, op, *operands, share=None, **attributes):
        """Append a node whose operands are values or numbers, and return its value."""
        name = self._name("v")
        columns = [
            self.samples[x.name] if isinstance(x, Value) else [x] * len(self.batches)
            for x in operands
        ]
        layer = Node(self.layers, op, share or name, attributes, None)
        try:
            samples = [OPS[op](layer, *(c[i] for c in columns)) for i in range(len(self.batches))]
        except (RuntimeError, IndexError, ValueError, NotImplementedError) as error:
            raise Rejected from error
        for first in result_names(layer)[:1]:
            samples = [results[first] for results in samples]
        value = self._record(name, samples)
        sources = [x.name if isinstance(x, Value) else x for x in operands]
        sharing = {"share": share} if share else {}
        self.graph.nodes.append(node(op, name, sources, **sharing, **attributes))
        return value

    def attempt(self, grow):
        """Call grow(), and take back whatever it added if a node is rejected."""
        nodes, values = list(self.graph.nodes), dict(self.graph.values)
        try:
            return grow()
        except Rejected:
            self.graph.nodes, self.graph.values = nodes, values
            return None
