"""A container for CUDA often has NVIDIA's Vulkan driver, but no loader or nothing that names it."""

import ctypes
import json
import os
from pathlib import Path

NVIDIA = "libGLX_nvidia.so.0"
MANIFEST_FOLDERS = ["/etc/vulkan/icd.d", "/usr/share/vulkan/icd.d"]


def loads(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True


def supply_what_is_missing(spare: Path, scratch: Path) -> None:
    """Changes the environment of the programs that this one starts."""
    if not loads("libvulkan.so.1"):
        folders = [os.environ.get("LD_LIBRARY_PATH"), str(spare)]
        os.environ["LD_LIBRARY_PATH"] = ":".join(filter(None, folders))
    is_named = any(any(Path(folder).glob("*nvidia*")) for folder in MANIFEST_FOLDERS)
    if not is_named and loads(NVIDIA):
        manifest = scratch / "nvidia.json"
        driver = {"library_path": NVIDIA, "api_version": "1.3.0"}
        manifest.write_text(json.dumps({"file_format_version": "1.0.0", "ICD": driver}))
        os.environ.setdefault("VK_ICD_FILENAMES", str(manifest))
