"""Sorting, scattering, products along an axis, einsum and integer division."""

import numpy as np

from conformance.case import integers, joined, linear, net_case, node, op_case

REPEATED = integers("i", [[4, 0, 4], [1, 1, 2], [0, 3, 4], [4, 4, 4]])
DISTINCT = integers("i", [[4, 0, 2], [1, 3, 2], [0, 3, 4]])


def with_indices(op, **attributes):
    return [node(op, "s", **attributes), *joined("s.values", "s.indices")]


def order():
    # The sizes choose each method: ranks, repeated selection, and a sorting network.
    for method, size, k in [("ranks", 19, 11), ("selection", 700, 3), ("network", 1500, 900)]:
        for largest in (True, False):
            name = f"topk_{method}_{'largest' if largest else 'smallest'}"
            yield op_case(name, [[3, size]], *with_indices("topk", k=k, largest=largest))
    yield op_case("topk_best_runs", [[2, 5003]], *with_indices("topk", k=70))
    for name, spoil in [("ties", "floor"), ("nan", "log")]:
        picked = [node("topk", "s", k=40), node("gather", None, ["a", "s.indices"], dim=0)]
        shifted = [node("detach"), node("add", None, ["_", 2.6]), node(spoil)]
        yield op_case(f"topk_best_runs_{name}", [[3001]], *shifted, *picked)
    yield op_case("topk_first_axis", [[40, 2, 3]], *with_indices("topk", k=4, dim=0))
    for size in (1, 50, 1100):
        for descending in (False, True):
            ties = [node("mul", None, ["a", 3]), node("floor", "whole")]
            places = node("argsort", None, "whole", descending=descending)
            picked = node("gather", None, ["a", "_"], dim=1)
            yield op_case(f"argsort_ties_{size}_{descending}", [[2, size]], *ties, places, picked)
    yield op_case("sort_middle", [[3, 21, 4]], *with_indices("sort", dim=1, descending=True))
    for dtype in ("i64", "u8", "bool"):
        keys = [node("mul", None, ["a", 9]), node("abs"), node("floor"), node("cast", dtype=dtype)]
        picked = [node("argsort"), node("gather", None, ["a", "_"], dim=0)]
        yield op_case(f"argsort_{dtype}", [[1200]], *keys, *picked)
    for size in (9, 1300):
        holes = [
            node("detach"),
            node("log"),
            node("argsort"),
            node("gather", None, ["a", "_"], dim=0),
        ]
        yield op_case(f"argsort_nan_{size}", [[size]], *holes)
    for op in ("max", "min"):
        yield op_case(op, [[5, 7, 11]], *with_indices(op, dim=1))
        yield op_case(f"{op}_tie", [{"is": [[1, 2, 2, 1]]}], *with_indices(op, dim=1, keepdim=True))
    smallest = [node("argmin", dim=1, keepdim=True), node("gather", None, ["a", "_"], dim=1)]
    yield op_case("argmin", [[6, 21]], *smallest)
    yield net_case("topk_short_batch", [7, 9], linear("l", 30), node("topk", k=10))


def scatters():
    yield op_case(
        "scatter", [[3, 5], [3, 3]], DISTINCT, node("scatter", None, ["a", "i", "b"], dim=1)
    )
    # PyTorch has no gradient for a source that is larger than the index.
    corner = [node("detach", "d", "b"), node("scatter", None, ["a", "i", "d"], dim=1)]
    yield op_case("scatter_corner", [[6, 5], [4, 4]], DISTINCT, *corner)
    yield op_case(
        "scatter_number", [[5, 3]], REPEATED, node("scatter", None, ["a", "i", 2.5], dim=0)
    )
    last_wins = [node("detach", "d", "b"), node("scatter", None, ["a", "i", "d"], dim=1)]
    yield op_case("scatter_repeated", [[4, 5], [4, 3]], REPEATED, *last_wins)
    for dim, target in [(0, [5, 3]), (1, [4, 6])]:
        sums = node("scatter_add", None, ["a", "i", "b"], dim=dim)
        yield op_case(f"scatter_add_{dim}", [target, [4, 3]], REPEATED, sums)
    for reduce in ("sum", "prod", "mean", "amax", "amin"):
        for own in (True, False):
            combined = node(
                "scatter_reduce", None, ["a", "i", "b"], dim=1, reduce=reduce, include_self=own
            )
            yield op_case(f"scatter_reduce_{reduce}_{own}", [[4, 6], [4, 3]], REPEATED, combined)
    places = integers("i", [4, 0, 4, 2])
    added = node("index_add", None, ["a", "i", "b"], dim=1, alpha=0.5)
    yield op_case("index_add", [[3, 5, 19], [3, 4, 19]], places, added)
    rows, columns = integers("r", [[0], [-1]]), integers("c", [3, 1, -1])
    put = node("index_put", None, ["a", "r", "c", "b"])
    yield op_case("index_put", [[3, 5, 7], [3, 7]], rows, columns, put)
    summed = node("index_put", None, ["a", "i", "b"], accumulate=True)
    yield op_case("index_put_accumulate", [[5, 7], [4, 7]], places, summed)
    mask = node("gt", "m", ["b", 0])
    yield op_case(
        "index_put_mask", [[6, 4], [6], [4]], mask, node("index_put", None, ["a", "m", "c"])
    )
    yield op_case("masked_fill", [[6, 4], [4]], mask, node("masked_fill", None, ["a", "m", -3]))


