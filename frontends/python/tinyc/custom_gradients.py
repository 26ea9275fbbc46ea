"""An export leaves out hooks on gradients, and the backward pass of an `autograd.Function`."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.autograd.function import BackwardCFunction
from torch.export import ExportedProgram
from torch.overrides import TorchFunctionMode

from tinyc.errors import CompileError


class HookNoticer(TorchFunctionMode):
    has_seen_one = False

    def __torch_function__(self, function: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        self.has_seen_one |= function is Tensor.register_hook
        return function(*args, **(kwargs or {}))


def find_custom_functions(loss: Tensor) -> list[str]:
    seen, pending = set(), [loss.grad_fn]
    while pending:
        if (node := pending.pop()) is not None and node not in seen:
            seen.add(node)
            pending += [earlier for earlier, _ in node.next_functions]
    names = {type(node).__name__ for node in seen if isinstance(node, BackwardCFunction)}
    return sorted(name.removesuffix("Backward") for name in names)


def _gradients(module: nn.Module, original: nn.Module, example: tuple[Tensor, ...]) -> Tensor:
    """At weights that are moved a little, since a layer of zeros would hide those before it."""
    with torch.random.fork_rng():
        torch.manual_seed(0)
        state = {name: buffer.clone() for name, buffer in original.named_buffers()}
        trained = {
            name: (value.detach() + 0.01 * torch.randn_like(value)).requires_grad_()
            for name, value in original.named_parameters()
            if value.requires_grad
        }
        inputs = tuple(tensor.clone() for tensor in example)
        loss = torch.func.functional_call(module, state | trained, inputs)[0]
    anchor = sum(value.sum() * 0 for value in trained.values())
    gradients = torch.autograd.grad(loss + anchor, [*trained.values()])
    return torch.cat([gradient.to_dense().flatten().float() for gradient in gradients])


def check_custom_gradients(
    names: list[str], module: nn.Module, program: ExportedProgram, example: tuple[Tensor, ...]
) -> None:
    """Refuses functions whose backward pass is not that derivative."""
    wanted = _gradients(module, module, example)
    traced = _gradients(program.module(), module, example)
    if not torch.allclose(traced, wanted, rtol=1e-3, atol=1e-5 * float(wanted.abs().max())):
        raise CompileError(
            f"the backward pass of {' or '.join(names)} is not the derivative of its forward pass, "
            "and torch.export leaves it out; write it with detach(), as in x + (y - x).detach()"
        )
