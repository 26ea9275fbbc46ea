"""The corners of each op where PyTorch's meaning is easiest to miss, compared with PyTorch."""

import pytest

from conformance.case import conv, linear, net_case, node, op_case
from conformance.comparison import KEEP_GRADS, Settings, check_case


def constant(name, value, dtype="f32"):
    return node("constant", name, value=value, dtype=dtype)


def all_of(name, operands, setup, *results, **options):
    """One case whose value joins `results`, each a node or a chain of nodes that starts from a."""
    graph, names = list(setup), ["a_flat"]
    for number, result in enumerate(results):
        graph += [node("identity", None, "a"), *(result if isinstance(result, list) else [result])]
        graph += [node("cast", dtype="f32"), node("reshape", f"r{number}", shape=[-1])]
        names.append(f"r{number}")
    graph += [node("reshape", "a_flat", "a", shape=[-1]), node("cat", None, names)]
    return op_case(name, operands, *graph, **options)


def of(op, *operands, **attributes):
    return node(op, None, list(operands), **attributes)


TYPED = [
    constant("bytes", [3, 200, 255, 0], "u8"),
    constant("ints", [-3, 7, 1, -1], "i32"),
    constant("longs", [2, 0, -3, 5], "i64"),
    constant("flags", [True, False, True, False], "bool"),
    constant("others", [True, True, False, False], "bool"),
]


def types():
    yield all_of(
        "promotion",
        [[4]],
        TYPED,
        of("add", "bytes", 100),
        of("add", "bytes", 100.0),
        of("sub", "bytes", "ints"),
        of("div", "bytes", 300),
        of("div", "longs", "ints"),
        of("add", "flags", 1),
        of("add", "flags", "others"),
        of("mul", "flags", "others"),
        of("gt", "flags", "others"),
        of("gt", "bytes", 100),
        of("maximum", "bytes", "ints"),
        of("where", "flags", "bytes", 0.5),
        of("logical_and", "a", "longs"),
        of("cat", "bytes", "flags", "ints"),
    )
    yield all_of(
        "integers",
        [[4]],
        TYPED,
        *(of(op, "ints") for op in "neg abs sign relu floor square tanh reciprocal".split()),
        *(of(op, "bytes") for op in "sum amax argmax cumsum logical_not neg".split()),
        *(of(op, "flags") for op in "sum amax amin cumsum square".split()),
        of("clamp", "ints", min=-2, max=3),
        of("clamp", "ints", min=0.5),
        of("pad", "bytes", pad=[1, 2], value=9),
        of("pow", "ints", "longs"),
        of("pow", "longs", 4),
        of("pow", 2, "longs"),
        of("pow", "bytes", 2),
        of("matmul", "ints", "ints"),
        [of("reshape", "longs", shape=[2, 2]), of("matmul", "_", "_")],
        [of("reshape", "ints", shape=[1, 1, 2, 2]), node("max_pool2d", kernel_size=2, padding=1)],
    )


def kinks():
    yield all_of(
        "kinks",
        [{"is": [-1, 0, 1, 2, 30]}],
        [constant("t", [0.25, 0.25, 0, 1, 1])],
        node("clamp", min=-1, max=1),
        node("clamp", min=2, max=1),
        node("leaky_relu", negative_slope=0.2),
        node("softplus"),
        of("huber_loss", "a", "t", reduction="none"),
        of("l1_loss", "a", "a", reduction="sum"),
        of("bce_with_logits", "a", "t", reduction="none"),
    )
    powers = [of("pow", "positive", power) for power in (-2, -1, -0.5, 0.5, 1, 2, 3, 2.5, -3)]
    yield all_of("powers", [[7]], [node("sigmoid", "positive")], *powers)


def shapes():
    yield all_of(
        "scalars",
        [[3]],
        [node("sum", "s")],
        *(of(op, "s", dim=-1) for op in "sum mean amax logsumexp argmax softmax cumsum".split()),
        of("flatten", "s", start_dim=0),
        of("squeeze", "s", dim=0),
        of("expand", "s", shape=[2, 2]),
        of("transpose", "s", dims=[0, -1]),
    )
    yield all_of(
        "views",
        [[2, 1, 5, 4]],
        [constant("i", 3, "i64"), constant("places", [[[[3, 0], [1, 1]]]], "i32")],
        node("argmax", keepdim=True),
        node("var", dim=2, correction=0.5),
        node("expand", shape=[3, -1, 2, -1, 4]),
        node("slice", dim=2, start=-99, step=7),
        node("chunk", dim=2, chunks=3),
        node("pad", pad=[-1, 2, 3, -2], mode="reflect"),
        node("pad", pad=[-3, 2, 0, 0, 1, 1], value=-2),
        of("index_select", "a", "i", dim=-1),
        of("gather", "a", "places", dim=3),
    )
    yield all_of(
        "products",
        [[4], [2, 1, 4, 3], [5, 3, 4]],
        [],
        of("matmul", "a", "a"),
        of("matmul", "a", "b"),
        of("matmul", "c", "a"),
        of("matmul", "b", "c"),
        linear("l", 3),
    )


