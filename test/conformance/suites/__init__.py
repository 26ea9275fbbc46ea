"""The conformance suites: each module's `cases()` yields models in format 1."""

from conformance.suites import batches, edges, large, layers, nets, ops, recipes, wide

SUITES = {
    suite.__name__.rpartition(".")[2]: suite.cases
    for suite in (large, wide, nets, layers, batches, ops, edges, recipes)
}
