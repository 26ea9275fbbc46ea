"""Where the tests find the repository, the build and the data."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
MODELS = ROOT / "samples" / "models"
PYTHON_PACKAGE = ROOT / "frontends" / "python"
BUILD = Path(os.environ.get("TINYC_BUILD_DIR", ROOT / "build")).resolve()
FASHION_MNIST = Path(os.environ.get("TINYC_FASHION_MNIST", "/usr/share/datasets/fashion-mnist"))
