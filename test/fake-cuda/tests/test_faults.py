"""The stand-in catches what is wrong, or only works by luck. These tests need no toolkit."""

import ctypes
import re
import struct
from ctypes import byref, c_size_t, c_void_p

import numpy as np
import pytest

POISON = 0xFFFFFFFF


def module(body, directives=""):
    """A kernel k(out) that ends by storing %x to out[thread]. %slot is &tile[thread]."""
    return f"""
.version 8.0
.target sm_80
.address_size 64
.extern .shared .align 16 .b8 dynamic[];
.visible .entry k(.param .u64 out) {directives} {{
  .reg .pred %first, %p;
  .reg .b32 %x, %thread, %slot;
  .reg .b64 %out, %own;
  .shared .align 16 .b32 tile[64];
  .shared .align 16 .b32 neighbour[64];
  .local .align 4 .b32 frame[2];
  ld.param.u64 %out, [out];
  mov.u32 %thread, %tid.x;
  setp.lt.u32 %first, %thread, 32;
  mad.wide.u32 %own, %thread, 4, %out;
  mov.u32 %slot, tile;
  mad.lo.u32 %slot, %thread, 4, %slot;
  {body}
  st.global.b32 [%own], %x;
}}"""


def run(gpu, body, **shape):
    kernel = gpu.function(gpu.load(module(body)), "k")
    return gpu.run(kernel, np.arange(64, dtype=np.uint32), block=(64, 1, 1), **shape)


@pytest.fixture
def gpu(open_gpu):
    return open_gpu()


@pytest.fixture
def fails(capfd):
    """fails(gpu, error, words, call, ...) checks the code of a failure and its explanation."""

    def check(gpu, error, words, call, *arguments, **options):
        with pytest.raises(gpu.Error, match=f"^CUDA_ERROR_{error}$"):
            call(*arguments, **options)
        assert re.search(words, capfd.readouterr().err)

    return check


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("frobnicate.b32 %x, %x;", "line 19: unknown instruction 'frobnicate.b32 %x, %x'"),
        ("add.sideways.s32 %x, %x, 1;", "unknown instruction"),
        ("add.s32 %x, %x;", "unknown instruction"),
        ("add.s32 %x, %x, 1, 2;", "unknown instruction"),
        ("fma.f32 %x, %x, %x, %x;", "unknown instruction"),
        ("cp.async.cg.shared.global [%slot], [%own], 4;", "unknown instruction"),
        ("add.s32 %x, %out, 1;", "'%out' has 64 bits, not 32"),
        ("ld.global.b32 %x, [%slot];", "too narrow for an address"),
        ("mov.b32 %x, %missing;", "unknown name '%missing'"),
        ("bra nowhere;", "no label 'nowhere'"),
        (".shared .b8 huge[49000];", "more than 48 KiB"),
        ("{", "the text ends inside a kernel"),
    ],
)
def test_bad_text_is_refused(gpu, fails, body, words):
    fails(gpu, "INVALID_PTX", words, gpu.load, module(body))


def test_every_truncated_module_is_refused_or_has_no_kernel(gpu):
    text = module("/* a */ cp.async.ca.shared.global [%slot+4], [%own+-4], 4; // b")
    for length in range(len(text)):
        with pytest.raises(gpu.Error, match=r"INVALID_PTX|NOT_FOUND"):
            gpu.function(gpu.load(text[:length]), "k")


def test_architecture_version_and_cubins(open_gpu, fails):
    gpu = open_gpu(ARCH=75)
    fails(gpu, "INVALID_PTX", "sm_80 cannot run on sm_75", gpu.load, module(""))
    gpu = open_gpu(VERSION=11080)
    fails(gpu, "UNSUPPORTED_PTX_VERSION", "^$", gpu.load, module(""))
    fails(gpu, "NO_BINARY_FOR_GPU", "^$", gpu.load, "\x7fELF")


