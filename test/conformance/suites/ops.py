"""Every deterministic op of the format, with its gradient."""

from conformance.case import conv, linear, node, op_case

INDEX = node("constant", "i", value=[4, 0, 4, 2, 4], dtype="i64")


def elementwise():
    functions = "neg abs square exp expm1 sin cos tanh sigmoid erf floor sign".split()
    for name in [*functions, "relu", "silu", "softplus", "leaky_relu", "gelu"]:
        lr = 1e-5 if "exp" in name else 0.5  # or the next loss overflows
        yield op_case(name, [[3, 37]], node("mul", None, ["a", 3]), node(name), lr=lr)
    activations = "relu6 elu celu selu mish softsign logsigmoid hardtanh hardsigmoid hardswish"
    for name in activations.split():
        yield op_case(name, [[3, 37]], node("mul", None, ["a", 4]), node(name))
    for name, options in {
        "celu": {"alpha": 0.5},
        "softplus": {"beta": 3, "threshold": 2},
        "hardtanh": {"min_val": -0.3, "max_val": 2},
        "glu": {"dim": 0},
    }.items():
        yield op_case(f"{name}_with_options", [[4, 37]], node(name, **options))
    for count in (1, 5):
        yield op_case(f"prelu_{count}", [[3, 5, 7]], node("prelu", "p", num_parameters=count))
    for name in "sqrt rsqrt reciprocal log log1p".split():
        yield op_case(name, [[3, 37]], node("exp"), node(name))
    yield op_case("gelu_tanh", [[3, 37]], node("gelu", approximate="tanh"))
    yield op_case("clamp", [[3, 37]], node("clamp", min=-0.5, max=1))
    yield op_case("detach", [[19]], node("detach"), node("mul", None, ["_", "a"]))
    yield op_case(
        "cast",
        [[19]],
        node("mul", None, ["a", 4]),
        node("cast", dtype="i32"),
        node("mul", None, ["_", "a"]),
    )
    for name in "add sub mul maximum minimum".split():
        yield op_case(name, [[4, 1, 9], [5, 1]], node(name, None, ["a", "b"]))
    yield op_case("div", [[4, 1, 9], [5, 1]], node("exp", None, "b"), node("div", None, ["a", "_"]))
    yield op_case("pow", [[4, 9], [9]], node("exp"), node("pow", None, ["_", "b"]))
    for name in "eq ne lt le gt ge".split():
        yield op_case(
            name,
            [[5, 9], [9]],
            node("floor", "fa", "a"),
            node("floor", "fb", "b"),
            node(name, None, ["fa", "fb"]),
            node("where", None, ["_", "a", "b"]),
        )
    yield op_case(
        "logical",
        [[5, 9], [9]],
        node("gt", "p", ["a", 0]),
        node("lt", "q", ["b", 0.5]),
        node("logical_and", None, ["p", "q"]),
        node("logical_not"),
        node("logical_or", None, ["_", "q"]),
        node("logical_and", None, ["_", "p"]),
        node("where", None, ["_", "a", -2.0]),
    )


def reductions():
    for name in "sum mean amax amin logsumexp var".split():
        yield op_case(f"{name}_all", [[5, 7, 11]], node(name))
        yield op_case(f"{name}_outer", [[5, 7, 11]], node(name, dim=[0, -1], keepdim=True))
    yield op_case(
        "argmax",
        [[6, 21]],
        node("argmax", dim=1, keepdim=True),
        node("gather", None, ["a", "_"], dim=1),
    )
    for name in "softmax log_softmax cumsum".split():
        yield op_case(name, [[4, 5, 23]], node(name))
        yield op_case(f"{name}_middle", [[4, 5, 23]], node(name, dim=1))


