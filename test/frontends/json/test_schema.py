"""The JSON Schema agrees with the reader, and the manual's tables with the schema."""

import json
import re

import pytest
from jsonschema import Draft7Validator

from conformance.suites import SUITES
from support.models import linear, model, trained
from support.paths import MODELS, ROOT

MANUAL = (ROOT / "docs" / "model-format.md").read_text()


@pytest.fixture(scope="module")
def schema(tinyc):
    schema = json.loads(tinyc("--print-schema").stdout)
    Draft7Validator.check_schema(schema)
    return schema


@pytest.mark.parametrize("path", sorted(MODELS.glob("*.json")), ids=lambda path: path.stem)
def test_the_samples_fit(schema, path):
    Draft7Validator(schema).validate(json.loads(path.read_text()))


def test_every_form_of_node_and_recipe_in_the_conformance_suites_fits(schema):
    def form(item):
        return item.get("op"), *((key, type(value)) for key, value in item.items())

    specs = [case.spec for cases in SUITES.values() for case in cases()]
    nodes = {form(item): item for spec in specs for item in spec["graph"]}
    recipes = {json.dumps(spec.get("train")): spec["train"] for spec in specs if "train" in spec}
    validator = Draft7Validator(schema)
    validator.validate({"graph": list(nodes.values())})
    for recipe in recipes.values():
        validator.validate({"graph": [], "train": recipe})


@pytest.mark.parametrize(
    "source",
    [
        model(format=2),
        model(ouputs=[]),
        model({"op": "rellu"}),
        model({"op": "relu", "inplace": True}),
        model(linear("fc", 2.5)),
        model(linear("fc", "width")),
        model(linear("fc", weight={"init": {"type": "uniform"}})),
        model(inputs={"x": {"shape": [4], "dtype": "f64"}}),
        model(blocks={"small": {"graph": []}}),
        model(defaults={"linear": {"stride": 1}}),
        trained(optimizer={"type": "adam", "momentum": 0.9}),
        trained(optimizer={"type": "sgd", "schedule": {"type": "step"}}),
    ],
)
def test_both_refuse(schema, refusal, source):
    assert "error" in refusal(source) and not Draft7Validator(schema).is_valid(source)


def cases_of(definition, tag):
    """From each value of the tag to the keys that go with it."""
    return {
        case["if"]["properties"][tag]["const"]: set(case["then"]["properties"])
        for case in definition["allOf"]
    }


def table(heading):
    """From each name in the first column of a section's tables to those in the second."""
    section = re.search(rf"(?ms)^(#+) {heading}\n(.*?)(?=^\1 |^## |\Z)", MANUAL)[2]
    rows = [line.split("|")[1:3] for line in section.splitlines() if line.startswith("| `")]
    quoted = re.compile(r"`([^`]+)`").findall
    return {name: set(quoted(second)) for first, second in rows for name in quoted(first)}


def test_the_manual_lists_every_key(schema):
    definitions = schema["definitions"]
    assert table("Top level").keys() == schema["properties"].keys()
    assert table("Nodes").keys() | {"doc"} == definitions["node"]["properties"].keys()
    recipe = table("Training").keys() - table("Optimizers").keys() - table("Schedules").keys()
    recipe -= {"params", "every"}  # of a phase
    assert recipe == schema["properties"]["train"]["anyOf"][0]["properties"].keys()


def test_the_manual_lists_every_attribute(schema):
    definitions = schema["definitions"]
    for heading, definition, tag, common in [
        ("Ops", definitions["node"], "op", set(definitions["node"]["properties"])),
        ("Parameters", definitions["init"]["anyOf"][1], "type", {"type"}),
        (
            "Optimizers",
            definitions["optimizer"],
            "type",
            {"type", "params", "schedule", "adjustable"},
        ),
        ("Schedules", definitions["schedule"], "type", {"type", "warmup_steps", "warmup_epochs"}),
    ]:
        cases = cases_of(definition, tag)
        assert table(heading) == {name: keys - common for name, keys in cases.items()}
