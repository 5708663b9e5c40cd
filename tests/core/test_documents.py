"""The values of a vaulted file are found by the parsers that Ansible itself reads it with."""

import pytest

from plugins.plugin_utils.texts import documents_in, named_texts


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("one value", []),
        ("a: [", []),
        ("# nothing", []),
        ("a: 0x1F\nb: {c: [1.50, 'x y']}", [("a", "0x1F"), ("c", "1.50"), ("c", "x y")]),
        (r'{"a": "\ud83d\ude00", "b": [1.50]}', [("a", "😀"), ("b", "1.50")]),
        ("\ufeffa: b\r\nc: |\r\n  d\r\n", [("a", "b"), ("c", "d\n")]),
        ("---\n---\na: b\n---\n- c", [("a", "b"), ("", "c")]),
        ("a: &x [b]\nc: !unsafe d\ne: *x", [("a", "b"), ("c", "d"), ("e", "b")]),
        ("a: [https://x/y?t=1]", [("a", "https://x/y?t=1")]),
        ("%YAML 1.2\n---\na: b", [("a", "b")]),
        (r'{a: "x\/y", b: x\/y}', [("a", "x/y"), ("b", r"x\/y")]),
    ],
)
def test_each_value_is_found_as_it_is_written(text, values):
    assert list(named_texts(documents_in(text))) == values
