"""The benchmark's tables and its handling of peers. No test here looks at a real time."""

import sys

from bench import take_turns
from contenders import CannotRun, Timing
from support.paths import ROOT
from support.programs import run
from tables import ONE_THREAD, TINYC, Results, markdown

BENCH = [sys.executable, ROOT / "tools/bench/bench.py", "--seconds", 0.05, "--rounds", 1]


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


def test_the_mean_is_over_the_families_and_pytorchs_best_mode():
    rows = {
        "lora": {TINYC: Timing(100), "torch-eager": Timing(900), "torch-compile": Timing(800)},
        "gpt": {TINYC: Timing(100), "torch-eager": Timing(200), "jax": Timing(100)},
        "mlp": {TINYC: Timing(100), "torch-eager": Timing(100)},
    }
    expected = "in 2 families: a geometric mean of 4.00x, and the least is 2.00x (gpt)."
    assert expected in markdown(Results(rows), "A processor")


def test_turns_alternate_and_the_median_counts():
    times = iter([1, 50, 9, 70, 3, 60])
    runs = dict.fromkeys("ab", lambda: Timing(next(times)))
    assert take_turns("model", runs, 3) == {"a": Timing(3), "b": Timing(60)}


def test_a_family_is_imported_and_timed(build_dir):
    text = run(
        *BENCH, "--models", "wide_mlp", "--peers", "torch-eager", "--build", build_dir
    ).stdout
    assert "| wide_mlp | tinyc |" in text
    assert "could not run" not in text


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
