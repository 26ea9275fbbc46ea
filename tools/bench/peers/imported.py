"""Time a training step of the PyTorch peer's own module, through tinyc's Python package."""

import os
import tempfile
from functools import cache

import torch.nn.functional as F
from torch import Tensor, nn

import tinyc
from timing import make_parser, report
from torch_peer import WORKLOADS


def loss(net: nn.Module, inputs: Tensor, labels: Tensor) -> Tensor:
    return F.cross_entropy(net(inputs / 255 if inputs.dim() == 4 else inputs), labels.flatten())


def main() -> None:
    options = make_parser(__doc__, WORKLOADS).parse_args()
    work = WORKLOADS[options.model]()
    # Pictures are bytes, as in the model files.
    inputs = work.inputs.uniform_(0, 256).byte() if work.inputs.dim() == 4 else work.inputs
    batch = inputs, work.labels.view(len(work.inputs), -1)
    optimizer = work.optimizer(work.net.parameters(), lr=1e-3, **work.options)

    # The first step compiles, from an empty cache.
    @cache
    def trainer() -> tinyc.Trainer:
        return tinyc.compile(work.net, loss, optimizer, batch)

    with tempfile.TemporaryDirectory() as os.environ["TINYC_CACHE_DIR"]:
        report(lambda: trainer().step(*batch), "", options.seconds)


if __name__ == "__main__":
    main()
