"""Export a library that trains the PyTorch peer's own module, through tinyc's Python package."""

import argparse
import os
import tempfile
import time

import torch.nn.functional as F
from torch import Tensor, nn

import tinyc
from torch_peer import WORKLOADS
from twins import TWINS


def loss(net: nn.Module, inputs: Tensor, labels: Tensor) -> Tensor:
    scores = net(inputs / 255 if inputs.itemsize == 1 else inputs)
    return F.cross_entropy(scores, labels.flatten() if scores.dim() == 2 else labels)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", choices=list(WORKLOADS))
    parser.add_argument("library")
    parser.add_argument("precision", choices=["f32", "bf16"])
    options = parser.parse_args()
    work = WORKLOADS[options.model]()
    inputs, labels = work.inputs, work.labels
    if options.model in TWINS and inputs.dim() == 4:
        inputs = inputs.uniform_(0, 256).byte()  # as the model files take their pictures
    if len(labels) != len(inputs):
        labels = labels.view(len(inputs), -1)

    with tempfile.TemporaryDirectory() as os.environ["TINYC_CACHE_DIR"]:
        start = time.perf_counter()
        trainer = tinyc.compile(
            work.net, loss, work.make_optimizer(), (inputs, labels), precision=options.precision
        )
        print(time.perf_counter() - start)
        trainer.export(options.library)


if __name__ == "__main__":
    main()
