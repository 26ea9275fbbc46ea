"""The examples in the pages of docs/."""

import os
import re

from support.paths import BUILD, ROOT
from support.programs import run


def read_page(name):
    return (ROOT / "docs" / name).read_text()


def examples(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```$", read_page(page))


def run_commands(page, folder, environment=None):
    """Run a page's `sh` examples as one script, in a folder that looks like the checkout."""
    script = "".join(examples(page, "sh"))
    assert script
    (folder / "samples").symlink_to(ROOT / "samples")
    path = f"{BUILD}/bin:{BUILD}/samples/generate:{os.environ['PATH']}"
    return run("bash", "-exc", script, cwd=folder, env=(environment or {}) | {"PATH": path})
