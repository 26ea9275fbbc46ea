"""Keeps the optimizers' state and a session's copy of it in step."""

from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch import Tensor

from tinyc.abi import Role
from tinyc.errors import CompileError
from tinyc.handle import Handle
from tinyc.recipes import Group

#: Adagrad's sum starts at a value of the user's, which the session leaves out of it.
_SQUARE_SUM = "square_sum"


def _start_of(group: Group, slot: str) -> float:
    return group.optimizer.defaults["initial_accumulator_value"] if slot == _SQUARE_SUM else 0


def _key_of(slot: str) -> str:
    return "sum" if slot == _SQUARE_SUM else slot


class OptimizerState:
    """The session has the newest state, until PyTorch's side saves it, loads another or steps."""

    def __init__(self, handle: Handle, groups: Sequence[Group]) -> None:
        self._handle, self._groups = handle, groups
        self._optimizers = [*{id(group.optimizer): group.optimizer for group in groups}.values()]
        self._written: dict[int, dict[str, float]] = {}
        self._is_stale, self._is_ahead = True, False
        self._hooks = []
        for optimizer in self._optimizers:
            for hook in optimizer._optimizer_step_pre_hooks.values():
                self._refuse_foreign(hook)
            for hook in optimizer._optimizer_step_post_hooks.values():
                self._refuse_foreign(hook)
        for optimizer in self._optimizers:
            self._hooks += [
                optimizer.register_state_dict_pre_hook(self._hand_over),
                optimizer.register_load_state_dict_pre_hook(self._hand_over),
                optimizer.register_load_state_dict_post_hook(self._outdate),
                optimizer.register_step_pre_hook(self._hand_over),
                optimizer.register_step_post_hook(self._outdate),
            ]

    @staticmethod
    def _refuse_foreign(hook: Any) -> None:
        if not isinstance(getattr(hook, "__self__", None), OptimizerState):
            raise CompileError("the optimizer has a hook on its step, which tinyc cannot call")

    def _slots(self) -> Iterator[tuple[Group, Tensor, dict[str, str]]]:
        """Each parameter that has any, with its slots and their full names."""
        slots: dict[str, dict[str, str]] = {}
        for name, port in self._handle.variant.state.items():
            if port.role == Role.OPTIMIZER_STATE:
                owner, _, slot = name.rpartition("/")
                slots.setdefault(owner, {})[slot] = name
        for group in self._groups:
            for name, parameter in group.parameters.items():
                if name in slots:
                    yield group, parameter, slots[name]

    def _outdate(self, *_: object) -> None:
        self._is_stale = True

    def _hand_over(self, *_: object) -> None:
        if not self._is_ahead or not (steps := self._handle.steps):
            return
        for group, parameter, slots in self._slots():
            state = group.optimizer.state[parameter]
            for slot, name in slots.items():
                values = torch.from_numpy(self._handle.read(name)) + _start_of(group, slot)
                state[_key_of(slot)] = values.to(parameter.device, parameter.dtype)
            if group.rule.name not in ("sgd", "muon"):
                is_number = group.rule.name == "sparse_adam"
                state["step"] = steps if is_number else torch.tensor(float(steps))
        self._is_ahead = False

    def _take_over(self) -> None:
        for optimizer in self._optimizers:
            optimizer.state_dict()  # Any other trainer hands over.
        counts = set()
        for group, parameter, slots in self._slots():
            state = group.optimizer.state.get(parameter, {})
            if group.rule.counts_steps:
                counts.add(int(state.get("step", 0)))
            for slot, name in slots.items():
                values = state.get(_key_of(slot))
                if values is None:
                    values = torch.full(parameter.shape, _start_of(group, slot))
                dense = values.detach().to_dense().float().cpu()
                self._handle.write(name, (dense - _start_of(group, slot)).numpy())
        if len(counts) > 1:
            raise CompileError(
                f"the optimizer has taken {min(counts)} steps with some parameters and "
                f"{max(counts)} with others, and tinyc keeps one count; make a new optimizer"
            )
        if counts:
            self._handle.set_steps(counts.pop())
        self._is_stale = False

    def borrow(self, groups: Sequence[Group]) -> None:
        """Readies the session for a step."""
        self._groups = groups
        if self._is_stale:
            self._take_over()
        if not self._is_ahead:
            self._is_ahead = True
            for optimizer in self._optimizers:
                # A scheduler would warn that the optimizer has not stepped.
                vars(optimizer)["_opt_called"] = True
                for hook in optimizer._optimizer_step_post_hooks.values():
                    if (other := getattr(hook, "__self__", self)) is not self:
                        other._outdate()
        for number, group in enumerate(groups):
            if (values := group.adjustables) != self._written.get(number):
                for key, value in values.items():
                    self._handle.write(f"{key}.{number}", value)
                self._written[number] = values

    def forget_rates(self) -> None:
        """For after the session has read a checkpoint, which has rates of its own."""
        self._written.clear()

    def close(self) -> None:
        self._hand_over()
        for hook in self._hooks:
            hook.remove()
