"""Attention, short and long, as an op and written out."""

import math

from conformance.case import linear, net_case, node, op_case

OPERANDS = ["a", "b", "c"]


def mask_of(shape, kind):
    """Nodes for the mask m, which hides a third of the scores in no regular pattern."""
    noise = [
        node("arange", end=math.prod(shape)),
        node("square"),
        node("remainder", None, ["_", 31]),
        node("reshape", shape=shape),
    ]
    seen = [*noise, node("ge", "m" if kind == "bool" else None, ["_", 9])]
    return seen if kind == "bool" else [*seen, node("where", "m", ["_", 0.5, "=-1e999"])]


def as_op():
    for length, (queries, keys) in {"short": (300, 290), "long": (1100, 1031)}.items():
        shapes = [[1, 2, queries, 8], [1, 2, keys, 8], [1, 2, keys, 5]]
        for causal in (False, True):
            suffix = length + "_causal" * causal
            yield op_case(suffix, shapes, node("attention", None, OPERANDS, is_causal=causal))
            masked = node("attention", None, [*OPERANDS, "m"], is_causal=causal)
            # The first key is hidden, so the first causal query sees nothing.
            yield op_case(f"{suffix}_key_mask", shapes, *mask_of([keys], "bool"), masked)
            yield op_case(f"{suffix}_added_mask", shapes, *mask_of([queries, keys], "f32"), masked)
        grouped = [[4, queries, 8], [2, keys, 8], [2, keys, 5]]
        yield op_case(
            f"{length}_grouped", grouped, node("attention", None, OPERANDS, enable_gqa=True)
        )
    learned = node("attention", None, ["a", "b", "b", "c"])
    yield op_case("long_learned_bias", [[1100, 4], [1000, 4], [1000]], learned)
    yield op_case(
        "long_few_queries", [[2, 40, 4], [30000, 4], [30000, 3]], node("attention", None, OPERANDS)
    )
    layers = [
        linear("q", 6),
        node("attention", None, ["q", "q", "q"], is_causal=True),
        node("mean", dim=1),
    ]
    yield net_case("long_short_batch", [3, 1030, 4], *layers, linear("out", 10), steps=2)


def heads():
    """The widths that a GPU's kernels plan differently, on lengths that fill no block."""
    for width, values in [(4, 6), (32, 32), (40, 40), (64, 64), (80, 80), (96, 96), (128, 128)]:
        shapes = [[2, 150, width], [2, 170, width], [2, 170, values]]
        causal = node("attention", None, OPERANDS, is_causal=width % 32 == 0)
        yield op_case(f"head_{width}", shapes, causal)


def written_out():
    scores = [
        node("transpose", None, "b", dims=[-1, -2]),
        node("matmul", None, ["a", "_"]),
        node("div", "s", ["_", 3]),
    ]
    weigh = [node("softmax"), node("matmul", None, ["_", "c"])]
    for length in (260, 1050):
        shapes = [[2, length, 8], [2, length, 8], [2, length, 5]]
        future = [
            node("constant", value=1, shape=[length, length]),
            node("tril"),
            node("eq", "future", ["_", 0]),
        ]
        for name, masking in {
            "plain": [],
            "causal": [*future, node("masked_fill", None, ["s", "future", "=-1e999"])],
            "soft_fill": [*future, node("masked_fill", None, ["s", "future", -2])],
            "both_masks": [
                *future,
                node("masked_fill", "past", ["s", "future", "=-1e999"]),
                node("arange", end=length),
                node("sin"),
                node("add", None, ["past", "_"]),
            ],
        }.items():
            yield op_case(f"written_{length}_{name}", shapes, *scores, *masking, *weigh)


def cases():
    for group in (as_op, heads, written_out):
        yield from group()
