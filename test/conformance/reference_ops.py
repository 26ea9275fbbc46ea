"""The ops of model format 1, each as the PyTorch call that defines it.

An op is a function of its node (attributes and parameters) and its operands.
"""

import itertools
import math

import torch
import torch.nn.functional as F
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

OPS = {}
SOURCES = {"constant", "arange", "rand", "randn", "step"}


def result_names(n):
    """Those of an op with several results; none for any other."""
    if n.op in ("chunk", "split"):
        return [str(index) for index in range(n.get("chunks") or len(n["split_size"]))]
    return {
        **dict.fromkeys(["max", "min", "sort", "topk"], ("values", "indices")),
        **dict.fromkeys(["rnn", "gru"], ("output", "h_n")),
        "lstm": ("output", "h_n", "c_n"),
        "nms": ("indices", "mask"),
        "cutmix": ("images", "labels"),
    }.get(n.op, ())


def op(*names):
    def register(function):
        OPS.update(dict.fromkeys(names, function))
        return function

    return register


def dtype_of(name):
    return {
        "f32": torch.get_default_dtype(),
        "i64": torch.int64,
        "i32": torch.int32,
        "u8": torch.uint8,
        "bool": torch.bool,
    }[name]


@op(*"neg abs square sqrt rsqrt reciprocal exp expm1 log log1p sin cos tanh sigmoid erf".split())
@op(*"floor sign relu detach logical_not logical_and logical_or where matmul".split())
@op(*"ceil trunc round floor_divide remainder fmod".split())
@op(*"add sub mul pow maximum minimum eq ne lt le gt ge".split())
def _plain(n, *xs):
    return getattr(torch, n.op)(*map(torch.as_tensor, xs))


@op(*"silu softplus leaky_relu gelu relu6 elu celu selu mish softsign logsigmoid".split())
@op("hardtanh", "hardsigmoid", "hardswish", "glu")
def _activation(n, x):
    return getattr(F, n.op)(x, **n)


@op("topk")
def _topk(n, x):
    """PyTorch's leaves the order of equal elements open."""
    dim = n.get("dim", -1)
    found = x.sort(dim=dim, descending=n.get("largest", True), stable=True)
    return {name: getattr(found, name).narrow(dim, 0, n["k"]) for name in ("values", "indices")}


@op("max", "min", "sort")
def _order(n, x):
    found = getattr(torch, n.op)(x, **n, **({"stable": True} if n.op == "sort" else {}))
    return {"values": found.values, "indices": found.indices}


@op("scatter", "scatter_add", "scatter_reduce", "index_add")
def _scatter(n, x, index, source):
    options = n.pick("reduce", "include_self", "alpha")
    return getattr(x, n.op)(n["dim"], index.long(), source, **options)


@op("index_put")
def _index_put(n, x, *others):
    return x.index_put(others[:-1], torch.as_tensor(others[-1], dtype=x.dtype), **n)


@op("prod")
def _prod(n, x):
    axes = torch.tensor(n.get("dim", list(range(x.dim()))), dtype=torch.int64).flatten() % x.dim()
    for axis in sorted(axes.tolist(), reverse=True):
        x = x.prod(axis, **n.pick("keepdim"))
    return x


def _numbered(parts):
    return {str(index): part for index, part in enumerate(parts)}


@op("clamp")
def _clamp(n, x):
    bounds = n.pick("min", "max")
    if torch.__version__ < "2.14":  # It still let the gradient through at a bound.
        for bound in bounds.values():
            x = torch.where(x == bound, x.detach(), x)
    return x.clamp(**bounds)


@op("sum", "mean", "amax", "amin", "logsumexp", "var")
def _reduce(n, x):
    return getattr(torch, n.op)(
        x, dim=n.get("dim", list(range(x.dim()))), **n.pick("keepdim", "correction")
    )


@op("softmax", "log_softmax", "cumsum", "cumprod")
def _along(n, x):
    return getattr(torch, n.op)(x, n.get("dim", -1))


