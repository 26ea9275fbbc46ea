"""Each folder includes only what the tables of docs/architecture.md allow it."""

import re

from support.manual import read_page
from support.paths import ROOT

SOURCE_FOLDERS = ["dialects", "frontends", "compiler", "runtime", "tools", "samples"]
SEARCH_PATH = ["", "runtime/include/", "frontends/dsl/include/"]


def read_rules():
    """For each folder that has a row, the starts of the paths that it may include."""
    rules, base = {}, ""
    for line in read_page("architecture.md").splitlines():
        if heading := re.match(r"\| (?:folder|in `(\S+)`) \|", line):
            base = heading[1] or ""
        elif row := re.fullmatch(r"\| `(\S+/)` \|.*\|(.*)\|", line):
            paths = re.findall(r"`(\S+)`", row[2])
            rules[base + row[1]] = [base + p if (ROOT / base / p).exists() else p for p in paths]
    return rules


def includes():
    for folder in SOURCE_FOLDERS:
        for path in (ROOT / folder).rglob("*.[ch]*"):
            for name in re.findall(r'(?m)^#include ["<](.*)[">]', path.read_text(errors="replace")):
                found = [start + name for start in SEARCH_PATH if (ROOT / start / name).exists()]
                yield str(path.relative_to(ROOT)), found[0] if found else name


def is_allowed(rules, source, included):
    folders = [folder for folder in rules if source.startswith(folder)]
    allowed = [max(folders, key=len), *(path for folder in folders for path in rules[folder])]
    return included.startswith(tuple(allowed))


def test_folders_use_only_what_the_page_says():
    rules = read_rules()
    own = [pair for pair in includes() if (ROOT / pair[1]).exists()]
    assert own
    assert [pair for pair in own if not is_allowed(rules, *pair)] == []


def test_the_page_names_what_exists():
    for folder, paths in read_rules().items():
        assert all((ROOT / path).exists() for path in [folder, *paths]), folder


def test_the_runtime_and_the_runner_do_without_llvm():
    for source, included in includes():
        if source.startswith(("runtime/", "tools/tinyc-run/")):
            assert not included.startswith(("llvm/", "mlir/")), source
