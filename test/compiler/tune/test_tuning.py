"""--tune and --tuning. What a search keeps depends on the machine, so no test counts on a gain."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file

from support.manual import examples
from support.models import linear, trained
from support.paths import MODELS, ROOT
from support.programs import run
from support.reports import nests_of, read_facts

ARCH = "x86-64"
TILE = "vector 1 lanes 4 rows 0"
VALID = f"tasks [0 by 10] levels [2 by 12, 0 by 5, 1 by 8, 2 by 1] {TILE} unroll 2"


@pytest.fixture(scope="module")
def product(tinyc, tmp_path_factory):
    """A model file whose forward pass is a product of 23 x 40 over 30, and that nest's key."""
    folder = tmp_path_factory.mktemp("product")
    model = trained() | {"inputs": {"x": {"shape": [23, 30]}}, "outputs": ["fc"]}
    model["graph"][:1] = [linear("fc", 40), {"op": "tanh"}, {"op": "mean"}]
    (folder / "model.json").write_text(json.dumps(model))
    tinyc(folder / "model.json", "--arch", ARCH, "--report", folder / "report.html")
    (nest,) = [
        nest
        for nest in nests_of(read_facts(folder / "report.html"), "step")
        if (nest["parallel"], nest["reducing"]) == ([23, 40], [30])
    ]
    assert "vector 1 lanes 4" in nest["schedule"]
    return folder / "model.json", nest["key"]


@pytest.fixture
def tuning(product, tmp_path):
    """tuning(**fields) writes a file of one entry, for the product."""

    def write(**fields):
        entry = {"arch": ARCH, "nest": product[1], "node": "fc", "schedule": VALID, **fields}
        path = tmp_path / "tuning.json"
        path.write_text(json.dumps({"tinyc_tuning": 1, "entries": [entry]}, indent=2))
        return path

    return write


@pytest.fixture
def build(tinyc, product, tmp_path):
    def compile_product(*flags, output="model.so", status=0):
        return tinyc(product[0], "--arch", ARCH, "-o", tmp_path / output, *flags, status=status)

    return compile_product


@pytest.fixture
def weights(tinyc_run, tmp_path):
    def train(library, data, *flags):
        path = tmp_path / "weights.safetensors"
        tinyc_run("train", library, "--data", data, "--steps", 2, "--save", path, *flags)
        return load_file(path)

    return train


def assert_close(left, right):
    assert left.keys() == right.keys()
    for name in left:
        np.testing.assert_allclose(left[name], right[name], rtol=1e-4, atol=1e-6, err_msg=name)


def test_a_files_schedule_is_used_and_gives_the_same_weights(
    build, tuning, weights, data_file, tmp_path
):
    build(output="plain.so")
    build("--tuning", tuning(), "--report", tmp_path / "report.html")
    nests = nests_of(read_facts(tmp_path / "report.html"), "step")
    assert [nest["schedule"] for nest in nests].count(VALID) == 1

    data = data_file(x=np.random.default_rng(0).normal(size=(46, 30)).astype("f"))
    tuned = weights(tmp_path / "model.so", data, "--threads", 1)
    assert_close(tuned, weights(tmp_path / "plain.so", data))
    for name, array in weights(tmp_path / "model.so", data, "--threads", 3).items():
        assert array.tobytes() == tuned[name].tobytes()


def test_a_search_gives_the_same_weights_and_its_file_the_same_library(
    tinyc, weights, data_file, tmp_path
):
    model, library, path = (
        Path(__file__).with_name("awkward.json"),
        tmp_path / "m.so",
        tmp_path / "t",
    )
    random = np.random.default_rng(0)
    data = data_file(
        image=random.normal(size=(14, 3, 11, 11)).astype("f"), label=random.integers(10, size=14)
    )
    tinyc(model, "-o", library)
    plain = weights(library, data)

    messages = tinyc(model, "-o", library, "--tune", 2, "--tuning", path).stderr
    timed, kept = re.search(r"timed (\d+) schedules .* kept (\d+)", messages).groups()
    assert int(timed) > 0
    assert len(json.loads(path.read_text())["entries"]) == int(kept)
    assert_close(weights(library, data), plain)

    searched, saved = library.read_bytes(), path.read_bytes()
    assert tinyc(model, "-o", library, "--tuning", path).stderr == ""
    assert (library.read_bytes(), path.read_bytes()) == (searched, saved)


