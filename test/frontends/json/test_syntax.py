"""Files as editors save them are read, and a slip in the JSON is pointed at."""

import json

import pytest

from support.models import linear, model

TEXT = json.dumps(model(linear("fc"), doc="größer ✓"), indent=2, ensure_ascii=False)
SAVED = {
    "byte-order mark": TEXT.encode("utf-8-sig"),
    "UTF-16": TEXT.encode("utf-16"),
    "UTF-16, big-endian": ("\ufeff" + TEXT).encode("utf-16-be"),
    "CRLF": TEXT.replace("\n", "\r\n"),
    "CR and comments": TEXT.replace("\n", " // a comment\r"),
    "block comments": TEXT.replace(":", '/* "a": */:/**/') + "\n// the end",
    "escapes": TEXT.replace("linear", r"\u006cinear"),
    "schema": TEXT.replace("{", '{"$schema": "model.schema.json", "format": 1,', 1),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_saved_form(module, form):
    assert module(SAVED[form]) == module(TEXT)


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_lines_are_counted_with_any_ending(refusal, ending):
    text = "\ufeff" + ending.join(["{", "/* two", "lines */", '  "grph": []}'])
    assert refusal(text).startswith("model.json:4:3: error: unknown key 'grph'")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (" // nothing\n", " error: the file is empty"),
        ("[]", "1:1: error: a model must be an object, not []"),
        ('{"a": 1 "b": 2}', "1:9: error: unexpected string literal; expected ',' or '}'"),
        ('{"a": [1, 2,\n]}', "1:12: error: JSON allows no comma before ']'"),
        ('{"a": 1, }', "1:8: error: JSON allows no comma before '}'"),
        ('{"a": True}', "1:7: error: JSON spells these true, false and null"),
        ('{"a": NaN}', "1:7: error: JSON has no NaN"),
        ("{'a': 1}", "1:2: error: a string needs straight double quotes"),
        ("{a: 1}", "1:2: error: unexpected 'a'; a string or a key needs double quotes"),
        ('{"a": .5}', "1:7: error: a number needs a digit before its point"),
        ('{"a": 1e999}', "1:7: error: this number is too large"),
        ('# note\n{"a": 1}', "1:1: error: a comment starts with //"),
        ('{"a": "b\n}', "1:9: error: this string is not closed on its line"),
        ('{"a": [1', "1:9: error: the file ends too soon"),
        ('{"a": 1, "a": 2}', "1:10: error: duplicate key 'a'"),
        ("{} {}", "1:4: error: unexpected '{'; expected end of input"),
        (b'{"a": "\xe9t\xe9"}', "1:9: error: this byte is not UTF-8"),
        (b"\x7fELF\0", "1:5: error: a model is JSON text in UTF-8"),
    ],
)
def test_a_slip(refusal, text, message):
    assert refusal(text).startswith(f"model.json:{message}")


def test_every_truncation_is_refused(refusal):
    for end in range(1, len(TEXT), 11):
        assert refusal(TEXT[:end]).startswith("model.json:")
