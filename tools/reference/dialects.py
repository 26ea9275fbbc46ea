"""The page on the dialects, from TableGen's records.

mlir-tblgen has a generator of its own, but it gives each op a screen of C++ types and traits.
"""

import json
import re
import subprocess
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Record = dict[str, Any]

SOURCES = ["dialects/tiny/Tiny.td", "dialects/kernel/Kernel.td"]
INTRODUCTION = """\
# Dialects

Every op of the two dialects. [architecture.md](architecture.md) says how they fit together, and
[passes.md](passes.md) what rewrites them. Below, a *tensor* has a static shape and elements of any
of the five types."""

# MLIR's words for types and attributes, and shorter ones, in the order that they are replaced.
WORDING = {
    r"^64-bit signless integer attribute": "integer",
    r"^64-bit float attribute": "number",
    r"integer whose value is (\S+)": r"\1 integer",
    r"(\d+)-bit signless integer": r"`i\1`",
    r"(\d+)-bit float": r"`f\1`",
    r"`f32` or `i64` or `i32` or `i8` or `i1`": "scalar",
    r"statically shaped tensor of (scalar|any type) values": "tensor",
    r"statically shaped tensor of (\S+) values": r"\1 tensor",
    r"ranked tensor of any type values": "tensor of any shape",
    r"variadic of (.*)": r"any number of \1",
    r"type attribute of (.*)": r"\1 type",
    r"i64 dense array": "integers",
    r"flat symbol reference": "symbol",
    r"constant vector/tensor": "elements",
    r"^AffineMap array": "affine maps",
    r"^AffineMap": "affine map",
    r"^string array": "strings",
    r"^unit": "flag",
    r" attribute\b": "",
}
TRAITS = {
    "SameOperandsAndResultType": "operands and result have one type",
    "SameOperandsAndResultElementType": "operands and result have one element type",
    "SameTypeOperands": "operands have one type",
    "Terminator": "ends its block",
}


def load_records(root: Path, build: Path, source: str) -> dict[str, Any]:
    cache = (build / "CMakeCache.txt").read_text(encoding="utf-8")
    [mlir] = re.findall(r"(?m)^MLIR_DIR:\w+=(.*)", cache)
    prefix = Path(mlir).parents[2]
    command = [f"{prefix}/bin/llvm-tblgen", "--dump-json", f"-I{prefix}/include", "-I.", source]
    records: dict[str, Any] = json.loads(subprocess.check_output(command, cwd=root))
    return records


class Dialect:
    def __init__(self, records: dict[str, Any]) -> None:
        self.records = records
        [self.definition] = self.instances("Dialect")
        self.name: str = self.definition["name"]

    def instances(self, kind: str) -> list[Record]:
        """Those that the project defines, in the order of its files."""

        def place(record: Record) -> tuple[str, int]:
            file, line = record["!locs"][0].split(":")
            return file, int(line)

        names = self.records["!instanceof"].get(kind, [])
        own = [self.records[name] for name in names if name.startswith(("Tiny_", "Kernel_"))]
        return sorted(own, key=place)

    def constraint(self, record: Record) -> str:
        text: str = record["summary"]
        while record.get("baseAttr"):
            if "enumerants" in record:
                break
            record = self.records[record["baseAttr"]["def"]]
        if "enumerants" in record:
            cases = [f"`{self.records[case['def']]['str']}`" for case in record["enumerants"]]
            return f"{', '.join(cases[:-1])} or {cases[-1]}"
        if "AttrDef" in record["!superclasses"]:
            return f"`#{self.name}.{record['mnemonic']}`"
        for pattern, shorter in WORDING.items():
            text = re.sub(pattern, shorter, text)
        return text

    def argument(self, definition: str, name: str) -> str:
        record = self.records[definition]
        text = self.constraint(record)
        if "DefaultValuedAttr" in record["!superclasses"]:
            text += f", by default {record['defaultValue']}"
        elif {"Optional", "OptionalAttr"} & set(record["!superclasses"]):
            text += ", optional"
        return f"`{name}` ({text})"

    def rules(self, op: Record) -> Iterator[str]:
        for reference in op["traits"]:
            trait = self.records[reference["def"]]
            if "PredTrait" in trait["!superclasses"]:
                yield re.sub(r"all of \{(.*)\} have same", r"\1 have one", trait["summary"])
            elif parents := re.fullmatch(r"HasParent<(.*)>::Impl", trait.get("trait", "")):
                names = [name.removesuffix("Op").lower() for name in parents[1].split(", ")]
                yield "stands in a " + " or ".join(f"`{name}`" for name in names)
            elif reference["def"] in TRAITS:
                yield TRAITS[reference["def"]]

    def signature(self, op: Record) -> str:
        lists: dict[str, list[str]] = {"Operands": [], "Attributes": [], "Results": []}
        for reference, name in op["arguments"]["args"]:
            is_attribute = "Attr" in self.records[reference["def"]]["!superclasses"]
            heading = "Attributes" if is_attribute else "Operands"
            lists[heading].append(self.argument(reference["def"], name))
        lists["Results"] = [self.argument(ref["def"], name) for ref, name in op["results"]["args"]]
        lines = [f"- {heading}: {', '.join(items)}" for heading, items in lists.items() if items]
        if "gradientSummary" in op:
            lines.append(f"- Gradient: {op['gradientSummary']}. Batch axis: {op['batchSummary']}.")
        if rules := list(self.rules(op)):
            lines.append(f"- Constraints: {'; '.join(rules)}")
        return "\n".join(lines)

    def sections(self) -> Iterator[str]:
        yield f"## `{self.name}`"
        yield describe(self.definition)
        ops = self.instances("Op")
        links = [f"[`{op['opName']}`](#{self.name}{op['opName']})" for op in ops]
        yield textwrap.fill(" ".join(links), 100, break_on_hyphens=False)
        for attribute in self.instances("AttrDef"):
            yield f"### `#{self.name}.{attribute['mnemonic']}`"
            yield describe(attribute)
        for op in ops:
            yield f"### `{self.name}.{op['opName']}`"
            yield describe(op)
            yield self.signature(op)


def describe(record: Record) -> str:
    return f"{record['summary']}.\n\n{textwrap.dedent(record['description']).strip()}".strip()


def page(root: Path, build: Path) -> str:
    dialects = [Dialect(load_records(root, build, source)) for source in SOURCES]
    return "\n\n".join([INTRODUCTION, *(part for each in dialects for part in each.sections())])
