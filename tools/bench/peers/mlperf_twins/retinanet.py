import torch
from torchvision.models.detection import RetinaNet
from torchvision.models.detection.anchor_utils import AnchorGenerator
from torchvision.ops.feature_pyramid_network import LastLevelP6P7

from .detection import ASPECTS, as_lists, backbone, scenes, with_total
from .twin import Settings, Twin, uniform


def make(s: Settings) -> Twin:
    sizes = [
        tuple(int((s["smallest_anchor"] << level) * 2 ** (third / 3)) for third in range(3))
        for level in range(5)
    ]
    net = RetinaNet(
        backbone(s, 2, LastLevelP6P7(s["channels"], s["channels"])),
        s["classes"],
        anchor_generator=AnchorGenerator(sizes, [ASPECTS] * 5),
        fixed_size=(s["width"], s["height"]),
        _skip_resize=True,
    )
    return Twin(
        net,
        losses=lambda rows: with_total(net(*as_lists(rows))),
        rows=lambda: scenes(s, first_class=0),
        draws=lambda: uniform(s["batch"], mirror=(1, 1)),
        optimizers=[torch.optim.Adam(net.parameters(), s["lr"], fused=True)],
    )
