"""The tasks of samples/mlperf in PyTorch, for the tests and the benchmark.

Each module's `make(settings)` gives a `Twin`. They are imported by name, so that one's libraries
do not count towards another's memory.
"""

import importlib

from .twin import Settings, Twin

TASKS = ("bert", "unet3d", "rnnt", "retinanet", "maskrcnn")


def twin_of(task: str, settings: Settings) -> Twin:
    twin: Twin = importlib.import_module(f".{task}", __name__).make(settings)
    return twin
