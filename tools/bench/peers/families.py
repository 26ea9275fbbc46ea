"""One network of each family that people train. tinyc imports the module that PyTorch runs."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from twins import Block, Gpt
from workload import Workload


class Adapted(nn.Module):
    """A frozen layer with a trained update of low rank."""

    def __init__(self, base: nn.Linear, rank: int) -> None:
        super().__init__()
        self.base = base
        self.down = nn.Linear(base.in_features, rank, bias=False)
        self.up = nn.Linear(rank, base.out_features, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        result: Tensor = self.base(x) + self.up(self.down(x))
        return result


def language_model(net: Gpt, batch: int) -> Workload:
    tokens, targets = torch.randint(net.head.out_features, (2, batch, len(net.wpe)))
    return Workload(net, tokens, targets.flatten(), torch.optim.AdamW)


def lora() -> Workload:
    net = Gpt(vocab=16384, context=128, width=768, heads=12, layers=3).requires_grad_(False)
    for block in net.h:
        assert isinstance(block, Block)
        block.add_module("qkv", Adapted(block.qkv, rank=8))
    return language_model(net, batch=2)


def long_attention() -> Workload:
    return language_model(Gpt(vocab=256, context=2048, width=256, heads=4, layers=2), batch=1)


class Bert(nn.Module):
    def __init__(self, vocab: int, length: int, width: int, heads: int, layers: int) -> None:
        super().__init__()
        self.words = nn.Embedding(vocab, width)
        self.places = nn.Parameter(torch.zeros(length, width))
        layer = nn.TransformerEncoderLayer(width, heads, 4 * width, 0.1, "gelu", batch_first=True)
        self.encoder = nn.TransformerEncoder(layer, layers, enable_nested_tensor=False)
        self.head = nn.Linear(width, 2)

    def forward(self, tokens: Tensor) -> Tensor:
        states = self.encoder(self.words(tokens) + self.places, src_key_padding_mask=tokens == 0)
        scores: Tensor = self.head(states[:, 0])
        return scores


def bert() -> Workload:
    net = Bert(vocab=8192, length=128, width=384, heads=6, layers=4)
    tokens = torch.randint(1, 8192, (8, 128)) * (torch.arange(128) < torch.randint(64, 129, (8, 1)))
    return Workload(net, tokens, torch.randint(2, (8,)), torch.optim.AdamW)


class Lstm(nn.Module):
    def __init__(self, features: int, width: int) -> None:
        super().__init__()
        self.lstm, self.head = nn.LSTM(features, width, batch_first=True), nn.Linear(width, 10)

    def forward(self, x: Tensor) -> Tensor:
        scores: Tensor = self.head(self.lstm(x)[0][:, -1])
        return scores


def classifier(net: nn.Module, *shape: int) -> Workload:
    return Workload(net, torch.randn(shape), torch.randint(10, shape[:1]), torch.optim.AdamW)


def lstm() -> Workload:
    return classifier(Lstm(features=128, width=256), 32, 100, 128)


def embedding() -> Workload:
    rows, fields, width = 1_000_000, 16, 32
    table = nn.Embedding(rows, width, sparse=True)
    net = nn.Sequential(
        table, nn.Flatten(), nn.Linear(fields * width, 64), nn.ReLU(), nn.Linear(64, 2)
    )
    indices, labels = torch.randint(rows, (256, fields)), torch.randint(2, (256,))
    return Workload(net, indices, labels, torch.optim.SGD, {"fused": False})


def wide_mlp() -> Workload:
    hidden = [layer for _ in range(3) for layer in (nn.Linear(256, 256), nn.ReLU())]
    return classifier(nn.Sequential(*hidden, nn.Linear(256, 10)), 256, 256)


def from_torchvision(name: str, batch: int, size: int, **options: object) -> Workload:
    import torchvision  # only here, so that it does not count towards the others' memory

    net = getattr(torchvision.models, name)(num_classes=10, **options)
    return classifier(net, batch, 3, size, size)


def vit() -> Workload:
    sizes = {"patch_size": 16, "num_layers": 6, "num_heads": 3, "hidden_dim": 192, "mlp_dim": 768}
    return from_torchvision("VisionTransformer", 8, 224, image_size=224, **sizes)


def resnext() -> Workload:
    return from_torchvision("resnext50_32x4d", 8, 96)


def convnext() -> Workload:
    return from_torchvision("convnext_tiny", 8, 96)


def mobilenet() -> Workload:
    return from_torchvision("mobilenet_v2", 16, 128)


def small_batch() -> Workload:
    return from_torchvision("resnet18", 2, 224)


class UNet(nn.Module):
    """One level, around the levels below it."""

    def __init__(self, rank: int, inputs: int, width: int, depth: int) -> None:
        super().__init__()
        conv, norm, pool, grow = (
            getattr(nn, f"{name}{rank}d")
            for name in ("Conv", "BatchNorm", "MaxPool", "ConvTranspose")
        )

        def stage(inputs: int) -> nn.Module:
            convs = (conv(each, width, 3, padding=1, bias=False) for each in (inputs, width))
            return nn.Sequential(*(nn.Sequential(each, norm(width), nn.ReLU()) for each in convs))

        self.down, self.below = stage(inputs), None
        if depth:
            inner = UNet(rank, width, 2 * width, depth - 1)
            self.below = nn.Sequential(pool(2), inner, grow(2 * width, width, 2, stride=2))
            self.up = stage(2 * width)

    def forward(self, x: Tensor) -> Tensor:
        x = self.down(x)
        result: Tensor = self.up(torch.cat([x, self.below(x)], 1)) if self.below else x
        return result


def unet2d() -> Workload:
    net = nn.Sequential(UNet(2, 3, 32, depth=3), nn.Conv2d(32, 4, 1))
    pictures, masks = torch.randn(4, 3, 96, 96), torch.randint(4, (4, 96, 96))
    return Workload(net, pictures, masks, torch.optim.AdamW)


def unet3d() -> Workload:
    net = nn.Sequential(UNet(3, 1, 16, depth=2), nn.Conv3d(16, 3, 1))
    volumes, masks = torch.randn(2, 1, 32, 32, 32), torch.randint(3, (2, 32, 32, 32))
    return Workload(net, volumes, masks, torch.optim.AdamW)


def transposed() -> Workload:
    def stage(inputs: int, width: int, stride: int) -> nn.Module:
        grow = nn.ConvTranspose2d(inputs, width, 4, stride, stride - 1, bias=False)
        return nn.Sequential(grow, nn.BatchNorm2d(width), nn.ReLU())

    stages = stage(100, 256, 1), stage(256, 128, 2), stage(128, 64, 2)
    net = nn.Sequential(*stages, nn.ConvTranspose2d(64, 3, 4, 2, 1))
    codes, masks = torch.randn(64, 100, 1, 1), torch.randint(3, (64, 32, 32))
    return Workload(net, codes, masks, torch.optim.Adam)


class Gated(nn.Module):
    def __init__(self, width: int, dilation: int) -> None:
        super().__init__()
        self.reach = 2 * dilation
        self.conv = nn.Conv1d(width, 2 * width, 3, dilation=dilation)
        self.mix = nn.Conv1d(width, width, 1)

    def forward(self, x: Tensor) -> Tensor:
        signal, gate = self.conv(F.pad(x, (self.reach, 0))).chunk(2, 1)
        result: Tensor = x + self.mix(signal.tanh() * gate.sigmoid())
        return result


def dilated() -> Workload:
    blocks = (Gated(64, 2**level) for level in range(8))
    net = nn.Sequential(nn.Conv1d(1, 64, 1), *blocks, nn.Conv1d(64, 32, 1))
    return Workload(net, torch.randn(4, 1, 2048), torch.randint(32, (4, 2048)), torch.optim.Adam)


FAMILIES = {
    make.__name__: make
    for make in (
        *(lora, long_attention, vit, bert, lstm, embedding, wide_mlp),
        *(resnext, convnext, mobilenet, small_batch, unet2d, unet3d, transposed, dilated),
    )
}
