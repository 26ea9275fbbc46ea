"""Layers wide enough for Winograd, packed panels and tiles, on batches that are cut into slices."""

from conformance.case import (
    FLATTEN,
    RELU,
    Case,
    conv,
    linear,
    net_case,
    node,
    sample,
    weighted_mean,
)

TANH = node("tanh")


def convolutions():
    """Two smooth layers each, so that all three passes are held to the tight tolerance.

    Winograd's method needs a bounded operand.
    """
    for name, shape, channels, attributes in [
        ("3x3_whole_tiles", [16, 32, 10, 10], 32, {"kernel": 3}),
        ("3x3_padded", [32, 64, 8, 8], 64, {"kernel": 3, "padding": 1}),
        ("3x3_odd", [19, 35, 13, 9], 49, {"kernel": 3, "padding": 1}),
        ("3x3_small_image", [64, 48, 2, 3], 96, {"kernel": 3, "padding": 1}),
        ("3x3_large_image", [16, 32, 30, 37], 32, {"kernel": 3, "padding": [0, 1]}),
        ("3x3_full", [24, 40, 5, 6], 32, {"kernel": 3, "padding": 2}),
        ("3x3_deep", [16, 256, 7, 7], 272, {"kernel": 3, "padding": 1}),
        ("3x3_groups", [16, 64, 8, 8], 64, {"kernel": 3, "padding": 1, "groups": 2}),
        ("3x3_depthwise", [20, 48, 9, 9], 48, {"kernel": 3, "padding": 1, "groups": 48}),
        ("3x3_dilated", [16, 32, 12, 11], 32, {"kernel": 3, "padding": 2, "dilation": 2}),
        ("3x3_stride", [32, 32, 15, 16], 64, {"kernel": 3, "padding": 1, "stride": 2}),
        ("5x5_whole_tiles", [32, 32, 16, 16], 32, {"kernel": 5}),
        ("5x5_padded", [48, 32, 9, 7], 48, {"kernel": 5, "padding": 2}),
        ("5x5_odd", [17, 37, 14, 15], 33, {"kernel": 5, "padding": 1}),
        ("1x1_stride", [16, 128, 7, 9], 160, {"kernel": 1, "stride": 2}),
        ("1d", [33, 32, 50], 40, {"kernel": 5, "rank": 1, "padding": 2}),
        ("3d", [16, 32, 5, 6, 5], 32, {"kernel": 3, "rank": 3, "padding": 1}),
        ("3d_odd", [3, 19, 7, 13, 10], 33, {"kernel": 3, "rank": 3, "padding": [0, 1, 2]}),
        ("3d_flat", [2, 32, 4, 12, 12], 32, {"kernel": [1, 3, 3], "rank": 3}),
        ("3d_deep", [2, 32, 9, 12, 12], 32, {"kernel": [4, 3, 3], "rank": 3, "padding": 1}),
        ("3x3_deep_stride", [5, 259, 9, 9], 270, {"kernel": 3, "padding": 1, "stride": 2}),
    ]:
        first, second = (conv(layer, channels, **attributes) for layer in ("c1", "c2"))
        layers = [TANH, first, TANH, second, FLATTEN, linear("out", 10)]
        yield weighted_mean(f"conv_{name}", shape, [shape[0], 10], *layers)


