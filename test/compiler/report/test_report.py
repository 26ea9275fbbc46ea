"""--report: the facts in the page, and what a browser makes of them."""

import itertools
import json
import re
import shutil
from html.parser import HTMLParser

import pytest

from support.models import linear, model
from support.paths import MODELS
from support.programs import run
from support.reports import function_of, nests_of, read_facts

MARKUP = "</script><!--<img src=x onerror=\"document.title='taken'\">&amp;é"


@pytest.fixture
def report(tinyc, tmp_path):
    """report(model, *flags) gives the page's path. The model is a dictionary or a sample's name."""

    def write(source, *flags):
        path = MODELS / f"{source}.json" if isinstance(source, str) else tmp_path / "model.json"
        if isinstance(source, dict):
            path.write_text(json.dumps(source))
        tinyc(path, "--report", tmp_path / "report.html", *flags)
        return tmp_path / "report.html"

    return write


class Page(HTMLParser):
    def __init__(self, markup):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(markup)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, text):
        self.texts.append(text)

    def count(self, *classes):
        return sum(set(classes) <= set(tag.get("class", "").split()) for _, tag in self.tags)


@pytest.fixture
def browse(tmp_path):
    """browse(path, script) opens a page, runs the script in it and gives the page as it then is."""
    if not shutil.which("chromium"):
        pytest.skip("needs chromium")

    def load(path, script=""):
        copy = tmp_path / "copy.html"
        copy.write_text(f"{path.read_text()}<script>{script}</script>")
        flags = "--headless --no-sandbox --disable-gpu --disable-background-networking --dump-dom"
        profile = f"--user-data-dir={tmp_path / 'profile'}"
        result = run("chromium", *flags.split(), "--enable-logging=stderr", profile, copy.as_uri())
        assert "Uncaught" not in result.stderr
        return Page(result.stdout)

    return load


def test_the_graph_has_each_node_with_its_edges_and_state(report):
    graph = [linear("a"), {"op": "relu", "name": "r"}, {"op": "add", "name": "s", "in": ["r", "x"]}]
    nodes = read_facts(report(model(*graph, linear("b", 3))))["graphs"]["evaluate"]
    assert [(node["name"], node["inputs"], node["state"], node["type"]) for node in nodes] == [
        ("x", [], [], "4\u00d76 f32"),
        ("a", [0], ["a.weight", "a.bias"], "4\u00d76 f32"),
        ("r", [1], [], "4\u00d76 f32"),
        ("s", [2, 0], [], "4\u00d76 f32"),
        ("b", [3], ["b.weight", "b.bias"], "4\u00d73 f32"),
    ]


def test_a_fused_kernel_lists_its_nodes_and_costs(report):
    facts = read_facts(report(model(linear("a", 5), {"op": "relu", "name": "r"})))
    kernel = function_of(facts, "predict")["kernels"][-1]
    (nest,) = kernel["nests"]
    assert (nest["kind"], nest["parallel"], nest["reducing"]) == ("contraction", [4, 5], [6])
    assert {"a", "r"} <= set(nest["nodes"])
    assert nest["schedule"].startswith("tasks [")
    assert 2 * 4 * 5 * 6 < kernel["flops"] <= 2 * 4 * 5 * 6 + 2 * 4 * 5
    assert kernel["bytes"] == 4 * (4 * 6 + 5 * 6 + 5 + 4 * 5)


def test_the_memory_plan_fills_the_workspace_without_overlap(report):
    facts = read_facts(report("mnist"))
    assert any("launch" in kernel for kernel in function_of(facts, "step")["kernels"])
    for function in facts["functions"]:
        tensors = function["tensors"]
        top = max((tensor["offset"] + tensor["bytes"] for tensor in tensors), default=0)
        assert 0 <= function["workspace"] - top < 64
        for pair in itertools.combinations(tensors, 2):
            low, high = sorted(pair, key=lambda tensor: tensor["offset"])
            if low["offset"] + low["bytes"] > high["offset"]:
                assert low["last"] < high["first"] or high["last"] < low["first"]


@pytest.mark.parametrize("target", ["vulkan", "cuda"])
def test_a_gpus_kernels_are_listed(report, target):
    nests = nests_of(read_facts(report(model(linear("a")), "--target", target)), "predict")
    assert any(nest["kind"] == "contraction" for nest in nests)
    assert all("threads" in nest["schedule"] for nest in nests)


def test_the_page_stands_alone_and_changes_no_code(report, tinyc, tmp_path):
    page = report("mlp", "-o", tmp_path / "train.so").read_text()
    assert not re.search(r"\b(src|href)=|url\(|@import|https?:", page)
    library = (tmp_path / "train.so").read_bytes()
    tinyc(MODELS / "mlp.json", "-o", tmp_path / "train.so")
    assert (tmp_path / "train.so").read_bytes() == library


def test_a_report_replaces_no_other_file(tinyc, tmp_path):
    source = shutil.copy(MODELS / "mlp.json", tmp_path)
    assert "would replace the model" in tinyc(source, "--report", source, status=2).stderr
    output = tmp_path / "train.so"
    assert "a file each" in tinyc(source, "-o", output, "--report", output, status=2).stderr
    assert "r.html" in tinyc(source, "--report", tmp_path / "no" / "r.html", status=1).stderr


def test_names_stay_text(tinyc, browse, tmp_path):
    source, module, path = tmp_path / "m.json", tmp_path / "m.mlir", tmp_path / "report.html"
    source.write_text(json.dumps(model(linear("victim"))))
    text = tinyc(source, "--emit", "mlir").stdout
    escaped = "".join(f"\\{byte:02X}" for byte in MARKUP.encode() + b"\xff")
    module.write_text(text.replace('"victim"', f'"{escaped}"'))
    tinyc(module, "--report", path)

    page = browse(path, "document.querySelector('.kernel').click()")
    assert page.texts.count(MARKUP + "\ufffd") == 3  # in the graph, the kernel and its nest
    assert "img" not in [tag for tag, _ in page.tags]
    assert "taken" not in page.texts


def test_a_node_picks_its_kernels_forward_and_backward(report, browse):
    path = report("mlp")
    facts = read_facts(path)
    step = function_of(facts, "step")
    names = {"l1", "grad(l1)", "l1.weight.update", "l1.bias.update"}
    own = [k for k in step["kernels"] if any(names & set(nest["nodes"]) for nest in k["nests"])]
    assert 2 <= len(own) < len(step["kernels"])

    page = browse(
        path,
        """for (const tab of [4, 3, 2, 1]) document.querySelector(`nav :nth-child(${tab})`).click();
           document.querySelector('[data-name=l1]').click();""",
    )
    assert page.count("node") == len(facts["graphs"]["step"])
    assert page.count("tensor") == len(step["tensors"])
    assert page.count("kernel") == len(own)
    assert page.count("node", "picked") == 1
