"""Arm's inner loops, judged by LLVM's models of its cores."""

import json
import re

import pytest

from support.assembly import LAYERS, hottest_loops, inner_loops, three_passes, three_rounded_passes
from support.platforms import arm_runner, program
from support.programs import run

CORES = ["cortex-a76", "neoverse-n1", "neoverse-v2"]
# A vector that goes to memory, or comes back from the stack.
SPILL = re.compile(r"^st\w+\t[qsd]\d|\t[qsd]\d+, .*\[sp")


def cycles_per_product(loop, core):
    iterations = 200
    command = [program("llvm-mca-22"), "-mtriple=aarch64", f"-mcpu={core}", "-all-views=0"]
    report = run(*command, "-summary-view", f"-iterations={iterations}", input="\n".join(loop))
    cycles = int(re.search(r"Total Cycles: +(\d+)", report.stdout)[1])
    return cycles / iterations / sum(line.startswith("fmla") for line in loop)


def share_of_peak(loop, core):
    peak = [f"fmla v{i}.4s, v30.4s, v31.s[0]" for i in range(30)]
    return cycles_per_product(peak, core) / cycles_per_product(loop, core)


@pytest.mark.parametrize("layer", LAYERS)
def test_each_pass_multiplies_by_lane_near_the_peak(compile_model, layer):
    runner = arm_runner()
    model, flags = three_passes(*LAYERS[layer]), ["--arch", "aarch64", "--no-winograd"]
    info = json.loads(run(*runner, "info", compile_model(model, *flags), "--json").stdout)
    for loop in hottest_loops(info, compile_model(model, *flags, output="model.s"), "fmla"):
        listing = "\n".join(loop)
        products = [line for line in loop if line.startswith("fmla")]
        assert all(re.search(r"\.4s, v\d+\.s\[\d\]$", line) for line in products), listing
        assert not any(map(SPILL.search, loop)), listing
        shares = {core: round(share_of_peak(loop, core), 3) for core in CORES}
        assert min(shares.values()) >= 0.85, f"{shares}\n{listing}"


@pytest.mark.parametrize("layer", LAYERS)
def test_bf16_takes_dot_products_by_lane(compile_model, layer):
    flags = ["--precision", "bf16", "--arch", "aarch64-bf16", "--no-winograd"]
    assembly = compile_model(three_rounded_passes(*LAYERS[layer]), *flags, output="model.s")
    loops = [x for x in inner_loops(assembly.read_text()) if "".join(x).count("bfdot") >= 24]
    assert len(loops) >= 3
    for loop in loops:
        assert not any(SPILL.search(line) or line.startswith("dup") for line in loop), "\n".join(
            loop
        )
