import json

import pytest

from support.paths import BUILD
from support.programs import run


@pytest.fixture
def mlperf(tmp_path):
    """mlperf(task, **settings) compiles the small task, and gives its library and settings."""

    def compile_task(task, size=("small",), output="so", **settings):
        library, words = tmp_path / f"{task}.{output}", [f"{k}={v}" for k, v in settings.items()]
        printed = run(BUILD / "samples/mlperf/mlperf", task, library, *size, *words).stdout
        return library, json.loads(printed)

    return compile_task
