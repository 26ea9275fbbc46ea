"""Runs libraries for other processors: under QEMU, and under Node."""

import shutil

import pytest

from support.paths import BUILD, ROOT

ARM_ROOT = "/usr/aarch64-linux-gnu"


def program(name):
    """The path of a program. Without it, the calling test is skipped."""
    return shutil.which(name) or pytest.skip(f"needs {name}")


def need_runtime(processor):
    if not (BUILD / "carried" / f"runtime_{processor}.a").exists():
        pytest.skip(f"needs a build with the runtime for {processor}")


def qemu(*options):
    need_runtime("aarch64")
    return [program("qemu-aarch64"), "-L", ARM_ROOT, *options]


def arm_runner(*options):
    """The command of tinyc-run for Arm. The options are QEMU's."""
    runner = BUILD / "aarch64" / "bin" / "tinyc-run"
    return (
        [*qemu(*options), runner] if runner.exists() else pytest.skip("needs tools/dev arm-runner")
    )


def node():
    need_runtime("wasm32")
    return program("node")


def wasm_runner():
    return [node(), ROOT / "test" / "support" / "runner.mjs"]