def moves():
    yield op_case("stack", [[3, 5], [3, 5]], node("stack", None, ["a", "b", "a"], dim=-1))
    parts = node("split", "p", split_size=[2, 5, 2], dim=1)
    yield op_case("split", [[3, 9]], parts, node("mul", "q", ["p.0", "p.2"]), *joined("q", "p.1"))
    yield op_case("roll", [[4, 5, 6]], node("roll", shifts=[-7, 2], dims=[2, 0]))
    yield op_case("roll_flat", [[4, 5]], node("roll", shifts=3))
    for op, diagonal in [("tril", 0), ("tril", -2), ("triu", 1)]:
        yield op_case(f"{op}_{diagonal}", [[2, 5, 7]], node(op, diagonal=diagonal))
    for mode in ("replicate", "circular"):
        yield op_case(f"pad_{mode}", [[2, 3, 5, 6]], node("pad", pad=[2, 6, 4, 0], mode=mode))


def products():
    zeros = {"is": [[2, 3, -1, 0.5], [2, 0, 3, 4], [0, 5, 0, 2]]}
    yield op_case("prod", [[5, 7, 11]], node("prod", dim=[0, 2], keepdim=True))
    yield op_case(
        "prod_long", [[3, 300]], node("mul", None, ["a", 0.1]), node("exp"), node("prod", dim=1)
    )
    yield op_case("prod_zeros", [zeros], node("prod", dim=1))
    yield op_case("cumprod", [[4, 13, 3]], node("cumprod", dim=1))
    yield op_case("cumprod_zeros", [zeros], node("cumprod"))
    for name, equation, *shapes in [
        ("batched", "bij,bkj->bik", [3, 9, 17], [3, 5, 17]),
        ("chain", "ab,bc,cd", [4, 5], [5, 6], [6, 7]),
        ("ellipsis", "...qe, ...ke -> q...k", [2, 1, 4, 8], [3, 5, 8]),
        ("outer", "i,j->ji", [5], [7]),
        ("trace", "iji", [4, 3, 4]),
        ("diagonal", "ii,ik->k", [6, 6], [6, 3]),
        ("lone_sum", "ij,jk->k", [4, 6], [6, 3]),
        ("broadcast", "ij,ij->", [4, 1], [4, 3]),
    ]:
        operands = list("abc"[: len(shapes)])
        yield op_case(f"einsum_{name}", shapes, node("einsum", None, operands, equation=equation))


def division():
    forms = [
        ("floor_divide", {}),
        ("remainder", {}),
        ("fmod", {}),
        ("div", {"rounding_mode": "trunc"}),
    ]
    numbers = [integers("p", [[7], [-7], [6], [0]]), integers("q", [2, -2, 3, -1, 9])]
    for op, options in forms:
        whole = [node(op, None, ["p", "q"], **options), node("mul", None, ["_", "a"])]
        yield op_case(f"{op}_integers", [[4, 5]], *numbers, *whole)
        # 1 / 0.1 rounds up to 10, although 0.1 goes into 1 only nine times.
        floats = [
            {"is": np.float32([[1], [-7.5], [100]]).tolist()},
            {"is": np.float32([0.1, -2, 0.7]).tolist()},
        ]
        # PyTorch gives floor_divide no derivative at all.
        cut = "detach" if op == "floor_divide" else "identity"
        real = [node(cut, "d", "a"), node(cut, "e", "b"), node(op, None, ["d", "e"], **options)]
        yield op_case(f"{op}_floats", floats, *real, node("add", None, ["_", "b"]))
    halves = {"is": [-2.5, -1.5, -0.5, -0.2, 0.5, 1.5, 2.5, 2.7]}
    for op in ("ceil", "trunc", "round"):
        yield op_case(op, [halves], node(op), node("mul", None, ["_", "a"]))


def cases():
    for group in (order, scatters, moves, products, division):
        yield from group()