OPS.update(
    identity=lambda n, x: x,
    cast=lambda n, x: x.to(dtype_of(n["dtype"])),
    argmax=lambda n, x: x.argmax(**n.pick("dim", "keepdim")),
    reshape=lambda n, x: x.reshape(n["shape"]),
    flatten=lambda n, x: x.flatten(n.get("start_dim", 1), n.get("end_dim", -1)),
    unsqueeze=lambda n, x: x.unsqueeze(n["dim"]),
    squeeze=lambda n, x: x.squeeze(**n.pick("dim")),
    permute=lambda n, x: x.permute(n["dims"]),
    flip=lambda n, x: x.flip(n["dims"]),
    transpose=lambda n, x: x.transpose(*n["dims"]),
    expand=lambda n, x: x.expand(n["shape"]),
    cat=lambda n, *xs: torch.cat(xs, n.get("dim", 0)),
    stack=lambda n, *xs: torch.stack(xs, **n),
    chunk=lambda n, x: _numbered(x.chunk(**n)),
    split=lambda n, x: _numbered(x.split(**n)),
    roll=lambda n, x: x.roll(**n),
    tril=lambda n, x: x.tril(**n),
    triu=lambda n, x: x.triu(**n),
    div=lambda n, a, b: torch.div(torch.as_tensor(a), b, **n),
    masked_fill=lambda n, x, mask, value: x.masked_fill(mask, value),
    einsum=lambda n, *xs: torch.einsum(n["equation"], *xs),
    argmin=lambda n, x: x.argmin(**n),
    argsort=lambda n, x: x.argsort(**n, stable=True),
    interpolate=lambda n, x: F.interpolate(x, **n),
    grid_sample=lambda n, x, grid: F.grid_sample(x, grid, **{"align_corners": False, **n}),
    ctc_loss=lambda n, *xs: F.ctc_loss(*xs, **n),
    assign=lambda n, target, value: value,
    pad=lambda n, x: F.pad(x, n["pad"], **n.pick("mode", "value")),
    index_select=lambda n, x, index: x.index_select(n["dim"], index.long()),
    gather=lambda n, x, index: x.gather(n["dim"], index.long()),
    one_hot=lambda n, x: F.one_hot(x.long(), n["num_classes"]).to(dtype_of("f32")),
    arange=lambda n: torch.arange(n["end"]),
    rand=lambda n: torch.rand(n["shape"]),
    randn=lambda n: torch.randn(n["shape"]),
    step=lambda n: torch.tensor(n.model.step),
    upsample=lambda n, x: F.interpolate(x, **n.pick("scale_factor", "mode")),
    dropout=lambda n, x: F.dropout(x, n.get("p", 0.5), n.training),
)


@op("constant")
def _constant(n):
    value = torch.tensor(n["value"], dtype=dtype_of(n.get("dtype", "f32")))
    shape = n.get("shape", value.shape)
    return value.expand(shape) if value.dim() == 0 else value.reshape(shape)


@op("slice")
def _slice(n, x):
    index = [slice(None)] * x.dim()
    index[n["dim"]] = slice(n.get("start"), n.get("end"), n.get("step"))
    return x[tuple(index)]


def _weight_and_bias(n, shape, outputs):
    bound = 1 / math.sqrt(math.prod(shape[1:]))
    init = {"type": "uniform", "low": -bound, "high": bound}
    return n.parameter("weight", shape, init), n.parameter("bias", [outputs], init)


@op("linear")
def _linear(n, x):
    return F.linear(x, *_weight_and_bias(n, [n["out_features"], x.shape[-1]], n["out_features"]))


