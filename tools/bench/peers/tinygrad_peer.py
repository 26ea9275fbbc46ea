"""Time a training step of a sample in tinygrad, under its JIT and without its kernel search."""

from collections.abc import Callable
from importlib.metadata import version

from tinygrad import Context, Tensor, TinyJit, nn

from timing import make_parser, report

Layers = list[Callable[[Tensor], Tensor]]


def flatten(x: Tensor) -> Tensor:
    return x.flatten(1)


def mlp() -> tuple[Layers, int, Callable[..., nn.optim.Optimizer]]:
    return [flatten, nn.Linear(784, 128), Tensor.relu, nn.Linear(128, 10)], 32, nn.optim.SGD


def mnist() -> tuple[Layers, int, Callable[..., nn.optim.Optimizer]]:
    def stage(inputs: int, width: int, kernel: int) -> Layers:
        first, second = nn.Conv2d(inputs, width, kernel), nn.Conv2d(width, width, kernel)
        return [first, Tensor.relu, second, Tensor.relu, nn.BatchNorm(width), Tensor.max_pool2d]

    return [*stage(1, 32, 5), *stage(32, 64, 3), flatten, nn.Linear(576, 10)], 512, nn.optim.Adam


WORKLOADS = {make.__name__: make for make in (mlp, mnist)}


def main() -> None:
    options = make_parser(__doc__, WORKLOADS).parse_args()
    layers, batch, make_optimizer = WORKLOADS[options.model]()
    optimizer = make_optimizer(nn.state.get_parameters(layers), lr=1e-3)
    images = Tensor.rand(batch, 1, 28, 28).realize()
    labels = Tensor.randint(batch, high=10).realize()

    def step() -> Tensor:
        optimizer.zero_grad()
        loss = images.sequential(layers).sparse_categorical_crossentropy(labels).backward()
        return loss.realize(*optimizer.schedule_step())

    compiled = TinyJit(step)
    with Context(TRAINING=1):
        # The JIT records the second call and replays it from the third on.
        name = f"tinygrad {version('tinygrad')}"
        report(lambda: compiled().item(), name, options.seconds, warm_up=2)


if __name__ == "__main__":
    main()
