"""Compiled libraries on disk, each named after all that it was made from."""

import hashlib
import os
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

from tinyc.commands import find_compiler
from tinyc.errors import SessionError
from tinyc.library import Variant, open_library

MOST_BYTES = 2 << 30
_SUFFIX = ".tinyc.so"


def _folder() -> Path:
    home = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    folder = Path(os.environ.get("TINYC_CACHE_DIR") or Path(home, "tinyc", "libraries"))
    # The libraries hold the models' constants, and are run as they are found.
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder.absolute()


@cache
def _processor() -> list[str]:
    """Machines that share a home folder may not run each other's code."""
    return re.findall(r"(?m)^(?:model name|flags).*", Path("/proc/cpuinfo").read_text())[:2]


def _prune(folder: Path) -> None:
    """Removes what was used longest ago. Another process may be doing the same."""
    with suppress(FileNotFoundError):
        files = [(path.stat(), path) for path in folder.glob(f"*{_SUFFIX}")]
        total = 0
        for status, path in sorted(files, key=lambda file: -file[0].st_mtime):
            total += status.st_size
            if total > MOST_BYTES:
                path.unlink()


def cached(description: str, build: Callable[[Path], None]) -> Variant:
    """`build` must write its file whole or not at all."""
    compiler = find_compiler().stat()
    identity = repr((description, compiler.st_size, compiler.st_mtime_ns, _processor()))
    path = _folder() / (hashlib.sha256(identity.encode()).hexdigest() + _SUFFIX)
    with suppress(FileNotFoundError, SessionError):
        os.utime(path)
        return open_library(path)[0]
    _prune(path.parent)
    build(path)
    path.with_suffix(".h").unlink(missing_ok=True)
    return open_library(path)[0]
