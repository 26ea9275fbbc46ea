"""Weights under the names and in the files that PyTorch's users have, and only the trained ones."""

import json
from pathlib import Path

import numpy as np
import pytest
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

from support.models import linear, trained

TIED = {
    "inputs": {"x": {"shape": [4, 2], "dtype": "i64"}},
    "graph": [
        {"op": "embedding", "name": "words", "num_embeddings": 5, "embedding_dim": 3},
        linear("head", 5, weight="words.weight", bias=False),
        {"op": "mean", "name": "loss"},
    ],
    "train": {"loss": "loss", "optimizer": {"type": "sgd", "lr": 0.1}, "steps": 1},
}
TABLE = np.arange(15, dtype="f4").reshape(5, 3)


def network(prefix="", head="head", classes=2, **recipe):
    layers = [linear(f"{prefix}one"), {"op": "batch_norm", "name": f"{prefix}norm"}]
    layers += [linear(f"{prefix}block.two"), linear(head, classes), {"op": "square"}]
    model = trained(*layers, **recipe)
    del model["graph"][0]
    return model


def random_weights(seed=0):
    shapes = {"one.weight": (6, 6), "block.two.weight": (6, 6), "head.weight": (2, 6)}
    shapes |= dict.fromkeys(["one.bias", "block.two.bias", "norm.weight", "norm.bias"], 6)
    shapes |= {"norm.running_mean": 6, "norm.running_var": 6, "head.bias": 2}
    random = np.random.default_rng(seed)
    return {name: random.random(shape, "f4") for name, shape in shapes.items()}


WEIGHTS = random_weights()


def renamed(rename, tensors=WEIGHTS):
    return {rename(name): tensor for name, tensor in tensors.items()}


def part(prefix, tensors=WEIGHTS):
    return {name: tensor for name, tensor in tensors.items() if name.startswith(prefix)}


def assert_has(saved, expected):
    """Only parameters stay as they are in a step without a rate."""
    for name, tensor in expected.items():
        if "running" not in name:
            np.testing.assert_array_equal(saved[name], tensor, err_msg=name)


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("x.npy", np.arange(24).reshape(4, 6) % 5 / 4)
    np.save("words.npy", np.arange(8).reshape(4, 2) % 5)


@pytest.fixture
def load(tinyc_run, compile_model):
    """load(*files, model=...) gives the weights that result, or None, and what the runner said.

    A file is a path, or tensors to be written to one.
    """

    def call(*files, model=None, flags=(), status=0):
        given = ["--data", "words.npy" if model and "words" in str(model) else "x.npy", *flags]
        for number, file in enumerate(files):
            if isinstance(file, dict):
                save_file(file, f"file{number}")
            given += ["--load", f"file{number}" if isinstance(file, dict) else file]
        library = compile_model(model or network(), "-O0")
        given += ["--lr-scale", 0, "--save", "saved"]
        said = tinyc_run("train", library, *given, status=status).stderr
        return None if status else load_file("saved"), said

    return call


# ---- Names ----


@pytest.mark.parametrize(
    "rename",
    [
        "module.{}".format,
        "_orig_mod.{}".format,
        "module._orig_mod.{}".format,
        lambda name: "_orig_mod.module." + name.replace("block.", "block._orig_mod."),
    ],
    ids=["parallel", "compiled", "both", "inner"],
)
def test_wrappers_are_seen_through(load, rename):
    saved, said = load(renamed(rename))
    assert_has(saved, WEIGHTS)
    assert said == ""


@pytest.mark.parametrize("prefix", ["", "bert."])
def test_a_layer_norm_may_have_tensorflows_names(load, prefix):
    model = json.loads(json.dumps(network()).replace('"norm"', '"LayerNorm"'))
    own = renamed(lambda name: name.replace("norm", "LayerNorm"))
    old = {"LayerNorm.weight": "LayerNorm.gamma", "LayerNorm.bias": "LayerNorm.beta"}
    file = renamed(lambda name: prefix + old.get(name, name), own)
    assert_has(load(file, model=model, flags=["--load-partial"] * bool(prefix))[0], own)


def test_a_layer_may_be_named_module(load):
    model = network(head="module.one")
    own = renamed(lambda name: name.replace("head", "module.one"))
    for file in (own, renamed("module.{}".format, own)):
        assert_has(load(file, model=model)[0], own)


