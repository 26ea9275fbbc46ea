"""The checker notices a wrong number, and the shrinker finds a small failing graph."""

import pytest
import torch

from conformance.case import RELU, linear, net_case
from conformance.comparison import Failure, Mismatch, compare, draw, expected, judge
from conformance.random_moves import random_graph
from conformance.shrink import shrink


@pytest.fixture
def check():
    torch.manual_seed(0)
    case = net_case("net", [8, 20], linear("l1", 16), RELU, linear("l2", 10))
    weights, data = draw(case)
    exact, single = (expected(case, weights, data, t) for t in (torch.float64, torch.float32))
    return lambda spoil: compare(spoil(single), exact, single, weights, case.tolerance)


@pytest.mark.parametrize("key", ["output y", "losses", "grad l1.bias", "change l2.weight"])
@pytest.mark.parametrize("factor", [1.01, float("nan")])
def test_a_wrong_number_is_noticed(check, key, factor):
    check(lambda results: results)
    with pytest.raises(Mismatch, match=key):
        check(lambda results: results | {key: results[key] * factor})


def test_a_wrong_shape_is_noticed(check):
    with pytest.raises(Failure, match="output y: wanted shape"):
        check(lambda results: results | {"output y": results["output y"][:-1]})


def test_only_a_disturbed_reference_excuses_another_result():
    def losses(value):
        return {"losses": torch.tensor([value])}

    exact, past_a_kink = losses(1.0), losses(1.5)
    assert judge(exact, exact, exact, {}, 1e-4, []) == 0
    assert judge(past_a_kink, exact, exact, {}, 1e-4, [exact, past_a_kink]) == 2
    with pytest.raises(Mismatch, match=r"error 0\.25"):
        judge(losses(1.25), exact, exact, {}, 1e-4, [exact, past_a_kink])


def test_a_seed_decides_the_graph():
    assert random_graph(5) == random_graph(5) != random_graph(6)


def test_shrinking_keeps_the_fault_and_little_else():
    def has_matmul(graph):
        return any(item["op"] == "matmul" for item in graph.nodes)

    graphs = list(filter(has_matmul, map(random_graph, range(20))))
    shrunk = [shrink(graph, has_matmul) for graph in graphs]
    assert sum(len(x.nodes) for x in shrunk) < sum(len(x.nodes) for x in graphs) / 3
    for graph in shrunk:
        case = graph.case("shrunk")
        assert has_matmul(graph)
        assert expected(case, *draw(case), torch.float32)["losses"].isfinite().all()
