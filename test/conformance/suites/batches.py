"""Batch sizes from one row up, and short last batches wherever rows meet."""

from conformance.case import FLATTEN, RELU, conv, linear, net_case, node, sample

TANH = node("tanh")


def sizes():
    for batch in (1, 64, 97, 512):
        yield sample(f"mlp_{batch}", "mlp", steps=3, tolerance=3e-3, batch=batch)
    for batch in (1, 31, 64):
        yield sample(f"mnist_{batch}", "mnist", batch=batch)


def evaluation_sizes():
    for rows in (1, 5, 19):
        layers = [conv("c", 16, 3), node("batch_norm", "bn"), RELU, FLATTEN, linear("out", 10)]
        case = net_case(f"eval_batch_{rows}", ["=batch", 2, 7, 7], *layers)
        case.spec["config"] = {"batch": 8, "eval_batch": rows}
        yield case


def short_batches():
    """Every model here gives other numbers if the missing rows take part."""
    statistics = node("batch_norm", "bn", track_running_stats=False)
    head = linear("out", 10)
    yield net_case("statistics_rank2", [11, 9], linear("l", 21), statistics, TANH, head)
    for batch in (2, 13, 67):
        layers = [conv("c", 17, 3), statistics, TANH, FLATTEN, head]
        yield net_case(f"statistics_rank4_{batch}", [batch, 3, 6, 7], *layers)
    for reduction in ("sum", "mean", "amax", "amin", "logsumexp", "var"):
        # The offset keeps rows of zeros from passing for absent ones.
        offset = node("add", "h", ["_", 5 if reduction == "amin" else -5])
        over_rows = [node(reduction, dim=0, keepdim=True), node("sub", None, ["h", "_"])]
        yield net_case(f"{reduction}_over_rows", [7, 9], linear("l", 10), offset, *over_rows)
    rows_last = [
        node("transpose", "t", dims=[0, 1]),
        node("mean", dim=1),
        node("mul", None, ["l", "_"]),
    ]
    yield net_case("mean_over_transposed_rows", [7, 9], linear("l", 10), *rows_last)
    # A missing row of zeros would turn into infinity, and a mask that multiplies into NaN.
    scale_by_log = [
        node("square"),
        node("mean", dim=1, keepdim=True),
        node("log"),
        node("mul", None, ["_", "x"]),
    ]
    yield net_case("missing_rows_not_finite", [7, 9], *scale_by_log, statistics, head)


def cases():
    for group in (sizes, evaluation_sizes, short_batches):
        yield from group()
