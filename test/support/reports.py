"""Reading the page that `tinyc --report` writes."""

import json
import re


def read_facts(path):
    """The data that the page draws."""
    return json.loads(re.search(r'(?s)<script id="facts"[^>]*>(.*?)</script>', path.read_text())[1])


def function_of(facts, kind):
    return next(function for function in facts["functions"] if function["kind"] == kind)


def nests_of(facts, kind):
    return [nest for kernel in function_of(facts, kind)["kernels"] for nest in kernel["nests"]]
