"""Time a training step of a sample in PyTorch: the same layers, optimizer and batch."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from timing import make_parser, report

STEPS_PER_WAIT = 20


@dataclass
class Workload:
    net: nn.Module
    inputs: Tensor
    labels: Tensor
    optimizer: Callable[..., torch.optim.Optimizer]
    options: dict[str, Any] = field(default_factory=dict)


def mlp() -> Workload:
    net = nn.Sequential(nn.Flatten(), nn.Linear(784, 128), nn.ReLU(), nn.Linear(128, 10))
    return Workload(net, torch.rand(32, 1, 28, 28), torch.randint(10, (32,)), torch.optim.SGD)


def mnist() -> Workload:
    def stage(inputs: int, width: int, kernel: int) -> list[nn.Module]:
        first, second = nn.Conv2d(inputs, width, kernel), nn.Conv2d(width, width, kernel)
        return [first, nn.ReLU(), second, nn.ReLU(), nn.BatchNorm2d(width), nn.MaxPool2d(2)]

    net = nn.Sequential(*stage(1, 32, 5), *stage(32, 64, 3), nn.Flatten(), nn.Linear(576, 10))
    return Workload(net, torch.rand(512, 1, 28, 28), torch.randint(10, (512,)), torch.optim.Adam)


class ConvGroup(nn.Module):
    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(inputs, width, 3, padding=1, bias=False)
        self.conv2 = nn.Conv2d(width, width, 3, padding=1, bias=False)
        self.norm1 = nn.BatchNorm2d(width, eps=1e-12, track_running_stats=False)
        self.norm2 = nn.BatchNorm2d(width, eps=1e-12, track_running_stats=False)
        self.norm1.weight.requires_grad = self.norm2.weight.requires_grad = False

    def forward(self, x: Tensor) -> Tensor:
        x = F.gelu(self.norm1(F.max_pool2d(self.conv1(x), 2)), approximate="tanh")
        return x + F.gelu(self.norm2(self.conv2(x)), approximate="tanh")


def cifar() -> Workload:
    net = nn.Sequential(
        nn.Conv2d(3, 12, 2, bias=False).requires_grad_(False),
        nn.ZeroPad2d((1, 0, 0, 1)),
        nn.Conv2d(12, 32, 1, bias=False),
        nn.GELU("tanh"),
        ConvGroup(32, 64),
        ConvGroup(64, 256),
        ConvGroup(256, 512),
        nn.AdaptiveMaxPool2d(1),
        nn.Flatten(),
        nn.Linear(512, 10, bias=False),
    )
    images, labels = torch.randn(128, 3, 32, 32), torch.randint(10, (128,))
    options = {"momentum": 0.85, "nesterov": True, "weight_decay": 1e-3}
    return Workload(net, images, labels, torch.optim.SGD, options)


def resnet50() -> Workload:
    import torchvision  # only here, so that it does not count towards the others' memory

    images, labels = torch.randn(16, 3, 224, 224), torch.randint(1000, (16,))
    options = {"momentum": 0.9, "weight_decay": 2e-4}
    return Workload(torchvision.models.resnet50(), images, labels, torch.optim.SGD, options)


class Block(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.ln1, self.ln2 = nn.LayerNorm(width), nn.LayerNorm(width)
        self.qkv, self.proj = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.up, self.down = nn.Linear(width, 4 * width), nn.Linear(4 * width, width)

    def forward(self, x: Tensor) -> Tensor:
        q, k, v = self.qkv(self.ln1(x)).unflatten(-1, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        attended = F.scaled_dot_product_attention(q, k, v, is_causal=True)
        x = x + self.proj(attended.transpose(1, 2).flatten(2))
        result: Tensor = x + self.down(F.gelu(self.up(self.ln2(x)), approximate="tanh"))
        return result


class Gpt(nn.Module):
    def __init__(self, vocab: int, context: int, width: int, heads: int, layers: int) -> None:
        super().__init__()
        self.wte, self.wpe = nn.Embedding(vocab, width), nn.Parameter(torch.zeros(context, width))
        self.h = nn.Sequential(*(Block(width, heads) for _ in range(layers)))
        self.ln, self.head = nn.LayerNorm(width), nn.Linear(width, vocab, bias=False)

    def forward(self, tokens: Tensor) -> Tensor:
        scores: Tensor = self.head(self.ln(self.h(self.wte(tokens) + self.wpe)))
        return scores.flatten(0, 1)


def gpt() -> Workload:
    net = Gpt(vocab=256, context=128, width=256, heads=4, layers=4)
    tokens, targets = torch.randint(256, (16, 128)), torch.randint(256, (16 * 128,))
    return Workload(net, tokens, targets, torch.optim.AdamW)


WORKLOADS = {make.__name__: make for make in (mlp, mnist, cifar, resnet50, gpt)}


def time_training(work: Workload, mode: str, seconds: float, device: str, precision: str) -> None:
    net, inputs, labels = work.net.to(device), work.inputs.to(device), work.labels.to(device)
    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = precision != "f32"
    torch.backends.cudnn.benchmark = True
    if mode != "eager" and any(isinstance(layer, nn.Conv2d) for layer in net.modules()):
        nn.utils.convert_conv2d_weight_memory_format(net, torch.channels_last)
        inputs = inputs.to(memory_format=torch.channels_last)
    trained = [parameter for parameter in net.parameters() if parameter.requires_grad]
    optimizer = work.optimizer(trained, lr=1e-3, fused=True, **work.options)

    def loss_of(inputs: Tensor, labels: Tensor) -> Tensor:
        return F.cross_entropy(net(inputs), labels)

    if precision == "bf16":
        loss_of = torch.autocast(device, torch.bfloat16)(loss_of)
    forward = torch.compile(loss_of) if mode == "compile" else loss_of

    def step() -> None:
        optimizer.zero_grad()
        torch.autograd.backward(forward(inputs, labels))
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
    options = parser.parse_args()
    torch.set_num_threads(options.threads)
    work = WORKLOADS[options.model]()
    if options.mode == "predict":
        time_prediction(work, options.seconds)
    else:
        time_training(work, options.mode, options.seconds, options.device, options.precision)


if __name__ == "__main__":
    main()
