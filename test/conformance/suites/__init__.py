"""The conformance suites: each module's `cases()` yields models in format 1."""

from conformance.suites import (
    attention,
    batches,
    detection,
    edges,
    indexing,
    large,
    layers,
    loops,
    nets,
    ops,
    recipes,
    resampling,
    speech,
    state,
    wide,
)

SUITES = {
    suite.__name__.rpartition(".")[2]: suite.cases
    for suite in (
        large,
        wide,
        nets,
        layers,
        batches,
        attention,
        loops,
        state,
        ops,
        indexing,
        resampling,
        detection,
        speech,
        edges,
        recipes,
    )
}