def views():
    yield op_case(
        "views",
        [[2, 3, 4, 5]],
        node("permute", dims=[2, 0, 3, 1]),
        node("reshape", shape=[8, -1]),
        node("transpose", dims=[0, 1]),
        node("unsqueeze", dim=1),
        node("expand", shape=[15, 3, 8]),
        node("flip", dims=[0, 2]),
    )
    yield op_case(
        "slice",
        [[6, 1, 17]],
        node("squeeze", dim=1),
        node("slice", dim=1, start=2, end=-1, step=3),
        node("slice", dim=0, start=-4, end=99),
    )
    yield op_case(
        "cat_chunk",
        [[3, 5], [3, 2]],
        node("cat", None, ["a", "b", "a"], dim=1),
        node("chunk", "p", dim=1, chunks=3),
        node("mul", None, ["p.0", "p.2"]),
    )
    yield op_case("pad", [[2, 3, 5, 6]], node("pad", pad=[1, 0, -1, 2], value=1.5))
    yield op_case("pad_reflect", [[2, 3, 5, 6]], node("pad", pad=[2, 3, 4, 1], mode="reflect"))
    yield op_case("index_select", [[3, 5, 7]], INDEX, node("index_select", None, ["a", "i"], dim=1))
    yield op_case(
        "one_hot", [[5, 6]], INDEX, node("one_hot", num_classes=6), node("mul", None, ["_", "a"])
    )
    yield op_case(
        "embedding",
        [[9]],
        INDEX,
        node("embedding", "e", num_embeddings=6, embedding_dim=9),
        node("mul", None, ["_", "a"]),
    )
    yield op_case(
        "arange_step",
        [[7]],
        node("arange", "r", end=7),
        node("step"),
        node("add", None, ["_", "r"]),
        node("mul", None, ["_", "a"]),
        steps=3,
    )


def contractions():
    for name, a, b in [
        ("small", [1, 1], [1, 1]),
        ("primes", [67, 131], [131, 53]),
        ("large", [200, 600], [600, 300]),
        ("batched", [2, 1, 9, 17], [3, 17, 5]),
        ("vector", [33, 17], [17]),
    ]:
        yield op_case(f"matmul_{name}", [a, b], node("matmul", None, ["a", "b"]))
    yield op_case("linear_3d", [[3, 5, 19]], linear("l", 21))
    for name, shape, layer in [
        ("3x3", [3, 16, 9, 11], conv("c", 32, 3, padding=1)),
        ("5x5", [2, 32, 12, 12], conv("c", 32, 5)),
        ("1x1_stride", [2, 24, 7, 7], conv("c", 40, 1, stride=2)),
        ("7x7_stem", [2, 3, 22, 22], conv("c", 16, 7, stride=2, padding=3)),
        (
            "uneven",
            [2, 5, 11, 13],
            conv("c", 7, [2, 3], stride=[3, 2], padding=[2, 0], dilation=[1, 2]),
        ),
        ("groups", [2, 12, 8, 8], conv("c", 18, 3, groups=3)),
        ("depthwise", [2, 19, 8, 8], conv("c", 19, 3, stride=2, padding=1, groups=19)),
        ("same", [2, 4, 6, 6], conv("c", 4, 3, padding="same", dilation=2)),
        (
            "replicated",
            [2, 4, 9],
            conv("c", 5, 4, rank=1, padding="same", padding_mode="replicate"),
        ),
        ("circular", [2, 4, 6, 7], conv("c", 5, 3, stride=2, padding=1, padding_mode="circular")),
        ("wide", [2, 160, 6, 6], conv("c", 144, 3, padding=1)),
        ("1d", [2, 6, 29], conv("c", 9, 4, rank=1, stride=2, dilation=3)),
        ("3d", [2, 4, 5, 6, 7], conv("c", 8, 3, rank=3, padding=1)),
        (
            "transpose_1d",
            [2, 6, 9],
            node("conv_transpose1d", "c", out_channels=4, kernel_size=3, stride=2, dilation=3),
        ),
        (
            "transpose_2d",
            [2, 6, 5, 5],
            node(
                "conv_transpose2d",
                "c",
                out_channels=8,
                kernel_size=3,
                stride=2,
                padding=1,
                output_padding=1,
                groups=2,
            ),
        ),
        (
            "transpose_3d",
            [1, 8, 3, 3, 3],
            node("conv_transpose3d", "c", out_channels=4, kernel_size=2, stride=2),
        ),
    ]:
        yield op_case(f"conv_{name}", [shape], layer)
    reflecting = conv("c", 5, 3, padding=[2, 1], padding_mode="reflect")
    yield op_case("pad_inside_conv", [[2, 4, 6, 7]], reflecting)
    yield op_case(
        "conv_functional",
        [[2, 3, 6, 6], [4, 3, 3, 3]],
        node("tanh", "w", "b"),
        conv(None, 4, 3, weight="w", bias=False, **{"in": "a"}),
    )


