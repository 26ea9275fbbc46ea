"""What the tests ask of a release's folder, and what freeze.py records in it."""

import inspect
import json
import os
import re
import sys

from safetensors import safe_open

import tinyc
from support.paths import ROOT
from support.platforms import node
from support.programs import run

PROGRAMS = ["host_with_old_header", "host", "program"]
SCRIPTS = ["script.py", "script.mjs"]
COMMANDS = [
    "tinyc",
    *(f"tinyc-run {name}" for name in ["train", "eval", "predict", "bench", "info"]),
]
NODE_KEYS = ["doc", "if", "in", "name", "op", "repeat", "share"]
# Another schedule adds the terms of a sum in another order.
ROUNDING = {"rtol": 1e-3, "atol": 1e-4}


def build_programs(release, prefix, folder):
    run("cmake", "-GNinja", "-S", release, "-B", folder, f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", folder)


def stored_files(release):
    return [release / f"{name}.safetensors" for name in ("weights", "checkpoint")]


def findings_of(program, release, folder):
    return json.loads(run(folder / program, *stored_files(release), cwd=folder).stdout)


def findings_of_script(script, release, bin_dir, folder):
    if script.endswith(".py"):
        interpreter, output, opened = sys.executable, folder / "frozen.so", folder / "frozen.so"
    else:
        interpreter, output, opened = node(), folder / "frozen.wasm", folder / "frozen.mjs"
    run(bin_dir / "tinyc", release / "model.json", "-o", output)
    settings = {
        "PYTHONPATH": str(ROOT / "frontends/python"),
        "TINYC": str(bin_dir / "tinyc"),
        "TINYC_CACHE_DIR": str(folder / "cache"),
    }
    command = [interpreter, release / script, *stored_files(release), opened]
    return json.loads(run(*command, cwd=folder, env=os.environ | settings).stdout)


def metadata_of(path):
    with safe_open(path, "numpy") as file:
        return file.metadata()


def flags_of(usage):
    return set(
        re.findall(r"-[\w-]+", " ".join(re.findall(r"(?m)^ {2,10}((?:-[\w-]+(?:, *)?)+)", usage)))
    )


def keys_of(value):
    """The path to each key of a JSON object, through any lists."""
    if isinstance(value, list):
        return {key for item in value for key in keys_of(item)}
    if isinstance(value, dict):
        return {*value} | {f"{name}.{key}" for name in value for key in keys_of(value[name])}
    return set()


def words_of(schema, owner=""):
    """The keys and choices of the model format; those of an op or a type carry its name."""
    if isinstance(schema, list):
        return {word for item in schema for word in words_of(item, owner)}
    if not isinstance(schema, dict):
        return set()
    for selector in schema.get("if", {}).get("properties", {}).values():
        names = selector.get("enum") or [selector.get("const")]
        return {word for name in names for word in words_of(schema["then"], f"{name}.")}
    properties = schema.get("properties", {})
    inner = [value for key, value in schema.items() if key != "properties"]
    words = [*properties, *schema.get("enum", [])]
    own = {word if word in NODE_KEYS else f"{owner}{word}" for word in words}
    return own | words_of([*inner, *properties.values()], owner)


def python_names():
    """The package's names, the members of its classes, and each function's arguments."""

    def names_in(path, value):
        yield path
        if inspect.isfunction(value):
            arguments = inspect.signature(value).parameters.values()
            yield from (f"{path}({a.name})" for a in arguments if a.name != "self")
        elif inspect.isclass(value):
            for name in {*vars(value), *inspect.get_annotations(value)}:
                if not name.startswith("_"):
                    yield from names_in(f"{path}.{name}", vars(value).get(name))

    return {path for name in tinyc.__all__ for path in names_in(name, getattr(tinyc, name))}


def javascript_names():
    """The exports of the script beside a .wasm, and the members of its session."""
    text = (ROOT / "runtime/web/session.mjs").read_text()
    session = re.search(r"(?ms)^export class Session .*?^}", text)[0]
    members = re.findall(r"(?m)^  (?:get )?(\w+)\(", session)
    exports = re.findall(r"(?m)^export (?:async )?\w+ (\w+)", text)
    return {*exports, *(f"Session.{name}" for name in members if name != "constructor")}


def public_names(bin_dir, library, data, folder):
    """The flags, the model format's words, the keys of printed JSON, and the names in scripts."""

    def output(command, *arguments):
        program, *words = command.split()
        return run(bin_dir / program, *words, *arguments).stdout

    names = {command: flags_of(output(command, "--help")) for command in COMMANDS}
    log = folder / "names.jsonl"
    output("tinyc-run train", library, "--data", data, "--eval-data", data, "--log", log)
    timing = ["--seconds", 0, "--profile", "--steps", 1, "--threads", 1]
    return names | {
        "model": words_of(json.loads(output("tinyc", "--print-schema"))),
        "python": python_names(),
        "javascript": javascript_names(),
        "log": keys_of([json.loads(line) for line in log.read_text().splitlines()]),
        "info": keys_of(json.loads(output("tinyc-run info", library, "--json"))),
        "bench": keys_of(json.loads(output("tinyc-run bench", library, *timing))),
    }
