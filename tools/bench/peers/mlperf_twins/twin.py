from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

#: What the `mlperf` program prints.
Settings = dict[str, Any]
Tensors = dict[str, Tensor]


@dataclass
class Twin:
    net: nn.Module
    #: The loss and its parts, by the sample's names.
    losses: Callable[[Tensors], Tensors]
    #: A batch of made-up rows, and the random choices for one, as the inputs "draws.*".
    rows: Callable[[], Tensors]
    draws: Callable[[], Tensors]
    optimizers: list[torch.optim.Optimizer]
    clip_grad_norm: float | None = None

    def step(self, rows: Tensors) -> None:
        self.net.zero_grad()
        torch.autograd.backward(self.losses(rows | self.draws())["loss"])
        if self.clip_grad_norm:
            nn.utils.clip_grad_norm_(self.net.parameters(), self.clip_grad_norm)
        for optimizer in self.optimizers:
            optimizer.step()


def uniform(batch: int, **shapes: tuple[int, ...]) -> Tensors:
    return {f"draws.{name}": torch.rand(batch, *shape) for name, shape in shapes.items()}


class Lamb(torch.optim.Optimizer):
    def __init__(self, parameters: Iterable[Tensor], lr: float, eps: float, decay: float) -> None:
        super().__init__(parameters, {"lr": lr})
        self.eps, self.decay, self.count = eps, decay, 0

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        self.count += 1
        (group,) = self.param_groups
        for weight in group["params"]:
            state, gradient = self.state[weight], weight.grad
            if not state:
                state.update(mean=torch.zeros_like(weight), square=torch.zeros_like(weight))
            state["mean"].lerp_(gradient, 0.1)
            state["square"].mul_(0.999).addcmul_(gradient, gradient, value=0.001)
            spread = state["square"].div(1 - 0.999**self.count).sqrt_().add_(self.eps)
            update = weight.mul(self.decay).addcdiv_(
                state["mean"], spread, value=1 / (1 - 0.9**self.count)
            )
            size, stride = weight.norm().item(), update.norm().item()
            weight.sub_(update, alpha=group["lr"] * (size / stride if size and stride else 1))
