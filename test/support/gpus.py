"""Environments in which a GPU library runs on the processor."""

import os
from pathlib import Path

from support.paths import BUILD

LAVAPIPE = {
    **os.environ,
    "VK_ICD_FILENAMES": ":".join(map(str, Path("/usr/share/vulkan/icd.d").glob("lvp_icd*.json"))),
}
# The layer writes what it finds to standard output.
VALIDATED = LAVAPIPE | {
    "VK_INSTANCE_LAYERS": "VK_LAYER_KHRONOS_validation",
    "VK_LAYER_ENABLES": "VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT:"
    "VALIDATION_CHECK_ENABLE_SYNCHRONIZATION_VALIDATION_QUEUE_SUBMIT",
}


def impostor(**settings):
    """Lavapipe in disguise; test/runtime/vulkan/Impostor.cpp lists the settings."""
    chosen = {f"IMPOSTOR_{name.upper()}": str(value) for name, value in settings.items()}
    return VALIDATED | chosen | {"LD_LIBRARY_PATH": str(BUILD / "test/runtime/impostor")}


def fake_cuda(**settings):
    """The stand-in for the NVIDIA driver; test/fake-cuda/README.md lists the settings."""
    chosen = {f"FAKE_CUDA_{name.upper()}": str(value) for name, value in settings.items()}
    return {**os.environ, **chosen, "LD_LIBRARY_PATH": str(BUILD / "test/fake-cuda")}
