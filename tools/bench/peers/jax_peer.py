"""Time a training step of a sample in JAX: the same layers, optimizer and batch.

The MLP's steps run inside one `lax.scan`, which is XLA's own one-call training loop.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array

from timing import make_parser, report

Layer = tuple[Array, Array]  # weight and bias
Tree = Any

rng = np.random.default_rng(0)


@dataclass
class Workload:
    forward: Callable[[Tree, Array], Array]
    parameters: Tree
    inputs: Array  # like the labels, with a leading axis of the steps in one call
    labels: Array
    optimizer: optax.GradientTransformation


def floats(*shape: int) -> Array:
    return jnp.asarray(rng.random(shape, np.float32))


def classes(count: int, *shape: int) -> Array:
    return jnp.asarray(rng.integers(count, size=shape))


def layer(*shape: int) -> Layer:
    return jnp.float32(rng.normal(size=shape) / math.prod(shape[:-1]) ** 0.5), jnp.zeros(shape[-1])


def affine(width: int) -> Layer:
    return jnp.ones(width), jnp.zeros(width)


def dense(x: Array, p: Layer) -> Array:
    return x @ p[0] + p[1]


def conv(x: Array, p: Layer) -> Array:
    layout = ("NHWC", "HWIO", "NHWC")
    return jax.lax.conv_general_dilated(x, p[0], (1, 1), "VALID", dimension_numbers=layout) + p[1]


def norm(x: Array, p: Layer, axes: int | tuple[int, ...]) -> Array:
    centred = x - x.mean(axes, keepdims=True)
    return centred * jax.lax.rsqrt(x.var(axes, keepdims=True) + 1e-5) * p[0] + p[1]


def mlp() -> Workload:
    def forward(p: Tree, x: Array) -> Array:
        return dense(jax.nn.relu(dense(x, p[0])), p[1])

    p = [layer(784, 128), layer(128, 10)]
    return Workload(forward, p, floats(1000, 32, 784), classes(10, 1000, 32), optax.sgd(1e-3))


def mnist() -> Workload:
    def forward(p: Tree, x: Array) -> Array:
        for first, second, scale in p[:2]:
            x = jax.nn.relu(conv(jax.nn.relu(conv(x, first)), second))
            n, h, w, c = x.shape
            x = norm(x, scale, (0, 1, 2)).reshape(n, h // 2, 2, w // 2, 2, c).max((2, 4))
        return dense(x.reshape(len(x), -1), p[2])

    p = [
        (layer(5, 5, 1, 32), layer(5, 5, 32, 32), affine(32)),
        (layer(3, 3, 32, 64), layer(3, 3, 64, 64), affine(64)),
        layer(576, 10),
    ]
    return Workload(forward, p, floats(1, 512, 28, 28, 1), classes(10, 1, 512), optax.adam(1e-3))


def gpt() -> Workload:
    def forward(p: Tree, tokens: Array) -> Array:
        x = p["wte"][tokens] + p["wpe"]
        for ln1, qkv, proj, ln2, up, down in p["h"]:
            q, k, v = jnp.moveaxis(dense(norm(x, ln1, -1), qkv).reshape(16, 128, 3, 4, 64), 2, 0)
            attended = jax.nn.dot_product_attention(q, k, v, is_causal=True)
            x = x + dense(attended.reshape(x.shape), proj)
            x = x + dense(jax.nn.gelu(dense(norm(x, ln2, -1), up)), down)
        return norm(x, p["ln"], -1) @ p["head"]

    def block() -> list[Layer]:
        attention = [affine(256), layer(256, 768), layer(256, 256)]
        return [*attention, affine(256), layer(256, 1024), layer(1024, 256)]

    p = {
        "wte": layer(256, 256)[0],
        "wpe": jnp.zeros((128, 256)),
        "h": [block() for _ in range(4)],
        "ln": affine(256),
        "head": layer(256, 256)[0],
    }
    tokens, targets = classes(256, 1, 16, 128), classes(256, 1, 16, 128)
    return Workload(forward, p, tokens, targets, optax.adamw(1e-3))


WORKLOADS = {make.__name__: make for make in (mlp, mnist, gpt)}


def main() -> None:
    options = make_parser(__doc__, WORKLOADS).parse_args()
    work = WORKLOADS[options.model]()
    steps = len(work.inputs)

    def loss_of(parameters: Tree, inputs: Array, labels: Array) -> Array:
        scores = work.forward(parameters, inputs)
        return optax.softmax_cross_entropy_with_integer_labels(scores, labels).mean()

    def step(state: Tree, batch: tuple[Array, Array]) -> tuple[Tree, Array]:
        parameters, moments = state
        loss, gradients = jax.value_and_grad(loss_of)(parameters, *batch)
        updates, moments = work.optimizer.update(gradients, moments, parameters)
        return (optax.apply_updates(parameters, updates), moments), loss

    def run(state: Tree, inputs: Array, labels: Array) -> Any:
        if steps == 1:
            return step(state, (inputs[0], labels[0]))
        return jax.lax.scan(step, state, (inputs, labels))

    compiled = jax.jit(run, donate_argnums=0)
    state = work.parameters, work.optimizer.init(work.parameters)

    def call() -> None:
        nonlocal state
        state, _ = jax.block_until_ready(compiled(state, work.inputs, work.labels))

    report(call, f"JAX {jax.__version__}", options.seconds, steps)


if __name__ == "__main__":
    main()
