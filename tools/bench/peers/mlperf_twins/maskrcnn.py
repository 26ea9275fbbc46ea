import math
from collections.abc import Iterable
from functools import partial

import torch
from torch import Tensor
from torchvision.models.detection import faster_rcnn, mask_rcnn
from torchvision.models.detection.anchor_utils import AnchorGenerator

from .detection import ASPECTS, as_lists, backbone, scenes, with_total
from .twin import Settings, Tensors, Twin, uniform


def highest(draws: Tensor, among: Tensor, count: int) -> Tensor:
    places = draws.where(among, -1).topk(min(count, int(among.sum()))).indices
    return torch.zeros_like(among).index_fill(0, places, True)


def sample(
    draws: Iterable[Tensor], size: int, most_positives: int, labels: list[Tensor]
) -> tuple[list[Tensor], list[Tensor]]:
    """In place of torchvision's sampler, which makes its own draws."""
    positives, negatives = [], []
    for order, own in zip(draws, labels, strict=True):
        positives.append(highest(order, own >= 1, most_positives))
        negatives.append(highest(order, own == 0, size - int(positives[-1].sum())))
    return positives, negatives


def make(s: Settings) -> Twin:
    batch, channels, height, width = s["batch"], s["channels"], s["height"], s["width"]
    sizes = [(s["smallest_anchor"] << level,) for level in range(5)]
    net = mask_rcnn.MaskRCNN(
        backbone(s, 1),
        rpn_anchor_generator=AnchorGenerator(sizes, [ASPECTS] * 5),
        rpn_pre_nms_top_n_train=s["proposals"],
        rpn_post_nms_top_n_train=s["proposals"],
        rpn_pre_nms_top_n_test=s["eval_proposals"],
        rpn_post_nms_top_n_test=s["eval_proposals"],
        box_head=faster_rcnn.TwoMLPHead(49 * channels, s["hidden"]),
        box_predictor=faster_rcnn.FastRCNNPredictor(s["hidden"], s["classes"]),
        box_detections_per_img=s["detections"],
        mask_head=mask_rcnn.MaskRCNNHeads(channels, [channels] * 4, 1),
        mask_predictor=mask_rcnn.MaskRCNNPredictor(channels, channels, s["classes"]),
        fixed_size=(s["width"], s["height"]),
        _skip_resize=True,
    )
    anchors = [
        3 * math.ceil(height / 2**level) * math.ceil(width / 2**level) for level in range(2, 7)
    ]
    proposals = min(s["proposals"], sum(anchors))

    def losses(rows: Tensors) -> Tensors:
        def sample_regions(labels: list[Tensor]) -> tuple[list[Tensor], list[Tensor]]:
            # The sample pads the proposals and the objects apart.
            counts = (rows["labels"] >= 0).sum(1)
            draws = [
                torch.cat([order[: len(own) - count], order[proposals:][:count]])
                for order, own, count in zip(rows["draws.regions"], labels, counts, strict=True)
            ]
            return sample(draws, s["regions"], s["regions"] // 4, labels)

        net.rpn.fg_bg_sampler = partial(sample, rows["draws.anchors"], 256, 128)
        net.roi_heads.fg_bg_sampler = sample_regions
        return with_total(net(*as_lists(rows)))

    def rows() -> Tensors:
        """Each object is the ellipse in its box."""
        made, layers = scenes(s, first_class=1), s["most_layers"]
        instances = torch.zeros(batch, layers, height, width, dtype=torch.uint8)
        for row, number in (made["labels"] >= 0).nonzero():
            x1, y1, x2, y2 = made["boxes"][row, number]
            across = (2 * torch.arange(width) - x1 - x2) / (x2 - x1)
            down = (2 * torch.arange(height)[:, None] - y1 - y2) / (y2 - y1)
            instances[row, number % layers][across**2 + down**2 < 1] = number + 1
        return made | {"instances": instances}

    def draws() -> Tensors:
        return uniform(
            batch, mirror=(1, 1), anchors=(sum(anchors),), regions=(proposals + s["most_objects"],)
        )

    optimizer = torch.optim.SGD(
        net.parameters(), s["lr"], momentum=0.9, weight_decay=1e-4, fused=True
    )
    return Twin(net, losses, rows, draws, [optimizer])
