"""What the peers share: their options, the timing loop, and the JSON line that they print."""

import argparse
import itertools
import json
import resource
import statistics
import sys
import time
from collections.abc import Callable, Iterable

MINIMUM_CALLS = 3


def make_parser(description: str | None, models: Iterable[str]) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("model", choices=list(models))
    parser.add_argument("--seconds", type=float, default=5, help="how long to measure")
    return parser


def seconds_of(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def report(
    call: Callable[[], object], version: str, seconds: float, steps: int = 1, warm_up: int = 1
) -> None:
    """Time `call`, which makes `steps` steps, and print the median with the peak memory.

    Each line of the standard input asks for one more turn.
    """
    first = seconds_of(call)
    for _ in itertools.chain([""], sys.stdin):
        for _ in range(warm_up):
            call()
        times: list[float] = []
        deadline = time.perf_counter() + seconds
        while time.perf_counter() < deadline or len(times) < MINIMUM_CALLS:
            times.append(seconds_of(call))
        result = {
            "version": version,
            "step_ms": 1e3 * statistics.median(times) / steps,
            "start_s": first,
            "peak_mib": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024,
        }
        print(json.dumps(result), flush=True)
