"""A small pack, moved elsewhere and run on the stand-in driver and on Mesa's software Vulkan."""

import json
import os
import shutil
import sys

import pytest

from support.cuda import FAKE_DRIVER
from support.paths import BUILD, ROOT
from support.programs import run

PACK = [sys.executable, ROOT / "tools/gpu-pack/pack.py", "--build", BUILD]


@pytest.fixture(scope="module")
def pack(tmp_path_factory):
    made = tmp_path_factory.mktemp("made") / "pack"
    run(*PACK, made, "--cases", "ops/relu", "ops/matmul_primes", "--models", "mlp", "--small")
    return made.rename(tmp_path_factory.mktemp("moved") / "a pack")


def start(pack, *options, status, **environment):
    environment |= {"PYTHON": sys.executable, "LD_LIBRARY_PATH": str(FAKE_DRIVER.parent)}
    command = [pack / "run", "--seconds", 0.01, "--torch-device", "cpu", *options]
    return run(*command, status=status, env=os.environ | environment, cwd="/").stdout


def test_it_checks_both_targets_and_times_them_beside_pytorch(pack):
    report = start(pack, "--peers", "torch-eager", status=0)
    assert "- cuda: `PTX interpreter 0 (sm_80, no GPU)`" in report
    for build, cases in {"cuda f32": 2, "cuda tf32": 1, "cuda bf16": 1, "vulkan f32": 2}.items():
        assert f"| {build} | {cases} | 0 | 0 |" in report
    assert "| step (ms) | tinyc cuda bf16 | tinyc vulkan f32 | torch-eager bf16 |" in report
    assert "| - |" not in report
    assert report.count("agrees with the CPU") == 2


def test_a_target_without_a_device_is_reported_and_the_other_runs(pack):
    report = start(pack, "--peers", status=1, FAKE_CUDA_DEVICES="0")
    assert "- cuda cannot run:" in report and "finds no GPU" in report
    assert "| cuda f32 | 0 | 0 | 2 |" in report and "| vulkan f32 | 2 | 0 | 0 |" in report


def test_a_wrong_number_fails(pack, tmp_path):
    """bf16 results, judged as f32."""
    copy = shutil.copytree(pack, tmp_path / "copy")
    plan = json.loads((copy / "plan.json").read_text())
    checks = [check | {"loosen": 1} for check in plan["checks"] if check["build"] == "cuda bf16"]
    (copy / "plan.json").write_text(json.dumps(plan | {"checks": checks, "benchmarks": []}))
    report = start(copy, status=1)
    assert "| cuda bf16 | 0 | 1 | 0 |" in report and "- cuda bf16, ops/matmul_primes:" in report


def test_a_timed_library_that_strays_from_the_cpu_fails(pack, tmp_path):
    """bf16 results, where rounding is said to move nothing."""
    copy = shutil.copytree(pack, tmp_path / "copy")
    plan = json.loads((copy / "plan.json").read_text())
    timed = plan["benchmarks"][0]
    timed["references"][1] = timed["references"][0]
    (copy / "plan.json").write_text(json.dumps(plan | {"checks": [], "benchmarks": [timed]}))
    assert "- cuda bf16, mlp failed: `l1." in start(copy, "--peers", status=1)


def test_what_does_not_fit_into_the_time_is_not_run(pack):
    report = start(pack, "--minutes", 1e-6, status=1)
    assert "| cuda f32 | 0 | 0 | 2 |" in report
    assert "- torch-compile bf16 could not run mlp: `no time was left`" in report


def test_a_failed_packing_leaves_nothing_and_an_old_folder_stays(pack, tmp_path):
    result = run(*PACK, tmp_path / "pack", "--cases", "ops/relu", "--arch", "sm_1", status=1)
    assert "cannot compile ops-relu" in result.stderr and not [*tmp_path.iterdir()]
    assert "exists already" in run(*PACK, pack, status=2).stderr
