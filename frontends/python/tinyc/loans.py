"""Keeps a module's tensors and the sessions' copies of them in step.

A session has its own layout for weights, and copying them back after every step would cost much of
what it gains. So a tensor is lent: its class becomes one that notices any use, which brings the
newest value back and ends the loan. The session takes the tensor again before it next runs.
"""

import threading
from collections.abc import Callable, Collection, Mapping
from contextlib import AbstractContextManager
from functools import cache
from typing import Any
from weakref import WeakKeyDictionary

import torch
from torch import Tensor, nn
from torch._C import DisableTorchFunctionSubclass as unnoticed
from torch.utils import _pytree as pytree

from tinyc.handle import Handle

#: Uses that neither read nor change the values, such as those of `zero_grad`.
_HARMLESS: set[Any] = {Tensor.size, Tensor.numel, Tensor.dim, Tensor.is_floating_point} | {
    getattr(getattr(Tensor, name), access)
    for name, access in [("grad", "__set__")]
    + [(name, "__get__") for name in "grad shape ndim dtype device requires_grad is_leaf".split()]
}

Lock = AbstractContextManager[Any]
_locks: WeakKeyDictionary[nn.Module, Lock] = WeakKeyDictionary()
_loans: dict[int, "_Loan"] = {}


def lock_of(model: nn.Module) -> Lock:
    """What a borrower's user must hold. Models that have a module in common share it."""
    lock = next((_locks[each] for each in model.modules() if each in _locks), threading.RLock())
    _locks.update(dict.fromkeys(model.modules(), lock))
    return lock


def _recall(tensor: Tensor) -> None:
    if loan := _loans.get(id(tensor)):
        with loan.lock:
            if loan := _loans.get(id(tensor)):
                loan.end()


class _Lent:
    @classmethod
    def __torch_function__(
        cls, function: Callable[..., Any], _: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if function in _HARMLESS:
            with unnoticed():
                return function(*args, **(kwargs or {}))
        recall_all(pytree.tree_leaves((args, kwargs)))
        return function(*args, **(kwargs or {}))

    # Copies must not get this class.
    def __deepcopy__(self: Any, memo: Any) -> Any:
        _recall(self)
        return self.__deepcopy__(memo)

    def __reduce_ex__(self: Any, protocol: Any) -> Any:
        _recall(self)
        return self.__reduce_ex__(protocol)


@cache
def _lent_class(plain: type) -> Any:
    members = {name: value for name, value in vars(_Lent).items() if name != "__dict__"}
    members.pop("__weakref__")
    return type(plain.__name__, (plain,), members)


class _Loan:
    def __init__(self, tensor: Tensor, lock: Lock) -> None:
        self.tensor, self.plain, self.lock = tensor, type(tensor), lock
        #: Those whose copies are current, with their names for it.
        self.holders: dict[Borrower, str] = {}
        #: The one whose copy is newer than the tensor.
        self.writer: Borrower | None = None
        tensor.__class__ = _lent_class(self.plain)
        _loans[id(tensor)] = self

    def refresh(self) -> None:
        if self.writer:
            newest = self.writer.handle.read(self.holders[self.writer])
            with unnoticed():
                self.tensor.detach().copy_(torch.from_numpy(newest))
            self.writer.is_writer = False
            self.writer = None

    def drop(self, holder: "Borrower") -> None:
        if holder is self.writer:
            self.refresh()
        holder.stale.add(self.holders.pop(holder))
        holder.is_writer = False
        if not self.holders:
            self.tensor.__class__ = self.plain
            del _loans[id(self.tensor)]

    def end(self) -> None:
        for holder in [*self.holders]:
            self.drop(holder)


def recall_all(tensors: Collection[Tensor]) -> None:
    for tensor in tensors:
        _recall(tensor)


class Borrower:
    """A session's side of the loans. It changes only the tensors that are named in `changing`."""

    def __init__(
        self, handle: Handle, tensors: Mapping[str, Tensor], changing: Collection[str], lock: Lock
    ) -> None:
        self.handle, self._tensors, self._changing, self._lock = handle, tensors, changing, lock
        self.stale = set(tensors)
        self.is_writer = False

    def _send(self, name: str) -> None:
        with unnoticed():
            values = self._tensors[name].detach().cpu()
        if values.is_floating_point() and values.dtype is not torch.float32:
            # What rounding to 16 bits took from the session's values stays with them.
            own = torch.from_numpy(self.handle.read(name))
            values = torch.where(own.to(values.dtype) == values, own, values.float())
        self.handle.write(name, values.numpy())

    def borrow(self) -> None:
        """Readies the session to run."""
        if not self.stale and self.is_writer:
            return
        for name in [*self.stale]:
            tensor = self._tensors[name]
            if loan := _loans.get(id(tensor)):
                loan.refresh()
            self._send(name)
            (_loans.get(id(tensor)) or _Loan(tensor, self._lock)).holders[self] = name
            self.stale.remove(name)
        self._claim(self._changing)
        self.is_writer = True

    def _claim(self, names: Collection[str]) -> None:
        for name in names:
            loan = _loans[id(self._tensors[name])]
            for holder in loan.holders.keys() - {self}:
                loan.drop(holder)
            loan.writer = self

    def claim_all(self) -> None:
        """For after the session has read a file, which follows `borrow`."""
        self._claim([n for n in self._tensors if n in self._changing or not self._is_rounded(n)])

    def _is_rounded(self, name: str) -> bool:
        """Whether the session has the module's values in bf16, as it keeps a frozen weight."""
        with unnoticed():
            own = self._tensors[name].detach().cpu()
        held = torch.from_numpy(self.handle.read(name))
        return own.is_floating_point() and torch.equal(own.bfloat16().float(), held)

    def give_back(self) -> None:
        for name in self._tensors.keys() - self.stale:
            _loans[id(self._tensors[name])].drop(self)
