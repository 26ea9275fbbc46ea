"""Time a training step of a sample or a family's network in PyTorch."""

import json

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from families import FAMILIES
from samples import sample
from timing import make_parser, report
from twins import TWINS
from workload import Workload

STEPS_PER_WAIT = 20
WORKLOADS = TWINS | FAMILIES
CHANNELS_LAST = {4: torch.channels_last, 5: torch.channels_last_3d}


def time_training(work: Workload, mode: str, seconds: float, device: str, precision: str) -> None:
    net, inputs, labels = work.net.to(device), work.inputs.to(device), work.labels.to(device)
    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = precision != "f32"
    torch.backends.cudnn.benchmark = True
    if mode != "eager" and (layout := CHANNELS_LAST.get(inputs.dim())):
        nn.utils.convert_conv2d_weight_memory_format(net, layout)
        nn.utils.convert_conv3d_weight_memory_format(net, layout)
        inputs = inputs.to(memory_format=layout)
    optimizer = work.make_optimizer(fused=True)

    def loss_of(inputs: Tensor, labels: Tensor) -> Tensor:
        return F.cross_entropy(net(inputs), labels, label_smoothing=work.label_smoothing)

    if precision == "bf16":
        loss_of = torch.autocast(device, torch.bfloat16)(loss_of)
    # On a GPU, that mode replays CUDA graphs, as tinyc does.
    compile_mode = "reduce-overhead" if device == "cuda" else "default"
    forward = torch.compile(loss_of, mode=compile_mode) if mode == "compile" else loss_of

    def step() -> None:
        optimizer.zero_grad()
        torch.autograd.backward(forward(inputs, labels))
        if work.clip_norm:
            nn.utils.clip_grad_norm_(net.parameters(), work.clip_norm)
        optimizer.step()

    if device == "cpu":
        report(step, f"PyTorch {torch.__version__}", seconds)
        return

    # Waiting after every step would keep the host from running ahead of the GPU.
    def steps() -> None:
        for _ in range(STEPS_PER_WAIT):
            step()
        torch.cuda.synchronize()

    version = f"PyTorch {torch.__version__} on {torch.cuda.get_device_name()}"
    report(steps, version, seconds, steps=STEPS_PER_WAIT)


@torch.inference_mode()
def time_prediction(work: Workload, seconds: float) -> None:
    net, row, calls = work.net.eval(), work.inputs[:1], 1000

    def predict() -> None:
        for _ in range(calls):
            net(row)

    report(predict, f"PyTorch {torch.__version__}", seconds, steps=calls)


def main() -> None:
    parser = make_parser(__doc__, WORKLOADS)
    modes = ["eager", "channels-last", "compile", "predict"]
    parser.add_argument("--mode", choices=modes, default="eager", help="predict times one row")
    parser.add_argument("--threads", type=int, default=torch.get_num_threads())
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu", help="for training")
    parser.add_argument("--precision", choices=["f32", "tf32", "bf16"], default="f32")
    parser.add_argument("--sizes", type=json.loads, help="of a sample, with its whole recipe")
    options = parser.parse_args()
    torch.set_num_threads(options.threads)
    work = sample(options.model, **options.sizes) if options.sizes else WORKLOADS[options.model]()
    if options.mode == "predict":
        time_prediction(work, options.seconds)
    else:
        time_training(work, options.mode, options.seconds, options.device, options.precision)


if __name__ == "__main__":
    main()
