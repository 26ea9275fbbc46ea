"""A refusal names the place, the node, the calls around it, the values at fault and a remedy."""

import json

import pytest

from conformance.bad_models import BAD_MODELS
from support.models import linear, model, trained

NESTED = """{
  "inputs": {"x": {"shape": [4, 6]}},
  "blocks": {
    "Inner": {"graph": [
      {"op": "linear", "name": "fc", "out_features": 5},
      {"op": "add", "name": "skip", "in": ["fc", "x"]}]},
    "Outer": {"graph": [{"op": "Inner", "name": "inner"}]}
  },
  "graph": [{"op": "Outer", "name": "body", "repeat": 2}],
  "outputs": ["body"]
}"""
CALLS = [
    "model.json:7:32: note: inside this call of Inner 'body.0.inner'",
    "model.json:9:20: note: inside this call of Outer 'body.0'",
]


def test_a_shape_error_inside_blocks(refusal):
    first, *rest = refusal(NESTED).splitlines()
    assert first.startswith("model.json:6:14: error: add 'body.0.inner.skip': ")
    assert "[4, 5]" in first and "[4, 6]" in first
    assert rest == [f"  6 | {NESTED.splitlines()[5]}", f"    | {' ' * 13}^", *CALLS]


def test_a_misspelt_name_inside_blocks(refusal):
    first, _, _, *notes = refusal(NESTED.replace('["fc"', '["fcc"')).splitlines()
    assert first == (
        "model.json:6:44: error: add 'body.0.inner.skip': "
        "no value named 'fcc' is defined before this; did you mean 'fc'?"
    )
    assert notes == CALLS


def test_the_column_points_into_an_expression(refusal):
    text = json.dumps(model(linear("fc", "=2 * widht"), config={"width": 3}))
    assert refusal(text).startswith(f"model.json:1:{text.index('widht') + 1}: ")


def test_text_from_the_file_cannot_drive_a_terminal(refusal):
    message = refusal('{"graph": [], "\\u001b[2J\\n\u202e": 1}')
    assert r"'\x1B[2J\x0A\u202E'" in message and message.replace("\n", "").isascii()


@pytest.mark.parametrize("name", BAD_MODELS)
def test_the_conformance_suite(refusal, name):
    text, words = BAD_MODELS[name]
    causes = [line for line in refusal(text).splitlines() if line.startswith("model.json:")]
    assert [word for word in words if word not in "\n".join(causes)] == []


def block(*graph, call=None, **keys):
    return model({"op": "B", **(call or {})}, blocks={"B": {"graph": list(graph), **keys}})


def optimizer(**keys):
    return trained(optimizer={"type": "sgd", "lr": 0.1, **keys})


RELU = {"op": "relu"}
MISSPELT = [
    ("outputs", model(outptus=[])),
    ("softmax", model({"op": "sofmtax"})),
    ("Norm", model({"op": "norm"}, blocks={"Norm": {"graph": [RELU]}})),
    ("keepdim", model({"op": "sum", "keepdims": True})),
    ("repeat", model(RELU | {"repaet": 2})),
    ("f32", model({"op": "cast", "dtype": "F32"})),
    ("he_normal", model(linear("fc", weight={"init": {"type": "he_nromal"}}))),
    ("trainable", model(linear("fc", bias={"trainble": False}))),
    ("fc.weight", model(linear("fc"), linear("tied", weight="fc.wieght"))),
    ("first", model(linear("first"), linear("second", share="frist"))),
    ("linear", model(defaults={"liner": {}})),
    ("out_features", model(defaults={"linear": {"out_feature": 1}})),
    ("width", block(RELU, args={"width": 1}, call={"widht": 2})),
    ("relu", model(blocks={"NeverCalled": {"graph": [{"op": "rellu"}]}})),
    ("logits", model(RELU | {"name": "logits"}, outputs=["logit"])),
    ("adamw", optimizer(type="AdamW")),
    ("momentum", optimizer(momentun=0.9)),
    ("cosine", optimizer(schedule={"type": "cosin"})),
    ("shuffle", trained(sampler="shufle")),
    ("epoch", trained(eval_every="epochs")),
    ("mse_loss", model({"op": "mse"})),
    ("reshape", model({"op": "view"})),
    ("fc.*", trained(freeze="fc")),
]


@pytest.mark.parametrize(("meant", "source"), MISSPELT, ids=[case[0] for case in MISSPELT])
def test_the_nearest_name_is_offered(refusal, meant, source):
    assert f"did you mean '{meant}'?" in refusal(source)


