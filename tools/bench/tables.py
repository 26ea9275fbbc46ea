"""The benchmark's results as Markdown."""

import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from contenders import BATCHES, FAMILIES, PEERS, CannotRun, Timing

Result = Timing | CannotRun
TINYC, ONE_THREAD, IMPORTED = "tinyc", "tinyc, one thread", "tinyc, from PyTorch"
NOTHING = "-"


@dataclass
class Results:
    training: dict[str, dict[str, Result]] = field(default_factory=dict)  # by model and contender
    prediction: dict[str, Result] = field(default_factory=dict)  # by contender


def figure(value: float) -> str:
    """Three significant digits, or all before the point."""
    return f"{value:,.0f}" if value >= 99.95 else f"{value:#.3g}"


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    def line(cells: Sequence[str]) -> str:
        return "| " + " | ".join(cells) + " |"

    return "\n".join(map(line, [header, ["---"] * len(header), *rows]))


def timed(results: dict[str, Result]) -> dict[str, Timing]:
    return {name: result for name, result in results.items() if isinstance(result, Timing)}


def is_pytorch(contender: str) -> bool:
    return contender in PEERS and PEERS[contender].is_pytorch


def summary_row(model: str, timings: dict[str, Timing]) -> list[str]:
    ours, alone = timings[TINYC], timings.get(ONE_THREAD)
    peers = {name: timing for name, timing in timings.items() if name in PEERS}
    fastest = min(peers, key=lambda name: peers[name].step_ms, default=None)
    pytorch = min((t.peak_mib for name, t in peers.items() if is_pytorch(name)), default=None)
    return [
        f"{model}, batch {BATCHES[model]}" if model in BATCHES else model,
        f"{figure(ours.step_ms)} ms",
        f"{figure(peers[fastest].step_ms)} ms ({fastest})" if fastest else NOTHING,
        f"{peers[fastest].step_ms / ours.step_ms:.2f}x" if fastest else NOTHING,
        f"{ours.peak_mib / pytorch:.0%}" if pytorch else NOTHING,
        f"{alone.step_ms / ours.step_ms:.2f}x" if alone else NOTHING,
        f"{figure(ours.start_s)} s",
    ]


def summary(results: Results) -> str:
    header = ["model", "tinyc", "fastest peer", "speed-up", "memory over PyTorch's least"]
    timings = {model: timed(row) for model, row in results.training.items()}
    rows = [summary_row(model, row) for model, row in timings.items() if TINYC in row]
    return table([*header, "all threads over one", "compile"], rows) if rows else ""


def over_families(results: Results) -> str:
    speed_ups = {}
    for model in FAMILIES:
        timings = timed(results.training.get(model, {}))
        pytorch = [t.step_ms for name, t in timings.items() if is_pytorch(name)]
        if pytorch and TINYC in timings:
            speed_ups[model] = min(pytorch) / timings[TINYC].step_ms
    if len(speed_ups) < 2:
        return ""
    least = min(speed_ups, key=speed_ups.__getitem__)
    return (
        f"Over PyTorch's best mode, in {len(speed_ups)} families: a geometric mean of "
        f"{statistics.geometric_mean(speed_ups.values()):.2f}x, "
        f"and the least is {speed_ups[least]:.2f}x ({least})."
    )


def details(results: Results) -> str:
    rows = [
        [model, name, *map(figure, (timing.step_ms, timing.peak_mib, timing.start_s))]
        for model, row in results.training.items()
        for name, timing in timed(row).items()
    ]
    header = ["model", "contender", "step (ms)", "peak memory (MiB)", "compile or first step (s)"]
    return table(header, rows) if rows else ""


def prediction(results: Results) -> str:
    timings = timed(results.prediction)
    ours = timings.get(TINYC)
    rows = [
        [name, figure(1e3 * t.step_ms), f"{t.step_ms / ours.step_ms:.2f}x" if ours else NOTHING]
        for name, t in timings.items()
    ]
    return table(["one row of mlp", "prediction (µs)", "over tinyc's"], rows) if rows else ""


def failures(results: Results) -> str:
    return "\n".join(
        f"- {name} could not run {subject}: `{str(result).replace('`', chr(39))}`"
        for subject, row in [*results.training.items(), ("a prediction", results.prediction)]
        for name, result in row.items()
        if isinstance(result, CannotRun)
    )


def markdown(results: Results, machine: str) -> str:
    rows = [*results.training.values(), results.prediction]
    versions = sorted({t.version for row in rows for t in timed(row).values() if t.version})
    parts = [part(results) for part in (summary, over_families, details, prediction, failures)]
    return "\n\n".join(filter(None, ["; ".join([machine, *versions]) + ".", *parts]))
