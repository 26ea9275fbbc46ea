"""Model format 1, interpreted with PyTorch: the oracle that compiled libraries are compared with.

It computes in torch's default dtype, trusts its input (`eval` runs the expressions), and samples
sequentially.
"""

import atexit
import fnmatch
import functools
import gc
import math
import sys

import torch
import torch._dynamo  # the first optimizer would import it, after the freeze below
import torch.nn.functional as F

from conformance.reference_ops import OPS, SOURCES, dtype_of
from conformance.reference_optimizers import make_optimizer, rate

STRUCTURE = {"op", "name", "in", "if", "repeat", "share", "doc"}
sys.setrecursionlimit(100000)  # values are computed by recursion over the graph
gc.freeze()  # keeps the collection in trace() cheap
atexit.register(gc.unfreeze)  # or extension modules report their objects as leaks


def resolve(value, names):
    """Replace each expression in a JSON value by its result."""
    if isinstance(value, str) and value.startswith("="):
        return eval(value[1:].strip(), {"__builtins__": {}, "true": True, "false": False}, names)
    if isinstance(value, list):
        return [resolve(item, names) for item in value]
    if isinstance(value, dict):
        return {key: resolve(item, names) for key, item in value.items()}
    return value


def in_order(definitions, names):
    """Add definitions that may each use the ones before."""
    names = dict(names)
    for key, value in definitions.items():
        names[key] = resolve(value, names)
    return names


def whole(value):
    """Turn 4.0 into 4, for attributes and shapes."""
    if isinstance(value, list):
        return [whole(item) for item in value]
    is_whole = isinstance(value, float) and value.is_integer() and abs(value) < 2**53
    return int(value) if is_whole else value


def as_list(value):
    return value if isinstance(value, list) else [value]


def rows_of(data, start, count):
    return {name: tensor[start : start + count] for name, tensor in data.items()}


def repetitions(raw, names):
    """The suffix of its name, and the names in scope, for each time that a node runs."""
    if "repeat" not in raw:
        return [("", names)]
    count = whole(resolve(raw["repeat"], names))
    return [(f".{index}", {**names, "index": index}) for index in range(count)]


def initial(shape, init):
    if not isinstance(init, dict):
        return torch.full(shape, float(init))
    tensor, fan_in = torch.empty(shape), math.prod(shape[1:])
    if init["type"] == "uniform":
        return tensor.uniform_(init["low"], init["high"])
    if init["type"] == "xavier_uniform":
        return torch.nn.init.xavier_uniform_(tensor)
    truncated = init.get("truncated", False)
    tensor = torch.nn.init.trunc_normal_(tensor) if truncated else tensor.normal_()
    if init["type"] == "normal":
        return tensor * init.get("std", 1) + init.get("mean", 0)
    # he_normal, and the values that whiten() overwrites.
    return tensor * math.sqrt(2 / fan_in) / (0.87962566 if truncated else 1)


class Value:
    """A node's result, computed when first asked for, so that unused nodes change no state."""

    def __init__(self, compute, node=None, operands=()):
        self.get, self.node, self.operands = functools.cache(compute), node, operands


class Node(dict):
    """What an op sees: its attributes, the mode, and its parameters."""

    def __init__(self, model, op, path, attributes, find):
        super().__init__({key: whole(value) for key, value in attributes.items()})
        for role in ("weight", "bias"):
            if isinstance(self.get(role), str):
                self[role] = find(self[role])
        self.model, self.op, self.path, self.training = model, op, path, model.training

    def pick(self, *keys):
        return {key: self[key] for key in keys if key in self}

    def parameter(self, role, shape, init):
        spec = self.get(role, True)
        if isinstance(spec, Value):
            return spec.get()
        if spec is False:
            return None
        return self.model.parameter(
            f"{self.path}.{role}",
            {"shape": list(shape), "init": init, **({} if spec is True else spec)},
        )

    def buffer(self, role, tensor):
        return self.model.state.setdefault(f"{self.path}.{role}", tensor)