def windows():
    for kind in ("max", "avg"):
        yield op_case(
            f"{kind}_pool1d", [[2, 5, 11]], node(f"{kind}_pool1d", kernel_size=3, stride=2)
        )
        yield op_case(
            f"{kind}_pool2d",
            [[2, 9, 8, 7]],
            node(f"{kind}_pool2d", kernel_size=3, stride=2, padding=1, ceil_mode=True),
        )
        yield op_case(f"{kind}_pool3d", [[2, 3, 4, 5, 6]], node(f"{kind}_pool3d", kernel_size=2))
    yield op_case(
        "max_pool_dilated", [[2, 3, 9, 9]], node("max_pool2d", kernel_size=2, stride=1, dilation=2)
    )
    yield op_case(
        "avg_pool_unpadded",
        [[2, 3, 6, 6]],
        node("avg_pool2d", kernel_size=3, stride=1, padding=1, count_include_pad=False),
    )
    for mode in ("nearest", "bilinear"):
        yield op_case(
            f"upsample_{mode}", [[2, 3, 4, 5]], node("upsample", scale_factor=2, mode=mode)
        )


def norms():
    for shape in ([9, 5], [4, 5, 7], [3, 19, 5, 4], [2, 4, 3, 3, 3]):
        yield op_case(
            f"batch_norm_rank{len(shape)}", [shape], node("batch_norm", "n", momentum=0.3), steps=2
        )
    yield op_case("layer_norm", [[3, 4, 35]], node("layer_norm", "n"))
    yield op_case("rms_norm", [[3, 4, 35]], node("rms_norm", "n"))
    for op in ("layer_norm", "rms_norm"):
        yield op_case(f"{op}_two_axes", [[3, 4, 35]], node(op, "n", normalized_shape=[4, 35]))
    yield op_case("instance_norm", [[3, 5, 19]], node("instance_norm"))
    tracking = node("instance_norm", "n", affine=True, track_running_stats=True)
    yield op_case("instance_norm_tracking", [[3, 4, 5, 3, 2]], tracking, steps=2)
    yield op_case("group_norm", [[3, 12, 5, 3]], node("group_norm", "n", num_groups=4))


def attention():
    yield op_case(
        "attention",
        [[2, 3, 9, 16], [2, 3, 13, 16], [2, 3, 13, 8]],
        node("attention", None, ["a", "b", "c"], scale=0.3),
    )
    yield op_case(
        "attention_causal",
        [[2, 2, 37, 24]] * 3,
        node("attention", None, ["a", "b", "c"], is_causal=True),
    )
    yield op_case(
        "attention_mask",
        [[2, 2, 5, 8]] * 3,
        node("constant", "m", value=[True, True, False, True, False], shape=[1, 5], dtype="bool"),
        node("attention", None, ["a", "b", "c", "m"]),
    )


def losses():
    for reduction in ("mean", "sum", "none"):
        yield op_case(
            f"cross_entropy_{reduction}",
            [[5, 7]],
            INDEX,
            node(
                "cross_entropy",
                None,
                ["a", "i"],
                reduction=reduction,
                label_smoothing=0.1,
                ignore_index=2,
            ),
        )
    yield op_case(
        "cross_entropy_soft",
        [[5, 7], [5, 7]],
        node("softmax", None, "b"),
        node("cross_entropy", None, ["a", "_"], label_smoothing=0.2),
    )
    yield op_case(
        "cross_entropy_pixels",
        [[2, 4, 3, 5], [2, 4, 3, 5]],
        node("argmax", None, "b", dim=1),
        node("cross_entropy", None, ["a", "_"]),
    )
    yield op_case("nll_loss", [[5, 7]], INDEX, node("nll_loss", None, ["a", "i"]))
    weights = [0.5, 1, 2, 0.1, 0.3, 1, 4]
    for name, options in {
        "nll_loss": {"ignore_index": 2},
        "cross_entropy": {"label_smoothing": 0.2},
    }.items():
        weighted = node(name, None, ["a", "i"], weight=weights, **options)
        yield op_case(f"{name}_weighted", [[5, 7]], INDEX, weighted)
    soft = [node("softmax", None, "b"), node("cross_entropy", None, ["a", "_"], weight=weights)]
    yield op_case("cross_entropy_soft_weighted", [[5, 7], [5, 7]], *soft)
    given = [node("constant", "w", value=[[1], [2], [0.5]]), node("sigmoid", None, "b")]
    binary = node("bce_with_logits", None, ["a", "_"], weight="w", pos_weight=weights)
    yield op_case("bce_with_logits_weighted", [[3, 7], [3, 7]], *given, binary)
    for name in "mse_loss l1_loss huber_loss bce_with_logits".split():
        yield op_case(
            name, [[5, 7], [5, 7]], node("sigmoid", None, "b"), node(name, None, ["a", "_"])
        )


def cases():
    for group in (elementwise, reductions, views, contractions, windows, norms, attention, losses):
        yield from group()