@pytest.mark.parametrize(
    ("body", "error", "words"),
    [
        ("ld.global.b32 %x, [%own+4];", "ILLEGAL_ADDRESS", "warp 1, line 19.*lane 31.*256 of 256"),
        ("st.global.b8 [%own+-1], %x;", "ILLEGAL_ADDRESS", "warp 0.*lane 0.*out of bounds"),
        ("ld.b32 %x, [0];", "ILLEGAL_ADDRESS", "out of bounds"),
        ("st.shared.b32 [%slot+4], %x;", "ILLEGAL_ADDRESS", "shared address.*out of bounds"),
        ("ld.shared.b32 %x, [dynamic];", "ILLEGAL_ADDRESS", "0 of 0 bytes"),
        ("ld.local.b32 %x, [frame+8];", "ILLEGAL_ADDRESS", "local address.*8 of 8"),
        ("ld.local.b32 %x, [%slot];", "ILLEGAL_ADDRESS", "local address"),
        ("ld.param.b32 %x, [out+8];", "ILLEGAL_ADDRESS", "param address"),
        ("red.global.add.u32 [%out+256], 1;", "ILLEGAL_ADDRESS", "out of bounds"),
        ("cp.async.ca.shared.global [%slot], [%own+4], 4;", "ILLEGAL_ADDRESS", "global address"),
        ("ld.global.b32 %x, [%out+2];", "MISALIGNED_ADDRESS", "misaligned"),
        ("ld.global.v2.b32 {%x, _}, [%own];", "MISALIGNED_ADDRESS", "lane 1 accesses 8 bytes"),
        ("cp.async.cg.shared.global [%slot], [%out], 16;", "MISALIGNED_ADDRESS", "shared"),
        ("ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%x}, [%slot];", "MISALIGNED_ADDRESS", "lane 1"),
        ("trap;", "LAUNCH_FAILED", "trapped"),
        ("shfl.sync.idx.b32 %x, %x, 0, 31, 1;", "ILLEGAL_INSTRUCTION", "not in their own member"),
        ("@%first bra a; bar.sync 0; a: bar.sync 0;", "ILLEGAL_INSTRUCTION", "another warp waits"),
        (
            "setp.eq.u32 %p, %thread, 3; @%p bra a; bar.warp.sync -1; a: bar.sync 0;",
            "ILLEGAL_INSTRUCTION",
            "wait here for lanes that wait elsewhere",
        ),
        (
            "setp.eq.u32 %p, %thread, 3; @%p ret;"
            "ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%x}, [tile];",
            "ILLEGAL_INSTRUCTION",
            "all 32 lanes must take part",
        ),
    ],
)
def test_a_fault_names_its_place_and_stays(gpu, fails, body, error, words):
    fails(gpu, error, f"kernel k, block \\(0, 0, 0\\).*{words}", run, gpu, body)
    fails(gpu, error, "after an earlier fault", gpu.allocate, 4)


def test_freed_memory_is_out_of_bounds(gpu, fails):
    stale = gpu.allocate(256)
    gpu.cuMemFree_v2(stale)
    gpu.allocate(256)
    gpu.launch(gpu.function(gpu.load(module("")), "k"), stale)
    fails(gpu, "ILLEGAL_ADDRESS", "out of bounds", gpu.cuStreamSynchronize, gpu.stream)


@pytest.mark.parametrize(
    "body",
    [
        "",
        "ld.shared.b32 %x, [%slot]; st.shared.b32 [%slot], 1;",
        "ld.local.b32 %x, [frame]; st.local.b32 [frame], 1;",
        "and.b32 %x, %thread, 1; setp.eq.u32 %p, %x, 0; mov.b32 %x, -1;"
        "@%p shfl.sync.bfly.b32 %x, %thread, 1, 31, 0x55555555;",
    ],
)
def test_what_nothing_wrote_is_poison(gpu, body):
    assert (run(gpu, body, grid=(2, 1, 1)) == POISON).all()


def test_fresh_memory_is_poison(gpu):
    assert np.isnan(gpu.download(gpu.allocate(40), np.zeros(10, np.float32))).all()


COPY = "st.shared.b32 [%slot], 7; cp.async.ca.shared.global [%slot], [%own], 4;"
COMMIT = "cp.async.commit_group;"


