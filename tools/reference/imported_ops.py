"""The page of PyTorch's ops, from the compiler's own table."""

import subprocess
import textwrap
from pathlib import Path

INTRODUCTION = """\
# PyTorch's ops

These are the {count} ops that tinyc [imports](pt2.md) by itself; `tinyc --print-ops` lists them.
A name is in `torch.ops.aten` unless it has a dot. It stands for all its overloads, for the form
that works in place (`add_`), and for the form of a view that copies (`view_copy`). A form that
tinyc lacks is refused. [The Python package](python.md#what-can-be-traced) adds the ops that PyTorch
can decompose into these.
"""


def page(build: Path) -> str:
    names = subprocess.check_output([build / "bin/tinyc", "--print-ops"], text=True).split()
    listed = textwrap.fill(" ".join(f"`{name}`" for name in names), 100)
    return f"{INTRODUCTION.format(count=len(names))}\n{listed}"
