"""How tools/dev sets a machine up, with stand-ins for the programs that would change it."""

import os

import pytest

from support.paths import ROOT
from support.programs import run


@pytest.fixture
def dev(tmp_path):
    """dev(*arguments) runs tools/dev where only ccache is missing, and returns all it printed."""
    echo = 'echo "ran $(basename "$0") $*" >&2'
    stand_ins = dict.fromkeys(["apt-get", "cmake", "ninja"], echo) | {
        "dpkg-query": 'case "$*" in *ccache) exit 1;; *) echo installed;; esac',
        "sudo": '"$@"',
        "micromamba": f"{echo}; exit 1",
    }
    for name, script in stand_ins.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    environment = {
        "PATH": f"{tmp_path}:{os.defpath}",
        "TINYC_BUILD_DIR": str(tmp_path / "a build"),
        "TINYC_ENV_DIR": str(tmp_path / "environments"),
    }

    def run_dev(*arguments, status=0, **variables):
        return run(
            ROOT / "tools/dev", *arguments, status=status, env=environment | variables
        ).stderr

    return run_dev


def test_it_says_what_is_missing_before_installing_only_that(dev, tmp_path):
    said, update, install, configure, build = dev("build", "tinyc").splitlines()
    assert said.endswith("apt-get: ccache")
    assert update.startswith("ran apt-get update")
    assert install.endswith("--no-install-recommends ccache")
    assert f"-B {tmp_path}/a build" in configure
    assert build.startswith("ran ninja") and build.endswith(" tinyc")


def test_a_failed_installation_stops_the_run(dev):
    assert dev("test", status=1).splitlines()[-1].startswith("ran micromamba create")


def test_a_given_python_is_never_installed_into(dev):
    output = dev("test", status=1, TINYC_PYTHON="false")
    assert "-m pip install torch torchvision" in output and "ran " not in output


@pytest.mark.parametrize("arguments", [[], ["bild"], ["test", "lits"], ["lint", "lit"]])
def test_wrong_usage_changes_nothing(dev, arguments):
    output = dev(*arguments, status=2)
    assert "usage:" in output and "ran " not in output
