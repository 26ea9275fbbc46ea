"""The model file that goes around a traced program."""

from collections.abc import Mapping, Sequence
from typing import Any

from tinyc.batches import DTYPES, Batch
from tinyc.tracing import PREFIX

Json = dict[str, Any]
ARCHIVE = "model.pt2"


def config_for(batch: Batch, *, has_rows: bool, file: str = ARCHIVE, eval_file: str = "") -> Json:
    """What differs from one shape to another. Without rows, the whole batch counts as one."""
    shapes = [[*tensor.shape] if has_rows else [1, *tensor.shape] for tensor in batch.tensors]
    return {"file": file, "eval_file": eval_file or file} | {
        f"shape{number}": shape for number, shape in enumerate(shapes)
    }


class ModelFile:
    """`results` names the program's tensors, in order. The first is the loss, if there is one."""

    def __init__(
        self, batch: Batch, inputs: Sequence[str], results: Sequence[str], *, has_rows: bool
    ) -> None:
        self._has_rows = has_rows or not inputs
        self._results = results
        inputs = [f"{name}_input" if name in {*results, "traced"} else name for name in inputs]
        operands = inputs if has_rows else [f"{name}.whole" for name in inputs]
        self._graph: list[Json] = [
            {"op": "squeeze", "name": operand, "in": name, "dim": 0}
            for name, operand in zip(inputs, operands, strict=True)
            if not has_rows
        ]
        program = {"file": "=file", "eval_file": "=eval_file", "strip_prefix": PREFIX}
        self._graph.append(
            {"op": "pt2", "name": "traced", "in": operands, "results": len(results), **program}
        )
        self._top: Json = {
            "config": config_for(batch, has_rows=has_rows) | {"ranks": None},
            "inputs": {
                name: {"shape": f"=shape{number}", "dtype": DTYPES[tensor.dtype]}
                for number, (name, tensor) in enumerate(zip(inputs, batch.tensors, strict=True))
            },
        }

    def _finish(self, outputs: Sequence[str], *, evaluates: bool = True, **keys: Any) -> Json:
        def name(number: int, result: str) -> Json:
            node = {"op": "identity", "name": result, "in": f"traced.{number}"}
            if result in outputs:
                return node if self._has_rows else node | {"op": "unsqueeze", "dim": 0}
            # Nothing is compiled for a value that an evaluation does not need.
            return node if evaluates else node | {"op": "if_training", "in": [node["in"], 0.0]}

        graph = self._graph + [name(*result) for result in enumerate(self._results)]
        return {**self._top, "graph": graph, "outputs": [*outputs], **keys}

    def _measures(self, outputs: Sequence[str]) -> Json:
        loss, *metrics = (result for result in self._results if result not in outputs)
        return {"loss": loss, "metrics": metrics}

    def predicting(self) -> Json:
        return self._finish(self._results)

    def evaluating(self) -> Json:
        return self._finish((), evaluate=self._measures(()))

    def training(self, recipe: Mapping[str, Any]) -> Json:
        return self._finish((), evaluates=False, train={**self._measures(()), **recipe})

    def complete(self, recipe: Mapping[str, Any], outputs: Sequence[str]) -> Json:
        return self._finish(outputs, train={**self._measures(outputs), **recipe})