@pytest.mark.parametrize("count", [np.int64([7]), np.array(7, "f2"), None], ids=repr)
def test_a_batch_counter_comes_in_any_form(load, count):
    saved, _ = load(WEIGHTS | ({} if count is None else {"norm.num_batches_tracked": count}))
    assert saved["norm.num_batches_tracked"] == (1 if count is None else 8)


@pytest.mark.parametrize(
    "file",
    [
        {"words.weight": TABLE},
        {"head.weight": TABLE},
        {"module.head.weight": TABLE, "module.words.weight": TABLE.astype("f2")},
    ],
    ids=" ".join,
)
def test_a_tied_pair_has_either_name_or_both(load, file):
    assert_has(load(file, model=TIED)[0], {"words.weight": TABLE})


@pytest.mark.parametrize("flags", [[], ["--load-partial"]], ids=str)
def test_a_tied_pair_must_be_equal(load, flags):
    file = {"words.weight": TABLE, "head.weight": TABLE + 1}
    said = load(file, model=TIED, flags=flags, status=1)[1]
    assert '"words.weight" and "head.weight" differ' in said


def test_a_shared_layer_has_either_name(load):
    model = trained(linear("again", share="fc"))
    file = {"again.weight": WEIGHTS["one.weight"], "fc.bias": WEIGHTS["one.bias"]}
    saved, _ = load(file, model=model)
    assert_has(saved, {"fc.weight": file["again.weight"], "fc.bias": file["fc.bias"]})


def test_the_metadata_gives_the_name_that_was_dropped(load):
    untied = TIED | {"graph": [TIED["graph"][0], linear("head", 5, bias=False), TIED["graph"][2]]}
    save_file({"head.weight": TABLE}, "kept", {"words.weight": "head.weight", "format": "pt"})
    assert_has(load("kept", model=untied)[0], {"words.weight": TABLE, "head.weight": TABLE})


# ---- Shards ----


@pytest.fixture
def index():
    Path("hub").mkdir()
    shards = {"1.safetensors": part(("one", "norm")), "2.safetensors": part(("block", "head"))}
    for name, tensors in shards.items():
        save_file(tensors, f"hub/{name}")
    places = {tensor: name for name, tensors in shards.items() for tensor in tensors}
    path = Path("hub/model.safetensors.index.json")
    path.write_text(json.dumps({"metadata": {"total_size": 456}, "weight_map": places}, indent=2))
    return path


def test_shards_load_by_their_index_or_folder(load, index):
    assert_has(load(index)[0], WEIGHTS)
    assert_has(load("hub")[0], WEIGHTS)
    index.unlink()
    assert "hub: the folder has neither" in load("hub", status=1)[1]
    save_file(random_weights(1), "hub/model.safetensors")
    assert_has(load("hub/")[0], random_weights(1))


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("2.safetensors", "3.safetensors", "hub/3.safetensors: cannot read"),
        ("2.safetensors", "../2.safetensors", "outside the index's folder"),
        ("head.bias", "tail.bias", "hub/2.safetensors: the shard lacks 'tail.bias'"),
        ("weight_map", "architectures", 'it has no "weight_map"'),
        ("456", "45 6", "not an index of shards: expected a comma"),
    ],
)
def test_a_faulty_index_is_explained(load, index, old, new, cause):
    index.write_text(index.read_text().replace(old, new))
    assert cause in load(index, status=1)[1]


# ---- Loading in part ----


@pytest.mark.parametrize(
    ("in_file", "in_model"), [("model.", ""), ("", "backbone."), ("module.net.", "a.b.")]
)
def test_a_prefix_is_matched_and_said_in_one_summary(load, in_file, in_model):
    file = renamed(lambda name: in_file + name)
    model = network(in_model, classes=3)
    assert "do not fit" in load(file, model=model, status=1)[1]
    saved, said = load(file, model=model, flags=["--load-partial"])
    assert_has(saved, renamed(lambda name: in_model + name, part(("one", "norm", "block"))))
    (summary,) = said.splitlines()
    assert "loaded 8 of the model's 10 tensors" in summary and "head.weight" in summary
    assert f'as the model\'s "{in_model}*"' in summary


def test_a_head_that_fits_is_loaded_beside_a_prefixed_backbone(load):
    saved, said = load(WEIGHTS, model=network("backbone."), flags=["--load-partial"])
    assert_has(saved, part("head") | renamed("backbone.{}".format, part("one")))
    assert said.startswith("tinyc-run: note: loaded 10 of the model's 10 tensors")


