"""Blocks, repeats, conditions, sharing and defaults give the graph that spelling them out gives."""

import re

import pytest

from support.models import linear, model, trained

RELU, TANH = {"op": "relu"}, {"op": "tanh"}


def add(*operands, **keys):
    return {"op": "add", "in": list(operands), **keys}


def parameters(module):
    return re.findall(r'tiny\.state parameter @"?([^\s"]+)', module)


def test_repeat_chains_its_first_operand(module):
    repeated = model(linear("fc", "=2 + index", repeat=2), add("fc", 1, repeat=2))
    assert module(repeated) == module(
        model(linear("fc.0", 2), linear("fc.1", 3), add("_", 1), add("_", 1))
    )


@pytest.mark.parametrize("left_out", [{"if": False}, {"if": "=1 > 2"}, {"repeat": 0}])
def test_a_node_that_is_left_out_gives_its_first_operand(module, left_out):
    skipping = model(RELU, linear("fc", **left_out, **{"in": "x"}), add("fc", 1))
    assert module(skipping) == module(model(RELU, add("x", 1)))


def test_if_sees_the_index(module):
    skipping = model(linear("fc", repeat=3, **{"if": "=index != 1"}))
    assert module(skipping) == module(model(linear("fc.0"), linear("fc.2")))


def test_blocks_nest_and_pass_arguments(module):
    blocks = {
        "Inner": {"args": {"n": None, "twice": "=2 * n"}, "graph": [linear("fc", "=twice")]},
        "Outer": {
            "inputs": ["left", "right"],
            "args": {"n": 1},
            "graph": [{"op": "Inner", "name": "inner", "n": "=n + extra"}, add("_", "right")],
        },
    }
    call = {"op": "Outer", "name": "outer", "in": ["_", "x"], "n": 2}
    nested = model(RELU, call, blocks=blocks, config={"n": 50, "extra": 1})
    assert module(nested) == module(model(RELU, linear("outer.inner.fc", 6), add("_", "x")))


def test_a_name_is_looked_up_in_the_block_and_then_at_the_top(module):
    blocks = {"B": {"graph": [TANH | {"name": "near"}, add("near", "far"), add("_", "x")]}}
    top = [RELU | {"name": "near"}, {"op": "exp", "name": "far"}]
    called = model(*top, {"op": "B", "name": "b"}, add("b", "b.near"), blocks=blocks)
    body = [TANH | {"name": "t"}, add("t", "far"), add("_", "far"), add("_", "t")]
    assert module(called) == module(model(*top, *body))


def test_a_shared_block_creates_nothing(module):
    blocks = {"B": {"graph": [linear("fc")]}}
    calls = [{"op": "B", "name": "b"}, {"op": "B", "name": "c", "share": "b", "repeat": 2}]
    shared = module(model(*calls, add("_", "c.1.fc.bias"), blocks=blocks))
    again = {"op": "linear", "out_features": 6, "share": "b.fc"}
    spelt_out = module(model(linear("b.fc"), again, again, add("_", "b.fc.bias")))
    assert re.sub(r" \{aliases = .*?\}", "", shared) == spelt_out
    assert parameters(shared) == ["b.fc.weight", "b.fc.bias"]


def test_a_tied_layer_needs_no_name(module):
    tied = {"op": "linear", "out_features": 6, "weight": "fc.weight", "bias": False}
    assert parameters(module(model(linear("fc"), tied))) == ["fc.weight", "fc.bias"]


def test_defaults_merge_objects_key_by_key(module):
    defaults = {"linear": {"out_features": "=n", "weight": {"init": 1, "trainable": False}}}
    nodes = [{"op": "linear", "name": "a", "weight": {"init": 2}}, linear("b", 5, weight=True)]
    plain = [linear("a", 3, weight={"init": 2, "trainable": False}), linear("b", 5)]
    recipe = {"train": trained()["train"]}
    assert module(model(*nodes, defaults=defaults, config={"n": 3}, **recipe)) == module(
        model(*plain, **recipe)
    )


def test_defaults_serve_a_block_too(module):
    blocks = {"B": {"args": {"n": None}, "graph": [linear("fc", "=n")]}}
    called = model({"op": "B", "name": "b"}, blocks=blocks, defaults={"B": {"n": 2}})
    assert module(called) == module(model(linear("b.fc", 2)))


def test_several_results_stand_for_the_first(module):
    split = {"op": "chunk", "name": "part", "chunks": 2, "dim": 1}
    assert module(model(split, add("part", "part.1"))) == module(
        model(split, add("part.0", "part.1"))
    )


def batched(*graph, **config):
    return trained(*graph, config={"batch": 4, **config}) | {
        "inputs": {"x": {"shape": ["=batch", 6]}}
    }


@pytest.mark.parametrize("where", ["file", "command line"])
def test_eval_batch_sizes_evaluation_only(module, where):
    ir = module(batched(eval_batch=9)) if where == "file" else module(batched(), "-Deval_batch=9")
    assert "function evaluate batch 9" in ir and "function step batch 4" in ir


def test_eval_batch_without_effect_draws_a_warning(read):
    assert "warning: 'eval_batch' leaves the inputs at 4 rows" in (
        read(trained(config={"eval_batch": 9})).stderr
    )


def test_a_branch_needs_to_fit_only_its_own_modes_batch(module, refusal):
    def branches(rows_in_training, rows_outside):
        during = {"op": "reshape", "name": "a", "in": "fc", "shape": [rows_in_training, 6]}
        outside = {"op": "reshape", "in": "fc", "shape": [rows_outside, 2, 3]}
        choice = {"op": "if_training", "in": ["a", "_"]}
        return batched(during, outside, linear("head"), choice, eval_batch=9)

    evaluate, step = module(branches(4, 9)).split("function step")
    assert "tensor<9x2x6xf32>" in evaluate and "reduce sum" in step and "x2x" not in step
    assert "reshape 'a'" in refusal(branches(9, 9))
    assert "[4, 2, 3]" in refusal(branches(4, 4))


def test_a_node_that_no_mode_uses_is_still_checked(refusal):
    assert "[5]" in refusal(trained({"op": "reshape", "shape": [5]}, RELU | {"in": "fc"}))


@pytest.mark.parametrize(
    ("node", "needs_whole_batches"),
    [
        ({"op": "reshape", "shape": ["=batch", 2, 3]}, False),
        ({"op": "reshape", "shape": ["=rows // 2 * 3", 2]}, False),
        ({"op": "dropout", "p": "=1 / batch"}, False),
        ({"op": "reshape", "shape": ["=batch // 2", 12]}, True),
        ({"op": "div", "in": ["_", "=rows"]}, True),
        ({"op": "leaky_relu", "negative_slope": "=1 / batch"}, True),
        ({"op": "relu", "if": "=batch > 2"}, True),
    ],
)
def test_batch_as_a_number_rules_out_short_batches(module, node, needs_whole_batches):
    ir = module(batched(node, rows="=2 * batch"))
    assert ("as a number" in ir) == needs_whole_batches


@pytest.mark.parametrize(
    ("node", "key"),
    [
        ({"op": "sum"}, "dim"),
        ({"op": "var"}, "dim"),
        ({"op": "argmax"}, "dim"),
        ({"op": "max_pool1d", "kernel_size": 2}, "stride"),
    ],
)
def test_null_is_the_default_where_pytorch_takes_none(module, node, key):
    assert module(model(node | {key: None})) == module(model(node))
