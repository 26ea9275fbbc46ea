"""The .deb, the archive and the wheel, unpacked outside the checkout."""

import re
import sys
import sysconfig
from pathlib import Path

import pytest

from support.manual import examples
from support.paths import MODELS, ROOT
from support.programs import run


@pytest.fixture(scope="module")
def packages(build_dir, tmp_path_factory):
    if "\nMLIR_DIR:PATH=/usr/lib/" not in (build_dir / "CMakeCache.txt").read_text():
        pytest.skip("needs a build on Debian's packages")
    folder = tmp_path_factory.mktemp("some packages")
    result = run(ROOT / "tools/dev.d/make-packages", build_dir, folder, sys.executable)
    paths = result.stdout.splitlines()
    assert sorted(map(str, folder.iterdir())) == sorted(paths)
    return dict(zip(["deb", "archive", "wheel"], paths, strict=True))


@pytest.fixture(scope="module")
def prefixes(packages, tmp_path_factory):
    deb, archive = tmp_path_factory.mktemp("deb"), tmp_path_factory.mktemp("an archive")
    run("dpkg-deb", "--extract", packages["deb"], deb)
    run("tar", "-xf", packages["archive"], "-C", archive, "--strip-components=1")
    return {"deb": deb / "usr", "archive": archive}


def test_the_deb_depends_on_mlir_and_only_suggests_mpi(packages):
    def field(name):
        text = run("dpkg-deb", "--field", packages["deb"], name).stdout
        return {item.split()[0] for item in text.split(",")}

    llvm, system = {"libllvm22", "libmlir-22"}, {"libc6", "libgcc-s1", "libstdc++6"}
    assert field("Depends") == llvm | system | {"libzstd1", "zlib1g"}
    assert any(name.startswith("libopenmpi") for name in field("Suggests"))


@pytest.mark.parametrize(
    "binary", ["bin/tinyc", "bin/tinyc-opt", "bin/tinyc-run", "lib/libtinyc.so"]
)
def test_the_archive_takes_only_the_c_and_cpp_libraries_from_the_system(prefixes, binary):
    prefix = prefixes["archive"]
    found = re.findall(r"(\S+)\.so\S* => (.*)", run("ldd", prefix / binary).stdout)
    outside = {name for name, path in found if not path.startswith(str(prefix))}
    assert {"libc"} <= outside <= {"libc", "libm", "libgcc_s", "libstdc++"}


@pytest.mark.parametrize("kind", ["deb", "archive"])
def test_a_sample_compiles_and_trains(prefixes, fashion_mnist, tmp_path, kind):
    model = prefixes[kind] / "share/tinyc/samples/models/mlp.json"
    run(prefixes[kind] / "bin/tinyc", model, "-o", "mlp", cwd=tmp_path, env={})
    run(tmp_path / "mlp", "train", *fashion_mnist, "--steps", 500, "--require", "accuracy>=0.7")


def test_a_cmake_project_builds_against_the_archive(prefixes, tmp_path):
    prefix = prefixes["archive"]
    samples = prefix / "share/tinyc/samples/dsl"
    run("cmake", "-GNinja", "-S", samples, "-B", tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", tmp_path, "--target", "dsl_spirals")
    assert float(run(tmp_path / "spirals", env={}).stdout.split("accuracy")[1].split()[0]) > 0.9


def test_the_wheel_runs_the_readmes_example_in_a_fresh_environment(packages, tmp_path):
    assert Path(packages["wheel"]).stat().st_size < 100e6
    # PyTorch comes from the tests' own environment, which has no tinyc.
    run(sys.executable, "-m", "venv", tmp_path / "env")
    programs, (site,) = tmp_path / "env/bin", tmp_path.glob("env/lib/*/site-packages")
    (site / "torch.pth").write_text(sysconfig.get_path("purelib"))
    run(programs / "pip", "install", "--no-index", packages["wheel"])
    for program in site.glob("tinyc/bin/*"):
        assert set(re.findall(r"(\S+)\.so\S* =>", run("ldd", program).stdout)) == {"libc", "libm"}

    options = {"cwd": tmp_path, "env": {"TINYC_CACHE_DIR": str(tmp_path / "cache")}}
    (example,) = examples("../README.md", "python")
    assert float(run(programs / "python", "-c", example, **options).stdout.split()[1]) < 0.05
    assert "0.weight" in run(programs / "tinyc-run", "info", "train.so", **options).stdout
    run(programs / "tinyc", MODELS / "mlp.json", "-o", "mlp", **options)
    run(tmp_path / "mlp", "info")
