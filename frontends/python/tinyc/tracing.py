"""A function of a module and a batch, as a program of `torch.export`."""

import hashlib
import re
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from types import FunctionType
from typing import Any

import torch
from torch import Tensor, nn
from torch.export import ExportedProgram
from torch.nn.parameter import is_lazy
from torch.utils import _pytree as pytree

from tinyc.batches import Batch
from tinyc.custom_gradients import HookNoticer, check_custom_gradients, find_custom_functions
from tinyc.errors import CompileError
from tinyc.loans import recall_all

#: What the names of the model's tensors start with, in a program.
PREFIX = "model."


@dataclass
class Trace:
    program: ExportedProgram
    #: Gives the function's result, from the tensors in it.
    rebuild: Callable[[Sequence[Any]], Any]
    #: Those tensors, without values.
    results: list[Tensor]

    def describe(self) -> str:
        """All that a library without weights is made from."""
        code = self.program.graph_module.print_readable(print_output=False, include_stride=True)
        constants = hashlib.sha256()
        for tensor in pytree.tree_leaves(self.program.constants):
            if isinstance(tensor, Tensor) and tensor.layout is torch.strided:
                raw = tensor.detach().cpu().flatten().clone().view(torch.uint8)
                constants.update(raw.numpy().data)
        firsts: dict[int, str] = {}
        state = [
            (name, tensor.requires_grad, firsts.setdefault(tensor.data_ptr(), name))
            for name, tensor in self.program.state_dict.items()
        ]
        # A node's module decides its random numbers.
        nodes = self.program.graph.nodes
        modules = [[*node.meta.get("nn_module_stack", {}).values()][-1:] for node in nodes]
        code = re.sub(r"(?m)^\s*#.*\n", "", code)
        return repr((code, str(self.program.graph_signature), state, modules, constants.digest()))


def tensors_of(model: nn.Module) -> dict[str, Tensor]:
    """Its parameters and buffers, under each of their names."""
    return {
        **dict(model.named_parameters(remove_duplicate=False)),
        **dict(model.named_buffers(remove_duplicate=False)),
    }


@contextmanager
def evaluating(model: nn.Module) -> Iterator[None]:
    was_training, modes = model.training, [(each, each.training) for each in model.modules()]
    model.eval()
    try:
        yield
    finally:
        # A module may do more in `train` than set its flag.
        model.train(was_training)
        for module, mode in modes:
            module.training = mode


def _is_simple(value: Any) -> bool:
    return isinstance(value, bool | int | float | str)


def trace(
    model: nn.Module, function: Callable[..., Any], batch: Batch, *, for_training: bool = False
) -> Trace:
    """Of the result, it keeps the tensors and simple values. Other objects become None."""
    found: dict[str, Any] = {}

    class Traced(nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.model = model

        def forward(self, *tensors: Tensor) -> tuple[Tensor, ...]:
            with HookNoticer() as hooks:
                returned = batch.apply(function, self.model, tensors)
            leaves, found["spec"] = pytree.tree_flatten(returned)
            results = tuple(leaf for leaf in leaves if isinstance(leaf, Tensor))
            found["leaves"] = [
                Tensor if isinstance(leaf, Tensor) else leaf if _is_simple(leaf) else None
                for leaf in leaves
            ]
            found["kinds"] = [(result.shape, result.dtype) for result in results]
            if for_training:
                found["custom"] = (
                    find_custom_functions(results[0]) + ["a hook"] * hooks.has_seen_one
                )
            return results

    def rebuild(tensors: Sequence[Any]) -> Any:
        rest = iter(tensors)
        leaves = [next(rest) if leaf is Tensor else leaf for leaf in found["leaves"]]
        return pytree.tree_unflatten(leaves, found["spec"])

    if any(tensor.numel() == 0 for tensor in batch.tensors):
        raise ValueError("a tensor of the batch has no elements")
    recall_all(tensors_of(model).values())
    for name, tensor in tensors_of(model).items():
        if is_lazy(tensor) or tensor.is_meta:
            raise CompileError(f"{name!r} has no values yet; load it, or run the model once")
        if tensor.layout is not torch.strided:
            raise CompileError(f"{name!r} is a sparse tensor, which tinyc lacks")
    # Copies, since the export would take one tensor that is given twice as one input.
    example = tuple(
        tensor.detach().clone(memory_format=torch.contiguous_format) for tensor in batch.tensors
    )
    with torch.inference_mode(False), torch.enable_grad(), warnings.catch_warnings():
        # PyTorch says this of its own recurrent layers, whose lists only name their parameters.
        warnings.filterwarnings("ignore", r"The tensor attributes? \S+\._flat_weights")
        try:
            program = torch.export.export(Traced(), example, strict=False)
        except CompileError:
            raise
        except Exception as error:
            cause = f"{type(error).__name__}: {error}".partition("\n")[0]
            raise CompileError(f"torch.export cannot trace the model: {cause}") from error
        if found.get("custom"):
            check_custom_gradients(found["custom"], Traced(), program, example)
    program.example_inputs = None  # They are the user's data, which no file needs.
    results = [torch.empty(shape, dtype=dtype, device="meta") for shape, dtype in found["kinds"]]
    return Trace(program, rebuild, results)


def _as_forward(function: Callable[..., Any]) -> Callable[..., Any]:
    """An export records lines only in functions of this name, and messages need the loss's."""
    if not isinstance(function, FunctionType):
        return function
    code = function.__code__.replace(co_name="forward")
    twin = FunctionType(
        code, function.__globals__, None, function.__defaults__, function.__closure__
    )
    twin.__kwdefaults__ = function.__kwdefaults__
    return twin


def with_metrics(loss: Callable[..., Any]) -> Callable[..., dict[str, Tensor]]:
    """Makes a loss give a dictionary of scalars, of which "loss" is the first."""

    def scalars(*args: Any, **kwargs: Any) -> dict[str, Tensor]:
        result = _as_forward(loss)(*args, **kwargs)
        values = dict(result) if isinstance(result, Mapping) else {"loss": result}
        value = values.pop("loss", None)
        if not isinstance(value, Tensor) or value.numel() != 1 or not value.is_floating_point():
            what = f"{value.dtype} {[*value.shape]}" if isinstance(value, Tensor) else repr(value)
            raise CompileError(
                "the loss function must give a tensor of one float, or a dictionary that has one "
                f"as 'loss', not {what[:80]}"
            )
        metrics = {k: v for k, v in values.items() if isinstance(v, Tensor) and v.dim() == 0}
        return {"loss": value, **metrics}

    return scalars
