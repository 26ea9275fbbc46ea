"""PyTorch's optimizers, as the recipe of a model file."""

import glob
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor, nn, optim
from torch.nn.parameter import is_lazy

from tinyc.errors import CompileError
from tinyc.model_file import Json


@dataclass(frozen=True)
class Rule:
    """How one of PyTorch's optimizers is written in a model file."""

    name: str
    #: Those that have the same name there.
    options: str
    #: Whether an update depends on how many came before.
    counts_steps: bool
    #: Options that tinyc has only at this value.
    fixed: Mapping[str, Any] = field(default_factory=dict)


_ADAM = "lr betas eps weight_decay"
_RULES: dict[type, Rule] = {
    optim.SGD: Rule("sgd", "lr momentum nesterov weight_decay", False, {"dampening": 0}),
    optim.Adam: Rule("adam", _ADAM, True, {"amsgrad": False}),
    optim.AdamW: Rule("adamw", _ADAM, True, {"amsgrad": False}),
    optim.SparseAdam: Rule("sparse_adam", "lr betas eps", True),
    optim.Adagrad: Rule("adagrad", "lr lr_decay weight_decay initial_accumulator_value eps", True),
    optim.RMSprop: Rule("rmsprop", "lr alpha eps weight_decay momentum centered", False),
    optim.Muon: Rule(
        "muon", "lr weight_decay momentum nesterov ns_coefficients eps ns_steps adjust_lr_fn", False
    ),
}
_FIXED_IN_ALL = {"maximize": False, "differentiable": False}
#: All but the last only choose among PyTorch's implementations.
_HANDLED = {"foreach", "fused", "capturable", "decoupled_weight_decay"}


def _plain(value: Any) -> Any:
    if isinstance(value, tuple | list):
        return [*map(_plain, value)]
    return value.item() if hasattr(value, "item") else value


def _is_trainable(parameter: Tensor) -> bool:
    return parameter.requires_grad and (is_lazy(parameter) or parameter.numel() > 0)


class Group:
    """One of an optimizer's groups, with the parameters in it that are trained, by name."""

    def __init__(self, optimizer: optim.Optimizer, place: int, names: Mapping[int, str]) -> None:
        self.optimizer, self._place = optimizer, place
        self.rule = _RULES[type(optimizer)]
        trained = [*filter(_is_trainable, self.options["params"])]
        if stray := [each for each in trained if id(each) not in names]:
            raise CompileError(
                f"the optimizer has a parameter of shape {[*stray[0].shape]} that is not in the "
                "model; put all that is trained into one module, such as an nn.ModuleDict"
            )
        self.parameters: dict[str, Tensor] = {names[id(each)]: each for each in trained}

    @property
    def options(self) -> dict[str, Any]:
        """Loading a state replaces the dictionary."""
        return self.optimizer.param_groups[self._place]

    @property
    def adjustables(self) -> dict[str, float]:
        """What schedulers change, and a library keeps as state."""
        options = self.options
        momentum = options["betas"][0] if "betas" in options else options.get("momentum", 0)
        return {"lr": float(options["lr"]), "momentum": float(momentum)}

    def _check_options(self) -> None:
        fixed = {**_FIXED_IN_ALL, **self.rule.fixed}
        known = {*self.rule.options.split(), *_HANDLED}
        for key in (self.optimizer.defaults.keys() | fixed.keys()) - known:
            if (value := self.options.get(key)) not in (None, fixed.get(key)):
                kind = type(self.optimizer).__name__
                raise CompileError(f"tinyc's {kind} lacks the option {key}={value!r}")

    def describe(self, *, exact: bool) -> Json:
        """Unless it is `exact`, the result is the same at any rate and any momentum."""
        self._check_options()
        values = {key: _plain(self.options[key]) for key in self.rule.options.split()}
        if self.rule.name == "adagrad":
            key = "initial_accumulator_value"
            values[key] = self.optimizer.defaults[key]  # PyTorch ignores a group's own.
        if not exact:
            values["lr"] = 1
            if values.get("momentum"):
                values["momentum"] = 0.9
            if "betas" in values:
                values["betas"][0] = 0.9
        is_decoupled = self.options.get("decoupled_weight_decay")
        return {
            "type": "adamw" if is_decoupled else self.rule.name,
            "params": [*map(glob.escape, self.parameters)],
            "adjustable": True,
            **{key: value for key, value in values.items() if value is not None},
        }


class Recipe:
    def __init__(self, model: nn.Module, optimizers: Sequence[optim.Optimizer]) -> None:
        for optimizer in optimizers:
            if type(optimizer) not in _RULES:
                known = ", ".join(kind.__name__ for kind in _RULES)
                kind = f"{type(optimizer).__module__}.{type(optimizer).__name__}"
                raise CompileError(f"tinyc lacks the optimizer {kind}; it has PyTorch's {known}")
        self._model, self.optimizers = model, optimizers

    def signature(self) -> Hashable:
        """Changes whenever the groups might describe themselves differently."""
        return tuple(self._settings())

    def _settings(self) -> Iterator[Any]:
        for optimizer in self.optimizers:
            for group in optimizer.param_groups:
                for key, value in group.items():
                    if key == "params":
                        yield len(value)
                    elif key == "betas":
                        yield float(value[1])
                    elif key == "momentum":
                        yield bool(value)
                    elif key != "lr" and key in optimizer.defaults:
                        yield tuple(value) if isinstance(value, list) else value

    def groups(self) -> list[Group]:
        names = {id(parameter): name for name, parameter in self._model.named_parameters()}
        every = [
            Group(optimizer, place, names)
            for optimizer in self.optimizers
            for place in range(len(optimizer.param_groups))
        ]
        trained = [name for group in every for name in group.parameters]
        if not trained:
            raise CompileError("none of the optimizer's parameters requires a gradient")
        if len(trained) != len({*trained}):
            raise CompileError("a parameter is in two of the optimizers")
        return [group for group in every if group.parameters]

    def describe(self, groups: Sequence[Group], *, exact: bool = False) -> Json:
        trained = {name for group in groups for name in group.parameters}
        idle = []
        for name, parameter in self._model.named_parameters():
            if parameter.dtype is torch.float64:
                raise CompileError(f"{name!r} is float64, and tinyc computes in float32")
            if parameter._backward_hooks or parameter._post_accumulate_grad_hooks:
                raise CompileError(f"{name!r} has a hook on its gradient, which tinyc cannot call")
            if _is_trainable(parameter) and name not in trained:
                idle.append(glob.escape(name))
        return {"optimizer": [group.describe(exact=exact) for group in groups], "freeze": idle}
