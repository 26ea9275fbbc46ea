"""Calls the driver through ctypes. TINYC_TEST_DRIVER=libcuda.so.1 takes a real one instead."""

import ctypes
import itertools
import os
import shutil
from ctypes import byref, c_size_t, c_uint64, c_void_p

import numpy as np
import pytest

from support.cuda import FAKE_DRIVER, toolkit_program
from support.programs import run

REAL_DRIVER = os.environ.get("TINYC_TEST_DRIVER")


class DriverError(Exception):
    """Its text is the name of the error."""


class Gpu:
    """gpu.cuName(...) calls the driver and raises its error. There is a context and a stream."""

    Error = DriverError

    def __init__(self, path):
        self.library = ctypes.CDLL(str(path))
        self.cuInit(0)
        self.cuCtxPushCurrent_v2(self.make("cuDevicePrimaryCtxRetain", 0))
        self.stream = self.make("cuStreamCreate", 1)

    def __getattr__(self, name):
        def call(*arguments):
            if code := getattr(self.library, name)(*arguments):
                text = ctypes.c_char_p()
                self.library.cuGetErrorName(code, byref(text))
                raise DriverError(text.value.decode())

        return call

    def make(self, name, *arguments):
        handle = c_void_p()
        getattr(self, name)(byref(handle), *arguments)
        return handle

    def load(self, ptx):
        return self.make("cuModuleLoadDataEx", ptx.encode(), 0, None, None)

    def function(self, module, name):
        return self.make("cuModuleGetFunction", module, name.encode())

    def allocate(self, size):
        return self.make("cuMemAlloc_v2", c_size_t(size))

    def upload(self, array):
        address = self.allocate(array.nbytes)
        self.cuMemcpyHtoDAsync_v2(address, array.tobytes(), c_size_t(array.nbytes), self.stream)
        return address

    def download(self, address, like):
        array = np.empty_like(like, order="C")
        to = c_void_p(array.ctypes.data)
        self.cuMemcpyDtoHAsync_v2(to, address, c_size_t(array.nbytes), self.stream)
        self.cuStreamSynchronize(self.stream)
        return array

    def launch(self, function, *arguments, grid=(1, 1, 1), block=(32, 1, 1), shared=0):
        values = [c_uint64(a) if isinstance(a, int) else a for a in arguments]
        pointers = (c_void_p * len(values))(*map(ctypes.addressof, values))
        sizes = map(ctypes.c_uint, [*grid, *block, shared])
        self.cuLaunchKernel(function, *sizes, self.stream, pointers, None)

    def run(self, function, output, *inputs, **shape):
        """Launch on copies of the arrays, and return what became of the first."""
        arguments = [self.upload(a) if isinstance(a, np.ndarray) else a for a in (output, *inputs)]
        self.launch(function, *arguments, **shape)
        return self.download(arguments[0], output)


@pytest.fixture(scope="session")
def open_gpu(tmp_path_factory):
    """open_gpu(REVERSE=1, ...) starts a driver of its own, with those FAKE_CUDA_ settings."""
    folder, numbers = tmp_path_factory.mktemp("drivers"), itertools.count()

    def open_copy(**settings):
        if REAL_DRIVER:
            return Gpu(REAL_DRIVER)
        with pytest.MonkeyPatch.context() as patch:
            for name, value in settings.items():
                patch.setenv(f"FAKE_CUDA_{name}", str(value))
            return Gpu(shutil.copy(FAKE_DRIVER, folder / f"libcuda{next(numbers)}.so"))

    return open_copy


@pytest.fixture(scope="session")
def nvcc(tmp_path_factory):
    """nvcc(source) returns the PTX of CUDA C++ text."""

    def to_ptx(source):
        path = tmp_path_factory.mktemp("nvcc") / "kernels.cu"
        path.write_text(source)
        command = [toolkit_program("nvcc"), "-std=c++17", "-arch=sm_80", "-ptx"]
        run(*command, path, "-o", path.with_suffix(".ptx"))
        return path.with_suffix(".ptx").read_text()

    return to_ptx