def windows():
    yield all_of(
        "convolutions",
        [[2, 4, 5, 6]],
        [],
        conv("even", 3, [2, 4], padding="same"),
        conv("depthwise", 8, 2, groups=4),
        node(
            "conv_transpose2d",
            "up",
            out_channels=6,
            kernel_size=[1, 3],
            stride=[3, 1],
            dilation=[1, 2],
            padding=[1, 3],
            output_padding=[2, 1],
            groups=2,
        ),
    )
    ceiling = {"kernel_size": [3, 2], "stride": 2, "padding": 1, "ceil_mode": True}
    yield all_of(
        "pools",
        [[2, 3, 6, 5]],
        [],
        node("max_pool2d", **ceiling),
        node("avg_pool2d", **ceiling),
        node("avg_pool2d", **ceiling, count_include_pad=False),
        node("avg_pool2d", kernel_size=4, ceil_mode=True),
        node("max_pool3d", kernel_size=2),
        node("upsample", scale_factor=3, mode="bilinear"),
        [node("slice", dim=2, end=1), node("upsample", scale_factor=4, mode="bilinear")],
        [node("flatten", start_dim=2), node("upsample", scale_factor=3)],
    )


def attention_and_losses():
    blind_row = [[True, False, True], [False, False, False], [False, False, True]]
    yield all_of(
        "attention",
        [[2, 3, 4], [2, 3, 4], [1, 3, 5]],
        [constant("seen", blind_row, "bool"), node("log", "bias")],
        *(
            of("attention", "a", "b", "c", mask, is_causal=causal)
            for mask in ("seen", "bias")
            for causal in (False, True)
        ),
        [node("slice", dim=1, end=2), of("attention", "_", "b", "c", is_causal=True)],
    )
    yield all_of(
        "classes",
        [[2, 3, 4], [4]],
        [constant("i", [[0, 255, 3], [255, 1, 2]], "u8"), constant("one", 2, "i64")],
        of("cross_entropy", "a", "i", dim=-1, ignore_index=255, label_smoothing=0.3),
        of("nll_loss", "a", "i", dim=2, ignore_index=255, reduction="none"),
        of("accuracy", "a", "i", dim=2, ignore_index=255),
        of("cross_entropy", "b", "one"),
        [node("softmax", dim=2), of("cross_entropy", "a", "_", dim=2, reduction="none")],
    )


def state_and_recipes():
    norm = node("batch_norm", "n", weight=False)
    twice = [norm, node("tanh"), node("batch_norm", share="n", weight=False, momentum=0.4)]
    unused = node("batch_norm", "idle", "x")
    yield net_case("running_statistics", [6, 10], unused, linear("l", 10, **{"in": "x"}), *twice)
    cycle = {"type": "one_cycle", "start_factor": 0.1, "end_factor": 0}
    groups = [
        {"type": "adam", "betas": [0, 0.9999], "schedule": {"type": "cosine", "warmup_steps": 9}},
        {"type": "sgd", "schedule": cycle | {"pct_start": 1}},
        {"type": "lamb", "schedule": cycle | {"pct_start": 0}},
        {"type": "lars", "schedule": {"type": "polynomial", "warmup_epochs": 0.6, "power": 0.7}},
        {"type": "sgd", "classic": True, "nesterov": True, "momentum": 0.5},
    ]
    groups = [group | {"lr": 0.05, "params": [f"l.[{i}].*"]} for i, group in enumerate(groups)]
    layers = linear("l", 10, repeat=len(groups), bias={"init": 0})
    yield net_case("recipe_limits", [6, 10], layers, recipe={"optimizer": groups}, steps=5)


GROUPS = (types, kinks, shapes, windows, attention_and_losses, state_and_recipes)
CASES = [case for group in GROUPS for case in group()]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_agrees_with_pytorch(case, bin_dir, tmp_path):
    check_case(case, tmp_path, Settings(bin_dir, builds=((KEEP_GRADS,),)))