def test_a_search_keeps_other_entries(build, tuning):
    path = tuning(arch="x86-64-v3", node='é "\\')
    (entry,) = json.loads(path.read_text())["entries"]
    build("--tune", 0.01, "--tuning", path)
    assert json.loads(path.read_text())["entries"][0] == entry


def test_names_do_not_change_a_key(tinyc, product, tmp_path):
    model = tmp_path / "renamed.json"
    model.write_text("\n\n" + product[0].read_text().replace('"fc"', '"other"'))
    tinyc(model, "--arch", ARCH, "--report", tmp_path / "report.html")
    nests = nests_of(read_facts(tmp_path / "report.html"), "step")
    assert product[1] in [nest["key"] for nest in nests]


@pytest.mark.parametrize("fields", [{"arch": "x86-64-v2"}, {"nest": "0" * 16}])
def test_a_file_for_something_else_draws_a_warning(build, tuning, fields):
    assert "warning: no entry is for a nest" in build("--tuning", tuning(**fields)).stderr


def test_a_file_may_be_saved_on_windows(build, tuning):
    path = tuning()
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert build("--tuning", path).stderr == ""


@pytest.mark.parametrize(
    ("levels", "cause"),
    [
        (f"[] levels [0 by 4, 1 by 8, 7 by 1] {TILE}", "has no loop 7"),
        (f"[] levels [0 by 0, 1 by 8, 2 by 1] {TILE}", "has no loop 0 to walk by 0"),
        (f"[] levels [0 by 4, 1 by 8] {TILE}", "leaves loop 2"),
        (f"[0 by 10] levels [0 by 4, 1 by 8, 2 by 1] {TILE}", "walks blocks of 10"),
        (f"[2 by 10] levels [0 by 4, 1 by 8, 2 by 1] {TILE}", "reducing loop 2 among tasks"),
        (f"[0 by 8, 0 by 4] levels [0 by 4, 1 by 8, 2 by 1] {TILE}", "among tasks twice"),
        (f"[0 by 4] levels [1 by 8, 2 by 1] {TILE}", "has no level"),
        (f"[0 by {2**62}] levels [0 by 4, 1 by 8, 2 by 1] {TILE}", "walks loop 0, of 23"),
        (f"[] levels [0 by 4, 1 by 6, 2 by 1] {TILE}", "whole number of vectors"),
        (f"[] levels [0 by 23, 1 by 40, 2 by 1] {TILE}", "too large"),
        (f"[] levels [0 by 4, 1 by 8, 2 by 1] {TILE} unroll 4", "does not divide"),
        (f"[] levels [2 by 15, 0 by 4, 1 by 8, 2 by 1] {TILE} unroll 2", "does not divide"),
        (f"[] levels [0 by 4, 1 by 8, 2 by 1] {TILE} unroll 0", "too few or too many"),
        (f"[] levels [2 by 1, 0 by 4, 1 by 8] {TILE} unroll 2", "not a scalar reduction"),
        (f"[] levels [2 by 10, 0 by 4, 2 by 5, 1 by 8, 2 by 1] {TILE}", "between the blocks"),
        ("[] levels [0 by 4, 1 by 1, 2 by 1] vector 0 lanes 4", "changes the vector"),
        ("[] levels [0 by 1, 1 by 8, 2 by 1] vector 1 lanes 0", "changes the vector"),
        ("[] levels [0 by 1, 1 by 8, 2 by 2] vector 1 lanes 4 rows 2", "its rows are not"),
        ("[] levels [0 by 1, 1 by 8, 2 by 1] vector 1 lanes 4 rows 9", "its rows are not"),
        ("[] levels [0 by 4", "'schedule' must be of the form"),
        ("[] levels []> #other<", "'schedule' must be of the form"),
    ],
)
def test_a_schedule_that_could_go_wrong_is_refused(build, tuning, tmp_path, levels, cause):
    path = tuning(schedule=f"tasks {levels}")
    message = build("--tuning", path, status=1).stderr
    assert message.startswith(f"{path}: error: entry 1: ")
    assert cause in message
    assert not (tmp_path / "model.so").exists()


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: text[: text.index('"node"')], ":7:7: error: the tuning file is not valid"),
        (lambda _: "[" * 100_000, "not valid JSON"),
        (lambda _: "[1e999]", "out of range"),
        (lambda _: (MODELS / "mlp.json").read_text(), "not a tuning file"),
        (lambda text: text.replace(": 1,", ": 2,"), "in format 2 and needs a newer tinyc"),
        (lambda text: text.replace("entries", "entry"), "a list of 'entries'"),
        (lambda text: text.replace("[\n", "[3,"), "entry 1: it must be an object"),
        (lambda text: text.replace('"fc"', "3"), "entry 1: it needs 'node', a string"),
        (lambda text: text.replace('"fc"', '"fc", "x": 1'), "entry 1: it has a key other"),
        (lambda text: text.replace(ARCH, "native"), "entry 1: 'arch' must be"),
        (lambda text: text.replace('"nest": "', '"nest": "0'), "entry 1: 'nest' must be"),
        (lambda text: re.sub(r"(?s)(\{\s*\"arch.*?\})", r"\1,\1", text), "entry 2: an earlier"),
    ],
)
def test_a_damaged_file_is_refused_and_left_alone(build, tuning, damage, cause):
    path = tuning()
    path.write_text(damaged := damage(path.read_text()))
    message = build("--tuning", path, "--tune", 1, status=1).stderr
    assert message.startswith(str(path))
    assert cause in message
    assert path.read_text() == damaged


