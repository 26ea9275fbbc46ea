"""What the commands that compare with PyTorch share: their options, and running many checks."""

import argparse
import functools
import multiprocessing
import shlex
import shutil
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import torch

from conformance.comparison import Failure, Settings


def make_parser(description):
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("--bin", type=Path, required=True, help="the folder that holds tinyc and tinyc-run")
    add("--flags", type=shlex.split, default=[], help="more arguments for tinyc")
    add("--launcher", type=shlex.split, default=[], help="a command to run tinyc-run under")
    add("--runner", type=shlex.split, help="a command that takes the place of tinyc-run")
    add("--seed", type=int, default=0, help="seeds everything that is drawn at random")
    add("--jobs", type=int, default=1, help="how many cases run at once")
    add("--timeout", type=float, default=120, help="the seconds that each program may take")
    add("--keep", type=Path, help="copy the files of failed cases here")
    return parser


def settings_from(options, **others):
    runner = [*options.launcher, *(options.runner or [options.bin / "tinyc-run"])]
    return Settings(options.bin, options.flags, runner, options.timeout, **others)


def passes(name, check, keep):
    with tempfile.TemporaryDirectory() as folder:
        try:
            check(Path(folder))
        except Exception as error:  # a fault of the reference must not hide the other cases
            print(f"FAIL {name}: {error if isinstance(error, Failure) else repr(error)}")
            if keep:
                shutil.copytree(folder, keep / name, dirs_exist_ok=True)
            return False
    return True


def run_checks(checks, options):
    """Run each named check, a function of a scratch folder, and return the exit status."""
    sys.stdout.reconfigure(line_buffering=True)
    # Forking saves each worker the import of PyTorch. It is safe while PyTorch has no threads.
    torch.set_num_threads(1)
    with ProcessPoolExecutor(options.jobs, multiprocessing.get_context("fork")) as pool:
        passed = sum(
            pool.map(functools.partial(passes, keep=options.keep), checks, checks.values())
        )
    print(f"{passed} passed, {len(checks) - passed} failed")
    return 0 if checks and passed == len(checks) else 1