def test_a_file_that_hardly_fits_is_refused(load):
    file = renamed(lambda name: name if "head" in name else name.replace(".", "_"))
    said = load(file, flags=["--load-partial"], status=1)[1]
    assert "2 of the file's 10 tensors fit" in said and not Path("saved").exists()


def test_a_small_part_of_either_may_be_all_of_the_other(load):
    assert_has(load(part("head"), flags=["--load-partial"])[0], part("head"))
    large = WEIGHTS | {f"decoder.{number}.scale": TABLE for number in range(100)}
    saved, said = load(large, flags=["--load-partial"])
    assert_has(saved, WEIGHTS)
    assert said.endswith("; and 97 more\n")


def test_two_prefixes_that_fit_alike_are_not_guessed_between(load):
    file = renamed("student.{}".format) | renamed("teacher.{}".format)
    said = load(file, flags=["--load-partial"], status=1)[1]
    assert '"student.*"' in said and '"teacher.*"' in said


# ---- Several files ----


def test_files_add_up_and_later_ones_win(load):
    other = random_weights(1)
    rest = part(("one", "norm", "block")) | {"head.bias": np.zeros(9, "f4")}
    newer = part(("head", "one.bias"), other)
    assert_has(load(rest, newer)[0], WEIGHTS | newer)
    said = load(part("one"), part("head"), status=1)[1]
    assert "file0 + file1: " in said and '"norm.weight" is missing' in said


def note_of(path):
    with safe_open(path, "numpy") as file:
        return json.loads(file.metadata()["tinyc.note"])


def test_conventions_come_from_the_last_file_that_has_any(load):
    for name, names in [("a", {"classes": ["a"]}), ("b", {"classes": ["b"]}), ("none", {})]:
        save_file(WEIGHTS, name, {"tinyc.note": json.dumps({"tinyc-run": 1, "names": names})})
    load("a", "b", "none", WEIGHTS)
    assert note_of("saved") == {"tinyc-run": 1, "names": {"classes": ["b"]}}


@pytest.mark.parametrize(("version", "status"), [(2, 0), (3, 1)])
def test_a_newer_note_is_refused(load, version, status):
    save_file(WEIGHTS, "noted", {"tinyc.note": json.dumps({"tinyc-run": version, "names": {}})})
    assert ("newer tinyc-run" in load("noted", status=status)[1]) == bool(status)


@pytest.fixture
def tune(tinyc_run, compile_model):
    """Trains the head of a network whose other layers are frozen, under a prefix."""
    library = compile_model(network("base.", "top", 3, freeze=["base.*"], steps=4), "-O0")
    return lambda *given, command="train", **options: tinyc_run(
        command, library, "--data", "x.npy", *given, **options
    )


def test_only_what_the_base_lacks_is_saved(tune):
    save_file(part(("one", "norm", "head")), "base")
    start = ["--load", "base", "--load-partial"]
    tune(*start, "--save", "whole")
    tune(*start, "--save", "adapter", "--save-trained")
    never_loaded = {"base.block.two.weight", "base.block.two.bias"}
    assert load_file("adapter").keys() == {"top.weight", "top.bias"} | never_loaded

    both = ["--load", "base", "--load", "adapter", "--seed", 1]
    assert tune(*both, command="eval").stdout == tune("--load", "whole", command="eval").stdout
    assert "load its base before it" in tune("--load", "adapter", command="eval", status=1).stderr

    tune(*start, "--checkpoint", "state", "--stop-after", 2)
    tune("--resume", "state", "--save", "resumed", "--save-trained")
    assert Path("resumed").read_bytes() == Path("adapter").read_bytes()
    tune(*both, "--save", "adapter", "--save-trained")
    assert load_file("adapter").keys() == load_file("resumed").keys()


@pytest.mark.parametrize("base", ["hub", "hub/model.safetensors"])
def test_trained_tensors_never_replace_their_base(tune, base):
    Path("hub").mkdir()
    save_file(WEIGHTS, "hub/model.safetensors")
    given = ["--load", base, "--load-partial", "--save", "hub/model.safetensors", "--save-trained"]
    assert "has the frozen weights" in tune(*given, status=2).stderr
    np.testing.assert_equal(load_file("hub/model.safetensors"), WEIGHTS)
