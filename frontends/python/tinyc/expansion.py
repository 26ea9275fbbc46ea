"""Replaces single ops of a program with PyTorch's own decompositions of them."""

import operator
from collections.abc import Callable, Collection
from functools import partial
from typing import Any

import torch
from torch import fx
from torch._decomp import decomposition_table
from torch._guards import detect_fake_mode
from torch._ops import OpOverload
from torch.export import ExportedProgram
from torch.fx.experimental.proxy_tensor import make_fx


def _decompose(op: Any, *args: Any, **kwargs: Any) -> Any:
    # The tracer would otherwise record the op itself.
    with torch._C.DisableTorchFunction():
        return op.decompose(*args, **kwargs)


def _decomposition_of(op: Any) -> Callable[..., Any] | None:
    """That which PyTorch itself differentiates comes first."""
    if not isinstance(op, OpOverload):
        return None
    if op._can_decompose():
        return partial(_decompose, op)
    # The decompositions use primitives, each of which has a form in ordinary ops.
    return getattr(op, "impl_aten", None) or decomposition_table.get(op)


def _trace_body(node: fx.Node) -> fx.Graph | None:
    """The decomposition as a graph of `node.all_input_nodes`, or None if there is none."""
    if (decomposition := _decomposition_of(node.target)) is None:
        return None

    def body(*values: Any) -> Any:
        own = dict(zip(node.all_input_nodes, values, strict=True))
        args, kwargs = fx.map_arg((node.args, node.kwargs), own.__getitem__)
        return decomposition(*args, **kwargs)

    values = [operand.meta.get("val") for operand in node.all_input_nodes]
    try:
        with detect_fake_mode([*values, node.meta.get("val")]) or torch.enable_grad():
            graph = make_fx(body, pre_dispatch=True)(*values).graph
    except Exception:  # A decomposition may refuse its arguments in any way.
        return None
    calls = [own.target for own in graph.nodes if own.op not in ("placeholder", "output")]
    are_ops = all(isinstance(each, OpOverload) or each is operator.getitem for each in calls)
    return graph if are_ops and node.target not in calls else None


def _inline(node: fx.Node, body: fx.Graph) -> None:
    graph = node.graph
    copies = dict(zip(body.find_nodes(op="placeholder"), node.all_input_nodes, strict=True))
    with graph.inserting_before(node):
        result: Any = graph.graph_copy(body, copies)
    for original, copy in copies.items():
        if original.op != "placeholder":
            copy.meta = {**node.meta, "val": original.meta.get("val"), "unbacked_bindings": {}}
    if isinstance(result, fx.Node):
        node.replace_all_uses_with(result)
    else:
        for item in [user for user in node.users if user.target is operator.getitem]:
            item.replace_all_uses_with(result[item.args[1]])
            graph.erase_node(item)
    graph.erase_node(node)


def expand(program: ExportedProgram, ops: Collection[str]) -> list[tuple[str, str]]:
    """Expands those of `ops`, such as "aten.logit.default", that it can.

    Gives each of them with each op or operand that its decomposition has.
    """
    parts = []
    with program.graph_module._set_replace_hook(program.graph_signature.get_replace_hook()):
        for module in program.graph_module.modules():
            for node in [node for node in module.graph.nodes if str(node.target) in ops]:
                if body := _trace_body(node):
                    parts += [(str(node.target), str(own.target)) for own in body.nodes]
                    _inline(node, body)
            module.recompile()
    return parts
