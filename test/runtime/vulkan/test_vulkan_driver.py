"""The Vulkan back end among devices of other kinds and limits, and devices that fail."""

import json

import pytest

from support.gpus import LAVAPIPE, impostor

OUT_OF_HOST_MEMORY, OUT_OF_DEVICE_MEMORY, DEVICE_LOST, TOO_MANY_OBJECTS = -1, -2, -4, -10


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"devices": ""}, "no Vulkan driver has a device"),
        ({"devices": "o"}, "device 0 (impostor 0) cannot run the model: it has Vulkan 1.1"),
        ({"lacks": "address"}, "it lacks bufferDeviceAddress"),
        ({"lacks": "int64"}, "it lacks shaderInt64"),
        ({"lacks": "shuffle"}, "it lacks subgroup shuffles"),
        ({"lacks": "shared"}, "bytes of workgroup memory, and the device allows 16"),
        ({"allocation": 4096}, "bytes for one tensor, and the device allows 4096"),
        ({"host_heap": 2**20}, "cannot allocate 8 MiB: its heap has 1 MiB"),
        ({"lacks": "alignment"}, "the driver does not align it to 64 bytes"),
        ({"fail": f"vkAllocateMemory:2:{OUT_OF_DEVICE_MEMORY}"}, "ran out of device memory"),
        ({"fail": f"vkQueueSubmit:8:{DEVICE_LOST}"}, "the device was lost in vkQueueSubmit"),
        ({"fail": f"vkWaitForFences:8:{DEVICE_LOST}"}, "the device was lost in vkWaitForFences"),
    ],
    ids=str,
)
def test_a_refusal_says_why(library_for, refusal, settings, message):
    assert message in refusal(library_for("vulkan"), impostor(**settings))


@pytest.mark.parametrize(
    "kind", ["Device", "PipelineLayout", "CommandPool", "Fence", "ShaderModule"]
)
def test_a_handle_that_was_not_made_is_not_destroyed(library_for, tinyc_run, rows, kind):
    failing = impostor(fail=f"vkCreate{kind}:1:{OUT_OF_HOST_MEMORY}")
    result = tinyc_run("train", library_for("vulkan"), "--data", rows(), env=failing, status=1)
    assert f"vkCreate{kind} ran out of host memory" in result.stderr
    assert result.stdout == ""


def test_pipelines_ask_for_full_subgroups(library_for, train):
    assert train(library_for("vulkan"), impostor()).calls["fullSubgroups"] > 0


def test_a_loader_without_drivers_is_refused(library_for, refusal, tmp_path):
    environment = LAVAPIPE | {"VK_ICD_FILENAMES": str(tmp_path / "none.json")}
    assert "no Vulkan driver has a device" in refusal(library_for("vulkan"), environment)


def test_the_default_is_the_first_discrete_device_that_can_run(library_for, tinyc_run, refusal):
    library, five = library_for("vulkan"), impostor(devices="soidd")
    devices = json.loads(tinyc_run("info", library, "--json", env=five).stdout)["devices"]
    assert [device["number"] for device in devices if device["default"]] == [3]
    assert "unusable: it has Vulkan 1.1" in tinyc_run("info", library, env=five).stdout

    def chosen(*options):
        output = tinyc_run("bench", library, "--seconds", 0.01, *options, env=five).stdout
        return json.loads(output)["device"]

    assert (chosen(), chosen("--device", 0)) == ("impostor 3", "impostor 0")
    assert "device 1 (impostor 1) cannot run the model" in refusal(library, five, "--device", 1)


def test_the_validation_layer_would_notice_missing_barriers(library_for, tinyc_run, rows):
    careless = impostor(lacks="barriers")
    result = tinyc_run("train", library_for("vulkan"), "--data", rows(), env=careless)
    assert "SYNC-HAZARD" in result.stdout


def test_state_and_workspace_spread_over_several_allocations(library_for, train, rows, tinyc_run):
    library, limit = library_for("vulkan", batch=64, width=24000), 9 << 20
    memory = json.loads(tinyc_run("info", library, "--json", env=LAVAPIPE).stdout)["memory"]
    assert min(memory["state_bytes"], memory["arena_bytes"] - memory["state_bytes"]) > limit
    options = ["--steps", 2, "--eval-data", rows(70)]
    spread = train(library, impostor(allocation=limit), *options)
    whole = train(library, impostor(), *options)
    assert spread.calls["vkAllocateMemory"] >= whole.calls["vkAllocateMemory"] + 2
    assert (spread.losses, spread.weights) == (whole.losses, whole.weights)


@pytest.mark.parametrize("result", [OUT_OF_DEVICE_MEMORY, TOO_MANY_OBJECTS])
def test_data_is_streamed_if_its_allocation_fails(library_for, train, result):
    library = library_for("vulkan")
    resident = train(library, impostor())
    failure = f"vkAllocateMemory:{resident.calls['vkAllocateMemory']}:{result}"
    streamed = train(library, impostor(fail=failure))
    assert streamed.calls["vkCmdCopyBuffer"] > resident.calls["vkCmdCopyBuffer"]
    assert streamed.weights == resident.weights
