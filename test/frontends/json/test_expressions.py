"""Expressions mean what they mean in Python, and config values reach them."""

import random

import pytest

from support.models import linear, model

CONFIG = {"a": 7, "b": -2, "c": 0.5, "zero": 0, "yes": True}


def python_value(expression):
    return eval(expression, {"true": True, "false": False, **CONFIG})


def random_expression(rng, depth):
    if depth == 0:
        return rng.choice([*CONFIG, "3", "10", "2.0", "0.1", "1e2", "true", "false"])
    a, b, c = (random_expression(rng, rng.randrange(depth)) for _ in range(3))
    symbol = rng.choice("+ - * / // % + - * / // % < <= > >= == != and or".split())
    forms = [f"{a} {symbol} {b}", f"({a} {symbol} {b})", f"{a} {symbol} {b} * {c}", f"-{a}"]
    return rng.choice([*forms, f"(not {a})", f"({a} if {b} else {c})"])


def assert_like_python(module, expressions):
    """An operand shows a value's kind, and an equality with Python's digits shows all its bits."""

    def outputs(operands):
        graph = [
            {"op": "identity", "name": f"n{i}", "in": operand} for i, operand in enumerate(operands)
        ]
        return {"config": CONFIG, "graph": graph, "outputs": [item["name"] for item in graph]}

    values = list(map(python_value, expressions))
    exact = [f"=({text}) == {float(v)!r}" for text, v in zip(expressions, values, strict=True)]
    written = outputs([f"={text}" for text in expressions] + exact)
    assert module(written) == module(outputs(values + [True] * len(values)))


def test_corner_cases(module):
    lines = """
        a // b; -a // 2; a % b; -a % 2; a / 7; 1 // 0.1; 1 % 0.1; -7.5 // 2; 7.5 % -2; --a; +yes
        yes + yes; 1 < 2 < 3; 3 > 2 > 2; 1 < 2 == true; not 1 == 2; a or 1 // 0; zero and 1 // 0
        c and a; 1 if zero else 2 if zero else 3; 1 // 0 if zero else 4; 1_000; .5; 5.; 1E-3
        9007199254740993 == 9007199254740992.0; 2 + 3 * 4 - 10 / 4; 2*a-1
    """
    assert_like_python(module, [x.strip() for x in ";".join(lines.strip().split("\n")).split(";")])


def test_random_expressions(module):
    rng, expressions = random.Random(0), []
    while len(expressions) < 500:
        expression = random_expression(rng, 4)
        try:
            python_value(expression)
        except ZeroDivisionError:
            continue
        expressions.append(expression)
    assert_like_python(module, expressions)


def test_a_name_holds_any_value(module):
    config = {
        "std": 0.5,
        "init": {"type": "normal", "std": "=std"},
        "shape": [4, 3, 2],
        "f": "tanh",
    }
    named = model(
        linear("fc", weight={"init": "=init"}),
        {"op": "reshape", "shape": "=shape"},
        {"op": "=f"},
        config=config,
    )
    plain = model(
        linear("fc", weight={"init": {"type": "normal", "std": 0.5}}),
        {"op": "reshape", "shape": [4, 3, 2]},
        {"op": "tanh"},
    )
    assert module(named) == module(plain)


def test_a_whole_float_serves_as_an_integer(module):
    assert module(model(linear("fc", "=8 / 2"))) == module(model(linear("fc", 4)))


@pytest.mark.parametrize(("define", "width"), [("w=3", 6), ("w=3.5", 7), ("w==1+4", 10)])
def test_a_define_reaches_the_values_below_it(module, define, width):
    scalable = model(linear("fc", "=double"), config={"w": 1, "double": "=2 * w"})
    assert module(scalable, "-D", "w=100", "-D", define) == module(model(linear("fc", width)))


def test_a_define_that_is_not_json_is_a_string(module, read):
    chosen = model({"op": "=f"}, config={"f": "relu"})
    assert module(chosen, "-Df=tanh") == module(model({"op": "tanh"}))
    assert not read(chosen, "-Df=tanh").stderr


def test_a_string_in_place_of_a_flag_draws_a_warning(read):
    flagged = model(linear("fc", "=8 if wide else 4"), config={"wide": True})
    warning = 'warning: this is not JSON, so the string "False" replaces true'
    assert warning in read(flagged, "-D", "wide=False").stderr


@pytest.mark.parametrize(
    ("expression", "cause"),
    [
        ("", "expected a number, a name or '(' in this expression, not its end"),
        ("(a", "expected ')'"),
        ("a b", "expected an operator in this expression, not 'b'"),
        ("1 if a", "expected 'else'"),
        ("2 ** 3", "no power operator"),
        ("a(3)", "no function calls"),
        ("a && b", "'and', 'or' and 'not'"),
        ("3x", "'3x' is not a number"),
        ("True", "unknown name 'True'; did you mean 'true'?"),
        ("index", "only in the attributes and the 'if' of a node with 'repeat'"),
        ("a % zero", "division by zero in 7 % 0"),
        ("9223372036854775807 + 1", "beyond the limit of 64-bit integers"),
        ("(-9223372036854775807 - 1) // -1", "beyond the limit of 64-bit integers"),
        ("1e30", "beyond the limit of 64-bit integers"),
        ("text * 2", "'*' needs numbers, not \"abc\""),
        ("a / 2", "'out_features' must be an integer, not 3.5"),
    ],
)
def test_a_bad_expression(refusal, expression, cause):
    message = refusal(model(linear("fc", f"={expression}"), config={**CONFIG, "text": "abc"}))
    assert cause in message and "linear 'fc'" in message


def test_a_config_value_cannot_use_a_later_one(refusal):
    assert "'late' has no value yet" in refusal(model(config={"early": "=late", "late": 1}))
