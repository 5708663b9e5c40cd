"""gantry_atomic and gantry.deploy.undo, on the probe's things. Each service tests the undo of its own resources."""

import json
import os
import signal

import pytest

from core.running import applying, waiting
from testbed.processes import tool, wait_for
from testbed.tasks import command, shell, write

ATOMIC = ("-e", "gantry_atomic=true")
SMOKE_TEST = command("smoke test", "false", changed_when=False)
on_all_versions = pytest.mark.ansible("oldest", "main", "newest")


def seed(site, **things):
    for name, values in things.items():
        (site.store / f"north-{name}").write_text(json.dumps({"id": name, "values": values, "writes": 1}))


def values(site):
    return {name: thing["values"] for name, thing in site.live().items()}


def statuses(site):
    return {entry["task"]: entry["status"] for entry in site.ansible.receipt()["entries"]}


@on_all_versions
def test_a_failed_atomic_apply_goes_back_in_reverse_across_hosts_and_plays(site, ssh_target):
    site.ansible.hosts["far"] = ssh_target.variables | {"ansible_python_interpreter": tool("python")}
    seed(site, a={"v": 1}, b={"v": 1})
    title = "{{ '{{ 6 * 7 }}' }} a"
    first = [site.thing("a", {"v": 2}, title=title, tags="t"), site.thing("b", {"v": 2}, delegate_to="far", tags="t")]
    second = [site.thing("a", {"v": 3}, title="a again"), site.thing("new"), command("migrate"), SMOKE_TEST]
    plays = [{"hosts": "localhost", "tasks": first}, {"hosts": "far", "tasks": second, "tags": "t"}]
    playbook = site.folder / "site.yml"
    playbook.write_text(json.dumps([{"gather_facts": False, **play} for play in plays], default=str))
    site.plan(playbook, *ATOMIC, "-t", "t")
    assert "**Atomic:**" in site.comment.read_text()
    assert "is of another collection, and has no undo**\n  - `far`: task `migrate`\n" in site.comment.read_text()

    site.ansible.env["RECORDED_STATS"] = str(site.folder / "stats.json")
    run = site.apply(playbook, "-t", "t", ok=False)
    assert values(site) == {"a": {"v": 1}, "b": {"v": 1}}
    assert [(result["_task"], result["_host"]) for result in run.results if result["_task"].startswith("Undo")] == [
        ("Undo: new", "far"),
        ("Undo: a again", "far"),
        ("Undo: b", "far"),
        ("Undo: {{ 6 * 7 }} a", "localhost"),
    ]
    assert 'Task "migrate" on far: What a command or another collection\'s task does cannot be taken back' in run.said
    receipt = site.ansible.receipt()
    assert [(run["action"], run["outcome"]) for run in receipt["runs"]] == [("apply", "failed"), ("undo", "succeeded")]
    assert list(statuses(site).values()) == [*["undone"] * 4, "applied", "failed"]
    assert json.loads((site.folder / "stats.json").read_text())["gantry_receipt"]["state"] == "undone"
    assert "it is spent" in site.refusal(playbook, "-t", "t")


@pytest.mark.slow
def test_an_undo_connects_as_its_task_did_and_waits_for_a_job(site, ssh_target):
    site.ansible.hosts = {"far": {"ansible_python_interpreter": tool("python")}}
    seed(site, a={"v": 1}, b={"v": 1})
    sudo = site.folder / "sudo"
    sudo.write_text('#!/bin/sh\necho >>"$0.log"\nwhile [ "${1#/}" = "$1" ]; do shift; done\nexec "$@"\n')
    sudo.chmod(0o755)
    become = {"become": True, "become_user": "other", "become_exe": sudo, "vars": ssh_target.variables}
    job = site.thing("b", {"v": 2}, options={"until": site.folder / "go"}, poll=0, vars=ssh_target.variables)
    release = shell("release", f"(sleep 3; touch {site.folder}/go) >/dev/null 2>&1 &", delegate_to="localhost")
    tasks = [
        site.thing("a", {"v": 2}, **become),
        job | {"async": 60},
        release,
        SMOKE_TEST | {"delegate_to": "localhost"},
    ]
    site.ansible.env["ANSIBLE_PIPELINING"] = "true"
    site.plan(tasks, *ATOMIC)
    run = site.apply(tasks, "-vvv", ok=False)
    assert {name: (thing["values"], thing["writes"]) for name, thing in site.live().items()} == dict.fromkeys(
        "ab", ({"v": 1}, 3)
    )
    assert str(sudo) in run.stdout.partition("TASK [Undo: a]")[2]


