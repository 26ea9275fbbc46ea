"""What a benchmark trains: a network that gives class scores, a batch and an optimizer."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor, nn


@dataclass
class Workload:
    net: nn.Module
    inputs: Tensor
    labels: Tensor
    optimizer: Callable[..., torch.optim.Optimizer]
    options: dict[str, Any] = field(default_factory=dict)
    clip_norm: float | None = None
    label_smoothing: float = 0

    def make_optimizer(self, **defaults: Any) -> torch.optim.Optimizer:
        trained = [parameter for parameter in self.net.parameters() if parameter.requires_grad]
        return self.optimizer(trained, lr=1e-3, **defaults | self.options)
