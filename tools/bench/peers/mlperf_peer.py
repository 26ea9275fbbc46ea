"""Time a training step of an MLPerf task's twin, or write its made-up rows for tinyc."""

import json
from pathlib import Path

import torch
from safetensors.torch import save_file
from torch import nn

from mlperf_twins import TASKS, twin_of
from timing import make_parser, report


def main() -> None:
    parser = make_parser(__doc__, TASKS)
    parser.add_argument("--settings", type=json.loads, required=True, help="as mlperf prints them")
    parser.add_argument("--channels-last", action="store_true")
    parser.add_argument("--write-rows", type=Path)
    options = parser.parse_args()
    torch.manual_seed(0)
    twin = twin_of(options.model, options.settings)
    rows = twin.rows()
    if options.write_rows:
        save_file(rows, options.write_rows)
        return
    if options.channels_last:
        nn.utils.convert_conv2d_weight_memory_format(twin.net, torch.channels_last)
        nn.utils.convert_conv3d_weight_memory_format(twin.net, torch.channels_last_3d)
    # As tinyc-run bench does, so that made-up rows do not make the weights diverge.
    for optimizer in twin.optimizers:
        optimizer.param_groups[0]["lr"] *= 0.001
    report(lambda: twin.step(rows), f"PyTorch {torch.__version__}", options.seconds, warm_up=0)


if __name__ == "__main__":
    main()
