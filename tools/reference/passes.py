"""The page on the passes: the rows of the pipeline's table, with each declaration's comment."""

import re
from pathlib import Path

ROW = re.compile(
    r'\{"(?P<flag>[\w-]+)",\s+(?P<function>[\w:]+),\s+Stage::(?P<need>\w+),\s+"[^"]*"'
    r"(?:,\s+Stage::(?P<machines>\w+))?\}"
)
INTRODUCTION = """\
# Passes

The passes in the order that they run. `-O0` runs only the required ones. `tinyc-opt` runs any of
them by its flag, or all by `--compile`, and has `mlir-opt`'s options for printing and timing:

```sh
tinyc samples/models/mlp.json --emit mlir -o mlp.mlir
tinyc-opt mlp.mlir --derive-functions --expand-effects --differentiate
tinyc-opt mlp.mlir --compile --arch=x86-64-v4 --mlir-print-ir-after-all
```

`--arch` is a CPU's level (by default `x86-64-v3`), `vulkan` or `cuda`. `--O0`, `--no-winograd`
and `--keep-grads` are as for `tinyc`.

| pass | targets | required | does |
| --- | --- | --- | --- |"""


def comment_and_source(root: Path, function: str) -> tuple[str, Path]:
    is_gpu = function.startswith("gpu::")
    folder = root / ("compiler/targets/gpu" if is_gpu else "compiler")
    header = folder / "Passes.h"
    start = f"LogicalResult {function.removeprefix('gpu::')}("
    declared = re.search(rf"((?:/// .*\n)+){re.escape(start)}", header.read_text(encoding="utf-8"))
    if not declared:
        raise SystemExit(f"{header}: the pass {function} needs a /// comment")
    sources = folder.glob("*/*.cpp")
    [source] = [path for path in sources if start in path.read_text(encoding="utf-8")]
    return " ".join(declared[1].replace("///", "").split()), source.relative_to(root)


def page(root: Path) -> str:
    lines = [INTRODUCTION]
    for row in ROW.finditer((root / "compiler/driver/Pipeline.cpp").read_text(encoding="utf-8")):
        comment, source = comment_and_source(root, row["function"])
        targets = row["machines"].upper() if row["machines"] else "all"
        required = "yes" if row["need"] == "Required" else ""
        lines.append(f"| [`--{row['flag']}`](../{source}) | {targets} | {required} | {comment} |")
    return "\n".join(lines)
