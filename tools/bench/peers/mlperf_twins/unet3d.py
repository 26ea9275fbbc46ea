from collections import OrderedDict
from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from .twin import Settings, Tensors, Twin, uniform


def stage(inputs: int, width: int, stride: int) -> nn.Module:
    layers: OrderedDict[str, nn.Module] = OrderedDict()
    for part, (channels, step) in enumerate([(inputs, stride), (width, 1)], 1):
        layers[f"conv{part}"] = nn.Conv3d(channels, width, 3, step, 1, bias=False)
        layers[f"norm{part}"] = nn.InstanceNorm3d(width, affine=True)
        layers[f"relu{part}"] = nn.ReLU(inplace=True)
    return nn.Sequential(layers)


class UNet3d(nn.Module):
    def __init__(self, widths: list[int], classes: int) -> None:
        super().__init__()
        pairs = list(pairwise(widths))
        self.down = nn.ModuleList([stage(1, widths[0], 1), *(stage(a, b, 2) for a, b in pairs)])
        self.grow = nn.ModuleList(nn.ConvTranspose3d(b, a, 2, 2) for a, b in pairs)
        self.up = nn.ModuleList(stage(2 * a, a, 1) for a, _ in pairs)
        self.output = nn.Conv3d(widths[0], classes, 1)

    def forward(self, x: Tensor) -> Tensor:
        skips = [x := down(x) for down in self.down]
        for level in reversed(range(len(self.up))):
            x = self.up[level](torch.cat([self.grow[level](x), skips[level]], 1))
        logits: Tensor = self.output(x)
        return logits


def augment(row: Tensors, window: int) -> tuple[Tensor, Tensor]:
    image, label, chances = row["image"], row["label"], row["draws.chances"]
    crop = []
    for axis, (share, extent) in enumerate(zip(row["draws.crop"], row["extent"], strict=True)):
        room = max(int(extent) - window, 0)
        start = int(share * (room + 1))
        if chances[0] < 0.4:
            organ = (label > 0).sum([other for other in range(3) if other != axis]).cumsum(0)
            start = int(torch.searchsorted(organ, share * organ[-1])) - window // 2
        start = min(max(start, 0), room)
        crop.append(slice(start, start + window))
    flipped = [axis for axis in range(3) if row["draws.flip"][axis] < 1 / 3]
    image, label = image[*crop].flip(flipped), label[*crop].flip(flipped)
    if chances[1] < 0.1:
        image = image * (0.7 + 0.6 * chances[2])
    if chances[3] < 0.1:
        image = image + chances[3] * row["draws.noise"][0]
    return image[None], label.long()


def make(s: Settings) -> Twin:
    batch, window, classes = s["batch"], s["window"], s["classes"]
    volume = (s["depth"], s["height"], s["width"])
    net = UNet3d([s["filters"] * min(2**level, 10) for level in range(s["levels"])], classes)

    def losses(rows: Tensors) -> Tensors:
        crops = [augment({name: x[i] for name, x in rows.items()}, window) for i in range(batch)]
        images, labels = map(torch.stack, zip(*crops, strict=True))
        logits = net(images)
        guessed, actual = logits.softmax(1)[:, 1:], F.one_hot(labels, classes).movedim(-1, 1)[:, 1:]
        shared, total = ((x.sum((2, 3, 4))) for x in (guessed * actual, guessed + actual))
        dice_loss = 1 - ((2 * shared + 1e-6) / (total + 1e-6)).mean()
        entropy = F.cross_entropy(logits, labels)
        return {"loss": (dice_loss + entropy) / 2, "dice_loss": dice_loss, "cross_entropy": entropy}

    def rows() -> Tensors:
        return {
            "image": torch.randn(batch, *volume),
            "label": torch.randint(classes, (batch, *volume), dtype=torch.uint8),
            "extent": torch.tensor(volume) - torch.randint(3, (batch, 3)),
        }

    def draws() -> Tensors:
        noise = {"draws.noise": torch.randn(batch, 1, window, window, window)}
        return uniform(batch, crop=(3,), flip=(3,), chances=(4,)) | noise

    optimizer = torch.optim.SGD(net.parameters(), s["lr"], momentum=0.9, nesterov=True, fused=True)
    return Twin(net, losses, rows, draws, [optimizer])
