"""The ways to grow a random graph. They favour what fusion and layout get wrong: values with
several users, chains of views, reductions that are broadcast back, and contractions among them.

A move may propose nonsense: the builder rejects it, and another is drawn.
"""

import math
import random

import torch

from conformance.random_graph import Builder, Graph, Rejected

SIZES = [1, 2, 3, 4, 5, 6, 7, 8, 12, 16, 17, 24, 32, 33, 48]
MOVES = {}


def move(weight):
    def register(function):
        MOVES[function] = weight
        return function

    return register


class Grower(Builder):
    def __init__(self, graph, rng):
        super().__init__(graph)
        self.rng = rng

    def one_of(self, *choices):
        if not choices:
            raise Rejected
        return self.rng.choice(choices)

    def chance(self, probability=0.5):
        return self.rng.random() < probability

    def size(self):
        return self.one_of(*SIZES)

    def pick(self):
        """The latest value half of the time, so that graphs are deep as well as wide."""
        values = list(self.graph.values.values())
        return values[-1] if self.chance() else self.one_of(*values)

    def axis(self, x):
        """An axis along which data may move."""
        return self.one_of(*(axis for axis in range(x.rank) if axis != x.batch_axis))

    def partner(self, x):
        """A value that broadcasts with x."""

        def fits(y):
            pairs = zip(reversed(x.shape), reversed(y.shape), strict=False)
            return y != x and all(a == b or 1 in (a, b) for a, b in pairs)

        earlier = [y for y in self.graph.values.values() if fits(y)]
        if earlier and self.chance(0.75):
            return self.one_of(*earlier)
        shape = [self.one_of(size, size, 1) for size in x.without_batch()]
        return self.parameter(shape[self.rng.randint(0, max(x.rank - 1, 0)) :])

    def reshape(self, x, shape, batch_axis):
        sizes = [-1 if axis == batch_axis else size for axis, size in enumerate(shape)]
        return self.add("reshape", x, shape=sizes)

    def indices(self, shape, bound):
        contents = [self.rng.randrange(bound) for _ in range(math.prod(shape))]
        require(len(contents) <= 200)
        return self.add("constant", value=contents, shape=shape, dtype="i64")


def require(condition):
    if not condition:
        raise Rejected


def require_channels(x, ranks):
    require(x.rank in ranks and x.batch_axis in (0, None))


@move(10)
def unary(g, x):
    names = "relu relu tanh sigmoid gelu silu softplus leaky_relu neg abs square sin cos erf exp"
    rarer = "relu6 elu celu selu mish softsign logsigmoid hardtanh hardsigmoid hardswish"
    return g.add(g.one_of(*(rarer if g.chance(0.2) else names).split()), x)


@move(2)
def on_positives(g, x):
    positive = g.add("add", g.add("square", x), 0.5)
    return g.add(g.one_of("log", "sqrt", "rsqrt", "reciprocal", "log1p"), positive)


@move(2)
def with_number(g, x):
    operands = [x, g.one_of(-1.5, 0.25, 1, 2)]
    g.rng.shuffle(operands)
    return g.add(g.one_of("add", "sub", "mul", "maximum", "minimum"), *operands)


@move(14)
def binary(g, x):
    operands = [x, g.partner(x)]
    g.rng.shuffle(operands)
    return g.add(g.one_of("add", "add", "sub", "mul", "mul"), *operands)


@move(2)
def select(g, x):
    return g.add("where", g.add("gt", g.partner(x), 0.125), x, g.partner(x))


@move(1)
def detach(g, x):
    return g.add("mul", g.add("detach", x), g.partner(x))


@move(6)
def permute(g, x):
    require(x.rank > 1)
    return g.add("permute", x, dims=g.rng.sample(range(x.rank), x.rank))


@move(4)
def merge_axes(g, x):
    axis = g.one_of(*(axis for axis in range(x.rank - 1) if axis + 1 != x.batch_axis))
    return g.add("flatten", x, start_dim=axis, end_dim=axis + 1)