class Model:
    def __init__(self, spec, defines=None):
        self.spec, self.defines = spec, defines or {}
        self.state, self.trainable, self.step, self.training = {}, set(), 0, False
        self.recipe = resolve(spec.get("train", {}), self.config(True))
        ones = {
            name: torch.ones(s["shape"], dtype=s["dtype"]) for name, s in self.inputs(False).items()
        }
        for value in self.trace(ones, False).values():
            value.get()  # creates every parameter

    def config(self, training, rows=None):
        given = {**self.spec.get("config", {}), **self.defines}
        rows = rows or (None if training else in_order(given, {}).get("eval_batch"))
        return in_order({**given, "batch": rows} if rows else given, {})

    def inputs(self, training):
        inputs = resolve(self.spec.get("inputs", {}), self.config(training))
        return {
            name: {"shape": whole(s["shape"]), "dtype": dtype_of(s.get("dtype", "f32"))}
            for name, s in inputs.items()
        }

    def batch(self, training):
        return next((s["shape"][0] for s in self.inputs(training).values()), 1)

    def parameter(self, name, spec):
        if name not in self.state:
            self.state[name] = initial(whole(spec["shape"]), spec.get("init", 0))
            if spec.get("trainable", True) and not matches(name, self.recipe.get("freeze", [])):
                self.trainable.add(name)
                self.state[name].requires_grad_()
        return self.state[name]

    def load(self, tensors):
        with torch.no_grad():
            for name, tensor in tensors.items():
                self.state[name].copy_(tensor)

    def trace(self, batch, training):
        """Return every named value, unevaluated. In expressions, `batch` is the rows given."""
        gc.collect()  # earlier traces hold their tensors in reference cycles
        self.training, self.homes, values = training, {}, {}
        config = self.config(training, len(next(iter(batch.values()), [])))
        for name, s in self.inputs(training).items():
            values[name] = Value(
                lambda name=name, s=s: batch[name].to(s["dtype"]).reshape(-1, *s["shape"][1:])
            )
        first = next(iter(values.values()), None)
        for name, spec in resolve(self.spec.get("parameters", {}), config).items():
            values[name] = Value(lambda name=name, spec=spec: self.parameter(name, spec))
        self._graph(self.spec["graph"], values, "", "", first, config, config)
        for name in self.spec.get("outputs", []):
            values[name] = self._find(values, "", name)
        return values

    def _find(self, values, prefix, name):
        for full in (prefix + name, name):
            if full in values:
                return values[full]
            layer, _, role = full.rpartition(".")
            if layer in self.homes:  # a layer's parameter, created when the layer first runs
                key, result = f"{self.homes[layer]}.{role}", values[layer]
                return Value(functools.partial(self._parameter_of, result, key))
        raise KeyError(name)

    def _parameter_of(self, layer, key):
        if key not in self.state:
            layer.get()
        return self.state[key]

    def _graph(self, nodes, values, prefix, owner, previous, names, config):
        """Add `nodes` to `values` under `prefix`; their parameters live under `owner`."""

        def find(name):
            if not isinstance(name, str):
                return Value(lambda: name)
            return previous if name == "_" else self._find(values, prefix, name)

        for position, raw in enumerate(nodes):
            op, name = raw["op"], raw.get("name", f"#{position}")
            sources = [] if op in SOURCES else as_list(resolve(raw.get("in", "_"), names))
            operands = [find(source) for source in sources]
            result = operands[0] if operands else None
            for suffix, local in repetitions(raw, names):
                path = prefix + name + suffix
                if resolve(raw.get("if", True), local):
                    attributes = resolve(self._attributes(raw), local)
                    shared = raw.get("share")
                    home = self.homes[prefix + shared] if shared else owner + name + suffix
                    args = [result, *operands[1:]] if operands else []
                    if block := self.spec.get("blocks", {}).get(op):
                        for key, value in zip(block.get("inputs", ["x"]), args, strict=False):
                            values[f"{path}.{key}"] = value
                        inner = in_order({**block.get("args", {}), **attributes}, config)
                        result = self._graph(
                            block["graph"], values, path + ".", home + ".", result, inner, config
                        )
                    else:
                        node = Node(self, op, home, attributes, find)
                        result = self._op(node, args, values, path)
                    self.homes[path] = home
                values[path] = result
            values[prefix + name] = previous = result
        return previous

    def _attributes(self, raw):
        """A node's own over its op's defaults, with two objects merged key by key."""
        merged = dict(self.spec.get("defaults", {}).get(raw["op"], {}))
        for key, value in raw.items():
            if isinstance(value, dict) and isinstance(merged.get(key), dict):
                merged[key] = merged[key] | value
            elif key not in STRUCTURE:
                merged[key] = value
        return merged

    def _op(self, node, operands, values, path):
        if node.op == "if_training":
            return operands[0 if self.training else 1]
        value = Value(
            lambda: OPS[node.op](node, *(operand.get() for operand in operands)), node, operands
        )
        keys = {
            "chunk": map(str, range(node.get("chunks", 0))),
            "cutmix": ["images", "labels"],
        }.get(node.op)
        parts = {f"{path}.{key}": Value(lambda key=key: value.get()[key]) for key in keys or []}
        values.update(parts)
        return next(iter(parts.values()), value)

    def _passes(self, data):
        """Yield (values, rows) for each evaluation batch."""
        size, rows = self.batch(False), len(next(iter(data.values()), [0]))
        for start in range(0, rows, size):
            yield self.trace(rows_of(data, start, size), False), min(size, rows - start)

    @torch.no_grad()
    def whiten(self, data):
        """Give each 2-D convolution with a `whitening` init its filters."""
        for name, value in next(self._passes(data))[0].items():
            owns = value.node is not None and value.node.path == name
            weight = value.node.get("weight") if owns else None
            init = weight.get("init") if isinstance(weight, dict) else None
            if isinstance(init, dict) and init["type"] == "whitening":
                self._whiten_layer(name, data, init.get("eps", 0.01))

    def _whiten_layer(self, name, data, eps):
        filters, moment, count = self.state[f"{name}.weight"], 0, 0
        for values, _ in self._passes(data):
            patches = F.unfold(values[name].operands[0].get(), filters.shape[2:])
            patches = patches.transpose(1, 2).flatten(0, 1).double()
            moment += patches.T @ patches
            count += len(patches)
        sizes, vectors = (part.flip(-1) for part in torch.linalg.eigh(moment / count))
        vectors = vectors * vectors.gather(0, vectors.abs().argmax(0, keepdim=True)).sign()
        filters.copy_((vectors / (sizes + eps).sqrt()).T.reshape(filters.shape))

    @torch.no_grad()
    def predict(self, data):
        """Outputs of a model with inputs are taken to follow the batch."""
        passes = [
            {name: values[name].get() for name in self.spec.get("outputs", [])}
            for values, _ in self._passes(data)
        ]
        if not data:
            return passes[0]
        return {name: torch.cat([outputs[name] for outputs in passes]) for name in passes[0]}

    @torch.no_grad()
    def evaluate(self, data):
        sums = dict.fromkeys([self.recipe["loss"], *self.recipe.get("metrics", [])], 0.0)
        total = 0
        for values, rows in self._passes(data):
            for name in sums:
                sums[name] += rows * values[name].get().double().mean().item()
            total += rows
        return {name: value / total for name, value in sums.items()}

    def _optimizers(self, groups):
        """One for each group, with the parameters that no earlier group has taken."""
        optimizers, left = [], sorted(self.trainable)
        for group in groups:
            mine = [name for name in left if matches(name, group.get("params", ["*"]))]
            left = [name for name in left if name not in mine]
            optimizers.append(make_optimizer(group, [self.state[name] for name in mine]))
        return optimizers

    def train(self, data, steps):
        """Update `steps` times; return the losses, rates, last gradients and metrics."""
        size, count = self.batch(True), self.recipe.get("accumulate", 1)
        per_epoch = len(next(iter(data.values()))) // (size * count) if data else 1
        groups = as_list(self.recipe["optimizer"])
        optimizers = self._optimizers(groups)
        losses, rates = [0.0] * steps, []
        metrics = {name: [0.0] * steps for name in self.recipe.get("metrics", [])}
        for step in range(steps):
            self.step = step
            for optimizer in optimizers:
                optimizer.zero_grad()
            for part in range(count):
                start = (step % per_epoch * count + part) * size
                values = self.trace(rows_of(data, start, size), True)
                loss = values[self.recipe["loss"]].get().mean() / count
                loss.backward()
                losses[step] += loss.item()
                for name, series in metrics.items():
                    series[step] += values[name].get().double().mean().item() / count
            grads = {
                name: self.state[name].grad.clone()
                for name in self.trainable
                if self.state[name].grad is not None
            }
            if "clip_grad_norm" in self.recipe:
                reached = [self.state[name] for name in grads]
                torch.nn.utils.clip_grad_norm_(reached, self.recipe["clip_grad_norm"])
            rates.append([rate(group, step, steps, per_epoch) for group in groups])
            for optimizer, lr in zip(optimizers, rates[-1], strict=True):
                optimizer.param_groups[0]["lr"] = lr
                optimizer.step()
        self.step = steps
        return losses, rates, grads, metrics


def matches(name, globs):
    return any(fnmatch.fnmatchcase(name, glob) for glob in as_list(globs))
