"""A plan holds every task of a run, and an apply is refused before its first."""

import hashlib
import json

import pytest

from testbed.tasks import command, needs_a_stage, write

on_both_versions = pytest.mark.ansible("oldest", "newest")


@on_both_versions
@pytest.mark.slow
def test_every_task_is_listed_and_held(site):
    def tasks(text="one", migration="touch migrated"):
        return [
            {"ansible.builtin.debug": {}},
            write(site, "note", text),
            command("Drop the old tables", migration, tags="migrate"),
            command("smoke test", when="not ansible_check_mode"),
            {"name": "folder", "ansible.builtin.file": {"path": site.folder / "kept", "state": "directory"}},
            site.thing("web"),
        ]

    (site.folder / "kept").mkdir()
    site.plan(tasks())
    listed = {task["task"]: task["status"] for task in site.planned()["other_tasks"]}
    assert listed == {
        "write note": "changes",
        "Drop the old tables": "not previewed",
        "smoke test": "not previewed",
        "folder": "unchanged",
    }
    comment = site.comment.read_text()
    assert "is not previewed, and may do anything**\n  - `localhost`: task `Drop the old tables`" in comment
    assert "Nothing is replaced or removed" not in comment
    assert str(site.folder) not in comment

    assert '"touch other", and "touch migrated" was approved' in site.refusal(tasks(migration="touch other"))
    assert 'content is "two"' in site.refusal(tasks(text="two"))
    assert "this run would skip it" in site.refusal(tasks(), "--skip-tags=migrate")
    assert "is not in the approved plan" in site.refusal([*tasks(), command("new")])
    (site.folder / "kept").rmdir()
    assert "planned as unchanged, and would now change" in site.refusal(tasks())
    assert not (site.folder / "note").exists()

    (site.folder / "kept").mkdir()
    assert (
        "did not say"
        not in site.apply([*tasks(), command("free", vars={"gantry_unplanned": True}, changed_when=False)]).said
    )
    assert (site.folder / "migrated").exists()


def test_a_rerun_finishes_though_a_handler_is_no_longer_notified(site):
    hurdle = site.folder / "hurdle"
    tasks = [site.thing("a", notify="reload"), {"meta": "flush_handlers"}, site.thing("b", options={"hurdle": hurdle})]
    handlers = [command("reload")]
    site.plan(tasks, handlers=handlers)
    hurdle.touch()
    site.apply(tasks, handlers=handlers, ok=False)
    site.apply(tasks, handlers=handlers)
    assert sorted(site.live()) == ["a", "b"]


def test_limit_applies_one_plan_host_by_host(site):
    site.ansible.hosts = dict.fromkeys(["one", "two"], site.ansible.hosts["localhost"])
    tasks = [command("each"), site.thing("{{ inventory_hostname }}", title="thing")]
    site.plan(tasks)
    for host in site.ansible.hosts:
        site.apply(tasks, "--limit", host)
    assert sorted(site.live()) == ["one", "two"]


@on_both_versions
@pytest.mark.slow
def test_a_task_may_set_right_what_a_script_has_changed(site):
    (site.folder / "note").write_text("right")
    (site.folder / "spoil.sh").write_text("echo wrong >note")
    tasks = [
        command("spoil", "sh spoil.sh"),
        write(site, "note", "right", notify="reload", register="note"),
        command("tell", "touch told", when="note is changed"),
    ]
    handlers = [command("reload", "touch reloaded")]
    site.plan(tasks, handlers=handlers)
    assert "Of those, 1 may yet change something" in site.comment.read_text()
    assert [site.other(name)["aside"] for name in ("tell", "reload")] == [True, True]
    assert "did not say" not in site.apply(tasks, handlers=handlers).said
    assert all((site.folder / name).exists() for name in ("told", "reloaded"))


@on_both_versions
@pytest.mark.slow
def test_a_file_that_an_earlier_task_writes_is_planned(site):
    (site.folder / "values.j2").write_text("version {{ version }} of {{ net.id }}")
    tasks = [
        site.thing("net", register="net"),
        {"ansible.builtin.template": {"src": "values.j2", "dest": site.folder / "values"}, "diff": False},
        site.thing("web", options={"source": site.folder / "values"}),
        site.thing("looked-up", {"file": "{{ lookup('file', 'values') }}"}),
    ]
    for version in (1, 2):
        site.plan(tasks, "-e", f"version={version}")
        assert f"version {version} of" in site.comment.read_text()
        assert "other content than was planned" in site.refusal(tasks, "-e", "version=3")
        site.apply(tasks, "-e", f"version={version}")
        assert site.live()["web"]["values"] == {"file": f"version {version} of {site.live()['net']['id']}"}
        assert site.live()["looked-up"]["values"] == site.live()["web"]["values"]


