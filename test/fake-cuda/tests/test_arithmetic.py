"""Expressions that nvcc compiles, on edge values and random ones, against NumPy and Python."""

import itertools
import math

import numpy as np
import pytest
import torch

i8, u8, i16, u16 = np.int8, np.uint8, np.int16, np.uint16
i32, u32, i64, u64, f32, f64 = np.int32, np.uint32, np.int64, np.uint64, np.float32, np.float64
COUNT = 1000  # no multiple of a warp


def exact(function):
    """Applies a function of Python's integers, and wraps the result around."""
    return lambda *arrays: np.array(
        [function(*map(int, values)) % 2**64 for values in zip(*arrays, strict=True)], u64
    )


def truncated(a, b):
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def saturated(whole, dtype):
    limits = np.iinfo(dtype)
    clipped = np.clip(np.nan_to_num(whole.astype(f64)), -1e30, 1e30)
    return np.array([min(max(int(x), limits.min), limits.max) for x in clipped], dtype)


def rounded(wide, direction):
    """An exact f64 as the f32 next to it in that direction."""
    nearest = wide.astype(f32)
    passed = nearest < wide if direction > 0 else nearest > wide
    return np.where(passed, np.nextafter(nearest, f32(direction * np.inf)), nearest)


def flushed(a):
    return np.where(abs(a) < np.finfo(f32).tiny, 0 * a, a)


def tf32(a):
    """To 11 significant bits, with ties away from zero."""
    wide = a.astype(f64)
    step = np.ldexp(1.0, np.maximum(np.frexp(wide)[1], -125) - 11)
    return np.copysign(np.floor(abs(wide) / step + 0.5) * step, wide)


def bf16(a):
    return torch.from_numpy(a).bfloat16().float().numpy()


def permuted(a, b, c):
    return sum(((b << 32 | a) >> 8 * (c >> 4 * i & 7) & 255) << 8 * i for i in range(4))


def signed_field(a, b, c):
    field = a >> b % 40 & (1 << c % 40) - 1
    return field - (field >> max(c % 40 - 1, 0) << c % 40)


def assembly(instruction, constraints, *operands):
    result, *sources = constraints
    inputs = ", ".join(f'"{kind}"({x})' for kind, x in zip(sources, operands, strict=True))
    names = ", ".join(f"%{i}" for i in range(len(constraints)))
    return f'[&] {{ R r; asm("{instruction} {names};" : "={result}"(r) : {inputs}); return r; }}()'


def integer_cases(t):
    bits = np.iinfo(t).bits
    wrap = f"uint{max(bits, 32)}_t"  # signed overflow is undefined in C++
    divisor = "(b == 0 || b == T(-1) ? T(7) : b)"

    def safe(b):
        return 7 if b in (0, -1, 2**bits - 1) else b

    for expression, wanted in {
        f"{wrap}(a) + b": lambda a, b, c: a + b,
        f"{wrap}(a) - b": lambda a, b, c: a - b,
        f"{wrap}(a) * b + c": lambda a, b, c: a * b + c,
        f"a / {divisor}": lambda a, b, c: truncated(a, safe(b)),
        f"a % {divisor}": lambda a, b, c: a - truncated(a, safe(b)) * safe(b),
        "a / 7 + b % 10": lambda a, b, c: truncated(a, 7) + b - truncated(b, 10) * 10,
        "min(a, b) ^ max(a, c)": lambda a, b, c: min(a, b) ^ max(a, c),
        "(a & b) | ~c": lambda a, b, c: a & b | ~c,
        f"a >> (b & {bits - 1})": lambda a, b, c: a >> b % bits,
        f"{wrap}(a) << (b & {bits - 1})": lambda a, b, c: a << b % bits,
        "(a < b) + 2 * (b <= c) + 4 * (a == c)": lambda a, b, c: (
            (a < b) + 2 * (b <= c) + 4 * (a == c)
        ),
        "(a > b) != (a >= c) ? b : c": lambda a, b, c: b if (a > b) != (a >= c) else c,
    }.items():
        yield expression, t, t, exact(wanted)
    for to in (i8, u16, i32, u32, i64):
        yield f"{to.__name__}_t(a)", t, i64, lambda a, b, c, to=to: a.astype(to)
    yield "a", t, f32, lambda a, b, c: a


