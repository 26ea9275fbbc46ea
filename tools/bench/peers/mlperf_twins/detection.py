"""What the twins of both detectors share."""

from typing import Any

import torch
import torchvision
from torch import Tensor, nn
from torchvision.models.detection.backbone_utils import BackboneWithFPN
from torchvision.ops import FrozenBatchNorm2d

from .twin import Settings, Tensors

#: A picture of COCO or Open Images has about so many.
USUAL_OBJECTS = 8
ASPECTS = (0.5, 1.0, 2.0)


def backbone(s: Settings, first_stage: int, extra_blocks: nn.Module | None = None) -> Any:
    name = "resnext50_32x4d" if s.get("groups", 1) > 1 else f"resnet{s['resnet']}"
    body = torchvision.models.get_model(name, norm_layer=FrozenBatchNorm2d)
    body.conv1.requires_grad_(False)
    body.layer1.requires_grad_(False)
    stages = range(first_stage, 5)
    for block in [block for stage in range(1, 5) for block in getattr(body, f"layer{stage}")]:
        getattr(block, "bn3", block.bn2).weight.fill_(0.25)
    taken = {f"layer{stage}": str(stage - first_stage) for stage in stages}
    widths = [body.inplanes >> (4 - stage) for stage in stages]
    return BackboneWithFPN(body, taken, widths, s["channels"], extra_blocks)


def scenes(s: Settings, first_class: int) -> Tensors:
    batch, most, canvas = s["batch"], s["most_objects"], torch.tensor([s["width"], s["height"]])
    sizes = (canvas * (0.1 + 0.4 * torch.rand(batch, most, 2))).round()
    corners = ((canvas - sizes) * torch.rand(batch, most, 2)).round()
    exists = torch.arange(most) < min(USUAL_OBJECTS, most) - torch.arange(batch)[:, None] % 2
    return {
        "image": torch.randint(256, (batch, s["height"], s["width"], 3), dtype=torch.uint8),
        "boxes": torch.cat([corners, corners + sizes], 2) * exists[..., None],
        "labels": torch.randint(first_class, s["classes"], (batch, most)).where(exists, -1),
    }


def as_lists(rows: Tensors) -> tuple[list[Tensor], list[Tensors]]:
    """The pictures and targets, mirrored as the draws say."""
    pictures, targets = [], []
    for row, labels in enumerate(rows["labels"]):
        picture, exists = rows["image"][row].permute(2, 0, 1) / 255, labels >= 0
        target = {"boxes": rows["boxes"][row, exists], "labels": labels[exists]}
        if "instances" in rows:
            numbers = exists.nonzero()[:, :, None, None] + 1
            target["masks"] = (rows["instances"][row] == numbers).any(1).byte()
        if rows["draws.mirror"][row] < 0.5:
            picture = picture.flip(2)
            target["boxes"][:, [0, 2]] = picture.shape[2] - target["boxes"][:, [2, 0]]
            target |= {"masks": target["masks"].flip(2)} if "masks" in target else {}
        pictures.append(picture)
        targets.append(target)
    return pictures, targets


def with_total(parts: Tensors) -> Tensors:
    return parts | {"loss": torch.stack([*parts.values()]).sum()}
