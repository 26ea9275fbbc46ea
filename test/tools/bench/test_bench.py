"""The benchmark's tables and its handling of peers. No test here looks at a real time."""

import sys

from contenders import CannotRun, Timing
from support.paths import ROOT
from support.programs import run
from tables import ONE_THREAD, TINYC, Results, markdown

BENCH = [sys.executable, ROOT / "tools/bench/bench.py", "--seconds", 0.05]


def test_ratios_take_the_fastest_peer_and_pytorchs_least_memory():
    row = {
        TINYC: Timing(step_ms=100, start_s=1.5, peak_mib=150),
        ONE_THREAD: Timing(190),
        "torch-eager": Timing(400, peak_mib=500),
        "torch-compile": Timing(300, peak_mib=900),
        "jax": Timing(250, peak_mib=200),
        "tinygrad": CannotRun("no `clang`"),
    }
    text = markdown(Results({"mnist": row}), "A processor")
    assert "| mnist, batch 512 | 100 ms | 250 ms (jax) | 2.50x | 30% | 1.90x | 1.50 s |" in text
    assert "- tinygrad could not run mnist: `no 'clang'`" in text


def test_a_missing_peer_is_reported_and_the_rest_run(build_dir, tmp_path):
    options = ["--models", "mlp,predict", "--peers", "torch-eager,jax", "--build", build_dir]
    text = run(*BENCH, *options, "--peer-python", tmp_path / "absent").stdout
    for part in ("| mlp | tinyc |", "(torch-eager)", "| tinyc |", "- jax could not run mlp"):
        assert part in text
    assert text.count("could not run") == 1


def test_a_missing_build_fails(tmp_path):
    result = run(*BENCH, "--models", "mlp", "--peers", "none", "--build", tmp_path, status=1)
    assert "tinyc could not run mlp" in result.stdout


def test_an_unknown_model_lists_the_known_ones():
    assert "resnet50" in run(*BENCH, "--models", "resnet", status=2).stderr
