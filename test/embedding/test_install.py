"""An installed tinyc that has been moved, used as docs/embedding.md says."""

import re
import shutil

import pytest

from support.paths import ROOT
from support.programs import run

GUIDE = (ROOT / "docs" / "embedding.md").read_text()


def examples(language):
    return re.findall(rf"^```{language}\n(.*?)^```$", GUIDE, re.MULTILINE | re.DOTALL)


@pytest.fixture(scope="module")
def prefix(build_dir, tmp_path_factory):
    folder = tmp_path_factory.mktemp("install")
    run("cmake", "--install", build_dir, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved here")


@pytest.fixture
def project(tmp_path):
    """A folder with the files that the guide shows."""
    for name, language in {"line.json": "json", "host.c": "c", "host.cpp": "cpp"}.items():
        (tmp_path / name).write_text(examples(language)[0])
    return tmp_path


def build(project, prefix, lists):
    (project / "CMakeLists.txt").write_text(lists)
    run("cmake", "-GNinja", "-S", project, "-B", project / "b", f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", project / "b")
    return project / "b"


def test_nothing_points_back_at_the_build(prefix, build_dir):
    texts = [path.read_text() for path in prefix.rglob("*.cmake")]
    binaries = [*prefix.glob("bin/*"), *prefix.glob("lib/*.so")]
    texts += [run("readelf", "-d", path).stdout for path in binaries]
    assert len(binaries) == 4
    assert not [text for text in texts if str(ROOT) in text or str(build_dir) in text]


def test_the_guides_commands(prefix, project):
    path = f"{prefix}/bin:/usr/bin:/bin"
    output = run("sh", "-ec", examples("sh")[0], cwd=project, env={"PATH": path}).stdout
    assert output == examples("text")[0]


def test_the_guides_cmake_project(prefix, project):
    folder = build(project, prefix, examples("cmake")[0])
    assert run(folder / "host").stdout == examples("text")[0]
    assert run(folder / "host_cpp").stdout == examples("text")[1]

    model = project / "line.json"
    model.write_text(model.read_text().replace('"lr": 0.1', '"lr": 0'))
    run("cmake", "--build", folder)
    assert run(folder / "host").stdout != examples("text")[0]


def test_an_executable_outlives_the_installation(prefix, project):
    copy = shutil.copytree(prefix / "bin", project / "bin")
    run(copy / "tinyc", project / "line.json", "-o", project / "line", env={})
    (copy / "tinyc-run").unlink()
    refused = run(copy / "tinyc", project / "line.json", "-o", project / "line", env={}, status=1)
    assert "tinyc-run" in refused.stderr
    assert "fit.weight" in run(project / "line", "info").stdout


def test_a_dsl_program_compiles_a_model_to_an_executable(prefix, tmp_path):
    shutil.copy(ROOT / "samples" / "dsl" / "mnist.cpp", tmp_path)
    lists = """
        cmake_minimum_required(VERSION 3.20)
        project(user CXX)
        find_package(tinyc REQUIRED)
        add_executable(mnist mnist.cpp)
        target_link_libraries(mnist PRIVATE tinyc::tinyc)
    """
    run(build(tmp_path, prefix, lists) / "mnist", tmp_path / "train", env={})
    assert "c4.weight" in run(tmp_path / "train", "info").stdout
