"""torchvision's ops on boxes."""

import numpy as np

from conformance.case import integers, joined, node, op_case


def boxes(*shape, reach=20):
    """In quarters, so that every precision agrees on which overlap and which are outside."""
    draws = np.random.default_rng(shape)
    corners = draws.integers(-reach, 3 * reach, (*shape, 2))
    return np.concatenate([corners, corners + draws.integers(1, 3 * reach, (*shape, 2))], -1) / 4


def fixed(name, values):
    return node("constant", name, value=np.asarray(values).tolist())


def overlaps():
    for name, first, second in [("iou", [7], [19]), ("iou_batched", [2, 3], [2, 5])]:
        operands = [{"is": (boxes(*first) + 0.1).tolist()}, {"is": boxes(*second).tolist()}]
        yield op_case(name, operands, node("box_iou", None, ["a", "b"]))
    for name, shape, options in [
        ("all", [40], {}),
        ("first_few", [2, 150], {"top_k": 9}),
        ("categories", [3, 37], {"idxs": "kinds"}),
        ("padded", [2, 21], {"mask": "exists"}),
    ]:
        yield op_case(
            f"nms_{name}",
            [shape, shape],
            fixed("boxes", boxes(*shape)),
            integers("kinds", (np.indices(shape).sum(0) % 3).tolist()),
            node("gt", "exists", ["b", 0]),
            node("nms", "kept", ["boxes", "a"], iou_threshold=0.31, **options),
            node("gather", "scores", ["a", "kept.indices"], dim=-1),
            *joined("scores", "kept.indices", "kept.mask"),
        )


def regions():
    listed = np.concatenate([[[1], [0], [1], [1], [0], [0]], boxes(6)], 1)
    listed[0, 1:], listed[1, 1:] = [-30, -20, 45, 60], [3, 2, 3, 2]
    for form, where in [("list", listed), ("rows", boxes(2, 5))]:
        for ratio, aligned in [(2, False), (3, True), (-1, False), (-1, True)]:
            options = {"sampling_ratio": ratio, "aligned": aligned, "spatial_scale": 0.7}
            pooled = node("roi_align", None, ["a", "boxes"], output_size=[3, 2], **options)
            yield op_case(
                f"roi_align_{form}_{ratio}_{aligned}",
                [[2, 19, 9, 11]],
                fixed("boxes", where),
                pooled,
            )
    options = {"output_size": 3, "spatial_scale": 0.5, "canonical_scale": 14, "canonical_level": 2}
    yield op_case(
        "roi_align_pyramid",
        [[2, 5, 16, 24], [2, 5, 8, 12], [2, 5, 4, 6]],
        fixed("boxes", boxes(2, 12, reach=60)),
        node("multi_scale_roi_align", None, ["a", "b", "c", "boxes"], **options),
    )


def focal_losses():
    for name, options in [("", {}), ("_plain", {"alpha": -1, "gamma": 1.5, "reduction": "mean"})]:
        loss = node("sigmoid_focal_loss", None, ["a", "_"], **options)
        yield op_case(f"focal{name}", [[5, 21], [5, 21]], node("sigmoid", None, "b"), loss)


def cases():
    for group in (overlaps, regions, focal_losses):
        yield from group()
