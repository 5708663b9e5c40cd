"""plan.md, the plan of a whole playbook as a reviewer reads it."""

import random

import pytest
from markdown_it import MarkdownIt

from plugins.plugin_utils.line_diff import _marked, line_diff
from plugins.plugin_utils.markdown import COMMENT_LIMIT, MARKS
from plugins.plugin_utils.plan_comment import plan_comment


def change(action, name, *fields):
    fields = [dict(zip(("path", "before", "after"), field, strict=True)) for field in fields]
    return {"action": action, "kind": "Kind", "name": name, "conditional": False, "fields": fields}


def entry(name, *changes, step=1, **more):
    summary = {action: sum(c["action"] == action for c in changes) for action in MARKS}
    target = {"cluster": "https://cluster", "namespace": "shop", "kind": "release", "name": name}
    label = {"step": step, "host": "localhost", "task": name, "target": target, "digest": name}
    return label | {"summary": summary, "changes": changes, "settings": {"fields": []}} | more


def comment(*entries):
    return plan_comment(entries, 0, [], complete=True)


def test_dangers_and_images_are_in_view_and_the_bulk_is_folded():
    label = ("metadata.labels.chart", "web-1", "web-2")
    bulk = [change("modify", f"map{n}", label, ("data.x", n, -n - 1)) for n in range(200)]
    image = change("modify", "web", ("containers[web].image", "web:1", "web:2"))
    in_view, _, folded = comment(entry("web", *bulk, image, change("remove", "data"))).partition("<details>")
    assert in_view.index("**remove** `Kind data`") < in_view.index("### 1.")
    assert '+   containers[web].image: "web:2"' in in_view
    assert "cluster `https://cluster`, namespace `shop`" in in_view
    assert len(in_view.splitlines()) < 70
    assert "map199" in folded


def test_a_label_on_every_new_object_does_not_crowd_out_the_image():
    bulk = [change("add", f"map{n}", ("metadata.labels.chart", None, "web-1")) for n in range(200)]
    image = change("add", "web", ("containers[web].image", None, "web:1"))
    in_view = comment(entry("web", *bulk, image)).partition("<details>")[0]
    assert ("web:1" in in_view, "labels.chart" in in_view) == (True, False)


@pytest.mark.parametrize(("tasks", "changes"), [(1, 20000), (40, 500), (3000, 1)])
def test_any_plan_fits_a_comment_and_keeps_its_danger(tasks, changes):
    added = [change("add", f"map{n}", ("data.x", None, "x" * 300)) for n in range(changes)]
    entries = [entry(f"task{n}", *added, step=n + 1) for n in range(tasks)]
    text = comment(*entries, entry("last", change("replace", "database"), step=tasks + 1))
    assert len(text) <= COMMENT_LIMIT
    assert "**replace** `Kind database` in release `last`" in text


@pytest.mark.parametrize(
    "text", ["```\n# h", "`x` `", "<img src=x> [a](b) @all", "a\r````\r**b**", "</details>\x1b[2J"]
)
def test_users_text_stays_text(text):
    def shape(name):
        changes = [change("remove", name, (name, name, None)), change("add", name, (name, None, [name]))]
        blocks = MarkdownIt().parse(comment(entry(name, *changes, refused=name)))
        return [(block.type, [part.type for part in block.children or []]) for block in blocks]

    assert shape(text) == shape("plain")
    assert "\x1b" not in comment(entry(text, change("add", text, (text, None, text))))


def test_a_line_diff_loses_no_line():
    draw = random.Random(1)
    for _ in range(300):
        before, after = ([str(draw.randrange(12)) for _ in range(draw.randrange(30))] for _ in range(2))
        lines = list(_marked(before, after))
        assert [line for mark, line in lines if mark != "+"] == before
        assert [line for mark, line in lines if mark != "-"] == after


def test_a_line_diff_shows_only_what_is_near_a_change():
    before = [str(n) for n in range(1000)]
    shown = line_diff(before, [*before[:500], "new", *before[501:]])
    assert [f"{mark}{line}" for mark, line in shown] == [" 497", " 498", " 499", "-500", "+new", " 501", " 502", " 503"]
