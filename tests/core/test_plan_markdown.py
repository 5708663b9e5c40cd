import json
import re
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

TEXTS = ["```\n# h", "`x` `", "<img src=x> [a](b) @all", "a\r````\r**b**", "x\n~~~\n|a|\u2028y", "</details>\x1b[2J"]


def change(action, name, *fields, conditional=False):
    fields = [dict(zip(("path", "before", "after"), field, strict=True)) for field in fields]
    return {"action": action, "kind": "Kind", "name": name, "conditional": conditional, "fields": fields}


def plan(*changes, settings=()):
    actions = ("add", "modify", "replace", "remove", "import", "unknown")
    summary = {action: sum(c["action"] == action for c in changes) for action in actions}
    return {"digest": "d1", "summary": summary, "settings": list(settings), "changes": list(changes)}


MIXED = plan(
    change("modify", "Jobs", ("Timeout", 30, 60), ("Script", "one\ntwo", "one\n2")),
    change("replace", "Users", ("Key", "id", None), conditional=True),
    settings=[{"path": "Tags.team", "before": None, "after": "web"}],
)

EXPECTED = """\
### `Network`: **1 to replace**, 1 to modify, 1 setting to change

```diff
! MAY REPLACE Kind Users
-   Key: "id"
# modify Kind Jobs
-   Timeout: 30
+   Timeout: 60
    Script:
      one
-     two
+     2
# settings
+   Tags.team: "web"
```

Digest: `d1`

### `Web`: no changes

Digest: `d1`
"""


@pytest.mark.ansible("oldest", "newest")
def test_results_and_loops_in_a_playbook(probed):
    loop = {"changed": False, "results": [{"changed": False, "plan": plan()}, {"changed": False, "skipped": True}]}
    assert comments(probed, {"Network": {"changed": True, "plan": MIXED}, "Web": loop}) == [EXPECTED]


def comments(ansible, *inputs):
    """Returns what the filter makes of each input, or why it fails."""
    show = {"ansible.builtin.debug": {"msg": "{{ given | gantry.deploy.plan_markdown }}"}, "ignore_errors": True}
    return [result["msg"] for result in ansible.play([show | {"vars": {"given": given}} for given in inputs]).results]


def shape(comment):
    return [(block.type, [part.type for part in block.children or []]) for block in MarkdownIt().parse(comment)]


def test_users_text_stays_text(probed):
    def inputs(text):
        changes = [change("remove", text, (text, text, None)), change("add", text, (text, None, [text]))]
        entry = {"step": 1, "host": text, "task": text, "target": {"kind": "thing", "name": text}, "refused": text}
        return {text: plan(*changes)}, {
            "kind": "gantry.deploy plan",
            "format": 2,
            "entries": [entry | {"changes": changes}],
        }

    shown = comments(probed, *(given for text in ["plain", *TEXTS] for given in inputs(text)))
    assert "### Dangers" in shown[1]
    for at, comment in enumerate(shown):
        assert shape(comment) == shape(shown[at % 2])
        assert "\x1b" not in comment


@pytest.mark.ansible("oldest", "newest")
def test_a_plan_file_of_any_format_renders(probed):
    texts = [path.read_text() for path in sorted(Path(__file__).parent.glob("fixtures/plan-format-*.json"))]
    shown = comments(probed, *texts, *map(json.loads, texts))
    assert len(shown) == 8
    for comment in shown:
        assert re.match(r"## Plan: [23] to add", comment)
        assert re.search(
            r'values.url: "sns://\(known after apply: thing net, ID( through lower|, net.id \| lower)?\)/x"', comment
        )


def test_what_has_no_plan_is_refused(probed):
    for message in comments(probed, "text", {"Web": {"changed": False, "failed": True}}, [None]):
        assert "plan_markdown: " in message


def test_the_plan_of_a_failed_task_says_so(probed):
    (comment,) = comments(probed, {"Web": {"changed": False, "failed": True, "plan": plan()}})
    assert comment.startswith("### `Web`: **failed**\n")