def float_cases(t):
    yield "a + b", t, t, lambda a, b, c: a + b
    yield "-a - abs(b)", t, t, lambda a, b, c: -a - abs(b)
    yield "a * b", t, t, lambda a, b, c: a * b
    yield "a / b", t, t, lambda a, b, c: a / b
    yield "1 / a", t, t, lambda a, b, c: 1 / a
    yield "sqrt(a)", t, t, lambda a, b, c: np.sqrt(a)
    yield "fmin(a, b)", t, t, lambda a, b, c: np.fmin(a, b)
    yield "fmax(a, b)", t, t, lambda a, b, c: np.fmax(a, b)
    yield "copysign(a, T(b == b ? b : 1))", t, t, lambda a, b, c: np.copysign(a, np.nan_to_num(b))
    for name in ("floor", "ceil", "trunc", "rint"):
        yield f"{name}(a)", t, t, lambda a, b, c, name=name: getattr(np, name)(a)
    comparisons = {"<": np.less, "<=": np.less_equal, "==": np.equal, "!=": np.not_equal}
    for sign, compare in {**comparisons, ">": np.greater, ">=": np.greater_equal}.items():
        yield f"a {sign} b", t, u8, lambda a, b, c, compare=compare: compare(a, b)
        yield f"!(a {sign} b)", t, u8, lambda a, b, c, compare=compare: ~compare(a, b)
    yield "a", t, f64 if t == f32 else f32, lambda a, b, c: a


# An expression of a, b and c; their type T; its type R; its value.
EXACT = [
    *itertools.chain(*map(integer_cases, (i16, u16, i32, u32, i64, u64))),
    *itertools.chain(*map(float_cases, (f32, f64))),
    ("a + b", i8, i64, exact(lambda a, b, c: a + b)),
    ("a * b", u8, u16, exact(lambda a, b, c: a * b)),
    ("abs(a | 1)", i32, i32, exact(lambda a, b, c: abs(a | 1))),
    ("R(a) * b + c", i32, i64, exact(lambda a, b, c: a * b + c)),
    ("R(a) * b", u32, u64, exact(lambda a, b, c: a * b)),
    ("__mulhi(a, b)", i32, i32, exact(lambda a, b, c: a * b >> 32)),
    ("__umulhi(a, b)", u32, u32, exact(lambda a, b, c: a * b >> 32)),
    ("__mul64hi(a, b)", i64, i64, exact(lambda a, b, c: a * b >> 64)),
    ("__umul64hi(a, b)", u64, u64, exact(lambda a, b, c: a * b >> 64)),
    ("__popcll(a)", u64, i32, exact(lambda a, b, c: a.bit_count())),
    ("__clz(a)", u32, i32, exact(lambda a, b, c: 32 - a.bit_length())),
    ("__clzll(a)", u64, i32, exact(lambda a, b, c: 64 - a.bit_length())),
    ("__brev(a)", u32, u32, exact(lambda a, b, c: int(f"{a:032b}"[::-1], 2))),
    ("__byte_perm(a, b, c)", u32, u32, exact(permuted)),
    ("__funnelshift_l(a, b, c)", u32, u32, exact(lambda a, b, c: (b << 32 | a) << c % 32 >> 32)),
    ("__funnelshift_rc(a, b, c)", u32, u32, exact(lambda a, b, c: (b << 32 | a) >> min(c, 32))),
    ("a >> 5 & 0x3f", u32, u32, exact(lambda a, b, c: a >> 5 & 0x3F)),
    (assembly("shr.s32", "rrr", "a", "b & 63"), i32, i32, exact(lambda a, b, c: a >> b % 64)),
    (assembly("shr.u32", "rrr", "a", "b & 63"), u32, u32, exact(lambda a, b, c: a >> b % 64)),
    (assembly("shl.b32", "rrr", "a", "b & 63"), u32, u32, exact(lambda a, b, c: a << b % 64)),
    (
        assembly("bfe.s32", "rrrr", "a", "unsigned(b) % 40", "unsigned(c) % 40"),
        i32,
        i32,
        exact(lambda a, b, c: signed_field(a, b % 2**32, c % 2**32)),
    ),
    (
        assembly("bfi.b32", "rrrnn", "a", "b", "4", "8"),
        u32,
        u32,
        exact(lambda a, b, c: b & ~0xFF0 | a << 4 & 0xFF0),
    ),
    (
        assembly("lop3.b32", "rrrrn", "a", "b", "c", "(0xf0 & 0xcc) ^ 0xaa"),
        u32,
        u32,
        exact(lambda a, b, c: a & b ^ c),
    ),
    ("__hiloint2double(b, a)", u32, f64, lambda a, b, c: (b.astype(u64) << 32 | a).view(f64)),
    ("__double2hiint(__longlong_as_double(a))", u64, u32, lambda a, b, c: a >> 32),
    ("__float2int_rz(a)", f32, i32, lambda a, b, c: saturated(np.trunc(a), i32)),
    ("__float2int_rn(a)", f32, i32, lambda a, b, c: saturated(np.rint(a), i32)),
    ("__float2uint_ru(a)", f32, u32, lambda a, b, c: saturated(np.ceil(a), u32)),
    ("a == a ? __float2ll_rd(a) : 0", f32, i64, lambda a, b, c: saturated(np.floor(a), i64)),
    ("__int2float_rd(a)", i32, f32, lambda a, b, c: rounded(a.astype(f64), -1)),
    ("__fmul_ru(a, b)", f32, f32, lambda a, b, c: rounded(a.astype(f64) * b, 1)),
    ("__saturatef(a)", f32, f32, lambda a, b, c: np.clip(np.nan_to_num(a), 0, 1)),
    # The rounding error of a product, which only a fused operation finds.
    ("fmaf(a, b, -__fmul_rn(a, b))", f32, f32, lambda a, b, c: a.astype(f64) * b - a * b),
    (assembly("max.NaN.f32", "fff", "a", "b"), f32, f32, lambda a, b, c: np.maximum(a, b)),
    (assembly("add.ftz.f32", "fff", "a", "a"), f32, f32, lambda a, b, c: 2 * flushed(a)),
    ("__bfloat162float(__float2bfloat16(a))", f32, f32, lambda a, b, c: bf16(a)),
    ("__high2float(__floats2bfloat162_rn(a, b))", f32, f32, lambda a, b, c: bf16(b)),
    ("nvcuda::wmma::__float_to_tf32(a)", f32, f32, lambda a, b, c: tf32(a)),
]

