"""The package under test is the checkout's, with the build's compiler and a cache of its own."""

import pytest
import torch


@pytest.fixture(scope="session", autouse=True)
def _environment(bin_dir, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TINYC", str(bin_dir / "tinyc"))
        patch.setenv("TINYC_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(autouse=True)
def _seed():
    torch.manual_seed(0)
