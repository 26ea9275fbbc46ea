"""The layers of `nets` at sizes that leave remainders in every tile, block and task."""

from conformance.case import FLATTEN, RELU, conv, linear, net_case, node, weighted_mean

TANH = node("tanh")


def perceptrons():
    for batch, sizes in [
        (3, [1, 1]),
        (13, [5, 17, 3]),
        (48, [257, 95, 33]),
        (130, [1031, 260]),
        (7, [2048, 1024]),
    ]:
        hidden = [
            item for i, size in enumerate(sizes[1:]) for item in (linear(f"l{i}", size), TANH)
        ]
        name = "linear_" + "_".join(map(str, sizes))
        yield weighted_mean(name, [batch, sizes[0]], [batch, sizes[-1]], *hidden)


def convolutions():
    """Two layers each, so that the second needs the gradient of its input too."""
    for name, shape, channels, attributes in [
        ("thin", [5, 1, 13, 9], 3, {"kernel": 4}),
        ("pointwise", [9, 33, 5, 7], 47, {"kernel": 1}),
        ("3x3_valid", [7, 17, 15, 12], 19, {"kernel": 3}),
        ("3x3_padded", [10, 32, 13, 13], 48, {"kernel": 3, "padding": 1}),
        ("3x3_full", [3, 16, 6, 5], 16, {"kernel": 3, "padding": 2}),
        ("3x3_one_pixel", [6, 64, 1, 1], 64, {"kernel": 3, "padding": 1}),
        ("3x3_deep", [4, 200, 4, 4], 136, {"kernel": 3, "padding": 1}),
        ("3x3_stride", [6, 24, 17, 18], 40, {"kernel": 3, "stride": 2, "padding": 1}),
        ("5x5_valid", [5, 18, 19, 14], 35, {"kernel": 5}),
        ("5x5_padded", [4, 32, 11, 11], 32, {"kernel": 5, "padding": 2}),
        ("3x5", [3, 16, 10, 11], 24, {"kernel": [3, 5], "padding": [0, 2]}),
        ("7x7_stride", [3, 3, 45, 38], 20, {"kernel": 7, "stride": 3, "padding": 3}),
        ("stride_past_kernel", [4, 6, 23, 23], 9, {"kernel": 2, "stride": 3}),
        ("padding_past_kernel", [2, 4, 3, 3], 5, {"kernel": 2, "padding": 3}),
    ]:
        first, second = (conv(layer, channels, **attributes) for layer in ("c1", "c2"))
        yield weighted_mean(
            f"conv_{name}", shape, [shape[0], 10], first, TANH, second, FLATTEN, linear("out", 10)
        )


def convnets():
    norm = node("batch_norm", "bn")
    for name, middle in {
        "norm_relu_pool": [norm, RELU, node("max_pool2d", kernel_size=2)],
        "relu_norm_pool3": [RELU, norm, node("max_pool2d", kernel_size=3)],
        "overlapping_pool_norm": [node("max_pool2d", kernel_size=3, stride=2, padding=1), norm],
        "residual": [conv("skipped", 20, 3, padding=1), norm, node("add", None, ["_", "c1"]), RELU],
    }.items():
        last = [conv("c2", 33, 3), RELU, FLATTEN, linear("out", 10)]
        yield net_case(name, [9, 3, 17, 15], conv("c1", 20, 3), *middle, *last)


def cases():
    for group in (perceptrons, convolutions, convnets):
        yield from group()