# NVIDIA's own implementations, which lean on rounding modes, tables and local memory.
LIBRARY = {
    "expf(a)": np.exp,
    "logf(a)": np.log,
    "log1pf(a)": np.log1p,
    "tanhf(a)": np.tanh,
    "erff(a)": np.vectorize(math.erf),
    "rsqrtf(a)": lambda a: 1 / np.sqrt(a),
    "powf(a, 1.5f)": lambda a: abs(a) ** 1.5 * np.where(np.isfinite(a) & (a < 0), np.nan, 1),
    "atanf(a)": np.arctan,
}
CASES = EXACT + [(text, f32, f32, wanted) for text, wanted in LIBRARY.items()]


def c_type(dtype):
    return {f32: "float", f64: "double"}.get(dtype, f"{dtype.__name__}_t")


def operands(dtype):
    """Every pair of edge values, then random values of every size."""
    random = np.random.default_rng(0)
    if np.issubdtype(dtype, np.integer):
        limits = np.iinfo(dtype)
        edges = np.array([0, 1, 2, 31, 32, limits.max, limits.max - 1, limits.min], dtype)
        edges = np.concatenate([edges, ~edges])
        values = random.integers(limits.min, limits.max, (3, COUNT), dtype)
        values >>= random.integers(0, limits.bits, values.shape, dtype)
    else:
        ties = [0.5, 1.5, 2.5, 1 + 2**-8, 1 + 3 * 2**-8, 1 + 2**-11]
        edges = np.array([0, 1, *ties, 1e-40, 2.0**31, 2.0**63, 1e38, np.inf, np.nan], dtype)
        edges = np.concatenate([edges, -edges[:-1]])
        scales = 10 ** random.uniform(-3, 3, (3, COUNT))
        values = (random.normal(size=(3, COUNT)) * scales).astype(dtype)
    values[:2, : len(edges) ** 2] = np.array(list(itertools.product(edges, edges)), dtype).T
    return values


@pytest.fixture(scope="module")
def evaluate(open_gpu, nvcc):
    kernels = [
        f"""extern "C" __global__ void case{i}({c_type(r)} *out, const {c_type(t)} *in) {{
          using T = {c_type(t)};
          using R = {c_type(r)};
          int i = blockIdx.x * blockDim.x + threadIdx.x;
          if (i >= {COUNT}) return;
          T a = in[i], b = in[i + {COUNT}], c = in[i + 2 * {COUNT}];
          out[i] = R({expression});
        }}"""
        for i, (expression, t, r, _) in enumerate(CASES)
    ]
    gpu = open_gpu()
    module = gpu.load(nvcc("\n".join(["#include <cstdint>", "#include <mma.h>", *kernels])))

    def run(index):
        _, source, result, _ = CASES[index]
        kernel, inputs = gpu.function(module, f"case{index}"), operands(source)
        shape = {"grid": (11, 1, 1), "block": (96, 1, 1)}
        return inputs, gpu.run(kernel, np.zeros(COUNT, result), inputs, **shape)

    return run


@pytest.mark.parametrize("index", range(len(EXACT)), ids=[f"{c_type(c[1])}: {c[0]}" for c in EXACT])
def test_exact_result(evaluate, index):
    inputs, got = evaluate(index)
    with np.errstate(all="ignore"):
        np.testing.assert_array_equal(got, CASES[index][3](*inputs).astype(got.dtype))


@pytest.mark.parametrize("index", range(len(EXACT), len(CASES)), ids=list(LIBRARY))
def test_library_function_is_within_its_documented_four_ulps(evaluate, index):
    inputs, got = evaluate(index)
    with np.errstate(all="ignore"):
        wanted = CASES[index][3](inputs[0].astype(f64)).astype(f32)
    np.testing.assert_allclose(got, wanted, rtol=4 * np.finfo(f32).eps, atol=1e-44)