@on_both_versions
def test_edits_to_a_file_are_planned_one_upon_another(site):
    path = site.folder / "values"
    tasks = [
        write(site, "values", "image: TAG\nsize: 1\n"),
        {"ansible.builtin.replace": {"path": path, "regexp": "TAG", "replace": "web:{{ version }}"}},
        {"ansible.builtin.lineinfile": {"dest": path, "regexp": "^size", "line": "size: 2"}},
        {"ansible.builtin.blockinfile": {"path": path, "block": "café: 1", "marker": "# {mark}"}},
        site.thing("web", options={"source": path}),
    ]
    site.plan(tasks, "-e", "version=7")
    assert not path.exists()
    assert "upload" not in site.comment.read_text()
    site.apply(tasks, "-e", "version=7")
    assert site.live()["web"]["values"] == {"file": "image: web:7\nsize: 2\n# BEGIN\ncafé: 1\n# END\n"}


@on_both_versions
def test_values_known_after_apply_go_through_filters(site):
    values = {
        "list": "{{ net.id.split(',') }}",
        "first": "{{ (net.id | split(',')) | first }}",
        "last": "{{ net.id.split('A')[-1] }}",
        "encoded": "{{ net.id | b64encode }}",
        "inside": "{{ ('db://' ~ net.id) | b64encode }}",
        "hash": "{{ net.id | lower | hash('sha1') }}",
        "replaced": "id-{{ net.id | regex_replace('^.', '') }}",
        "cut": "{{ ('x' ~ net.id[-6:]) | upper }}",
    }
    tasks = [site.thing("net", register="net"), site.thing("web", values), command("tell", "echo {{ net.id | lower }}")]
    site.plan(tasks)
    site.apply(tasks)
    made = site.live()["net"]["id"]
    assert site.live()["web"]["values"]["list"] == [made]
    assert site.live()["web"]["values"]["replaced"] == f"id-{made[1:]}"


@on_both_versions
@pytest.mark.slow
def test_a_filtered_value_is_held_to_its_source(site):
    def tasks(value):
        made = [site.thing(name, register=name) for name in ("private", "public")]
        both = {"ansible.builtin.debug": {"msg": "{{ private.id | lower | hash }} {{ public.id | lower | hash }}"}}
        return [*made, both, site.thing("web", {"net": value}), command("tell", f"echo {value}")]

    approved = tasks("{{ private.id | lower | hash }}")
    site.plan(approved)
    assert "private.id | lower | hash)` comes from 1 and goes to 3, 4" in site.comment.read_text()
    for other in ("{{ public.id | lower | hash }}", "{{ private.id | hash }}"):
        assert 'Task "web"' in site.refusal([*tasks(other)[:-1], approved[-1]])
        assert 'Task "tell"' in site.refusal([*approved[:-1], tasks(other)[-1]])
    assert 'Task "web"' in site.refusal(tasks("{{ (private if ansible_check_mode else public).id | lower | hash }}"))
    site.apply(approved)
    assert (
        site.live()["web"]["values"]["net"] == hashlib.sha1(site.live()["private"]["id"].lower().encode()).hexdigest()
    )


@on_both_versions
def test_known_after_apply_serves_what_differs_on_each_run(site):
    def tasks(mark):
        values = {"at": "{{ lookup('pipe', 'echo $$')" + mark + " }}", "said": "{{ said.nothing | default('') }}"}
        return [site.thing("web", values)]

    site.plan(tasks(""))
    assert "gantry.deploy.known_after_apply" in site.refusal(tasks(""))
    marked = [
        {"name": "ask", "ansible.builtin.raw": "echo 7", "register": "said"},
        site.thing("job", {"n": "{{ said.stdout_lines[0] | gantry.deploy.known_after_apply('the answer') }}"}),
        *tasks(" | gantry.deploy.known_after_apply('the time')"),
    ]
    site.plan(marked)
    assert "(known after apply: the time)" in site.comment.read_text()
    site.apply(marked)
    assert site.live()["job"]["values"] == {"n": "7"}


@on_both_versions
@pytest.mark.slow
def test_a_staged_plan_ends_before_what_cannot_be_planned(site):
    tasks = needs_a_stage(site)
    assert "gantry_staged" in site.plan(tasks, ok=False).said
    assert "More is to come" in site.plan(tasks, "-e", "gantry_staged=true").said
    assert "More is to come" in site.apply(tasks, ok=False).said
    assert (site.live(), (site.folder / "made").exists()) == ({}, True)
    assert "More is to come" not in site.plan(tasks, "-e", "gantry_staged=true").said
    site.apply(tasks)
    assert list(site.live()) == ["web"]


