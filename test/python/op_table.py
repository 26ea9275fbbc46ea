"""Trains through each differentiable f32 entry of PyTorch's own table of ops, beside PyTorch.

    PYTHONPATH=frontends/python:test python -m python.op_table [--samples N] [GLOB...]

An entry is right if all its samples are, and partly right if the others are refused.
"""

import argparse
import collections
import copy
import fnmatch
import functools
import multiprocessing
import random
import warnings

import torch
from torch import nn
from torch.utils import _pytree as pytree
from torch.utils._python_dispatch import TorchDispatchMode

import tinyc
from python.twins import widen

DRAWS = ("bernoulli", "uniform", "normal", "rand", "rrelu_with_noise", "native_dropout")


@functools.cache
def entries():
    from torch.testing._internal.common_methods_invocations import op_db

    return {
        entry.full_name: entry
        for entry in op_db
        if entry.supports_autograd and torch.float32 in entry.supported_dtypes("cpu")
    }


class NoticeDraws(TorchDispatchMode):
    """No two frameworks draw alike, so such samples cannot be compared."""

    drew = False

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        self.drew |= function.__name__.startswith(DRAWS)
        return function(*args, **(kwargs or {}))


class Call(nn.Module):
    """One sample, whose differentiable operands are the parameters."""

    def __init__(self, entry, sample):
        super().__init__()
        self.function = entry.op
        self.leaves, self.spec = pytree.tree_flatten((sample.input, sample.args, sample.kwargs))
        self.operands = nn.ParameterDict()
        for place, leaf in enumerate(self.leaves):
            if isinstance(leaf, torch.Tensor) and leaf.requires_grad:
                self.operands[f"at{place}"] = nn.Parameter(leaf.detach().clone())
                self.leaves[place] = None
            elif isinstance(leaf, torch.Tensor):
                self.leaves[place] = leaf.clone()  # Samples share running statistics.

    def forward(self):
        # Products, since some ops work in place, and some give a view.
        leaves = [
            self.operands[f"at{place}"] * 1 if f"at{place}" in self.operands else leaf
            for place, leaf in enumerate(self.leaves)
        ]
        first, args, kwargs = pytree.tree_unflatten(leaves, self.spec)
        results = pytree.tree_leaves(self.function(first, *args, **kwargs))
        return [each for each in results if isinstance(each, torch.Tensor) and each.numel()]


def weighted(results, weights):
    pairs = zip(results, weights, strict=True)
    return [(torch.view_as_real(y) if y.is_complex() else y).float() * w for y, w in pairs]


def prepare(entry, sample):
    """A call, the weights of its results and what PyTorch gives; or None without a gradient."""
    call = Call(entry, sample)
    try:
        with NoticeDraws() as draws:
            results = [each.to_dense() for each in call()]
        weights = [torch.randn([*y.shape, *[2] * y.is_complex()]) for y in results]
        terms = weighted(results, weights)
        sum(term.sum() for term in terms).backward()
    except (RuntimeError, AttributeError, IndexError):
        return None
    gradients = [each.grad.to_dense() for each in call.parameters() if each.grad is not None]
    finite = all(each.isfinite().all() for each in terms + gradients)
    if draws.drew or not finite or not all(each.numel() for each in call.parameters()):
        return None
    return call, weights, torch.cat([term.detach().flatten() for term in terms]).double()


def exact_gradient(call, weights, name):
    """In f64, for where PyTorch's own rounding in f32 is what differs."""
    wide = copy.deepcopy(call).double()
    wide.leaves = widen(wide.leaves)
    total = sum(term.sum() for term in weighted(wide(), weights))
    return torch.autograd.grad(total, wide.get_parameter(name), materialize_grads=True)[0].float()


def is_close(got, wanted):
    return torch.allclose(got, wanted, 1e-3, 1e-4 * float(wanted.abs().max()) + 1e-5)


def loss(calls, weights):
    sums = {
        f"sum{number}": sum(term.sum() for term in weighted(call(), own))
        for number, (call, own) in enumerate(zip(calls, weights, strict=True))
    }
    return {"loss": sum(sums.values()), **sums}


def compare(cases):
    """For each case, what is wrong with it, or None. Raises if they are refused."""
    calls = nn.ModuleList(call for call, _, _ in cases)
    weights = [own for _, own, _ in cases]
    optimizer = torch.optim.SGD(calls.parameters(), lr=0)
    records = []
    trainer = tinyc.compile(calls, loss, optimizer, (weights,), keep_gradients=True, threads=1)
    try:
        trainer.realize(iter([(weights,)]), steps=1, callback=records.append, progress=False)
    except tinyc.SessionError as error:
        return [str(error)] * len(cases)
    gradients, faults = trainer.gradients(), []
    for number, (call, own, terms) in enumerate(cases):
        fault, value = None, records[0].metrics[f"sum{number}"]
        if not abs(value - terms.sum()) <= 1e-4 * terms.abs().sum() + 1e-5:
            fault = f"the result is {value}, not {terms.sum()}"
        for name, operand in call.named_parameters():
            wanted = torch.zeros_like(operand) if operand.grad is None else operand.grad.to_dense()
            got = gradients.get(f"{number}.{name}", torch.zeros_like(wanted))
            if not (is_close(got, wanted) or is_close(got, exact_gradient(call, own, name))):
                fault = f"the gradient of {name} is off by {(got - wanted).abs().max():.3g}"
        faults.append(fault)
    return faults


def judge(name, most_samples=6):
    """The verdict on an entry, and its reason."""
    warnings.simplefilter("ignore")
    entry = entries()[name]
    torch.manual_seed(0)
    samples = [*entry.sample_inputs("cpu", torch.float32, requires_grad=True)]
    order = samples[:1] + random.Random(name).sample(samples[1:], max(len(samples) - 1, 0))
    cases, described = [], []
    for sample in order:
        if len(cases) < most_samples and (case := prepare(entry, sample)):
            cases.append(case)
            described.append(sample.summary())
    if not cases:
        return "no sample", ""
    faults, refusals = [], []
    try:
        faults = [*zip(compare(cases), described, strict=True)]
    except tinyc.CompileError:
        for case, description in zip(cases, described, strict=True):
            try:
                faults.append((compare([case])[0], description))
            except tinyc.CompileError as error:
                refusals.append(" ".join(str(error).split()))
    wrong = [f"{fault}: {description}" for fault, description in faults if fault]
    wrong += [each for each in refusals if "internal error" in each or "signal" in each[:7]]
    if wrong:
        return "wrong", wrong[-1]
    return ("partly right" if faults else "refused", refusals[0]) if refusals else ("right", "")


def judge_named(arguments):
    torch.set_num_threads(1)
    return arguments[0], *judge(*arguments)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("globs", nargs="*", default=["*"])
    parser.add_argument("--samples", type=int, default=6)
    options = parser.parse_args()
    names = [n for n in entries() if any(fnmatch.fnmatchcase(n, g) for g in options.globs)]
    counts = collections.Counter()
    with multiprocessing.Pool() as pool:
        jobs = [(name, options.samples) for name in names]
        for name, verdict, reason in pool.imap_unordered(judge_named, jobs):
            counts[verdict] += 1
            print(f"{verdict:12} {name} {reason[:700]}", flush=True)
    print(f"{len(names)} entries:", ", ".join(f"{n} {verdict}" for verdict, n in counts.items()))
    raise SystemExit(counts["wrong"] > 0)


if __name__ == "__main__":
    main()
