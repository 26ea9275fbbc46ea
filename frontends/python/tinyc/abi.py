"""The structs of `tinyc/runtime.h`, which documents them, as far as this package reads them."""

from ctypes import CFUNCTYPE, POINTER, Structure, c_char_p, c_double, c_int, c_size_t, sizeof
from ctypes import c_int32 as i32
from ctypes import c_int64 as i64
from ctypes import c_void_p as address
from enum import IntEnum, IntFlag
from typing import Any

VERSION = 1
MESSAGE_BYTES = 1024
DTYPES = ("float32", "int64", "int32", "uint8", "bool")
EVENT_TRAIN = 0


class Role(IntEnum):
    PARAMETER = 2
    BUFFER = 3
    OPTIMIZER_STATE = 4


class Use(IntFlag):
    TRAIN = 1
    EVALUATE = 2
    PREDICT = 4


def _fields(*runs: tuple[Any, str]) -> list[tuple[str, Any]]:
    return [("size", c_size_t)] + [(name, kind) for kind, names in runs for name in names.split()]


class Sized(Structure):
    def __init__(self, **values: Any) -> None:
        super().__init__(size=sizeof(self), **values)

    def has(self, field: str) -> bool:
        """An older library's structs are shorter."""
        return bool(getattr(type(self), field).offset < self.size)


class Tensor(Sized):
    _fields_ = _fields(
        (c_char_p, "name"),
        (c_int, "role dtype"),
        (i64, "rank"),
        (POINTER(i64), "shape"),
        (i64, "bytes"),
        (i32, "per_row uses"),
    )


class Info(Sized):
    _fields_ = _fields(
        (c_char_p, "name compiler_version target arch archs"),
        (i64, "input_count output_count state_count metric_count kernel_count"),
        (POINTER(POINTER(Tensor)), "inputs outputs state"),
        (POINTER(c_char_p), "metrics"),
        (address, "kernels"),
        (i32, "uses keeps_gradients"),
        (i64, "batch accumulate eval_batch"),
    )


class Options(Sized):
    _fields_ = _fields(
        (i64, "seed threads"), (address, "arena"), (c_size_t, "arena_bytes"), (i64, "device")
    )


class Data(Sized):
    _fields_ = _fields((i64, "rows"), (POINTER(address), "inputs"))


class Record(Sized):
    _fields_ = _fields(
        (c_int, "event evaluation_follows"),
        (i64, "step"),
        (c_double, "loss"),
        (POINTER(c_double), "metrics"),
    )


RecordFunction = CFUNCTYPE(c_int, address, POINTER(Record))


class Run(Sized):
    _fields_ = _fields(
        (i64, "steps epochs stop_after eval_every eval_from"), (RecordFunction, "on_record")
    )


class Progress(Sized):
    _fields_ = _fields((i64, "seed threads step"))


def _call(*arguments: Any) -> Any:
    """A function of a session that gives a status."""
    return CFUNCTYPE(c_int, address, *arguments)


class Api(Sized):
    _fields_ = _fields(
        (CFUNCTYPE(POINTER(Info), address), "describe"),
        (_call(i64, address, address, c_char_p, c_size_t), "create"),
        (CFUNCTYPE(None, address), "destroy"),
        (CFUNCTYPE(c_char_p, address), "message"),
        (CFUNCTYPE(POINTER(Progress), address), "progress"),
        (_call(address), "bind_training bind_evaluation"),
        (_call(i64), "set_total_steps"),
        (_call(c_double), "set_rate_scale"),
        (_call(address), "realize initialize_from_data"),
        (_call(address, address), "step evaluate predict"),
        (_call(c_char_p, address, c_size_t), "read write"),
        (_call(c_char_p, address), "load"),
        (address, "load_partial"),
        (_call(c_char_p, c_char_p), "save"),
        (address, "save_gradients"),
        (_call(c_char_p, c_char_p), "checkpoint"),
        (_call(c_char_p, address), "resume"),
        (address, "profile list_devices load_files save_trained"),
        (_call(address), "use_variant"),
        (_call(address, address, address), "step_in_variants"),
        (_call(address, address), "evaluate_more"),
        (_call(i64), "set_step"),
    )


class Model(Sized):
    _fields_ = _fields((i64, "abi_version"), (POINTER(Api), "api"), (address, "next_variant"))