@move(4)
def split_axis(g, x):
    axis = g.one_of(*range(x.rank))
    per_row = x.shape[axis] // g.graph.batch if axis == x.batch_axis else x.shape[axis]
    inner = g.one_of(*(n for n in range(1, per_row + 1) if per_row % n == 0))
    shape = [*x.shape[:axis], x.shape[axis] // inner, inner, *x.shape[axis + 1 :]]
    moved = x.batch_axis is not None and x.batch_axis > axis
    return g.reshape(x, shape, x.batch_axis + 1 if moved else x.batch_axis)


@move(2)
def regroup(g, x):
    """A reshape whose axes are neither merges nor splits of the old ones."""
    kept = 0 if x.batch_axis is None else x.batch_axis + 1
    return g.reshape(x, [*x.shape[:kept], *reversed(x.shape[kept:])], x.batch_axis)


@move(4)
def cut(g, x):
    axis = g.axis(x)
    start = g.rng.randrange(x.shape[axis] // 2 + 1)
    end = g.rng.randint(start + 1, x.shape[axis] + 1)
    return g.add("slice", x, dim=axis, start=start, end=end, step=g.one_of(1, 1, 2, 3))


@move(2)
def flip(g, x):
    return g.add("flip", x, dims=[g.axis(x)])


@move(2)
def pad(g, x):
    require(x.batch_axis is None or x.batch_axis < x.rank - 2)
    amounts = [g.rng.randint(0, 2) for _ in range(g.one_of(2, 4))]
    options = g.one_of(
        {}, {"value": 0.5}, *({"mode": x} for x in ("reflect", "replicate", "circular"))
    )
    return g.add("pad", x, pad=amounts, **options)


@move(3)
def concatenate(g, x):
    axis = g.axis(x)

    def others(value):
        return value.batch_axis, value.rank, value.shape[:axis], value.shape[axis + 1 :]

    fitting = [y for y in g.graph.values.values() if others(y) == others(x)]
    return g.add("cat", x, *g.rng.choices(fitting, k=g.one_of(1, 1, 2)), dim=axis)


@move(1)
def expand(g, x):
    axis = g.rng.randint(0, x.rank)
    shape = [-1] * axis + [g.one_of(2, 3, 5)] + [-1] * (x.rank - axis)
    return g.add("expand", g.add("unsqueeze", x, dim=axis), shape=shape)


@move(2)
def index(g, x):
    axis = g.axis(x)
    if x.batch_axis is not None or g.chance():
        return g.add("index_select", x, g.indices([g.size()], x.shape[axis]), dim=axis)
    shape = [g.one_of(1, 3) if other == axis else size for other, size in enumerate(x.shape)]
    return g.add("gather", x, g.indices(shape, x.shape[axis]), dim=axis)


@move(2)
def rearrange(g, x):
    axis = g.axis(x)
    if g.chance():
        return g.add("roll", x, shifts=g.rng.randint(-5, 5), dims=axis)
    if g.chance():
        return g.add("stack", x, g.add("tanh", x), dim=axis + 1)
    require(x.rank > 1 and x.batch_axis not in (x.rank - 1, x.rank - 2))
    return g.add(g.one_of("tril", "triu"), x, diagonal=g.rng.randint(-1, 1))


@move(3)
def order(g, x):
    # Among equal values, PyTorch's choice is its own.
    x = g.add("add", x, g.parameter(x.without_batch()))
    axis, op = g.axis(x), g.one_of("sort", "topk", "max", "min")
    require(x.shape[axis] <= 100)
    return g.add(
        op, x, dim=axis, **({"k": g.rng.randint(1, x.shape[axis])} if op == "topk" else {})
    )


@move(3)
def scatter(g, x):
    axis = g.axis(x)
    source = g.add("sin", x)
    if x.batch_axis is not None or g.chance():
        return g.add("index_add", x, g.indices([x.shape[axis]], x.shape[axis]), source, dim=axis)
    places, combiner = g.indices(list(x.shape), x.shape[axis]), g.one_of("sum", "mean", "prod")
    return g.add("scatter_reduce", x, places, source, dim=axis, reduce=combiner)


@move(1)
def product(g, x):
    near_one = g.add("add", g.add("mul", g.add("tanh", x), 0.3), 1)
    return g.add(g.one_of("prod", "cumprod"), near_one, dim=g.axis(x))


@move(10)
def reduce(g, x):
    require(x.rank > 0)
    op = g.one_of("sum", "mean", "mean", "amax", "amin", "logsumexp", "var")
    axes = sorted(g.rng.sample(range(x.rank), g.rng.randint(1, max(x.rank - 1, 1))))
    require(op != "var" or any(x.shape[axis] > 1 for axis in axes))
    # One update moves a long sum so far that the next step's sine of it magnifies any rounding.
    require(op != "sum" or math.prod(x.shape[axis] for axis in axes) <= 2000)
    if g.chance():
        return g.add(op, x, dim=axes)
    return g.add(g.one_of("sub", "mul"), x, g.add(op, x, dim=axes, keepdim=True))


@move(4)
def along_axis(g, x):
    op = g.one_of("softmax", "log_softmax", "cumsum")
    return g.add(op, x, dim=g.one_of(*range(x.rank)))


@move(6)
def normalise(g, x):
    op = g.one_of("batch_norm", "batch_norm", "layer_norm", "rms_norm", "group_norm")
    if op in ("layer_norm", "rms_norm"):
        require(x.rank > 0 and x.shape[-1] >= 4 and x.batch_axis != x.rank - 1)
        return g.add(op, x)
    require_channels(x, range(2, 6))
    if op == "batch_norm":
        require(math.prod(x.shape) >= 8 * x.shape[1])
        return g.add(op, x, track_running_stats=g.chance(0.7))
    groups = g.one_of(1, 2, 4)
    require(math.prod(x.shape[1:]) >= 4 * groups)
    return g.add(op, x, num_groups=groups)


@move(8)
def linear(g, x):
    require(x.rank > 0 and x.batch_axis != x.rank - 1)
    features = g.one_of(g.size(), g.size(), x.shape[-1], 70)
    require(features * x.shape[-1] <= 50_000)
    y = g.add("linear", x, out_features=features, bias=g.chance(0.7))
    if features == x.shape[-1] and g.chance():
        attributes = {key: g.graph.nodes[-1][key] for key in ("out_features", "bias")}
        return g.add("linear", g.add("tanh", y), share=y.name, **attributes)
    return y


@move(1)
def linear_over_folded_rows(g, x):
    require(x.rank > 2 and x.batch_axis != x.rank - 1)
    known = set(g.graph.values)
    folded = g.add("linear", g.add("reshape", x, shape=[-1, x.shape[-1]]), out_features=g.size())
    for name in set(g.graph.values) - known:  # their rows may be interleaved
        del g.graph.values[name]
    return g.reshape(folded, [*x.shape[:-1], folded.shape[-1]], x.batch_axis)


@move(7)
def matmul(g, x):
    require(x.rank > 1 and x.batch_axis != x.rank - 1)
    depth = x.shape[-1]
    values = [y for y in g.graph.values.values() if y.rank > 1]
    y = g.one_of(*(y for y in values if depth in y.shape[-2:]), None)
    if y is None:
        y = g.parameter([*x.without_batch()[g.rng.randint(0, x.rank - 2) : -2], depth, g.size()])
    elif y.shape[-2] != depth or (y.shape[-1] == depth and g.chance()):
        y = g.add("transpose", y, dims=[-1, -2])
    return g.add("mul", g.add("matmul", x, y), round(depth**-0.5, 3))


@move(2)
def attention(g, x):
    require(x.rank in (3, 4) and (x.batch_axis or 0) < x.rank - 2)
    alike = [
        y for y in g.graph.values.values() if (y.shape, y.batch_axis) == (x.shape, x.batch_axis)
    ]
    return g.add("attention", x, *g.rng.choices(alike, k=2), is_causal=g.chance())


@move(1)
def einsum(g, x):
    axis, letters = g.axis(x), "abcde"[: x.rank]
    equation = f"{letters},z{letters[axis]}->{letters.replace(letters[axis], '')}z"
    y = g.add("einsum", x, g.parameter([g.size(), x.shape[axis]]), equation=equation)
    return g.add("mul", y, round(x.shape[axis] ** -0.5, 3))


@move(5)
def recurrent(g, x):
    require(x.rank == 3 and x.batch_axis != 2 and max(x.shape[1:]) <= 100)
    options = {"batch_first": x.batch_axis == 0, "bidirectional": g.chance(0.3)}
    return g.add(g.one_of("rnn", "gru", "lstm"), x, hidden_size=g.size(), **options)


@move(2)
def resample(g, x):
    require_channels(x, (3, 4, 5))
    rank = x.rank - 2
    size = [g.rng.randint(1, 9) for _ in range(rank)]
    if g.chance():
        return g.add(f"adaptive_{g.one_of('avg', 'max')}_pool{rank}d", x, output_size=size)
    mode = g.one_of("nearest", "area", ["linear", "bilinear", "trilinear"][rank - 1])
    return g.add("interpolate", x, size=size, mode=mode)


@move(10)
def convolution(g, x):
    require_channels(x, (3, 4, 5))
    rank, groups = x.rank - 2, g.one_of(1, 1, 1, 1, 2, x.shape[1])
    require(x.shape[1] % groups == 0)
    channels = g.one_of(x.shape[1], groups * (g.size() if groups < 3 else g.one_of(1, 2)))
    kernel = g.one_of(1, 2, 3, 3, 3, 5)
    require(channels * x.shape[1] * kernel**rank <= 100_000)
    options = {"out_channels": channels, "kernel_size": kernel, "groups": groups}
    options |= {"stride": g.one_of(1, 1, 1, 2), "dilation": g.one_of(1, 1, 1, 1, 2)}
    options |= {"padding": g.one_of(0, 1, kernel // 2, kernel // 2), "bias": g.chance()}
    return g.add(f"conv_transpose{rank}d" if g.chance(0.15) else f"conv{rank}d", x, **options)


@move(5)
def pool(g, x):
    require_channels(x, (3, 4, 5))
    kernel = g.one_of(2, 2, 3)
    options = {"stride": g.one_of(kernel, kernel, 1, 2), "padding": g.one_of(0, 0, 1)}
    op = f"{g.one_of('max', 'max', 'avg')}_pool{x.rank - 2}d"
    return g.add(op, x, kernel_size=kernel, ceil_mode=g.chance(0.2), **options)


@move(1)
def upsample(g, x):
    require_channels(x, (4,))
    return g.add("upsample", x, scale_factor=2, mode=g.one_of("nearest", "bilinear"))


@move(2)
def classify(g, x):
    require(x.batch_axis == 0 and x.rank > 1 and x.shape[0] == g.graph.batch)
    require(x.shape[-1] <= 2000)
    scores, labels = g.add("linear", x, out_features=10), g.input(x.shape[1:-1], "i64")
    options = {"reduction": g.one_of("mean", "none"), "ignore_index": g.one_of(-100, 3)}
    return g.add("cross_entropy", scores, labels, dim=-1, **options)


def start(g):
    """Rows of features, sequences, images or tokens; or a parameter, for a model without data."""
    image = [g.one_of(1, 3, 8, 16, 32, 40), g.rng.randint(4, 12), g.rng.randint(4, 12)]
    row = g.one_of([g.size()], [g.size(), g.size()], image, image, [2, 3, 4, g.size()])
    if not g.graph.rows_apart and g.chance(0.3):
        return g.parameter([g.size(), *row])
    if g.chance(0.1):
        tokens = g.input([g.size()], "i64")
        return g.add("embedding", tokens, num_embeddings=10, embedding_dim=g.size())
    return g.input(row)


def start_large(g):
    """A first layer whose result has over a mebibyte, as in a real network."""
    width = g.one_of(32, 32, 40, 48, 64)
    places = g.rng.randint(280_000, 400_000) // (g.graph.batch * width)
    if g.chance(0.3):
        return g.add("linear", g.input([places // 3, 24]), out_features=3 * width)
    height = math.isqrt(places) + g.rng.randint(-2, 2)
    image = g.input([g.one_of(1, 3, 16), height, places // height])
    return g.add("conv2d", image, out_channels=width, kernel_size=3, padding=1)


def random_recipe(rng):
    optimizers = [
        {"type": "sgd", "lr": 0.1},
        {"type": "sgd", "lr": 0.1, "momentum": 0.9, "weight_decay": 0.01},
        # With a small eps, Adam would blow up the rounding noise of a gradient that is truly 0.
        {"type": "adam", "lr": 0.01, "eps": 0.1},
        {"type": "lamb", "lr": 0.01, "eps": 0.1, "weight_decay": 0.1},
    ]
    extra = rng.choice([{}, {}, {}, {}, {"accumulate": 2}, {"clip_grad_norm": 0.1}])
    return {"optimizer": rng.choice(optimizers), "steps": 2, **extra}


def random_graph(seed, moves=12, large=False):
    rng = random.Random(seed)
    torch.manual_seed(seed)
    rows_apart = rng.random() < 0.7
    # A short batch keeps a third of the rows, and a variance needs two.
    batch = rng.choice([3, 4, 7, 8, 16, 19, 32, 64, *([] if rows_apart else [1, 2])])
    weights = dict(MOVES)
    if large:
        batch = rng.choice([16, 19, 24, 32, 48, 64])
        weights |= {layer: 3 * MOVES[layer] for layer in (convolution, normalise, unary, pool)}
    g = Grower(Graph(batch, rows_apart, random_recipe(rng), large), rng)
    while not g.attempt(lambda: start_large(g) if large else start(g)):
        pass
    remaining = rng.randint(max(moves // 2, 1), moves)
    while remaining:
        [chosen] = rng.choices(list(weights), list(weights.values()))
        remaining -= g.attempt(lambda chosen=chosen: chosen(g, g.pick())) is not None
    return g.graph
