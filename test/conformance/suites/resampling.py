"""Adaptive pooling, interpolation and grid sampling."""

from conformance.case import node, op_case

SHAPES = {1: [2, 3, 11], 2: [2, 3, 7, 10], 3: [1, 2, 5, 4, 7]}


def adaptive():
    for kind in ("max", "avg"):
        for rank, size in [(1, 4), (2, [3, 13]), (2, 1), (2, [7, 5]), (3, [2, 2, 3])]:
            op = f"adaptive_{kind}_pool{rank}d"
            yield op_case(
                f"{op}_{size}".replace(" ", ""), [SHAPES[rank]], node(op, output_size=size)
            )


def interpolation():
    linear_modes = [("linear", 1), ("bilinear", 2), ("bicubic", 2), ("trilinear", 3)]
    for mode, rank in [
        ("nearest", 1),
        ("nearest", 3),
        ("nearest-exact", 2),
        ("area", 2),
        *linear_modes,
    ]:
        targets = {
            "sized": {"size": [17, 3, 9][:rank]},
            "scaled": {"scale_factor": 1.7},
            "doubled": {"scale_factor": 2},
        }
        if (mode, rank) in linear_modes:
            targets["aligned"] = {"size": [4, 13, 1][:rank], "align_corners": True}
        if mode in ("bilinear", "bicubic"):
            targets["antialiased"] = {"size": [3, 14], "antialias": True}
        for name, options in targets.items():
            yield op_case(
                f"interpolate_{mode}{rank}d_{name}",
                [SHAPES[rank]],
                node("interpolate", mode=mode, **options),
            )


def grids():
    for mode in ("bilinear", "nearest", "bicubic"):
        for padding, aligned in [
            ("zeros", False),
            ("border", True),
            ("reflection", False),
            ("reflection", True),
        ]:
            options = {"mode": mode, "padding_mode": padding, "align_corners": aligned}
            sampled = node("grid_sample", None, ["a", "b"], **options)
            yield op_case(f"grid_{mode}_{padding}_{aligned}", [SHAPES[2], [2, 5, 6, 2]], sampled)
    yield op_case(
        "grid_volume", [SHAPES[3], [1, 3, 4, 5, 3]], node("grid_sample", None, ["a", "b"])
    )


def cases():
    for group in (adaptive, interpolation, grids):
        yield from group()
