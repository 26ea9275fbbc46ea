#!/usr/bin/env python3
"""Compile each case with tinyc, run it with tinyc-run, and compare it with PyTorch in float64.

    check.py --bin build/bin                       everything
    check.py --bin build/bin nets 'ops/conv*'      suites, or globs over suite/case
    check.py --bin build/bin --flags=-O0 --jobs 2 --keep failed/

Compared: predictions, evaluation, each step's loss, metrics and rate, the last gradients, and the
change in every parameter and buffer. Each case is compiled twice: with --keep-grads, and as a user
would ship it. Needs torch, numpy and safetensors.
"""

import fnmatch
import random
import sys
from functools import partial
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from conformance.autocast import check_against_autocast
from conformance.bad_models import BAD_MODELS
from conformance.comparison import check_case, check_refusal
from conformance.harness import make_parser, run_checks, settings_from
from conformance.suites import SUITES


def main():
    parser = make_parser(__doc__)
    parser.add_argument("patterns", nargs="*", default=["*"])
    parser.add_argument(
        "--loosen", type=float, default=1, help="multiplies the tolerances: for tf32 only"
    )
    parser.add_argument(
        "--autocast", action="store_true", help="for bf16: allows twice the error of PyTorch's"
    )
    parser.add_argument("--share", type=float, default=1, help="runs a seeded part of the cases")
    options = parser.parse_args()
    settings = settings_from(options, loosen=options.loosen, seed=options.seed)

    check = check_against_autocast if options.autocast else check_case
    checks = {
        f"{suite}/{case.name}": partial(check, case, settings=settings)
        for suite, cases in SUITES.items()
        for case in cases()
    }
    for name, bad_model in BAD_MODELS.items():
        checks[f"errors/{name}"] = partial(check_refusal, bad_model, settings=settings)

    def matches(name, pattern):
        return fnmatch.fnmatch(name, pattern) or name.startswith(f"{pattern}/")

    for pattern in options.patterns:
        if not any(matches(name, pattern) for name in checks):
            parser.error(f"no case matches '{pattern}'; the suites are {', '.join(SUITES)}, errors")
    chosen = [name for name in checks if any(matches(name, p) for p in options.patterns)]
    chosen = [name for name in chosen if random.Random(name).random() < options.share]
    return run_checks({name: checks[name] for name in chosen}, options)


if __name__ == "__main__":
    sys.exit(main())
