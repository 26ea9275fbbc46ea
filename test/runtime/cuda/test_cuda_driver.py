"""The CUDA back end among drivers and devices of other kinds, and drivers that fail."""

import json

import pytest

from support.cuda import toolkit_program
from support.gpus import fake_cuda
from support.programs import LIBC, run


@pytest.fixture
def with_assembler(monkeypatch, library_for):
    """with_assembler(ptxas) compiles the model with that program's cubins, or with none."""

    def compile_with(ptxas):
        monkeypatch.setenv("TINYC_PTXAS", ptxas)
        return library_for("cuda", "--name", "assembled" if ptxas else "ptx_alone")

    return compile_with


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"devices": 0}, "the NVIDIA driver finds no GPU"),
        ({"version": 10020}, "which is for CUDA 10.2, is too old"),
        ({"arch": 75}, "it is an sm_75, and the model was compiled for sm_80"),
        ({"fail": "cuInit:1:803"}, "the NVIDIA driver does not start: cuInit gave error 803"),
        ({"fail": "cuModuleLoadDataEx:1:222"}, "cannot read the model's version of PTX"),
        ({"fail": "cuModuleLoadDataEx:1:223"}, "PTX compiler is disabled; compile the model with"),
        ({"prohibited": 0}, "its compute mode is set to prohibited"),
        ({"fail": "cuMemAlloc_v2:2:2"}, "cannot allocate 1 MiB: cuMemAlloc_v2 gave error 2"),
        ({"fail": "cuEventSynchronize:8:719"}, "cuEventSynchronize gave error 719"),
    ],
    ids=str,
)
def test_a_refusal_says_why(with_assembler, refusal, settings, message):
    assert message in refusal(with_assembler(""), fake_cuda(**settings))


@pytest.mark.parametrize("code", [200, 222, 300])
def test_a_cubin_that_the_driver_refuses_gives_way_to_the_ptx(with_assembler, train, code):
    library = with_assembler(str(toolkit_program("ptxas")))
    refusing = fake_cuda(fail=f"cuModuleLoadDataEx:1:{code}")
    assert train(library, refusing).weights == train(library, fake_cuda()).weights


def test_the_default_device_is_not_a_prohibited_one(library_for, tinyc_run):
    result = tinyc_run(
        "info", library_for("cuda"), "--json", env=fake_cuda(devices=2, prohibited=0)
    )
    assert [device["default"] for device in json.loads(result.stdout)["devices"]] == [False, True]


def test_every_call_is_checked(with_assembler, train, refusal, tmp_path):
    library = with_assembler("")
    # Tidying up has no one to report to, and the version only improves a message.
    unreported = ("Destroy_v2", "ExecDestroy", "Free", "Unload", "Release", "Version")
    unreported += ("cuStreamSynchronize",)
    calls = [name for name in train(library, fake_cuda()).calls if name.startswith("cu")]
    assert len(calls) > 25
    for name in calls:
        if not any(part in name for part in unreported):
            failing = fake_cuda(fail=f"{name}:1:999")
            assert f"{name} gave error 999" in refusal(library, failing, "--save", tmp_path / "w")


def test_memory_that_runs_out_in_a_step_is_a_lost_device(library_for, tmp_path):
    library = library_for("cuda", output="model.a")
    source = """
        #include "model.h"
        static float x[MODEL_STEP_ROWS][MODEL_INPUT_X_ELEMENTS];
        static int64_t labels[MODEL_STEP_ROWS];
        int main(void) {
          tinyc_session *session;
          return tinyc_create(model_model(), NULL, &session, NULL, 0) ||
                 tinyc_step(session, (const void *[]){x, labels}, NULL) != TINYC_ERROR_DEVICE;
        }"""
    (tmp_path / "host.c").write_text(source)
    run("clang-22", "host.c", "-I", library.parent, library, *LIBC, "-o", "host", cwd=tmp_path)
    run(tmp_path / "host", env=fake_cuda(fail="cuGraphInstantiateWithFlags:2:2"))


def test_nothing_is_left_on_the_device(library_for, train):
    calls = train(library_for("cuda"), fake_cuda()).calls
    assert calls["cuDevicePrimaryCtxRelease_v2"] == 1 and "leak" not in calls


def test_a_newer_device_runs_the_ptx(library_for, train):
    library = library_for("cuda")
    assert train(library, fake_cuda(arch=120)).weights == train(library, fake_cuda()).weights


def test_streamed_rows_arrive_whichever_stream_runs_first(library_for, train, rows):
    library, data = library_for("cuda"), rows(5000)
    runs = [
        train(library, fake_cuda(memory=2**20, reverse=reverse), data=data) for reverse in (0, 1)
    ]
    assert runs[0].calls["cuStreamWaitEvent"] >= 12
    assert runs[0].weights == runs[1].weights == train(library, fake_cuda(), data=data).weights


def test_info_lists_the_devices_and_one_can_be_chosen(library_for, tinyc_run, train):
    library, two = library_for("cuda"), fake_cuda(devices=2)
    devices = json.loads(tinyc_run("info", library, "--json", env=two).stdout)["devices"]
    assert [(device["number"], device["default"]) for device in devices] == [(0, True), (1, False)]
    assert train(library, two, "--device", 1).weights == train(library, two).weights
