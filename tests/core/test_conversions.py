"""moduleutil converts as ansible-core's own validator does, given the same inputs."""

import json
import subprocess

import pytest
from ansible.module_utils.common.arg_spec import ArgumentSpecValidator

SPEC = {
    **{kind: {"type": kind} for kind in ("str", "int", "float", "bool", "path", "json", "list", "dict")},
    "choice": {"type": "str", "choices": ["yes", "no", "1", "auto"]},
    "strings": {"type": "list", "elements": "str"},
    "ints": {"type": "list", "elements": "int"},
}

INPUTS = [
    *(None, True, False, 0, 1, 2, -7, 1.0, 0.0, 1.5, 1e3, 2**63 - 1, 9007199254740993),
    *("", " ", "3", " 3 ", "+3", "-0", "007", "3.0", "3.5", "1e3", "1_000", ".5", "0x10", "3/4", "1.10", "2010-09-09"),
    *("yes", "No", " ON ", "off", "t", "F", "y", "n", "true", "False", "1", "0", "1.0", "maybe", "auto", "None"),
    *(
        "a,b",
        "a, b",
        "1,2",
        ",",
        "é",
        "~",
        "~/x",
        "~root/x",
        "~nobody-here/x",
        "a/~",
        "$HOME/x",
        "${HOME}x",
        "$UNSET/x",
    ),
    *("a=1", "a=1 b=2", "a=1,b=2", "a='x y' b=\"z,\"", r"a=x\ y", "a=b=c", "a=", "=b", "a=1 b", "a='unclosed b=2"),
    *('{"a": 1, "b": [true, null]}', '{"big": 9007199254740993}', "{}", "{oops", '{"a": 1} x', ' {"a": 1} ', "[1, 2]"),
    *("{'a': True, 'b': None, 'c': ['x', 1.5],}", r"""{'it\'s': "True, \"x\"\n", 'é': '\d\u00e9'}"""),
    *([], ["a", 1, True], ["1", 2.0], [[1]], [None], {}, {"a": {"b": [1]}}),
]


def differs_on_purpose(option, value):
    """Ansible writes a list or mapping that should be text in Python's spelling. We refuse it."""
    if option in ("str", "path"):
        return isinstance(value, list | dict)
    return option == "strings" and value == [[1]]


@pytest.mark.filterwarnings("ignore:invalid escape sequence")
@pytest.mark.parametrize("option", SPEC)
def test_agrees_with_ansible(probe, option, monkeypatch):
    monkeypatch.setenv("HOME", "/home/someone")
    cases = [{option: value} for value in INPUTS]
    args = json.dumps({"each": cases})
    done = subprocess.run([probe, "-"], input=args, env={"HOME": "/home/someone"}, capture_output=True, text=True)

    def comparable(value):
        if option == "json" and value is not None and value[:1] in ("[", "{") and value not in map(str.strip, texts):
            return json.loads(value)  # The spacing of JSON that was written for the user is free.
        return float(value) if option == "float" and value is not None else value

    texts = [value for value in INPUTS if isinstance(value, str)]
    disagreements = []
    for case, ours in zip(cases, json.loads(done.stdout)["each"], strict=True):
        theirs = ArgumentSpecValidator(SPEC).validate(case)
        refused = theirs.error_messages or differs_on_purpose(option, case[option])
        if case[option] is None:
            refused = False  # Null means omitted, even where Ansible checks it against the choices.
        expected = "refused" if refused else comparable(theirs.validated_parameters[option])
        actual = "refused" if ours is None else comparable(ours[option])
        if actual != expected:
            disagreements.append((case[option], expected, actual))
    assert disagreements == []
