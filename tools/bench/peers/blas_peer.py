"""Time the three products of a linear layer in a library: the result, and both gradients."""

from collections.abc import Callable

import numpy as np

from timing import make_parser, report

Step = Callable[[], object]


def openblas(rows: int, inputs: int, outputs: int) -> tuple[Step, str]:
    blas = np.show_config("dicts")["Build Dependencies"]["blas"]["name"]
    if "openblas" not in blas:
        raise SystemExit(f"this NumPy has {blas}")
    shapes = [(rows, inputs), (outputs, inputs), (rows, outputs)] * 2
    x, w, dy, dx, dw, y = (np.random.default_rng(0).random(shape, np.float32) for shape in shapes)
    return lambda: (np.matmul(x, w.T, y), np.matmul(dy, w, dx), np.matmul(dy.T, x, dw)), "OpenBLAS"


def mkl(rows: int, inputs: int, outputs: int) -> tuple[Step, str]:
    import torch  # only here, since its threads would disturb NumPy's

    if "BLAS_INFO=mkl" not in torch.__config__.show():
        raise SystemExit("this PyTorch has no MKL")
    shapes = [(rows, inputs), (outputs, inputs), (rows, outputs)] * 2
    x, w, dy, dx, dw, y = map(torch.rand, shapes)
    products = (x, w.T, y), (dy, w, dx), (dy.T, x, dw)
    return lambda: [torch.mm(a, b, out=c) for a, b, c in products], "MKL"


def onednn(rows: int, inputs: int, outputs: int) -> tuple[Step, str]:
    import torch

    x, dy = torch.rand(rows, inputs).to_mkldnn(), torch.rand(rows, outputs).to_mkldnn()
    w, ops = torch.rand(outputs, inputs), torch.ops.aten

    def step() -> None:
        ops.mkldnn_linear(x, w)
        ops.mkldnn_linear_backward(x, dy, w, [True, True, False])

    return step, "oneDNN"


LIBRARIES = {make.__name__: make for make in (mkl, openblas, onednn)}


def main() -> None:
    parser = make_parser(__doc__, LIBRARIES)
    parser.add_argument("--shape", type=int, nargs=3, metavar=("ROWS", "INPUTS", "OUTPUTS"))
    options = parser.parse_args()
    report(*LIBRARIES[options.model](*options.shape), options.seconds)


if __name__ == "__main__":
    main()
