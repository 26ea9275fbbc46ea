"""Ties, kinks, extreme values and graph shapes that trip compilers, each on the smallest input."""

from conformance.case import linear, net_case, node, op_case


def cases():
    def label(*values):
        return node("constant", "i", value=list(values), dtype="i64")

    yield op_case("amax_tie", [{"is": [1, 2, 2]}], node("amax"))
    yield op_case(
        "maximum_tie", [{"is": [1, 2, 3]}, {"is": [1, 0, 4]}], node("maximum", None, ["a", "b"])
    )
    yield op_case("max_pool_tie", [{"is": [[[[0, 2], [2, 2]]]]}], node("max_pool2d", kernel_size=2))
    yield op_case(
        "max_pool_overlap",
        [{"is": [[[[1, 9, 1], [0, 0, 0]]]]}],
        node("max_pool2d", kernel_size=2, stride=1),
    )
    yield op_case(
        "pow_at_zero",
        [{"is": [0, -2]}],
        node("pow", "p", ["a", 2]),
        node("pow", None, ["a", 0]),
        node("add", None, ["_", "p"]),
    )
    yield op_case(
        "kinks_at_zero",
        [{"is": [-2, 0, 3]}],
        node("abs", "p"),
        node("relu", None, "a"),
        node("add", None, ["_", "p"]),
    )
    yield op_case(
        "cat_after_constant", [[3]], node("constant", value=[1, 2]), node("cat", None, ["_", "a"])
    )
    yield op_case(
        "softmax_of_huge", [{"is": [1e11, 0]}], node("mul", None, ["a", 0.3]), node("softmax")
    )
    yield op_case(
        "update_reads_transpose",
        [[40, 40]],
        node("transpose", dims=[0, 1]),
        node("mul", None, ["_", "a"]),
        steps=2,
    )
    yield op_case(
        "batch_norm_offset",
        [{"is": [[10000], [10001], [10002]]}],
        node("batch_norm", "n"),
        tolerance=5e-3,
    )
    yield op_case(
        "cross_entropy_huge",
        [{"is": [[1e8, 1e8]]}],
        label(0),
        node("cross_entropy", None, ["a", "i"]),
    )
    yield op_case(
        "cross_entropy_masked",
        [[1, 3]],
        label(1),
        node("constant", value=[0, 1, 1]),
        node("log"),
        node("add", None, ["_", "a"]),
        node("cross_entropy", None, ["_", "i"]),
    )
    yield op_case(
        "saturation",
        [{"is": [44, 100, -100, 0.5]}],
        node("tanh", "p"),
        node("sigmoid", "q", "a"),
        node("softplus", "r", "a"),
        node("gelu", None, "a", approximate="tanh"),
        node("cat", None, ["p", "q", "r", "_"]),
    )
    yield op_case(
        "many_workgroups", [[70000, 2, 2], [70000, 2, 1]], node("matmul", None, ["a", "b"])
    )
    yield op_case(
        "long_sum", [[3000000]], node("sigmoid"), node("mean"), node("mul", None, ["_", 1e6])
    )
    diamond = [
        item
        for i in range(40)
        for item in (
            node("add", f"s{i}", [f"a{i}", f"b{i}"]),
            node("mul", f"p{i}", [f"a{i}", f"b{i}"]),
            node("sin", f"a{i + 1}", f"s{i}"),
            node("cos", f"b{i + 1}", f"p{i}"),
        )
    ]
    yield op_case(
        "diamond_chain",
        [[9], [9]],
        node("identity", "a0", "a"),
        node("identity", "b0", "b"),
        *diamond,
        node("add", None, ["_", "a"]),
        tolerance=1e-3,
    )
    residual = {
        "Residual": {
            "graph": [
                linear("l", 12),
                node("tanh"),
                node("mul", None, ["_", 0.3]),
                node("add", None, ["_", "x"]),
            ]
        }
    }
    yield net_case(
        "deep_residual",
        [6, 12],
        node("Residual", "r", repeat=30),
        linear("out", 10),
        blocks=residual,
    )
    yield net_case(
        "shared_block",
        [6, 12],
        node("Residual", "r"),
        node("Residual", "again", share="r"),
        node("Residual", share="again", repeat=2),
        linear("out", 10),
        blocks=residual,
    )
    yield op_case(
        "all_ignored",
        [[2, 3]],
        label(-100, -100),
        node("cross_entropy", None, ["a", "i"]),
        node("add", None, ["_", "a"]),
    )
    yield net_case(
        "tied_weight",
        [6, 10],
        linear("l", 10),
        node("tanh"),
        node("transpose", "t", "l.weight", dims=[0, 1]),
        linear(None, 10, weight="t", bias=False, **{"in": "l"}),
    )
    merged = net_case(
        "rows_merged_with_time", [4, 3, 5], linear("l", 10), node("reshape", shape=[-1, 10])
    )
    merged.spec["inputs"]["label"]["shape"] = [4, 3]
    merged.spec["graph"][-2:] = [
        node("reshape", "flat", "label", shape=[-1]),
        node("cross_entropy", None, ["y", "flat"]),
        node("mul", "loss", ["_", 2.0]),
        node("accuracy", "accuracy", ["y", "flat"]),
    ]
    yield merged
    yield net_case(
        "unused_parameter",
        [6, 12],
        linear("spare", 3),
        linear("out", 10, **{"in": "x"}),
        recipe={"optimizer": {"type": "adamw", "lr": 0.1, "weight_decay": 0.5}},
    )
