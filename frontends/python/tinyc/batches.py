"""The arguments of a call, split into its tensors and all that a compilation takes as fixed."""

import inspect
from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import cache
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor
from torch.utils import _pytree as pytree
from torch.utils.dlpack import from_dlpack

from tinyc.handle import Rows

#: As model files call the type in which a library takes each.
DTYPES = {
    torch.float32: "f32",
    torch.float16: "f32",
    torch.bfloat16: "f32",
    torch.int64: "i64",
    torch.int32: "i32",
    torch.uint8: "u8",
    torch.bool: "bool",
}


def _plain(value: Any) -> Any:
    """Turns arrays into tensors, and mappings such as a tokenizer's into dictionaries."""
    if isinstance(value, np.ndarray | np.generic):
        native = value.dtype.newbyteorder("=")
        return from_dlpack(np.require(value, native, ["C", "A"]))
    if isinstance(value, Mapping) and pytree.tree_is_leaf(value):
        return pytree.tree_map(_plain, dict(value))
    return value


def _checked(tensor: Tensor) -> Tensor:
    if tensor.dtype is torch.float64:
        return tensor.float()
    if tensor.dtype not in DTYPES or tensor.layout is not torch.strided:
        raise TypeError(f"a batch cannot hold a tensor of {tensor.dtype} in {tensor.layout}")
    return tensor


def _dense(tensor: Tensor) -> Tensor:
    """The tensor itself, if a library can read it where it lies."""
    if tensor.dtype is torch.float16 or tensor.dtype is torch.bfloat16:
        tensor = tensor.float()
    return tensor.cpu().contiguous()


class Batch:
    def __init__(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> None:
        self._spec: pytree.TreeSpec | None = None
        self._leaves = list(args)
        if kwargs or not all(isinstance(value, Tensor) for value in args):
            self._leaves, self._spec = pytree.tree_flatten(
                pytree.tree_map(_plain, (tuple(args), dict(kwargs)))
            )
        self.tensors = [_checked(leaf) for leaf in self._leaves if isinstance(leaf, Tensor)]
        self._dense = [*map(_dense, self.tensors)]
        fixed = self._spec and repr(self._fill([None] * len(self.tensors)))
        #: Batches with equal signatures share a compilation.
        self.signature: Hashable = (fixed, *[(own.shape, own.dtype) for own in self.tensors])

    def _fill(self, tensors: Sequence[Any]) -> tuple[tuple[Any, ...], dict[str, Any]]:
        rest = iter(tensors)
        leaves = [next(rest) if isinstance(leaf, Tensor) else leaf for leaf in self._leaves]
        return pytree.tree_unflatten(leaves, self._spec) if self._spec else (tuple(leaves), {})

    def apply(self, function: Callable[..., Any], first: Any, tensors: Sequence[Tensor]) -> Any:
        """Calls `function(first, ...)` with `tensors` in the place of the batch's own."""
        args, kwargs = self._fill(tensors)
        return function(first, *args, **kwargs)

    @property
    def length(self) -> int | None:
        """The size of the first axis, if all tensors have the same."""
        sizes = {tensor.shape[0] if tensor.dim() else None for tensor in self.tensors}
        return sizes.pop() if len(sizes) == 1 else None

    def cut(self, start: int, stop: int) -> Self:
        return type(self)(*self._fill([tensor[start:stop] for tensor in self.tensors]))

    def copy(self) -> Self:
        """It does not keep alive the data set that the batch was cut from."""
        return type(self)(*self._fill([tensor.detach().clone() for tensor in self.tensors]))

    @property
    def addresses(self) -> list[int]:
        """They are valid as long as the batch lives."""
        return [tensor.data_ptr() for tensor in self._dense]

    def rows(self, length: int) -> Rows:
        return Rows(length, self.addresses)

    def names(self, function: Callable[..., Any]) -> list[str]:
        """For each tensor, its key in a dictionary, or else what `function` calls it."""
        own = [*inspect.signature(function).parameters.values()][1:]
        listed = [each.name for each in own if each.kind <= each.POSITIONAL_OR_KEYWORD]
        args, kwargs = self._fill(self.tensors)
        names: list[str] = []
        for path, leaf in pytree.tree_leaves_with_path((args, kwargs)):
            last: Any = path[-1]
            is_listed = len(path) == 2 and getattr(last, "idx", len(listed)) < len(listed)
            name = str(listed[last.idx] if is_listed else getattr(last, "key", ""))
            if isinstance(leaf, Tensor):
                is_fit = name.strip("_").isidentifier() and name not in names
                names.append(name if is_fit else f"input{len(names)}")
        return names


class Spreader:
    """Makes a batch of what a loader yields: its parts if the function takes those, else whole."""

    def __init__(self, function: Callable[..., Any]) -> None:
        signature = inspect.signature(function)

        @cache
        def takes(count: int, keys: tuple[Any, ...]) -> bool:
            try:
                signature.bind(None, *[None] * count, **dict.fromkeys(keys))
            except TypeError:
                return False
            return True

        self._takes = takes

    def of_item(self, item: Any) -> Batch:
        if isinstance(item, tuple | list) and self._takes(len(item), ()):
            return Batch(item, {})
        if isinstance(item, tuple | list) and len(item) == 1:
            return self.of_item(item[0])
        if isinstance(item, Mapping) and self._takes(0, tuple(item)):
            return Batch((), item)
        return Batch([item], {})

    def of_call(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Batch:
        is_item = len(args) == 1 and not kwargs and not isinstance(args[0], Tensor)
        return self.of_item(args) if is_item else Batch(args, kwargs)
