"""A model file's recipe, carried out with PyTorch's optimizers."""

import fnmatch

import torch

from conformance.reference_optimizers import make_optimizer, rate


def as_list(value):
    return value if isinstance(value, list) else [value]


def rows_of(data, start, count):
    return {name: tensor[start : start + count] for name, tensor in data.items()}


def matches(name, globs):
    return any(fnmatch.fnmatchcase(name, glob) for glob in as_list(globs))


def phases_of(recipe):
    return recipe.get("phases", [recipe])


def loss_names(recipe):
    return list(dict.fromkeys(phase["loss"] for phase in phases_of(recipe)))


def reported_names(recipe):
    """What a step's record lists as its metrics."""
    return [*recipe.get("metrics", []), *(loss_names(recipe) if "phases" in recipe else [])]


class Trainer:
    """Each phase runs the graph afresh, so it has no use for models with random draws, or with
    running statistics in what two phases share."""

    def __init__(self, model, data, steps):
        self.model, self.recipe, self.data, self.steps = model, model.recipe, data, steps
        self.size, self.parts = model.batch(True), self.recipe.get("accumulate", 1)
        self.per_epoch = len(next(iter(data.values()))) // (self.size * self.parts) if data else 1
        self.followers = [
            (name, entry["source"] + name.removeprefix(entry["target"]), entry)
            for entry in as_list(self.recipe.get("follow", []))
            for name in model.trainable
            if matches(name, [entry["target"], entry["target"] + ".*"])
        ]
        self.trained = sorted(model.trainable - {target for target, _, _ in self.followers})
        self.phases = [(phase, self._optimizers(phase)) for phase in phases_of(self.recipe)]
        self.grads, self.average = {}, {}

    def _optimizers(self, phase):
        """For each group: itself, the names that no earlier group has taken, and its optimizer."""
        found, left = [], [name for name in self.trained if matches(name, phase.get("params", "*"))]
        for group in as_list(phase["optimizer"]):
            mine = [name for name in left if matches(name, group.get("params", "*"))]
            left = [name for name in left if name not in mine]
            tensors = [self.model.state[name] for name in mine]
            self.model.sparse += tensors if group["type"] == "sparse_adam" else []
            found.append((group, mine, make_optimizer(group, tensors)))
        return found

    def run(self):
        records, rates = [], []
        for step in range(self.steps):
            self.model.step, self.record, self.assigned = step, {}, []
            rates.append([])
            for phase, optimizers in self.phases:
                rates[-1] += self._run_phase(phase, optimizers, step)
            self._end_step(step)
            records.append(self.record)
        self.model.step = self.steps
        self.model.load(self.average)
        losses = [sum(record[name] for name in loss_names(self.recipe)) for record in records]
        metrics = {
            name: [record[name] for record in records] for name in reported_names(self.recipe)
        }
        return losses, rates, self.grads, metrics

    def _run_phase(self, phase, optimizers, step):
        state, is_first = self.model.state, phase is self.phases[0][0]
        for tensor in state.values():
            tensor.grad = None
        reported = [phase["loss"], *(self.recipe.get("metrics", []) if is_first else [])]
        means = dict.fromkeys(reported, 0.0)
        for part in range(self.parts):
            self._assign(when=part > 0)
            start = (step % self.per_epoch * self.parts + part) * self.size
            values = self.model.trace(rows_of(self.data, start, self.size), True)
            (values[phase["loss"]].get().mean() / self.parts).backward()
            for name in means:
                means[name] += values[name].get().double().mean().item() / self.parts
            for target, value in self.model.assignments if is_first else []:
                self.assigned.append((target.get(), torch.as_tensor(value.get()).detach().clone()))
        self.record = means | self.record

        reached = [
            name for _, names, _ in optimizers for name in names if state[name].grad is not None
        ]
        self.grads |= {name: state[name].grad.to_dense().clone() for name in reached}
        if limit := phase.get("clip_grad_norm", self.recipe.get("clip_grad_norm")):
            torch.nn.utils.clip_grad_norm_([state[name] for name in reached], limit)
        rates = [rate(group, step, self.steps, self.per_epoch) for group, _, _ in optimizers]
        for (_, _, optimizer), lr in zip(optimizers, rates, strict=True):
            optimizer.param_groups[0]["lr"] = lr
            if step % phase.get("every", 1) == 0:
                optimizer.step()
        return rates

    def _assign(self, when=True):
        while when and self.assigned:
            target, value = self.assigned.pop()
            target.copy_(value)

    @torch.no_grad()
    def _end_step(self, step):
        state = self.model.state
        self._assign()
        for target, source, entry in self.followers:
            if step % entry.get("every", 1) == 0:
                state[target].lerp_(state[source], entry.get("tau", 1))
        if decay := self.recipe.get("ema_decay"):
            for name in self.trained:
                self.average.setdefault(name, state[name].clone()).lerp_(state[name], 1 - decay)