def test_a_failure_that_a_rescue_has_handled_undoes_nothing(site):
    tasks = [site.thing("a", {"v": 2}), {"block": [SMOKE_TEST], "rescue": [command("tell")]}]
    site.plan(tasks, *ATOMIC)
    site.apply(tasks)
    assert values(site) == {"a": {"v": 2}}
    assert site.ansible.receipt()["state"] == "applied"


@pytest.mark.ansible("oldest", "newest")
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM"])
def test_an_interrupted_atomic_apply_goes_back(site, name):
    seed(site, a={"v": 1})
    with applying(site, [site.thing("a", {"v": 2}), waiting(site, "b")], *ATOMIC) as (process, _):
        process.send_signal(getattr(signal, name))
        site.ansible.finish(process, ok=False)
    assert values(site) == {"a": {"v": 1}}
    assert [run["outcome"] for run in site.ansible.receipt()["runs"]] == ["interrupted", "succeeded"]


def test_an_error_that_ends_ansible_itself_goes_back_too(site):
    seed(site, a={"v": 1})
    (site.folder / "more.yml").write_text("- ansible.builtin.ping:\n")
    breaks = shell("break", "eval \"echo '- [' $(printf '\\76') more.yml\"")
    tasks = [site.thing("a", {"v": 2}), breaks, {"ansible.builtin.include_tasks": "more.yml"}]
    site.plan(tasks, *ATOMIC)
    site.apply(tasks, ok=False)
    assert values(site) == {"a": {"v": 1}}


@on_all_versions
def test_a_later_undo_can_be_checked_leaves_a_hotfix_and_finishes_on_a_rerun(site):
    seed(site, a={"v": 1}, b={"v": 1}, c={"v": 1})
    hurdle = site.folder / "hurdle"
    restart = site.thing("c", {"v": 2}, options={"hurdle": hurdle})
    tasks = [site.thing("a", {"v": 2}, notify="c"), site.thing("b", {"v": 2}), shell("migrate", "echo >>log")]
    site.plan(tasks, handlers=[restart])
    site.apply(tasks, handlers=[restart])
    (site.store / "north-b").write_text(json.dumps({"id": "b", "values": {"v": "hotfix"}, "writes": 9}))

    applied = (values(site), site.ansible.receipt())
    run = site.ansible.undo(tasks, "--check", handlers=[restart], ok=False)
    assert "An undo would take back 2 tasks" in run.said
    assert run["Undo: a"]["plan"]["changes"][0]["fields"] == [{"path": "values.v", "before": 2, "after": 1}]
    assert (values(site), site.ansible.receipt()) == applied

    hurdle.touch()
    said = site.ansible.undo(tasks, handlers=[restart], ok=False).said
    assert 'Task "c": stumbled' in said
    assert "thing b was not taken back: somebody else has written to it since" in said
    assert values(site) == {"a": {"v": 1}, "b": {"v": "hotfix"}, "c": {"v": 2}}
    assert site.ansible.receipt()["state"] == "partly undone"

    run = site.ansible.undo(tasks, handlers=[restart], ok=False)
    assert [result["_task"] for result in run.results if result["changed"]] == ["Undo: c"]
    assert values(site) == {"a": {"v": 1}, "b": {"v": "hotfix"}, "c": {"v": 1}}
    assert (site.folder / "log").read_text() == "\n"
    assert "### Not restored" in (site.folder / "plan.receipt.md").read_text()


def test_an_apply_that_was_killed_has_a_receipt_and_can_be_undone(site):
    seed(site, a={"v": 1})
    tasks = [site.thing("a", {"v": 2}), waiting(site, "b"), site.thing("c")]
    with applying(site, tasks) as (process, _):
        os.killpg(process.pid, signal.SIGKILL)
        wait_for(lambda: site.ansible.receipt()["runs"][0]["outcome"] == "interrupted", "the receipt")
    assert statuses(site) == {"a": "applied", "b": "failed", "c": "left alone"}
    assert "No apply of this plan" not in site.ansible.undo(tasks).said
    assert values(site) == {"a": {"v": 1}}


def test_an_undo_waits_for_the_apply_of_its_plan_and_says_so(site):
    tasks = [waiting(site, "a")]
    with applying(site, tasks) as (process, _):
        undo = site.ansible.start("ansible-playbook", "gantry.deploy.undo", "play.yml")
        assert undo.stderr.readline() == "Waiting for another apply or undo of this plan to end.\n"
    site.ansible.finish(process)
    site.ansible.finish(undo)
    assert (values(site), site.ansible.receipt()["state"]) == ({}, "undone")


