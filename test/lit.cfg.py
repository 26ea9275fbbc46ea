"""The lit suite. Run it through the build folder: `lit build/test`."""

import os
from pathlib import Path

import lit.formats

tests = Path(__file__).resolve().parent

config.name = "tinyc"
config.test_format = lit.formats.ShTest(execute_external=False)
config.suffixes = [".mlir", ".test"]
config.excludes = ["Inputs"]
config.test_source_root = str(tests)
config.test_exec_root = f"{config.build_dir}/test"
# conda-forge keeps FileCheck apart from LLVM's other programs.
llvm = [config.llvm_tools_dir, f"{config.llvm_tools_dir}/../libexec/llvm"]
config.environment["PATH"] = os.pathsep.join(
    [f"{config.build_dir}/bin", *llvm, config.environment["PATH"]]
)
config.substitutions.append(("%{models}", str(tests.parent / "samples" / "models")))
