#!/usr/bin/env python3
"""Build random graphs, and check that the optimised build, -O0 and PyTorch agree on each.

    fuzz.py --bin build/bin --count 500 --jobs 2       graphs 0 to 499
    fuzz.py --bin build/bin --seed 137 --count 1 --shrink --keep failed/

A seed always gives the same graph. What is compared is the same as in check.py.
"""

import json
import sys
from functools import partial
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from conformance.comparison import KEEP_GRADS, Failure, check_case
from conformance.harness import make_parser, run_checks, settings_from
from conformance.random_moves import random_graph
from conformance.shrink import shrink

OPTIMISED, PLAIN = ((), (KEEP_GRADS,)), (("-O0", KEEP_GRADS),)


def model_text(spec):
    """JSON with a line for each node."""
    lines = [f'"{key}": {json.dumps(value)}' for key, value in spec.items() if key != "graph"]
    nodes = ",\n  ".join(map(json.dumps, spec["graph"]))
    return "{" + ",\n ".join([*lines, f'"graph": [\n  {nodes}]']) + "}"


def check_graph(seed, folder, options):
    def failure_of(graph, builds):
        settings = settings_from(options, builds=builds)
        try:
            check_case(graph.case(f"graph {seed}"), folder, settings, note=lambda _: None)
        except Failure as failure:
            return failure
        return None

    graph = random_graph(seed, options.moves, options.large)
    failure = failure_of(graph, OPTIMISED if options.large else PLAIN + OPTIMISED)
    if failure and options.shrink:
        builds, kind = (failure.build,), type(failure)
        graph = shrink(graph, lambda smaller: type(failure_of(smaller, builds)) is kind)
        failure = failure_of(graph, builds) or failure  # leaves this graph's files for --keep
        raise Failure(f"{failure}\n{model_text(graph.case('').spec)}")
    if failure:
        raise failure


def main():
    parser = make_parser(__doc__)
    parser.add_argument("--count", type=int, default=40, help="how many seeds, from --seed on")
    parser.add_argument("--moves", type=int, default=12, help="how large a graph may grow")
    parser.add_argument("--large", action="store_true", help="tensors beyond the cache; no -O0")
    parser.add_argument("--shrink", action="store_true", help="print a small model that fails")
    options = parser.parse_args()
    seeds = range(options.seed, options.seed + options.count)
    checks = {f"seed-{seed}": partial(check_graph, seed, options=options) for seed in seeds}
    return run_checks(checks, options)


if __name__ == "__main__":
    sys.exit(main())
