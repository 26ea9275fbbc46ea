"""Notices when Python values that a trace took as fixed have changed."""

import dis
import inspect
import operator
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain
from typing import Any

import torch
from torch import nn

_SIMPLE = (bool, int, float, str, type(None))
_MODULE_TABLES = ("_parameters", "_buffers", "_modules", "_forward_hooks", "_forward_pre_hooks")


def _readers_of(function: Callable[..., Any]) -> list[Callable[[], Any]]:
    """For each variable from outside that the function uses, a way to get its value."""
    function = inspect.unwrap(function)
    if not inspect.isfunction(function):
        return [lambda: getattr(function, "__self__", function)]
    names = {op.argval for op in dis.get_instructions(function) if op.opname == "LOAD_GLOBAL"}

    def contents(cell: Any) -> Any:
        try:
            return cell.cell_contents
        except ValueError:
            return None

    return [partial(function.__globals__.get, name) for name in sorted(names)] + [
        partial(contents, cell) for cell in function.__closure__ or ()
    ]


class Watch:
    """Covers the attributes of the model's modules, and the variables that the loss uses."""

    def __init__(self, model: nn.Module, loss: Callable[..., Any]) -> None:
        self._model, self._readers = model, _readers_of(loss)
        # Holding the values keeps others from getting their ids.
        self._known: dict[Hashable, tuple[int, list[Any]]] = {}
        self._look()

    def _values(self) -> list[Any]:
        with torch._C.DisableTorchFunctionSubclass():
            trainable = [parameter.requires_grad for parameter in self._parameters]
        outer = [read() for read in self._readers]
        return [*chain.from_iterable(map(dict.values, self._tables)), *outer, *trainable]

    def _look(self, version: int | None = None) -> None:
        roots = [self._model, *(read() for read in self._readers)]
        modules = [each for root in roots if isinstance(root, nn.Module) for each in root.modules()]
        self._tables = [vars(module) for module in modules]
        self._tables += [vars(module)[name] for module in modules for name in _MODULE_TABLES]
        self._tables = [table for table in self._tables if isinstance(table, dict)]
        self._parameters = [*self._model.parameters()]
        self._seen = self._values()
        modes = {
            place
            for place, name in enumerate(chain.from_iterable(map(dict.keys, self._tables)))
            if name == "training"
        }
        key = tuple(
            repr(value) if isinstance(value, _SIMPLE) else id(value)
            for place, value in enumerate(self._seen)
            if place not in modes
        )
        if version is not None or key not in self._known:
            self._known[key] = (len(self._known) if version is None else version, self._seen)
        self._version = self._known[key][0]
        self._modes = bytes(module.training for module in modules)

    def state(self) -> tuple[int, bytes]:
        """A number for the values, and which modules are in training mode."""
        values = self._values()
        if len(values) != len(self._seen) or not all(map(operator.is_, values, self._seen)):
            self._look()
        return self._version, self._modes

    @contextmanager
    def paused(self) -> Iterator[None]:
        """What a model leaves on itself while it is traced is no reason to trace it again."""
        version, _ = self.state()
        try:
            yield
        finally:
            self._look(version)
