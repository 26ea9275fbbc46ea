"""The CUDA back end among drivers and devices of other kinds, and drivers that fail."""

import json

import pytest

from support.gpus import fake_cuda


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"devices": 0}, "the NVIDIA driver finds no GPU"),
        ({"version": 10020}, "which is for CUDA 10.2, is too old"),
        ({"arch": 75}, "it is an sm_75, and the model was compiled for sm_80"),
        ({"fail": "cuInit:1:803"}, "the NVIDIA driver does not start: cuInit gave error 803"),
        ({"fail": "cuModuleLoadDataEx:1:222"}, "cannot read the model's version of PTX"),
        ({"fail": "cuMemAlloc_v2:2:2"}, "cannot allocate 1 MiB: cuMemAlloc_v2 gave error 2"),
        ({"fail": "cuEventSynchronize:8:719"}, "cuEventSynchronize gave error 719"),
    ],
    ids=str,
)
def test_a_refusal_says_why(library_for, refusal, settings, message):
    assert message in refusal(library_for("cuda"), fake_cuda(**settings))


def test_every_call_is_checked(library_for, train, refusal, tmp_path):
    library = library_for("cuda")
    # Tidying up has no one to report to, and the version only improves a message.
    unreported = ("Destroy_v2", "ExecDestroy", "Free", "Unload", "Release", "Version")
    unreported += ("cuStreamSynchronize",)
    calls = [name for name in train(library, fake_cuda()).calls if name.startswith("cu")]
    assert len(calls) > 25
    for name in calls:
        if not any(part in name for part in unreported):
            failing = fake_cuda(fail=f"{name}:1:999")
            assert f"{name} gave error 999" in refusal(library, failing, "--save", tmp_path / "w")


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
