import pytest
from ansible.errors import AnsibleFilterError
from markdown_it import MarkdownIt

from plugins.filter import plan_markdown as plugin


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


@pytest.mark.parametrize("ansible", ["main", "oldest"], indirect=True)
def test_results_and_loops_in_a_playbook(ansible):
    loop = {"changed": False, "results": [{"changed": False, "plan": plan()}, {"changed": False, "skipped": True}]}
    task = {"name": "show", "ansible.builtin.debug": {"msg": "{{ plans | gantry.deploy.plan_markdown }}"}}
    run = ansible.play([task], vars={"plans": {"Network": {"changed": True, "plan": MIXED}, "Web": loop}})
    assert run["show"]["msg"] == EXPECTED


@pytest.mark.parametrize(
    "text", ["```\n# h", "`x` `", "<img src=x> [a](b) @all", "a\r````\r**b**", "x\n~~~\n|a|\u2028y"]
)
def test_users_text_stays_text(text):
    comment = plugin.plan_markdown({text: plan(change("add", text, (text, text, [text])))})
    blocks = MarkdownIt().parse(comment)
    assert [block.type for block in blocks if block.nesting >= 0] == [
        *("heading_open", "inline", "fence", "paragraph_open", "inline")
    ]
    assert [(part.type, part.content) for part in blocks[1].children[1:]] == [("text", ": 1 to add")]


def test_a_long_comment_keeps_the_dangerous_changes():
    large = plan(*(change("add", f"Queue{n}", ("Name", None, "x" * 99)) for n in range(500)), change("remove", "Data"))
    assert "Queue499" in plugin.plan_markdown(large, limit=20000)
    comment = plugin.plan_markdown(large, limit=500)
    assert len(comment) <= 500
    assert "- REMOVE Kind Data" in comment
    assert "more changes are left out" in comment


@pytest.mark.parametrize("value", ["text", {"Web": {"changed": False, "failed": True}}, [None]])
def test_what_has_no_plan_is_refused(value):
    with pytest.raises(AnsibleFilterError, match="plan"):
        plugin.plan_markdown(value)
