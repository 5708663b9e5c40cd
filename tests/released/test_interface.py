"""All that a release offered is still there. Each JSON file beside this one is a release, and is never edited."""

import json
from pathlib import Path

import pytest

from released.interface import interface
from testbed.processes import ROOT

# Changes that users gain by. The changelog has each.
INTENDED = {
    "option ecs_deployment.wait_timeout had the default 15m, and has None",
    "module k8s had the binary helm, and has k8s",
    "module k8s_info had the binary helm, and has k8s",
}


def breaks(released, current):
    for name, was in released.items():
        if name not in current:
            yield f"{name} is gone"
            continue
        now = current[name]
        if now.get("required") and not was.get("required"):
            yield f"{name} has become required"
        if "choices" in now and "choices" not in was:
            yield f"{name} no longer takes any value"
        for trait, value in was.items():
            if not _still_holds(trait, value, now):
                yield f"{name} had the {trait} {value}, and has {now.get(trait)}"


def _still_holds(trait, value, now):
    if trait == "required" or (trait in ("type", "elements") and "raw" in (now["type"], now.get(trait))):
        return True
    if trait in ("aliases", "choices", "env"):
        return set(value) <= set(now.get(trait, value if trait == "choices" else []))
    return now.get(trait) == value


@pytest.mark.parametrize("release", sorted(Path(__file__).parent.glob("*.json")), ids=lambda path: path.stem)
def test_nothing_released_has_gone(release):
    assert set(breaks(json.loads(release.read_text()), interface(ROOT))) - INTENDED == set()


@pytest.mark.parametrize(
    "edit",
    [{"type": "int"}, {"default": "b"}, {"aliases": []}, {"choices": ["a"]}, {"env": []}, {"required": True}, None],
)
def test_each_kind_of_break_is_noticed(edit):
    was = {"type": "str", "default": "a", "aliases": ["x"], "choices": ["a", "b"], "env": ["X"]}
    assert len(list(breaks({"option": was}, {"option": was | edit} if edit else {}))) == 1
