"""The sample model files in PyTorch: the same layers, optimizer and batch."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from workload import Workload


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


TWINS = {make.__name__: make for make in (mlp, mnist, cifar, resnet50, gpt)}
