"""Archives of torch.export.save, given to the compiler alone or inside a model file."""

import json
import os
import zipfile

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from safetensors.torch import save_file
from torch import nn

from python.small import network, rows
from python.twins import eager_step
from support.paths import ROOT
from support.programs import describe, run
from tinyc import SessionError, load

GRAPH = "models/model.json"
WEIGHTS = "data/weights/model_weights_config.json"


def save(path, model, *example, **options):
    torch.export.save(torch.export.export(model, example, **options), path)
    return path


def rewrite(source, target, change, compression=zipfile.ZIP_STORED):
    """`change` gets the files by their names inside the archive's folder."""
    with zipfile.ZipFile(source) as archive:
        files = {name.partition("/")[2]: archive.read(name) for name in archive.namelist()}
    change(files)
    with zipfile.ZipFile(target, "w", compression) as archive:
        for name, contents in files.items():
            archive.writestr(f"model/{name}", contents)
    return target


def edit(name, *path, to):
    def change(files):
        parent = root = json.loads(files[name])
        for key in path[:-1]:
            parent = parent[key]
        parent[path[-1]] = to
        files[name] = json.dumps(root)

    return change


@pytest.fixture(scope="module")
def trained():
    torch.manual_seed(0)
    model = nn.Sequential(network(), nn.Dropout(0.5))
    model(rows(64)[0] + 1)
    return model


@pytest.fixture(scope="module")
def archive(trained, tmp_path_factory):
    return save(tmp_path_factory.mktemp("archive") / "model.pt2", trained.train(), rows()[0])


def predicts_as(session, model, *inputs):
    np.testing.assert_allclose(session.predict(*inputs), model.eval()(*inputs).detach(), atol=1e-5)


def test_an_archive_predicts_any_rows_with_its_weights_and_names(compile_model, archive, trained):
    session = load(compile_model(archive))
    predicts_as(session, trained, rows(21)[0])
    assert session.state_dict().keys() == trained.state_dict().keys()


def test_an_archive_that_was_packed_again_gives_the_same(compile_model, archive, trained, tmp_path):
    packed = rewrite(archive, tmp_path / "MODEL.PT2", lambda _: None, zipfile.ZIP_DEFLATED)
    predicts_as(load(compile_model(packed)), trained, rows()[0])


def test_a_functional_graph_changes_its_buffers(compile_model, trained, tmp_path):
    twin, (x, y) = network(), rows()
    torch.export.save(torch.export.export(twin, (x,)).run_decompositions(), tmp_path / "core.pt2")
    session = load(compile_model(classifier(tmp_path / "core.pt2")))
    wanted = eager_step(
        twin, lambda m: F.cross_entropy(m(x), y), torch.optim.SGD(twin.parameters(), 0.1)
    )
    assert session.step(x, y) == pytest.approx(wanted, 1e-5)
    for name, values in twin.state_dict().items():
        np.testing.assert_allclose(session.read(name), values, atol=1e-5)


def test_symbolic_sizes_follow_the_inputs(compile_model, tinyc, tmp_path):
    model = nn.TransformerEncoderLayer(8, 2, 16, batch_first=True).eval()
    sizes = {0: torch.export.Dim("rows"), 1: torch.export.Dim("length", max=40)}
    path = save(tmp_path / "a.pt2", model, torch.randn(2, 5, 8), dynamic_shapes=[sizes])
    session = load(compile_model(path, "--variant", "src=[3,17,8]", batch=4))
    predicts_as(session, model, torch.randn(6, 5, 8))
    predicts_as(session, model, torch.randn(3, 17, 8))
    assert "40" in tinyc(path, "-Dsrc=[2,41,8]", "-o", tmp_path / "a.so", status=1).stderr


def classifier(archive, *head, **train):
    return {
        "inputs": {"x": {"shape": [8, 6]}, "y": {"shape": [8], "dtype": "i64"}},
        "graph": [
            {"op": "pt2", "file": str(archive), "in": "x"},
            *head,
            {"op": "identity", "name": "scores"},
            {"op": "cross_entropy", "name": "loss", "in": ["_", "y"]},
        ],
        "outputs": ["scores"],
        "train": {"loss": "loss", "optimizer": {"type": "sgd", "lr": 0.1}, **train},
    }


def test_a_head_trains_on_a_frozen_body_that_is_not_copied(compile_model, tmp_path):
    body = nn.Sequential(nn.Linear(6, 1024), nn.Linear(1024, 1024)).requires_grad_(False)
    head = {"op": "linear", "name": "head", "out_features": 3}
    library = compile_model(classifier(save(tmp_path / "body.pt2", body, rows()[0]), head))
    session, batch = load(library), rows()
    losses = [session.step(*batch) for _ in range(20)]
    assert losses[-1] < losses[0] / 2
    np.testing.assert_array_equal(session.read("1.weight"), body[1].weight)
    arena = describe(library)["memory"]["arena_bytes"]
    assert arena < body[1].weight.nbytes / 4
    session.write("1.weight", np.zeros((1024, 1024)))
    assert not session.read("1.weight").any() and load(library).read("1.weight").any()


@pytest.mark.parametrize("training", [True, False])
def test_only_an_export_in_training_mode_switches(compile_model, trained, tmp_path, training):
    path = save(tmp_path / "model.pt2", trained.train(training), rows()[0])
    session, batch = load(compile_model(classifier(path))), rows()
    wanted = F.cross_entropy(trained.eval()(batch[0]), batch[1]).item()
    assert session.evaluate(*batch) == pytest.approx(wanted, 1e-5)
    assert (session.step(*batch) == pytest.approx(wanted, 1e-5)) != training
    assert session.read("0.1.num_batches_tracked") == 1 + training


