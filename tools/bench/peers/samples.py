"""The sample model files in PyTorch at any size, with their whole recipes."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from twins import TWINS, Gpt
from workload import Workload


class Lars(torch.optim.SGD):
    """Momentum on gradients that are scaled by their weights' norms. Vectors are left unscaled."""

    def __init__(self, parameters: Iterable[Tensor], weight_decay: float, **options: Any) -> None:
        super().__init__(parameters, **options)
        self.decay = weight_decay
        self.weights = [p for p in self.param_groups[0]["params"] if p.dim() > 1]
        self.register_step_pre_hook(lambda *_: self.scale_gradients())

    @torch.no_grad()
    def scale_gradients(self) -> None:
        gradients = [weight.grad for weight in self.weights]
        sizes, slopes = (torch.stack(torch._foreach_norm(x)) for x in (self.weights, gradients))
        trust = torch.where(sizes * slopes > 0, 1e-3 * sizes / (slopes + self.decay * sizes), 1)
        torch._foreach_add_(gradients, self.weights, alpha=self.decay)
        torch._foreach_mul_(gradients, trust.unbind())


RECIPES: dict[str, dict[str, Any]] = {
    "cifar": {"label_smoothing": 0.2},
    "resnet50": {"optimizer": Lars, "label_smoothing": 0.1},
    "gpt": {"clip_norm": 1.0},
}


def sample(name: str, batch: int, **sizes: int) -> Workload:
    """Only the GPT has other sizes than its batch."""
    work = replace(TWINS[name](), **RECIPES.get(name, {}))
    if sizes:
        tokens = torch.randint(256, (batch, sizes["context"]))
        return replace(work, net=Gpt(vocab=256, **sizes), inputs=tokens, labels=tokens.flatten())
    rows = torch.arange(batch) % len(work.inputs)
    labels = work.labels.view(len(work.inputs), -1)[rows].flatten()
    return replace(work, inputs=work.inputs[rows], labels=labels)