def test_a_stage_that_would_get_no_further_fails_with_its_cause(site):
    staged, needs = ("-e", "gantry_staged=true"), site.thing("{{ item }}", title="web", loop="{{ said.stdout_lines }}")
    site.plan([command("ask", "echo 7", register="said", changed_when=False), needs], *staged, ok=False)
    misspelt = [site.thing("first"), site.thing("typo", options={"stat": "present"})]
    assert "gantry_staged" not in site.plan(misspelt, *staged, ok=False).said

    # No stage brings a command's result, whatever it changes first.
    assert (
        "cannot tell how often"
        in site.plan([site.thing("first"), command("ask", register="said"), needs], *staged, ok=False).said
    )

    (site.folder / "library").mkdir()
    source = "from ansible.module_utils.basic import AnsibleModule\nAnsibleModule({}).exit_json(stdout='7')"
    (site.folder / "library/ask.py").write_text(f"#!/usr/bin/python\n{source}")  # It has no check mode.
    tasks = [{"ask": {}, "register": "said"}, needs]
    said = site.plan(tasks, *staged).said
    assert "The task 'web' failed with" in said
    assert "no stage will bring that" in said
    assert "could not be planned:" in site.comment.read_text()
    assert "This stage changed nothing" in site.apply(tasks, ok=False).said


def test_a_plan_does_not_poll_for_what_is_only_planned(site):
    look = {"ansible.builtin.stat": {"path": "made"}, "register": "it", "until": "it.stat.exists", "delay": 0}
    tasks = [command("make", "touch made"), look, site.thing("web")]
    site.plan(tasks)
    assert site.apply(tasks)["web"]["changed"]


def test_a_prompt_is_asked_once(site):
    prompt = {"vars_prompt": [{"name": "version", "default": "1", "private": False}]}
    tasks = [site.thing("a", {"version": "{{ version }}"})]
    site.plan(tasks, **prompt)
    # Without a terminal, Ansible warns each time that it would have asked, and the preflight shows nothing.
    assert "Not prompting" not in site.apply(tasks, **prompt).said
    assert site.live()["a"]["values"] == {"version": "1"}


@on_both_versions
def test_a_pipeline_can_read_the_plan_and_pass_it_on(site):
    tasks = [site.thing("a")]
    site.ansible.env["ANSIBLE_SHOW_CUSTOM_STATS"] = "true"
    assert "gantry_plan" in site.plan(tasks).stdout
    plan = site.planned()
    assert (plan["changed"], plan["made"]["playbooks"], plan["summary"]["actions"]["add"]) == (True, ["play.yml"], 1)
    assert "gantry_max_age is 1ms" in site.refusal(tasks, "-e", "gantry_max_age=1ms")

    (site.folder / "artifact.json").write_text(json.dumps({"gantry_plan": plan}))
    site.ansible.play(
        tasks, "-e", "@artifact.json", "-e", "gantry_max_age=1h", vars={"gantry_approved": "{{ gantry_plan }}"}
    )
    assert site.live()["a"]["stamp"].startswith(plan["id"])
    site.plan(tasks)
    assert site.planned()["changed"] is False


@on_both_versions
def test_the_keywords_that_decide_an_outcome_are_held_as_written(site):
    forgiving = {"ignore_errors": "{{ ansible_check_mode }}"}
    included = site.folder / "included.json"
    included.write_text(json.dumps([command("inner")]))

    def tasks(ours=(), theirs=(), block=()):
        return [
            site.thing("web", **forgiving | dict(ours)),
            command("migrate", **{"retries": 1, "until": "true", "loop": [1, 2]} | dict(theirs)),
            {"block": [command("tell")], **dict(block)},
            {"ansible.builtin.include_tasks": {"file": included, "apply": forgiving}},
        ]

    site.ansible.hosts = dict.fromkeys(["one", "two"], site.ansible.hosts["localhost"])
    site.plan(tasks(), **forgiving)
    said = site.refusal(tasks(theirs={"retries": 4}, block={"ignore_errors": True}), **forgiving)
    assert 'Task "migrate" on one: its keyword retries is not as it was planned' in said
    assert 'Task "tell" on one: its keyword ignore_errors is not as it was planned' in said
    assert "its keyword failed_when is not" in site.refusal(tasks(ours={"failed_when": False}), **forgiving)
    assert site.live() == {}
    site.apply(tasks(), **forgiving)