def test_any_model_embeds_a_weights_file(compile_model, archive, trained, tmp_path):
    model = {
        "inputs": {"x": {"shape": [4, 6]}},
        "graph": [{"op": "linear", "name": "fc", "out_features": 2}],
        "outputs": ["fc"],
    }
    twin = nn.ModuleDict({"fc": nn.Linear(6, 2)})
    save_file(twin.state_dict(), tmp_path / "weights")
    predicts_as(load(compile_model(model, "--weights", tmp_path / "weights")), twin.fc, rows()[0])
    with pytest.raises(SessionError, match="without its weights"):
        load(compile_model(archive, "--no-weights")).predict(rows()[0])


def test_a_mask_of_constants_is_known_as_causal(tinyc, tmp_path):
    class Attend(nn.Module):
        def forward(self, x, is_word):
            places = torch.arange(x.shape[2])
            mask = (places[:, None] >= places) & is_word[:, None, None]
            return F.scaled_dot_product_attention(x, x, x, mask)

    class Causal(nn.Module):
        def forward(self, x, is_word):
            return F.scaled_dot_product_attention(x, x, x, is_causal=True)

    def flops(model):
        path = save(tmp_path / "a.pt2", model, torch.randn(1, 2, 2048, 32), torch.ones(1, 2048) > 0)
        tinyc(path, "-o", tmp_path / "a.so")
        return sum(kernel["flops"] for kernel in describe(tmp_path / "a.so")["kernels"])

    assert flops(Attend()) < 1.2 * flops(Causal())


def test_ops_that_cannot_be_imported_are_reported_together(tinyc, tmp_path):
    class Odd(nn.Module):
        def forward(self, x):
            return torch.linalg.inv(x) + torch.i0(x)

    path = save(tmp_path / "odd.pt2", nn.Sequential(nn.ReLU(), Odd()), torch.eye(3))
    lines = tinyc(path, "-o", tmp_path / "odd.so", status=1).stderr.splitlines()
    place = f"{__file__}:{Odd.forward.__code__.co_firstlineno + 1}:1"
    assert "2 ops" in lines[0] and lines[1:] == [
        f"{place}: note: aten.{op}.default in '1': tinyc lacks this op"
        for op in ("linalg_inv", "i0")
    ]


META = (WEIGHTS, "config", "0.0.weight", "tensor_meta")
DAMAGES = {
    "version 9 of PyTorch's schema": edit(GRAPH, "schema_version", "major", to=9),
    "pickled object": edit(WEIGHTS, "config", "0.0.weight", "use_pickle", to=True),
    "reaches past": edit(*META, "storage_offset", to={"as_int": 1}),
    "is negative": edit(*META, "strides", 0, to={"as_int": -6}),
    "over the limit": edit(*META, "sizes", 0, to={"as_int": 2**60}),
    "a whole number": edit(*META, "sizes", 0, to={"as_int": 1e300}),
    "JSON is damaged": lambda files: files.update({GRAPH: files[GRAPH][:-9]}),
    "lacks 'models/model.json'": lambda files: files.pop(GRAPH),
    "has no 'archive_format'": lambda files: files.pop("archive_format"),
}


@pytest.mark.parametrize("message", DAMAGES)
def test_a_damaged_archive_is_refused(tinyc, archive, tmp_path, message):
    path = rewrite(archive, tmp_path / "bad.pt2", DAMAGES[message])
    errors = tinyc(path, "-o", tmp_path / "bad.so", status=1).stderr
    assert errors.startswith(f"{path}: error: ") and message in errors


def test_other_files_are_named_for_what_they_are(tinyc, archive, trained, tmp_path):
    torch.save(trained.state_dict(), tmp_path / "state.pt2")
    (tmp_path / "short.pt2").write_bytes(archive.read_bytes()[:5000])
    for name, message in [("state.pt2", "a file of torch.save"), ("short.pt2", "not a whole ZIP")]:
        assert message in tinyc(tmp_path / name, "-o", tmp_path / "a.so", status=1).stderr


def test_the_dsl_calls_a_program(build_dir, archive, trained, tmp_path):
    (tmp_path / "main.cpp").write_text("""
        #include <tinyc/tinyc.h>
        int main(int, char **arguments) {
          const tinyc::ExportedProgram body(arguments[1]);
          auto graph = [&] {
            tinyc::Tensor x = tinyc::input("x", {6});
            return tinyc::Results{.outputs = {{"y", body({x})[0] - body({-x})[0]}}};
          };
          tinyc::compile({.graph = graph, .batch = 8}, "odd.so");
        }
    """)
    headers = [f"-I{ROOT}/{folder}/include" for folder in ("frontends/dsl", "runtime")]
    library = [f"-L{build_dir}/lib", f"-Wl,-rpath,{build_dir}/lib", "-ltinyc"]
    run(os.environ.get("CXX", "c++"), "-std=c++20", *headers, "main.cpp", *library, cwd=tmp_path)
    run(tmp_path / "a.out", archive, cwd=tmp_path)
    x = rows()[0]
    wanted = (trained.eval()(x) - trained(-x)).detach()
    np.testing.assert_allclose(load(tmp_path / "odd.so").predict(x), wanted, atol=1e-5)
