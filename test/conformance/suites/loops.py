"""Scans, the recurrent layers and CTC."""

from conformance.case import integers, joined, linear, net_case, node, op_case

CELL = {
    "inputs": ["h", "x"],
    "args": {"width": 6},
    "parameters": {"gain": {"shape": ["=width"], "init": 1}},
    "graph": [
        node("cat", None, ["h", "x"], dim=1),
        linear("mix", "=width"),
        node("mul", None, ["_", "gain"]),
        node("tanh", "next"),
        node("square", "out"),
    ],
}


def scan(body, operands, **attributes):
    return node("scan", "loop", operands, body=body, **attributes)


def scans():
    blocks = {"Cell": CELL}
    for name, shape, options in [
        ("forward", [7, 3, 4], {}),
        ("reverse", [7, 3, 4], {"reverse": True}),
        ("middle_axis", [3, 7, 4], {"dim": 1}),
        ("one_step", [1, 3, 4], {}),
    ]:
        loop = scan("Cell", ["a", "b"], carry="next", stack=["out", "next"], **options)
        results = joined("loop.final.next", "loop.stacked.out", "loop.stacked.next")
        yield op_case(f"scan_{name}", [[3, 6], shape], loop, *results, blocks=blocks, steps=2)
    last = [scan("Cell", ["a", "b"], carry="next"), node("identity", None, "loop.final.next")]
    yield op_case("scan_last_only", [[3, 6], [9, 3, 4]], *last, blocks=blocks)
    blocks = {"Map": {"graph": [node("matmul", None, ["x", "b"]), node("softmax")]}}
    yield op_case("scan_without_carry", [[5, 3, 4], [4, 6]], scan("Map", "a"), blocks=blocks)

    swap = [node("mul", "p", ["y", "c"]), node("add", "more", ["n", 1]), node("sin", "q", "x")]
    blocks = {"Swap": {"inputs": ["x", "y", "n"], "graph": [*swap, node("mul", None, ["p", "n"])]}}
    loop = scan("Swap", ["a", "b", "zero"], carry=["p", "x", "more"], length=5)
    results = joined("loop", "loop.final.x", "loop.final.more")
    yield op_case(
        "scan_swaps_and_counts", [[20]] * 3, integers("zero", 0), loop, *results, blocks=blocks
    )

    inner = [scan("Cell", ["h", "x"], carry="next"), node("sum", "total", dim=0)]
    blocks = {"Cell": CELL, "Outer": {"inputs": ["h", "x"], "graph": inner}}
    nested = scan("Outer", ["a", "b"], carry="loop.final.next")
    yield op_case("scan_nested", [[3, 6], [4, 5, 3, 2]], nested, blocks=blocks)

    look_up = [
        node("embedding", "e", "x", num_embeddings=5, embedding_dim=6),
        node("mul", "next", ["_", "h"]),
        node("topk", k=2),
    ]
    blocks = {"Words": {"inputs": ["h", "x"], "graph": look_up}}
    words = [integers("i", [[4, 0], [4, 2], [1, 1]]), scan("Words", ["a", "i"], carry="next")]
    yield op_case("scan_looks_up_and_sorts", [[2, 6]], *words, blocks=blocks)

    # The mean inside the loop must leave the missing examples of a short batch out.
    centred = [
        node("mean", None, "x", dim=0),
        node("sub", None, ["x", "_"]),
        node("add", "next", ["_", "h"]),
    ]
    blocks = {"Centre": {"inputs": ["h", "x"], "graph": centred}}
    start = node("constant", "zero", value=0, shape=["=batch", 10])
    loop = [scan("Centre", ["zero", "l"], carry="next", dim=1), node("tanh"), node("sum", dim=1)]
    case = net_case(
        "scan_short_batch", ["=batch", 5, 4], linear("l", 10), start, *loop, blocks=blocks
    )
    case.spec["config"] = {"batch": 7}
    yield case


def recurrent():
    for op in ("rnn", "gru", "lstm"):
        results = joined("r.output", "r.h_n", *(["r.c_n"] if op == "lstm" else []))
        yield op_case(op, [[6, 3, 5]], node(op, "r", hidden_size=17), *results)
        deep = {"hidden_size": 8, "num_layers": 2, "bidirectional": True, "batch_first": True}
        given = {"lengths": "n", "h_0": "b", **({"c_0": "c"} if op == "lstm" else {})}
        layer = [integers("n", [4, 7, 1]), node(op, "r", "a", **deep, **given)]
        yield op_case(
            f"{op}_deep_with_lengths", [[3, 7, 5], [4, 3, 8], [4, 3, 8]], *layer, *results
        )
    plain = node("rnn", "r", hidden_size=9, nonlinearity="relu", bias=False)
    yield op_case("rnn_relu", [[5, 2, 4]], plain)
    yield op_case(
        "lstm_projected", [[5, 2, 4]], node("lstm", "r", hidden_size=12, proj_size=5, num_layers=2)
    )
    layer = node("lstm", "r", hidden_size=96, batch_first=True)
    head = [node("squeeze", None, "r.h_n", dim=0), linear("out", 10)]
    adam = {"optimizer": {"type": "adam", "lr": 0.01, "eps": 1e-4}}
    yield net_case("lstm_classifier", [33, 40, 24], layer, *head, recipe=adam)


def ctc():
    def loss(name, target_lengths, **options):
        return op_case(
            f"ctc_{name}",
            [[12, 4, 6]],
            node("log_softmax", "p"),
            integers("t", [[1, 2, 2, 3], [4, 4, 4, 4], [3, 1, 0, 0], [2, 0, 0, 0]]),
            integers("frames", [12, 6, 9, 3]),
            integers("n", target_lengths),
            node("ctc_loss", None, ["p", "t", "frames", "n"], **options),
        )

    for reduction in ("mean", "sum", "none"):
        yield loss(reduction, [4, 3, 2, 0], reduction=reduction)
    yield loss("last_blank", [4, 3, 4, 2], blank=5)
    yield loss("impossible", [4, 4, 2, 1], zero_infinity=True)


def cases():
    for group in (scans, recurrent, ctc):
        yield from group()
