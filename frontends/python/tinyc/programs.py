"""A model's compilations: one for each purpose, each shape of batch and each setting."""

import warnings
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any

from torch import Tensor, nn

from tinyc.abi import Role
from tinyc.batches import Batch
from tinyc.compiler import Job
from tinyc.library import Variant
from tinyc.model_file import ARCHIVE, Json, ModelFile
from tinyc.recipes import Group, Recipe
from tinyc.tracing import Trace, evaluating, tensors_of, trace, with_metrics
from tinyc.watch import Watch

_MANY_COMPILATIONS = 32


@dataclass(frozen=True)
class StepOptions:
    clip_grad_norm: float | None = None
    accumulate: int = 1


class Program:
    """A library without weights, and the module's tensors that it computes with."""

    def __init__(
        self, variant: Variant, model: nn.Module, traced: Trace, groups: Sequence[Group] = ()
    ) -> None:
        self.variant, self.groups = variant, groups
        self.rebuild, self.results = traced.rebuild, traced.results
        own, ports = tensors_of(model), variant.state.values()
        self.tensors = {port.name: own[port.name] for port in ports if port.is_weight}
        buffers = [port.name for port in ports if port.role == Role.BUFFER]
        #: The names of those that running it changes.
        self.changing = [name for group in groups for name in group.parameters]
        self.changing += buffers if groups else []
        held = {*map(id, self.tensors.values())}
        lasting = [port for port in ports if port.is_weight or port.role == Role.OPTIMIZER_STATE]
        #: One session can run all programs for which this is equal.
        self.state_key = (lasting, [*map(id, self.tensors.values())], self.changing)
        self._constants = [
            (tensor, tensor._version)
            for tensor in traced.program.constants.values()
            if isinstance(tensor, Tensor) and not tensor.is_inference() and id(tensor) not in held
        ]

    def is_current(self) -> bool:
        """Whether the tensors that were compiled in as constants are unchanged."""
        return all(tensor._version == version for tensor, version in self._constants)


def _call(model: nn.Module, /, *args: Any, **kwargs: Any) -> Any:
    return model(*args, **kwargs)


class Programs:
    def __init__(
        self,
        model: nn.Module,
        loss: Callable[..., Any],
        recipe: Recipe,
        flags: Sequence[str],
        *,
        keeps_gradients: bool,
    ) -> None:
        self.model, self.loss, self.recipe, self.flags = model, loss, recipe, flags
        self.watch = Watch(model, loss)
        self.keeps_gradients = keeps_gradients
        #: One batch of each signature that was trained on.
        self.examples: dict[Hashable, Batch] = {}
        self._known: dict[Hashable, Program] = {}
        self._count = 0

    def _get(self, key: Hashable, make: Callable[[], Program]) -> Program:
        if (program := self._known.get(key)) and program.is_current():
            return program
        self._count += 1
        if self._count == _MANY_COMPILATIONS:
            warnings.warn(
                f"tinyc has traced this model {self._count} times; pad the batches to a few "
                "lengths, and put any number that changes from step to step into the batch as a "
                "tensor",
                stacklevel=5,
            )
        with self.watch.paused():
            program = self._known[key] = make()
        return program

    def _load(self, model_file: Json, traced: Trace, *flags: str) -> Variant:
        own = [*self.flags, "--no-weights", "-Dranks=1", *flags]
        return Job(model_file, {ARCHIVE: traced}, own).load()

    def _measuring_file(self, batch: Batch, traced: Trace) -> ModelFile:
        results = [*traced.rebuild(traced.results)]
        return ModelFile(batch, batch.names(self.loss), results, has_rows=bool(batch.length))

    def training(self, batch: Batch, options: StepOptions) -> Program:
        def make() -> Program:
            groups = self.recipe.groups()
            recipe = self.recipe.describe(groups) | vars(options)
            traced = trace(self.model, with_metrics(self.loss), batch, for_training=True)
            model_file = self._measuring_file(batch, traced).training(recipe)
            variant = self._load(model_file, traced, *["--keep-grads"] * self.keeps_gradients)
            self.examples.setdefault(batch.signature, batch.copy())
            return Program(variant, self.model, traced, groups)

        key = (batch.signature, self.watch.state(), self.recipe.signature(), options)
        return self._get(key, make)

    def evaluation(self, batch: Batch) -> Program:
        def make() -> Program:
            with evaluating(self.model):
                traced = trace(self.model, with_metrics(self.loss), batch)
            variant = self._load(self._measuring_file(batch, traced).evaluating(), traced)
            return Program(variant, self.model, traced)

        return self._get(("evaluation", batch.signature, self.watch.state()[0]), make)

    def prediction(self, batch: Batch) -> Program:
        def make() -> Program:
            with evaluating(self.model):
                traced = trace(self.model, _call, batch)
            has_rows = all(has_length(result, batch.length) for result in traced.results)
            results = [f"output.{number}" for number in range(len(traced.results))]
            inputs = batch.names(type(self.model).forward)
            model_file = ModelFile(batch, inputs, results, has_rows=has_rows).predicting()
            return Program(self._load(model_file, traced), self.model, traced)

        return self._get(("prediction", batch.signature, self.watch.state()[0]), make)


def has_length(tensor: Tensor, length: int | None) -> bool:
    return tensor.shape[:1] == (length,)
