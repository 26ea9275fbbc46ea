"""Running the compiler, in a process of its own, on a model file and the programs that it names."""

import json
import re
import subprocess
import tempfile
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from tinyc.cache import cached
from tinyc.commands import find_compiler
from tinyc.errors import CompileError
from tinyc.expansion import expand
from tinyc.library import Variant
from tinyc.tracing import Trace

_DEEPEST_EXPANSION = 8
_FAILED_OP = re.compile(r"note: (\w+\.\w+\.\w+)")


@dataclass(frozen=True)
class Job:
    model_file: Mapping[str, Any]
    #: By the names under which the model file has them.
    archives: Mapping[str, Trace]
    flags: Sequence[str]

    def _run(self, output: Path) -> subprocess.CompletedProcess[str]:
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "model.json").write_text(json.dumps(self.model_file, indent=1))
            for name, traced in self.archives.items():
                try:
                    torch.export.save(traced.program, Path(folder, name))
                except OSError:
                    raise
                except Exception as error:
                    raise CompileError(f"torch.export cannot save the model: {error}") from error
            return subprocess.run(
                [find_compiler(), "model.json", "-o", output.absolute(), *self.flags],
                cwd=folder,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                errors="replace",
                process_group=0,  # What Ctrl-C stops is for this process to decide.
                check=False,
            )

    def write(self, output: Path) -> None:
        """Expands the ops that the compiler lacks, and no others."""
        first = result = self._run(output)
        parts: list[tuple[str, str]] = []
        for _ in range(_DEEPEST_EXPANSION):
            lacking = set(_FAILED_OP.findall(result.stderr))
            programs = [traced.program for traced in self.archives.values()]
            if not (new := [part for program in programs for part in expand(program, lacking)]):
                break
            parts += new
            result = self._run(output)
        if result.returncode < 0:
            raise CompileError(f"signal {-result.returncode} ended the compiler\n{result.stderr}")
        if result.returncode:
            raise CompileError(_tidy(_blame(first.stderr, result.stderr, parts)))
        if result.stderr:
            warnings.warn(_tidy(result.stderr), stacklevel=2)

    def load(self) -> Variant:
        traces = {name: traced.describe() for name, traced in self.archives.items()}
        description = json.dumps([self.model_file, self.flags, traces, torch.__version__])
        return cached(description, self.write)


def _blame(first: str, last: str, parts: Sequence[tuple[str, str]]) -> str:
    """Names the user's own ops, rather than those that their decompositions failed on."""
    failed = set(_FAILED_OP.findall(last))
    for _ in range(_DEEPEST_EXPANSION):
        failed |= {whole for whole, part in parts if part in failed}
    notes = [line for line in first.splitlines() if failed.intersection(_FAILED_OP.findall(line))]
    return "\n".join(["these ops cannot be imported:", *notes]) if notes else last


def _tidy(messages: str) -> str:
    """Drops the places in the model file, which the user has never seen."""
    messages = re.sub(r"(?m)^ *\d* \|.*\n", "", messages)
    return re.sub(r"(?m)^(model\.json[:\d]*|tinyc:) (error: |warning: )?", "", messages).strip()