@pytest.mark.parametrize(
    ("steps", "arrived"),
    [
        ("bar.sync 0;", 0),
        (COMMIT, 0),
        ("cp.async.wait_group 0;", 0),
        (f"{COMMIT} cp.async.wait_group 1;", 0),
        (f"{COMMIT} cp.async.wait_group 0;", 64),
        (f"{COMMIT} {COMMIT} cp.async.wait_group 1;", 64),
        ("cp.async.wait_all;", 64),
        ("setp.lt.u32 %p, %thread, 5; @%p cp.async.wait_all; bar.sync 0;", 5),
    ],
)
def test_a_copy_arrives_only_at_its_wait(gpu, steps, arrived):
    got = run(gpu, f"{COPY} {steps} ld.shared.b32 %x, [%slot];")
    assert got.tolist() == [*range(arrived), *[POISON] * (64 - arrived)]


@pytest.mark.parametrize(("barrier", "reversed_result"), [("bar.sync 0;", 5), ("", POISON)])
def test_reverse_order_exposes_a_missing_barrier(open_gpu, barrier, reversed_result):
    body = f"@%first st.shared.b32 [%slot], %thread; {barrier} ld.shared.b32 %x, [tile+20];"
    assert run(open_gpu(), body)[63] == 5
    assert run(open_gpu(REVERSE=1), body)[63] == reversed_result


@pytest.mark.parametrize(
    ("directives", "shape", "words"),
    [
        ("", {"grid": (0, 1, 1)}, "0 blocks along x"),
        ("", {"grid": (2**31, 1, 1)}, "2147483648 blocks along x"),
        ("", {"grid": (1, 65536, 1)}, "65536 blocks along y"),
        ("", {"block": (1, 1, 65)}, "65 threads along z"),
        ("", {"block": (33, 32, 1)}, "1056 threads"),
        (".maxntid 16, 1, 1", {}, "32 threads, and may have 16"),
        (".reqntid 16, 2", {}, "reqntid"),
        ("", {"shared": 48 * 1024 - 511}, "48640 are allowed"),
    ],
)
def test_a_launch_beyond_the_limits_is_refused(gpu, fails, directives, shape, words):
    kernel = gpu.function(gpu.load(module("", directives)), "k")
    fails(gpu, "INVALID_VALUE", words, gpu.launch, kernel, 0, **shape)


def test_a_kernel_may_opt_in_to_more_shared_memory(gpu, fails):
    most = 163 * 1024 - 512
    body = f"st.shared.b32 [dynamic+{most - 4}], 9; ld.shared.b32 %x, [dynamic+{most - 4}];"
    kernel = gpu.function(gpu.load(module(body)), "k")
    fails(gpu, "INVALID_VALUE", "shared memory", gpu.cuFuncSetAttribute, kernel, 8, most + 1)
    gpu.cuFuncSetAttribute(kernel, 8, most)
    assert (gpu.run(kernel, np.zeros(32, np.uint32), shared=most) == 9).all()


def counter(gpu):
    """Page-locked memory, and a function that enqueues a kernel which adds one to it."""
    pointer = gpu.make("cuMemHostAlloc", c_size_t(4), 2)
    value = ctypes.c_int.from_address(pointer.value)
    value.value = 0
    kernel = gpu.function(gpu.load(module("ld.global.b32 %x, [%own]; add.s32 %x, %x, 1;")), "k")
    return value, lambda: gpu.launch(kernel, pointer, block=(1, 1, 1))


def test_work_runs_only_as_far_as_the_host_waits(gpu):
    (value, increment), event = counter(gpu), gpu.make("cuEventCreate", 2)
    increment()
    gpu.cuEventRecord(event, gpu.stream)
    increment()
    other = gpu.make("cuStreamCreate", 1)
    gpu.cuStreamSynchronize(other)
    assert value.value == 0
    gpu.cuStreamWaitEvent(other, event, 0)
    gpu.cuStreamSynchronize(other)
    assert value.value == 1
    gpu.cuStreamSynchronize(gpu.stream)
    assert value.value == 2


