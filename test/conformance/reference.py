"""Model format 1, interpreted with PyTorch: the oracle that compiled libraries are compared with.

It computes in torch's default dtype, trusts its input (`eval` runs the expressions), and samples
sequentially.
"""

import atexit
import functools
import gc
import math
import sys

import torch
import torch._dynamo  # the first optimizer would import it, after the freeze below
import torch.nn.functional as F

from conformance.reference_ops import OPS, SOURCES, dtype_of, result_names
from conformance.reference_training import Trainer, as_list, loss_names, matches, rows_of

STRUCTURE = {"op", "name", "in", "if", "repeat", "share", "doc"}
LINKS = ("weight", "bias", "pos_weight", "h_0", "c_0", "lengths", "window", "idxs", "mask")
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
        for role in LINKS:
            if isinstance(self.get(role), str):
                self[role] = find(self[role])
        self.model, self.op, self.path, self.training = model, op, path, model.training

    def pick(self, *keys):
        return {key: self[key] for key in keys if key in self}

    def tensor(self, key):
        """What an attribute names or spells out, or None."""
        given = self.get(key)
        if given is None or isinstance(given, Value):
            return given and given.get()
        return torch.tensor(given, dtype=dtype_of("f32"))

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
    """`disturb(op, tensor)` may change the result of each op."""

    def __init__(self, spec, defines=None, disturb=lambda op, tensor: tensor):
        self.spec, self.defines, self.disturb, self.sparse = spec, defines or {}, disturb, []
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

    def is_sparse(self, table):
        return any(table is other for other in self.sparse)

    def _declare(self, scope, values, prefix, owner, names):
        """The parameters and buffers of the model or of a block."""
        for name, spec in resolve(scope.get("parameters", {}), names).items():
            values[prefix + name] = Value(functools.partial(self.parameter, owner + name, spec))
        for name, spec in resolve(scope.get("buffers", {}), names).items():
            first = initial(whole(spec["shape"]), spec.get("init", 0))
            tensor = self.state.setdefault(
                owner + name, first.to(dtype_of(spec.get("dtype", "f32")))
            )
            values[prefix + name] = Value(lambda tensor=tensor: tensor)

    def load(self, tensors):
        with torch.no_grad():
            for name, tensor in tensors.items():
                self.state[name].copy_(tensor)

    def trace(self, batch, training):
        """Return every named value, unevaluated. In expressions, `batch` is the rows given."""
        gc.collect()  # earlier traces hold their tensors in reference cycles
        self.training, self.homes, self.assignments, values = training, {}, [], {}
        config = self.config(training, len(next(iter(batch.values()), [])))
        for name, s in self.inputs(training).items():
            values[name] = Value(
                lambda name=name, s=s: batch[name].to(s["dtype"]).reshape(-1, *s["shape"][1:])
            )
        first = next(iter(values.values()), None)
        self._declare(self.spec, values, "", "", config)
        self._graph(self.spec["graph"], values, "", "", first, config, config)
        for name in self.spec.get("outputs", []):
            values[name] = self._find(values, "", name)
        return values

    def _find(self, values, prefix, name):
        for full in (prefix + name, name):
            if full in values:
                return values[full]
            layer, _, role = full.rpartition(".")
            # A layer's parameter, created when the layer first runs.
            if "." in name and layer in self.homes:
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
                    if op in self.spec.get("blocks", {}):
                        result = self._call(op, args, attributes, values, path, home, config)
                    elif op == "scan":
                        result = self._scan(attributes, args, values, path, home, config)
                    else:
                        node = Node(self, op, home, attributes, find)
                        result = self._op(node, args, values, path)
                    self.homes[path] = home
                values[path] = result
            values[prefix + name] = previous = result
        return previous

    def _call(self, name, operands, arguments, values, path, home, config):
        block = self.spec["blocks"][name]
        for key, value in zip(block.get("inputs", ["x"]), operands, strict=False):
            values[f"{path}.{key}"] = value
        inner = in_order({**block.get("args", {}), **arguments}, config)
        self._declare(block, values, path + ".", home + ".", inner)
        first = operands[0] if operands else None
        return self._graph(block["graph"], values, path + ".", home + ".", first, inner, config)

    def _scan(self, loop, operands, values, path, home, config):
        carried, stacked = (as_list(loop.get(key, [])) for key in ("carry", "stack"))
        dim, order = loop.get("dim", 0), -1 if loop.get("reverse") else 1

        def run():
            carry = [operand.get() for operand in operands[: len(carried)]]
            sequences = [operand.get().unbind(dim) for operand in operands[len(carried) :]]
            steps = []
            for index in range(loop.get("length") or len(sequences[0]))[::order]:
                given = [*carry, *(sequence[index] for sequence in sequences)]
                own, inputs = dict(values), [Value(lambda x=x: x) for x in given]
                last = self._call(
                    loop["body"], inputs, loop.get("args", {}), own, path, home, config
                )
                found = [self._find(own, path + ".", name).get() for name in carried + stacked]
                carry = found[: len(carried)]
                steps.append(found[len(carried) :] or [last.get()])
            return [*carry, *(torch.stack(each, dim) for each in zip(*steps[::order], strict=True))]

        results = Value(run)
        names = [*(f"final.{name}" for name in carried), *(f"stacked.{name}" for name in stacked)]
        for index, name in enumerate(names):
            values[f"{path}.{name}"] = Value(lambda index=index: results.get()[index])
        return Value(lambda: results.get()[len(carried)])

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

        def compute():
            return self.disturb(node.op, OPS[node.op](node, *(x.get() for x in operands)))

        value = Value(compute, node, operands)
        if node.op == "assign":
            self.assignments.append(operands)
        keys = result_names(node)
        parts = {f"{path}.{key}": Value(lambda key=key: value.get()[key]) for key in keys}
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
        losses = loss_names(self.recipe)
        sums = dict.fromkeys([*losses, *self.recipe.get("metrics", [])], 0.0)
        total = 0
        for values, rows in self._passes(data):
            for name in sums:
                sums[name] += rows * values[name].get().double().mean().item()
            total += rows
        means = {name: value / total for name, value in sums.items()}
        return means | {self.recipe.get("loss", "loss"): sum(means[name] for name in losses)}

    def train(self, data, steps):
        """Update `steps` times; return the losses, rates, last gradients and metrics."""
        return Trainer(self, data, steps).run()
