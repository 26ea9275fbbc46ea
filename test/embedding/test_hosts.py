"""The embedding samples, and what a host sees of a library from outside."""

import re
import sys

import pytest

from support.paths import FASHION_MNIST, PYTHON_PACKAGE, ROOT
from support.programs import run

SAMPLES = ROOT / "samples" / "embedding"
CLASSIFIER = ROOT / "test" / "embedding" / "classifier.json"


def test_two_models_learn_in_one_program(build_dir):
    output = run(build_dir / "samples/embedding/two_models", FASHION_MNIST).stdout
    last = dict(re.findall(r"^(\w+): step .* accuracy (.*)$", output, re.MULTILINE))
    assert last.keys() == {"mlp", "convnet"}
    assert all(float(accuracy) > 0.75 for accuracy in last.values()), output


def test_the_controller_learns_to_follow_its_path(build_dir):
    output = run(build_dir / "samples/embedding/control").stdout
    errors = [float(error) for error in re.findall(r"by (\S+) rad", output)]
    assert errors[-1] < 0.03 and errors[-1] < errors[0] / 5, output


def test_python_trains_through_ctypes(compile_model):
    script, library = SAMPLES / "from_python.py", compile_model("mlp")
    output = run(sys.executable, script, library, FASHION_MNIST, env={"PYTHONPATH": PYTHON_PACKAGE})
    accuracy, difference = (float(line.split()[-1]) for line in output.stdout.splitlines())
    assert accuracy > 0.8 and difference < 1e-4


@pytest.mark.parametrize("archs", ["x86-64-v3", "x86-64-v4,x86-64-v3"])
def test_an_old_processor_is_refused(compile_model, bin_dir, archs):
    library = compile_model(CLASSIFIER, "--arch", archs)
    emulated = ["qemu-x86_64", "-cpu", "Nehalem", bin_dir / "tinyc-run"]
    message = run(*emulated, "bench", library, status=1).stderr
    assert "compiled for x86-64-v3" in message and "--arch x86-64-v2" in message


@pytest.mark.parametrize(
    ("output", "table", "visible"),
    [
        ("model.so", "--dynamic", {"classifier_model", "tinyc_entry"}),
        ("model.a", "--extern-only", {"classifier_model"}),
        ("model.o", "--extern-only", {"classifier_model"}),
    ],
)
def test_only_the_entry_points_are_visible(compile_model, output, table, visible):
    listing = run("nm", table, "--defined-only", compile_model(CLASSIFIER, output=output)).stdout
    assert set(re.findall(r"^[0-9a-f]+ \w (\w+)", listing, re.MULTILINE)) == visible


def test_a_library_cannot_exit_print_or_take_signals(compile_model):
    listing = run("nm", "--dynamic", "--undefined-only", compile_model(CLASSIFIER)).stdout
    imported = set(re.findall(r"U (\w+)", listing))
    assert "pthread_create" in imported
    assert not imported & set(
        "exit _exit abort __assert_fail stdout stderr printf puts perror signal sigaction "
        "__cxa_atexit __tls_get_addr".split()
    )