def test_a_copy_reads_page_locked_memory_when_it_runs(gpu):
    (value, _), address = counter(gpu), gpu.allocate(4)
    gpu.cuMemcpyHtoDAsync_v2(address, byref(value), c_size_t(4), gpu.stream)
    value.value = 8
    assert gpu.download(address, np.zeros(1, np.int32)) == 8


def graph_of(gpu, pointer, bodies, dependencies):
    """A graph of one-thread kernels, each with the numbers of those that it waits for."""
    graph, nodes = gpu.make("cuGraphCreate", 0), []
    parameters = (c_void_p * 1)(ctypes.addressof(pointer))
    for body, awaited in zip(bodies, dependencies, strict=True):
        kernel = gpu.function(gpu.load(module(f"ld.global.b32 %x, [%own]; {body}")), "k")
        request = struct.pack("P7IPP", kernel.value, *[1] * 6, 0, ctypes.addressof(parameters), 0)
        before = (c_void_p * len(awaited))(*[nodes[number] for number in awaited])
        nodes.append(
            gpu.make("cuGraphAddKernelNode", graph, before, c_size_t(len(awaited)), request)
        )
    executable = gpu.make("cuGraphInstantiateWithFlags", graph, c_size_t(0))
    gpu.cuGraphDestroy(graph)
    return executable


@pytest.mark.parametrize(
    ("reverse", "dependencies", "result"), [(0, [[], []], 6), (1, [[], []], 3), (1, [[], [0]], 6)]
)
def test_a_graph_keeps_only_the_order_of_its_dependencies(open_gpu, reverse, dependencies, result):
    gpu = open_gpu(REVERSE=reverse)
    pointer = gpu.upload(np.zeros(1, np.int32))
    bodies = ["add.s32 %x, %x, 1;", "add.s32 %x, %x, %x;"]
    executable = graph_of(gpu, pointer, bodies, dependencies)
    for _ in range(2):
        gpu.cuGraphLaunch(executable, gpu.stream)
    assert gpu.download(pointer, np.zeros(1, np.int32)) == result


def test_misused_calls(open_gpu, fails):
    gpu = open_gpu(MEMORY=1000, FAIL="cuEventCreate:2:999")
    address = gpu.allocate(600)
    fails(gpu, "OUT_OF_MEMORY", "^$", gpu.allocate, 401)
    fill = gpu.cuMemsetD8Async
    fails(gpu, "INVALID_VALUE", "601 bytes", fill, address, 0, c_size_t(601), gpu.stream)
    event = gpu.make("cuEventCreate", 0)
    fails(gpu, "UNKNOWN", "^$", gpu.make, "cuEventCreate", 0)
    gpu.cuEventDestroy_v2(event)
    fails(gpu, "INVALID_HANDLE", "no such handle", gpu.cuEventSynchronize, event)
    gpu.cuCtxPopCurrent_v2(None)
    fails(gpu, "INVALID_CONTEXT", "no current context", gpu.allocate, 4)


@pytest.mark.parametrize(
    ("load", "stride", "phases", "conflicts"),
    [
        ("b32 %x", 4, 1, 0),
        ("b32 %x", 0, 1, 0),
        ("b32 %x", 8, 1, 1),
        ("b32 %x", 128, 1, 31),
        ("v4.b32 {%x, _, _, _}", 80, 4, 0),
        ("v4.b32 {%x, _, _, _}", 64, 4, 12),
    ],
)
def test_the_trace_counts_conflicts_and_leaks(open_gpu, tmp_path, load, stride, phases, conflicts):
    gpu = open_gpu(TRACE=tmp_path / "trace")
    body = f"mad.lo.u32 %slot, %thread, {stride}, dynamic; ld.shared.{load}, [%slot];"
    gpu.run(gpu.function(gpu.load(module(body)), "k"), np.zeros(32, np.uint32), shared=4096)
    gpu.cuDevicePrimaryCtxRelease_v2(0)
    lines = (tmp_path / "trace").read_text().splitlines()
    counts = f"instructions=10 shared_phases={phases} bank_conflicts={conflicts}"
    assert f"kernel k blocks=1 threads=32 {counts}" in lines
    assert lines[0] == "cuInit" and lines[-1] == "leak allocations=1 objects=2"
