"""A library that trains, evaluates and predicts without Python."""

import json
import warnings
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from torch import Tensor, nn

from tinyc.batches import Batch
from tinyc.compiler import Job
from tinyc.model_file import ModelFile, config_for
from tinyc.programs import Programs, StepOptions, has_length
from tinyc.recipes import Group
from tinyc.tracing import Trace, evaluating, trace, with_metrics


def _name_outputs(result: Any, length: int | None) -> dict[str, Tensor]:
    """The tensors of a model's result that have a part for each row."""
    if isinstance(result, tuple | list):
        result = {f"output.{number}": value for number, value in enumerate(result)}
    named = result if isinstance(result, Mapping) else {"output": result}
    return {
        str(name): value
        for name, value in named.items()
        if isinstance(value, Tensor) and (has_length(value, length) if length else value.dim())
    }


def _trace_both(
    programs: Programs, batch: Batch, predict: Callable[..., Any] | None
) -> tuple[Trace, Trace]:
    """Each gives the scalars and then the outputs, for which training has mere stand-ins."""
    scalars = with_metrics(programs.loss)

    def outside(model: nn.Module, /, *args: Any, **kwargs: Any) -> Any:
        seen: list[Any] = []
        with model.register_forward_hook(lambda _module, _args, result: seen.append(result)):
            measured = scalars(model, *args, **kwargs)
        result = predict(model, *args, **kwargs) if predict else seen[0] if seen else None
        return measured, _name_outputs(result, batch.length)

    with evaluating(programs.model):
        evaluation = trace(programs.model, outside, batch)
    measures, outputs = evaluation.rebuild(evaluation.results)

    def in_training(model: nn.Module, /, *args: Any, **kwargs: Any) -> Any:
        measured = scalars(model, *args, **kwargs)
        return [measured[name] for name in measures], [measured["loss"] + 0 for _ in outputs]

    return trace(programs.model, in_training, batch, for_training=True), evaluation


def _warn_of_spent_rates(groups: Sequence[Group]) -> None:
    for group in groups:
        if (rate := group.adjustables["lr"]) < 0.01 * float(group.options.get("initial_lr", 0)):
            warnings.warn(
                f"the library will train at the rate {rate:.3g}, where a scheduler has left it",
                stacklevel=4,
            )
            return


def export(
    programs: Programs,
    path: Path,
    examples: Sequence[Batch],
    options: StepOptions,
    predict: Callable[..., Any] | None,
    flags: Sequence[str],
) -> None:
    first, inputs = examples[0], examples[0].names(programs.loss)
    for batch in examples:
        kinds = [(tensor.dtype, tensor.dim()) for tensor in batch.tensors]
        if batch.names(programs.loss) != inputs or kinds != [
            (tensor.dtype, tensor.dim()) for tensor in first.tensors
        ]:
            raise ValueError("a library's batches may differ only in sizes; choose 'examples'")
    has_rows = all(batch.length for batch in examples)
    groups = programs.recipe.groups()
    recipe = programs.recipe.describe(groups, exact=True) | vars(options)
    _warn_of_spent_rates(groups)

    archives: dict[str, Trace] = {}
    configs = []
    with programs.watch.paused():
        for number, batch in enumerate(examples):
            file, eval_file = f"train{number}.pt2", f"eval{number}.pt2"
            archives[file], archives[eval_file] = _trace_both(programs, batch, predict)
            configs.append(config_for(batch, has_rows=has_rows, file=file, eval_file=eval_file))
    measures, outputs = archives[eval_file].rebuild(archives[eval_file].results)
    model_file = ModelFile(first, inputs, [*measures, *outputs], has_rows=has_rows)
    described = model_file.complete(recipe, [*outputs])
    described["config"] |= configs[0]
    variants = [
        "--variant=" + ";".join(f"{key}={json.dumps(value)}" for key, value in config.items())
        for config in configs[1:]
    ]
    Job(described, archives, [*programs.flags, *variants, *flags]).write(path)