@op(*(f"{kind}{rank}d" for kind in ("conv", "conv_transpose") for rank in (1, 2, 3)))
def _conv(n, x):
    kernel, groups, outputs = n["kernel_size"], n.get("groups", 1), n["out_channels"]
    kernel = kernel if isinstance(kernel, list) else [kernel] * int(n.op[-2])
    channels = (
        [x.shape[1], outputs // groups] if "transpose" in n.op else [outputs, x.shape[1] // groups]
    )
    options = n.pick("stride", "padding", "dilation", "groups", "output_padding")
    weight, bias = _weight_and_bias(n, channels + kernel, outputs)
    if "padding_mode" in n:
        options |= n.pick("padding_mode")
        layer = getattr(torch.nn, n.op.capitalize())(x.shape[1], outputs, kernel, **options)
        return torch.func.functional_call(layer, {"weight": weight, "bias": bias}, x)
    return getattr(F, n.op)(x, weight, bias, **options)


@op("rnn", "gru", "lstm")
def _recurrent(n, x):
    options = {key: value for key, value in n.items() if key not in ("h_0", "c_0", "lengths")}
    layer = getattr(torch.nn, n.op.upper())(x.shape[-1], **options).train(n.training)
    bound = n["hidden_size"] ** -0.5
    init = {"type": "uniform", "low": -bound, "high": bound}
    own = {role: n.parameter(role, like.shape, init) for role, like in layer.named_parameters()}
    first = (n.tensor("h_0"), n.tensor("c_0")) if "c_0" in n else n.tensor("h_0")
    batch_first, lengths = layer.batch_first, n.tensor("lengths")
    given = x if lengths is None else pack_padded_sequence(x, lengths, batch_first, False)
    output, last = torch.func.functional_call(layer, own, (given, first))
    if lengths is not None:
        output, _ = pad_packed_sequence(output, batch_first, total_length=x.shape[batch_first])
    hidden, cell = last if n.op == "lstm" else (last, None)
    return {"output": output, "h_n": hidden, "c_n": cell}


@op(*(f"adaptive_{kind}_pool{rank}d" for kind in ("max", "avg") for rank in (1, 2, 3)))
def _adaptive_pool(n, x):
    return getattr(F, n.op)(x, **n)


@op(*(f"{kind}_pool{rank}d" for kind in ("max", "avg") for rank in (1, 2, 3)))
def _pool(n, x):
    return getattr(F, n.op)(
        x,
        **n.pick("kernel_size", "stride", "padding", "dilation", "ceil_mode", "count_include_pad"),
    )


@op("attention")
def _attention(n, q, k, v, mask=None):
    dropout = n.get("dropout_p", 0.0) if n.training else 0.0
    mask = None if mask is None else torch.atleast_2d(mask)
    if n.get("is_causal"):
        past = torch.ones(q.shape[-2], k.shape[-2], dtype=torch.bool).tril()
        if mask is None:
            mask = past
        else:
            mask = mask & past if mask.dtype == torch.bool else mask.where(past, -math.inf)
    return F.scaled_dot_product_attention(q, k, v, mask, dropout, **n.pick("scale", "enable_gqa"))


def _affine(n, *shape):
    return n.parameter("weight", shape, 1), n.parameter("bias", shape, 0)


def _running_statistics(n, x, by_default):
    if not n.get("track_running_stats", by_default):
        return None, None
    n.buffer("num_batches_tracked", torch.tensor(0)).add_(int(n.training and by_default))
    mean = n.buffer("running_mean", torch.zeros(x.shape[1]))
    return mean, n.buffer("running_var", torch.ones(x.shape[1]))


@op("instance_norm")
def _instance_norm(n, x):
    mean, var = _running_statistics(n, x, False)
    affine = _affine(n, x.shape[1]) if n.get("affine") else (None, None)
    return F.instance_norm(
        x, mean, var, *affine, n.training or mean is None, **n.pick("momentum", "eps")
    )


@op("layer_norm", "rms_norm")
def _trailing_norm(n, x):
    shape = n.get("normalized_shape", x.shape[-1:])
    affine = _affine(n, *shape) if n.op == "layer_norm" else [n.parameter("weight", shape, 1)]
    return getattr(F, n.op)(x, shape, *affine, n.get("eps", 1e-5))


@op("embedding")
def _embedding(n, x):
    table = n.parameter("weight", [n["num_embeddings"], n["embedding_dim"]], {"type": "normal"})
    sparse = n.model.is_sparse(table)
    return F.embedding(x.long(), table, sparse=sparse, **n.pick("padding_idx"))


@op("batch_norm")
def _batch_norm(n, x):
    mean, var = _running_statistics(n, x, True)
    weight, bias = _affine(n, x.shape[1])
    return torch.batch_norm(
        x.contiguous(),
        weight,
        bias,
        mean,
        var,
        n.training or mean is None,
        n.get("momentum", 0.1),
        n.get("eps", 1e-5),
        False,
    )


OPS.update(
    prelu=lambda n, x: F.prelu(x, n.parameter("weight", [n.get("num_parameters", 1)], 0.25)),
    group_norm=lambda n, x: F.group_norm(
        x, n["num_groups"], *_affine(n, x.shape[1]), n.get("eps", 1e-5)
    ),
)


@op("cross_entropy", "nll_loss")
def _classification_loss(n, scores, target):
    if scores.dim() > 1:
        scores = scores.movedim(n.get("dim", 1), 1)
    target = target.movedim(n.get("dim", 1), 1) if target.is_floating_point() else target.long()
    options = n.pick("label_smoothing", "ignore_index", "reduction")
    if n.get("reduction", "mean") == "mean" and (target == n.get("ignore_index", -100)).all():
        options["reduction"] = "sum"
    return getattr(F, n.op)(scores, target, n.tensor("weight"), **options)


@op("mse_loss", "l1_loss", "huber_loss", "bce_with_logits")
def _pointwise_loss(n, x, target):
    name = "binary_cross_entropy_with_logits" if n.op == "bce_with_logits" else n.op
    weights = {key: n.tensor(key) for key in n.pick("weight", "pos_weight")}
    return getattr(F, name)(x, target, **weights, **n.pick("delta", "reduction"))


@op("accuracy")
def _accuracy(n, scores, target):
    counted = target.long() != n.get("ignore_index", -100)
    right = scores.argmax(n.get("dim", 1)) == target
    return right[counted].to(scores.dtype).sum() / counted.sum().clamp(min=1)


@op("stft")
def _stft(n, x):
    options = {key: value for key, value in n.items() if key != "window"}
    window = n.tensor("window")
    window = torch.ones(n.get("win_length", n["n_fft"])) if window is None else window
    return torch.view_as_real(torch.stft(x, **options, window=window, return_complex=True))


@op("rnnt_loss")
def _rnnt_loss(n, logits, targets, frames, tokens):
    """The lattice point by point, since torchaudio is not built for every PyTorch."""
    if n.get("clamp", -1) > 0 and torch.is_grad_enabled():
        (slope,) = torch.autograd.grad(_lattices(n, logits, targets, frames, tokens).sum(), logits)
        moved = slope.clamp(-n["clamp"], n["clamp"]) * (logits - logits.detach())
        losses = _lattices(n, logits.detach(), targets, frames, tokens) + moved.sum((1, 2, 3))
    else:
        losses = _lattices(n, logits, targets, frames, tokens)
    return {"mean": losses.mean(), "sum": losses.sum(), "none": losses}[n.get("reduction", "mean")]


def _lattices(n, logits, targets, frames, tokens):
    losses, blank = [], n.get("blank", -1)
    scores = logits.log_softmax(3) if n.get("fused_log_softmax", True) else logits
    for own, text, last_frame, last_state in zip(
        scores, targets, (frames - 1).tolist(), tokens.tolist(), strict=True
    ):
        reached = {}
        for t, u in itertools.product(range(last_frame + 1), range(last_state + 1)):
            ways = [reached[t - 1, u] + own[t - 1, u, blank]] if t else []
            ways += [reached[t, u - 1] + own[t, u - 1, text[u - 1]]] if u else []
            reached[t, u] = torch.stack(ways).logsumexp(0) if ways else own.new_zeros(())
        losses.append(-reached[last_frame, last_state] - own[last_frame, last_state, blank])
    return torch.stack(losses)


def _vision():
    import torchvision  # only here, since it takes every worker seconds

    return torchvision.ops


OPS.update(
    box_iou=lambda n, a, b: _vision().box_iou(a, b),
    sigmoid_focal_loss=lambda n, x, target: _vision().sigmoid_focal_loss(x, target, **n),
    roi_align=lambda n, x, boxes: _vision().roi_align(
        x, boxes.detach() if boxes.dim() == 2 else [*boxes.detach()], **n
    ),
)


@op("multi_scale_roi_align")
def _multi_scale_roi_align(n, *operands):
    *maps, boxes = operands
    options = n.pick("canonical_scale", "canonical_level")
    pool = _vision().MultiScaleRoIAlign(
        range(len(maps)), n["output_size"], n.get("sampling_ratio", 2), **options
    )
    size = [int(side / n.get("spatial_scale", 0.25)) for side in maps[0].shape[2:]]
    return pool(dict(enumerate(maps)), [*boxes.detach()], [size] * len(boxes))


@op("nms")
def _nms(n, boxes, scores):
    kinds, exists = n.tensor("idxs"), n.tensor("mask")
    kinds = torch.zeros(scores.shape) if kinds is None else kinds
    exists = torch.ones(scores.shape).bool() if exists is None else exists
    places = torch.full((*scores.shape[:-1], n.get("top_k", scores.shape[-1])), -1)
    for row in itertools.product(*map(range, scores.shape[:-1])):
        own = exists[row].nonzero()[:, 0]
        operands = (x[row][own].detach() for x in (boxes, scores, kinds))
        kept = own[_vision().batched_nms(*operands, n["iou_threshold"])][: places.shape[-1]]
        places[row][: len(kept)] = kept
    return {"indices": places.clamp(min=0), "mask": places >= 0}


# The augmentations below show the distribution; their draws are not tinyc's.


@op("random_flip")
def _random_flip(n, x):
    if not n.training:
        return x
    return torch.where(
        torch.rand([len(x)] + [1] * (x.dim() - 1)) < n.get("p", 0.5), x.flip(n["dim"]), x
    )


@op("random_crop")
def _random_crop(n, x):
    if not n.training:
        return x
    pad, (height, width) = n["padding"], x.shape[-2:]
    padded = F.pad(x, [pad] * 4, n.get("mode", "constant"))
    offsets = torch.randint(2 * pad + 1, (len(x), 2))
    return torch.stack(
        [
            row[..., top : top + height, left : left + width]
            for row, (top, left) in zip(padded, offsets, strict=True)
        ]
    )


@op("cutmix")
def _cutmix(n, images, labels):
    if n.training and n.model.step >= n.get("from_step", 0):
        size, (height, width), other = n["size"], images.shape[-2:], torch.randperm(len(images))
        mask = torch.zeros_like(images, dtype=torch.bool)
        for row in mask:
            top, left = torch.randint(height - size + 1, ()), torch.randint(width - size + 1, ())
            row[..., top : top + size, left : left + size] = True
        images = torch.where(mask, images[other], images)
        labels = labels.lerp(labels[other], size * size / (height * width))
    return {"images": images, "labels": labels}
