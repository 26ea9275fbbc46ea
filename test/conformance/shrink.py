"""Makes a failing random graph smaller, for as long as it goes on failing."""

from dataclasses import replace

from conformance.case import node

PLAIN_RECIPE = {"optimizer": {"type": "sgd", "lr": 0.1}, "steps": 1}


def with_sinks(graph, names):
    """The part of the graph that these values need."""
    needed, nodes = set(names), []
    for item in reversed(graph.nodes):
        if item["name"] in needed:
            needed |= {*item["in"], item.get("share")}
            nodes.insert(0, item)
    return replace(graph, nodes=nodes)


def with_node(graph, item, **changes):
    """The graph with `item` in place of the node of that name."""
    nodes = [item if old["name"] == item["name"] else old for old in graph.nodes]
    return with_sinks(replace(graph, nodes=nodes, **changes), [x.name for x in graph.sinks()])


def from_scratch(graph, value):
    """The graph with `value` made from a new parameter and input, or None if it cannot be."""
    parameter, rows = f"{value.name}_p", f"{value.name}_x"
    parameters = graph.parameters | {parameter: value.without_batch()}
    if value.batch_axis is None:
        return with_node(graph, node("identity", value.name, [parameter]), parameters=parameters)
    if value.batch_axis != 0 or value.shape[0] != graph.batch:
        return None
    inputs = graph.inputs | {rows: (list(value.shape[1:]), "f32")}
    item = node("add", value.name, [rows, parameter])
    return with_node(graph, item, parameters=parameters, inputs=inputs)


def without_node(graph, name, operand):
    """The graph with the users of `name` reading `operand` instead."""
    nodes = [
        item | {"in": [operand if source == name else source for source in item["in"]]}
        for item in graph.nodes
        if item["name"] != name
    ]
    sinks = [operand if sink.name == name else sink.name for sink in graph.sinks()]
    return with_sinks(replace(graph, nodes=nodes), sinks)


def smaller_graphs(graph):
    """Valid graphs with fewer nodes, the smallest first."""
    shared = {item.get("share") for item in graph.nodes}
    sinks = {sink.name for sink in graph.sinks()}
    candidates = [with_sinks(graph, sinks - {name}) for name in sorted(sinks)]
    for item in graph.nodes:
        value = graph.values.get(item["name"])
        if value is None:
            continue
        candidates.append(with_sinks(graph, [value.name]))
        if value.name in shared:
            continue
        candidates.append(from_scratch(graph, value))
        for operand in filter(None, map(graph.values.get, item["in"])):
            if replace(operand, name=value.name) == value:
                candidates.append(without_node(graph, value.name, operand.name))
    smaller = [x for x in candidates if x and x.sinks() and len(x.nodes) < len(graph.nodes)]
    distinct = {repr(x.nodes): x for x in smaller}
    return sorted(distinct.values(), key=lambda x: len(x.nodes))


def shrink(graph, fails):
    plain = replace(graph, recipe=PLAIN_RECIPE)
    if fails(plain):
        graph = plain
    while smaller := next(filter(fails, smaller_graphs(graph)), None):
        graph = smaller
    return graph
