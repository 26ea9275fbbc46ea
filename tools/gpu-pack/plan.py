"""What a pack holds: pack.py writes the plan, and run.py follows it."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

PLAN, LIBRARIES = "plan.json", "libraries.tar.xz"


@dataclass
class Check:
    build: str  # a target and a precision, such as "cuda tf32"
    case: str  # suite/name
    flags: list[str]
    loosen: float | None  # without one, the error is judged by that of autocast


@dataclass
class Benchmark:
    build: str
    model: str
    library: str
    sizes: dict[str, int]
    references: list[str]  # the same model for the CPU, in f32 and in bf16


@dataclass
class Plan:
    precision: str  # of the CUDA benchmarks, and so of PyTorch's
    probes: dict[str, str]  # for each target, a library with which to list its devices
    checks: list[Check]
    benchmarks: list[Benchmark]

    def save(self, folder: Path) -> None:
        (folder / PLAN).write_text(json.dumps(asdict(self), indent=1))

    @classmethod
    def load(cls, folder: Path) -> "Plan":
        fields = json.loads((folder / PLAN).read_text())
        fields["checks"] = [Check(**check) for check in fields["checks"]]
        fields["benchmarks"] = [Benchmark(**benchmark) for benchmark in fields["benchmarks"]]
        return cls(**fields)


def target_of(build: str) -> str:
    return build.split()[0]