def test_a_name_that_is_merely_short_is_not_offered(refusal):
    assert refusal(model({"op": "qrnx"})).splitlines()[0].endswith("unknown op 'qrnx'")


TWO_INPUTS = {"x": {"shape": [4]}, "z": {"shape": [5]}}
BOTH_WARMUPS = {"type": "cosine", "warmup_steps": 1, "warmup_epochs": 1}
CYCLE = {"type": "one_cycle", "start_factor": 0, "end_factor": 0, "warmup_steps": 3}
FAULTS = {
    "needs 'outputs', 'train' or both": model(outputs=[]),
    "must be a C identifier": model(name="my model"),
    "it is 5 for 'z' and 4 for 'x'": model(inputs=TWO_INPUTS),
    "must be at least 1, not 0": model(inputs={"x": {"shape": [4, 0]}}),
    "'eval_batch' must be at least 1": model(config={"eval_batch": 0}),
    "'y' is listed twice": model(outputs=["y", "y"]),
    "a node needs 'op'": model({"name": "n"}),
    "'_' cannot be a name": model(RELU | {"name": "_"}),
    "the name 'x' is defined twice": model(RELU | {"name": "x"}),
    "no value named 'y' is defined before": model(RELU | {"in": "y"}),
    "expected 2 operands in 'in', not 1": model({"op": "add"}),
    "no input or earlier node": model(inputs={}),
    "an expression starts with '='": model(linear("fc", "width")),
    'not "0.1"; quotes make it a string': optimizer(lr="0.1"),
    "leave out 'in_features'": model(linear("fc", in_features=6)),
    "a source takes no operands": model({"op": "step", "in": "x"}),
    "'if' is not for a source": model({"op": "step", "if": True}),
    "several results": model({"op": "chunk", "chunks": 2, "if": True}),
    "'repeat' must be at least 0": model(RELU | {"repeat": -1}),
    "rows of 'value' differ": model({"op": "constant", "value": [[1, 2], [3]]}),
    "owns parameters needs a 'name'": model({"op": "linear", "out_features": 2}),
    "this call needs a 'name'": block(linear("fc")),
    "'fc' owns no 'bias'": model(linear("fc", bias=False), RELU | {"in": "fc.bias"}),
    "such as 'fc.0'": model(linear("fc", repeat=2), linear("again", share="fc")),
    "fc.bias": model(linear("fc", bias=False), linear("again", share="fc")),
    "[5, 6]": model(linear("fc"), linear("again", 5, share="fc")),
    "starts with a capital letter": model(blocks={"small": {"graph": []}}),
    "'n' is required": block(RELU, args={"n": None}),
    "'repeat' is a key of every node": block(RELU, args={"repeat": 1}),
    "blocks do not recurse": block({"op": "B"}),
    "'steps' or 'epochs', not both": trained(epochs=2),
    "'warmup_steps' or 'warmup_epochs', not both": optimizer(schedule=BOTH_WARMUPS),
    "'warmup_steps' must be 0, not 3": optimizer(schedule=CYCLE),
    "fc.weight": optimizer(params=["*.bias"]),
    "'schedule' belongs inside 'optimizer'": trained(schedule={"type": "cosine"}),
    "leave out 'batch_size'": trained(batch_size=4),
    "head.*": trained(freeze=["head.*"]),
}


@pytest.mark.parametrize("cause", FAULTS)
def test_a_fault_is_named(refusal, cause):
    first = refusal(FAULTS[cause]).splitlines()[0]
    assert first.startswith("model.json:1:") and cause in first


def test_an_error_in_evaluation_mentions_its_batch(refusal):
    source = trained({"op": "reshape", "shape": [24]}, config={"batch": 4, "eval_batch": 3})
    source["inputs"]["x"]["shape"][0] = "=batch"
    assert "note: outside training, 'batch' is 3" in refusal(source)


@pytest.mark.parametrize("has_loss", [False, True])
def test_the_compilers_errors_point_at_the_output(tinyc, tmp_path, has_loss):
    source = trained({"op": "sum"}) if has_loss else model({"op": "sum"})
    del source["outputs"]
    text = json.dumps(source | {"outputs": ["x", "y"]})
    (tmp_path / "model.json").write_text(text)
    message = tinyc("model.json", "-o", "model.so", status=1, cwd=tmp_path).stderr
    assert message.startswith(f"model.json:1:{text.rindex('y')}: error: node 'y': ")