def test_a_file_that_cannot_be_had_is_an_error(build, tmp_path):
    assert "No such file" in build("--tuning", tmp_path / "none.json", status=1).stderr
    assert "regular file" in build("--tuning", tmp_path, status=1).stderr
    message = build("--tuning", tmp_path / "no" / "t.json", "--tune", 100, status=1).stderr
    assert "t.json" in message
    assert "timed" not in message


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--tune 0", "number of seconds"),
        ("--tune nan", "number of seconds"),
        ("--tune soon", "--tune"),
        ("--tune 1 -O0", "optimised code"),
        ("--tune 1 --emit mlir", "nothing to tune"),
        ("--tune 1 --tuning ./out.so", "a file each"),
    ],
)
def test_wrong_usage(bin_dir, tmp_path, flags, cause):
    command = [bin_dir / "tinyc", MODELS / "mlp.json", "-o", "out.so", *flags.split()]
    assert cause in run(*command, status=2, cwd=tmp_path).stderr


def test_the_manuals_examples_work(bin_dir, tinyc, tmp_path):
    (tmp_path / "samples").symlink_to(ROOT / "samples")
    script = "".join(examples("tuning.md", "sh")).replace("--tune 10", "--tune 0.1")
    run("sh", "-ec", f'PATH="{bin_dir}:$PATH"\n{script}', cwd=tmp_path)
    assert {"mlp.html", "mlp.tuning.json", "train.so"} <= {path.name for path in tmp_path.iterdir()}

    (tmp_path / "example.json").write_text(examples("tuning.md", "json")[0])
    tinyc(MODELS / "mlp.json", "-o", tmp_path / "train.so", "--tuning", tmp_path / "example.json")