def networks():
    def unit(name, channels, kernel, **attributes):
        layer = conv(name, channels, kernel, padding=kernel // 2, bias=False, **attributes)
        return [layer, node("batch_norm", f"{name}_bn")]

    head = [node("mean", dim=[2, 3]), linear("out", 10)]
    pool = node("max_pool2d", kernel_size=2)
    residual = [*unit("a", 32, 3), node("relu", "skip"), *unit("b", 32, 3), RELU, *unit("c", 32, 3)]
    residual += [node("add", None, ["_", "skip"]), RELU]
    yield net_case("residual", [24, 3, 12, 12], *residual, *head, tolerance=1e-2)
    pooled = [*unit("a", 32, 5), RELU, pool, *unit("b", 48, 5), node("gelu"), pool]
    yield net_case("pooled", [37, 2, 15, 13], *pooled, *head, tolerance=1e-2)
    # The second layer's weight has two gradients, and its update must wait for both.
    twice = [conv("a", 32, 3), TANH, conv("b", 32, 3), TANH, conv(None, 32, 3, share="b")]
    yield net_case("shared_filters", [32, 4, 12, 12], *twice, *head)
    branches = [TANH, conv("stem", 32, 3), node("silu", "trunk"), conv("left", 32, 3, padding=1)]
    branches += [conv("right", 40, 5, padding=2, **{"in": "trunk"})]
    branches += [node("cat", None, ["left", "right", "trunk"], dim=1), conv("join", 32, 3)]
    yield net_case("branches", [16, 3, 11, 14], *branches, *head)
    grouped = [conv("a", 48, 3), node("group_norm", "a_gn", num_groups=24), node("silu")]
    grouped += [conv("b", 30, 3), node("group_norm", "b_gn", num_groups=6), TANH]
    yield net_case("group_norm", [16, 3, 13, 14], *grouped, *head)
    steps = [linear("in", 24), node("chunk", "at", dim=1, chunks=6), node("tanh", "h0", "at.0")]
    for t in range(1, 6):
        steps += [linear("loop", 24) if t == 1 else linear(None, 24, share="loop")]
        steps += [node("add", None, ["_", f"at.{t}"]), TANH]
    yield net_case("recurrent", [16, 6, 10], *steps, FLATTEN, linear("out", 10))
    yield sample(
        "gpt", "gpt", tolerance=3e-3, labels=256, batch=16, context=67, width=128, layers=1
    )


def attention():
    """Scores too large to store, so that they are tiled, and recomputed in the backward pass."""
    for name, (rows, heads, queries, keys), extra, attributes in [
        ("heads", (8, 4, 96, 96), None, {}),
        ("one_head", (1, 1, 768, 512), None, {}),
        ("prime_length", (3, 3, 197, 197), None, {}),
        ("causal", (2, 3, 600, 600), None, {"is_causal": True}),
        ("causal_more_queries", (2, 4, 520, 300), None, {"is_causal": True}),
        ("causal_more_keys", (2, 4, 300, 520), None, {"is_causal": True}),
        ("learned_bias", (4, 2, 256, 320), "bias", {}),
    ]:
        operands = ["q", "k", "v"]
        layers = [
            linear("q", 16),
            linear("k", 16, **{"in": "memory"}),
            linear("v", 24, **{"in": "memory"}),
            node("attention", None, [*operands, extra] if extra else operands, **attributes),
        ]
        shape = [rows, heads, queries, 12]
        case = weighted_mean(f"attention_{name}", shape, [*shape[:3], 24], *layers)
        case.spec["graph"][0]["in"] = "x"
        case.spec["inputs"]["memory"] = {"shape": [rows, heads, keys, 12]}
        if extra:
            bias = {"shape": [heads, queries, keys], "init": {"type": "normal"}}
            case.spec["parameters"] = {extra: bias}
        yield case


def packed_products():
    """Weights beyond a private cache, whose panels are packed and transposed in blocks."""
    for name, rows, inputs, outputs in [
        ("even", 256, 768, 768),
        ("odd", 131, 523, 1031),
        ("few_rows", 5, 1100, 523),
        ("long_sum", 9, 37, 16411),
    ]:
        layers = [linear("a", inputs), TANH, linear("b", outputs), TANH, linear("out", 10)]
        yield weighted_mean(f"packed_{name}", [rows, 20], [rows, 10], *layers)


def vocabularies():
    """Scores that go through their loss in chunks, and so move among the other ops of the step."""
    words, sgd = 8209, {"type": "sgd", "lr": 0.1}
    head = [linear("head", words, **{"in": "x"}), node("cross_entropy", "ce", ["head", "y"])]
    apart = [linear("side", 1, **{"in": "x"}), node("mean", "other")]
    critic = [node("softmax", None, "head"), linear("side", 4), node("mean", "other")]
    critic += [node("sub", "fooled", ["ce", "other"])]
    decaying = {"loss": "other", "optimizer": sgd | {"weight_decay": 1.0}}
    for name, graph, recipe in [
        (
            "accumulating",
            apart,
            {"loss": "ce", "optimizer": sgd, "accumulate": 2, "metrics": ["other"]},
        ),
        ("phases_apart", apart, {"phases": [{"loss": "ce", "optimizer": sgd}, decaying]}),
        (
            "phases_joined",
            critic,
            {
                "phases": [
                    decaying | {"params": "side.*"},
                    {"loss": "fooled", "params": "head.*", "optimizer": sgd},
                ]
            },
        ),
    ]:
        inputs = {"x": {"shape": [1024, 8]}, "y": {"shape": [1024], "dtype": "i64"}}
        spec = {"inputs": inputs, "graph": head + graph, "outputs": ["side"], "train": recipe}
        yield Case(f"vocabulary_{name}", spec, steps=2)


def small_models():
    """Weights that stay in cache, each thread with its own part of them."""
    deep = [FLATTEN, linear("a", 192), TANH, linear("b", 160), TANH, linear("out", 10)]
    for name, recipe in [
        ("sgd", {}),
        ("adam", {"optimizer": {"type": "adamw", "lr": 0.001}}),
        ("clipped", {"clip_grad_norm": 0.1, "accumulate": 2}),
    ]:
        yield net_case(f"partitioned_{name}", [6, 3, 10, 12], *deep, recipe=recipe)
    tied = [linear("a", 256), TANH, linear(None, 256, share="a"), TANH, linear("out", 10)]
    yield net_case("partitioned_tied", [8, 256], *tied)


def cases():
    yield from attention()
    yield from vocabularies()
    yield from packed_products()
    yield from small_models()
    yield from convolutions()
    yield from networks()