def test_a_write_whose_end_nobody_saw_is_undone_after_a_rerun_too(site):
    seed(site, a={"v": 1})
    tasks = [waiting(site, "a")]
    with applying(site, tasks) as (process, module):
        os.kill(module, signal.SIGKILL)
        site.ansible.finish(process, ok=False)
    stamp = f"{site.planned()['id']}-1"
    (site.store / "north-a").write_text(json.dumps({"id": "a", "values": {}, "writes": 2, "stamp": stamp}))
    site.apply(tasks)
    assert statuses(site) == {"a": "applied"}
    site.ansible.undo(tasks)
    assert values(site) == {"a": {"v": 1}}


def test_an_undo_finds_a_task_whose_condition_the_apply_has_made_false(site):
    tasks = [
        {"ansible.builtin.stat": {"path": site.store / "north-a"}, "register": "found"},
        site.thing("a", when="not found.stat.exists"),
        {"ansible.builtin.fail": {}, "when": "found.stat.exists"},
    ]
    site.plan(tasks)
    site.apply(tasks)
    site.ansible.undo(tasks)
    assert values(site) == {}


def test_only_the_run_itself_remembers_an_earlier_secret(site):
    old = {"id": "a", "values": {}, "writes": 1, "password": "the-old-Passw0rd"}
    (site.store / "north-a").write_text(json.dumps(old))
    rotate = site.thing("a", options={"password": "the-new-Passw0rd"})
    site.plan([rotate, SMOKE_TEST], *ATOMIC)
    assert "Only an undo within the apply can restore**: `thing`" in site.comment.read_text()
    site.apply([rotate, SMOKE_TEST], ok=False)
    assert site.live()["a"]["password"] == old["password"]

    site.plan([rotate])
    site.apply([rotate])
    assert "Passw0rd" not in "".join(path.read_text() for path in site.folder.glob("plan.*"))
    assert "Thing a had a password" in site.ansible.undo([rotate], ok=False).said
    assert site.live()["a"]["password"] == "the-new-Passw0rd"


def test_an_undo_needs_the_receipt_and_an_apply_cannot_make_a_plan_atomic(site):
    tasks = [write(site, "file", "text")]
    site.plan(tasks)
    assert "There is no receipt of this plan" in site.ansible.undo(tasks, ok=False).said
    assert "Give it to the plan run" in site.refusal(tasks, *ATOMIC)
    assert site.ansible.receipt()["runs"][0]["outcome"] == "refused"
    assert "No apply of this plan has changed anything" in site.ansible.undo(tasks).said
    site.apply(tasks)


def test_an_undo_refuses_tags_that_its_plan_did_not_have(site):
    tasks, chosen = [site.thing("a", tags=["app", "infra"])], ("--tags", "app")
    site.plan(tasks, *chosen)
    site.apply(tasks, *chosen)
    assert "cannot heed --skip-tags=infra" in site.ansible.undo(tasks, "--skip-tags", "infra", ok=False).said
    assert (list(values(site)), site.ansible.receipt()["state"]) == (["a"], "applied")
    site.ansible.undo(tasks, *chosen)
    assert values(site) == {}


def test_a_failure_that_a_rerun_has_got_past_is_no_longer_one(site):
    always_fails = command("optional", "false", changed_when=False, ignore_errors=True)
    tasks = [site.thing("a", title="deploy"), always_fails, command("smoke test", "test -e well", changed_when=False)]
    site.plan(tasks)
    site.apply(tasks, ok=False)
    failed = statuses(site)
    (site.folder / "well").touch()
    site.apply(tasks)
    assert (failed["smoke test"], statuses(site)) == ("failed", failed | {"smoke test": "left alone"})


def test_a_refused_apply_of_the_next_plan_leaves_the_last_one_undoable(site):
    tasks = [site.thing("a")]
    site.plan(tasks)
    site.apply(tasks)
    applied = site.file.read_text()
    site.plan([site.thing("b")])
    site.refusal([site.thing("c")])
    site.file.write_text(applied)
    site.ansible.undo(tasks)
    assert (values(site), site.ansible.receipt()["state"]) == ({}, "undone")


def test_a_rescue_may_restore_what_the_plan_found_from_a_value_that_no_plan_can_tell(site):
    seed(site, a={"v": "1"})
    back = site.thing("a", "{{ old.stdout | from_json }}", title="back")
    old = command("read", """echo '{"v": "1"}'""", register="old", changed_when=False)
    tasks = [old, {"block": [site.thing("a", {"v": "2"}), SMOKE_TEST], "rescue": [back, {"ansible.builtin.fail": {}}]}]
    site.plan(tasks, *ATOMIC)
    run = site.apply(tasks, ok=False)
    assert (run["back"]["changed"], run["Undo: a"]["changed"]) == (True, False)
    assert (site.live()["a"]["values"], site.live()["a"]["writes"]) == ({"v": "1"}, 3)
