"""Planning a whole playbook and applying that plan, with the probe's things in place of a service."""

import json
import shutil
import signal
from pathlib import Path

import pytest

from testbed.processes import tool, wait_for

on_both_versions = pytest.mark.ansible("oldest", "newest")
NOT_APPROVED = "this change is not in the approved plan"


def chain(site, url="sns://{{ net.id }}/x", **keywords):
    return [site.thing("net", register="net", **keywords), site.thing("web", {"url": url, "image": "web:2"})]


def changes(run):
    return [result["changed"] for result in run.results]


@on_both_versions
def test_one_plan_and_one_apply_from_nothing(site):
    planned = site.plan(chain(site))
    assert planned["web"]["values"]["url"] == "sns://(known after apply: thing net, ID)/x"
    assert "`(known after apply: thing net, ID)` comes from 1 and goes to 2" in site.comment.read_text()
    assert changes(site.apply(chain(site), "--check")) == [True, True]
    assert site.live() == {}

    applied = site.apply(chain(site))
    assert site.live()["web"]["values"]["url"] == f"sns://{site.live()['net']['id']}/x"
    assert "unused" not in applied.output
    (site.folder / "plan.receipt.json").unlink()
    again = site.apply(chain(site))
    assert changes(again) == [False, False]
    assert 'nothing left to change: thing net (task "net"); thing web (task "web")' in again.stderr


def test_later_tasks_see_earlier_plans_with_no_setting(site):
    tasks = [site.thing("a", title="preview", check_mode=True), site.thing("a"), site.thing("a", title="again")]
    run = site.ansible.play(tasks, "--check")
    assert changes(run) == [True, True, False]
    assert "known after apply" not in json.dumps(run.results)
    assert changes(site.ansible.play(tasks[1:], check_mode=True)) == [True, False]


def test_an_unknown_is_no_blank_cheque(site):
    site.plan(chain(site))
    message = site.refusal(chain(site, "sns://evil/x"))
    assert "values.url was planned with (known after apply: thing net, ID), which came out as" in message
    assert "values.url would become" in site.refusal(chain(site, "sns://{{ net.id }}-and-more/x"))
    assert "no task of this run has produced that value" in site.refusal(chain(site, "sns://x/x")[1:])
    assert site.live() == {}
    assert changes(site.apply(chain(site))) == [True, True]


def test_what_was_not_planned_is_refused(site):
    site.plan([site.thing("web", {"image": "web:2"})])
    message = site.refusal([site.thing("web", {"image": "web:666"})])
    assert 'values.image would become "web:666", and "web:2" was approved' in message
    assert "no entry for thing other in north" in site.refusal([site.thing("other")])
    elsewhere = site.thing("web", {"image": "web:2"}, options={"region": "south"})
    assert "only for thing web in north of account 1234" in site.refusal([elsewhere])
    assert site.live() == {}


def test_entries_are_found_by_target(site):
    site.plan([site.thing("{{ item }}", title="loop", loop=["a", "b", "c"])])
    assert "this run would skip it" in site.refusal([site.thing("{{ item }}", title="loop", loop=["c", "a"])])
    site.apply([site.thing("{{ item }}", title="renamed", loop=["c", "a", "b"])])
    assert sorted(site.live()) == ["a", "b", "c"]


def test_entries_of_one_target_are_used_in_order(site):
    first, second = (site.thing("a", {"n": n}, title=f"set {n}") for n in (1, 2))
    site.ansible.play([site.thing("a", {"n": 0})])
    site.plan([first, second])
    assert 'approved to follow the task "set 1"' in site.refusal([second])
    assert changes(site.apply([first, second])) == [True, True]


def test_each_entry_is_used_once_whatever_the_forks(site):
    job = [site.thing("job", options={"always": True})]
    site.ansible.play(job)
    site.plan(job)
    site.ansible.hosts = {f"host{n}": {"ansible_connection": "local"} for n in range(4)}
    refused = site.apply(job, "--forks=4", ok=False)["Pass the gate"]
    assert refused["msg"].count("this run has already used each entry") == 3


def test_a_finished_plan_writes_nothing_again(site):
    site.ansible.play([site.thing("web", {"count": 2}), site.thing("job")])
    tasks = [
        site.thing("web", {"count": 0}),
        site.thing("job", options={"always": True}),
        site.thing("web", {"count": 3}),
    ]
    site.plan(tasks)
    assert changes(site.apply(tasks)) == [True, True, True]
    assert changes(site.apply(tasks)) == []
    (site.folder / "plan.receipt.json").unlink()
    assert changes(site.apply(tasks)) == [False, False, False]


def test_options_count_by_what_they_mean(site):
    site.plan([site.thing("a", {"n": "3"}, options={"count": "3", "zones": "a,b", "timeout": 5})])
    assert "the option count is not as it was planned" in site.refusal(
        [site.thing("a", {"n": "3"}, options={"count": 4, "zones": "a,b"})]
    )
    retyped = {"count": 3, "zones": ["b", "a"], "timeout": "1h", "region": "north"}
    assert changes(site.apply([site.thing("a", {"n": "3"}, options=retyped)])) == [True]


def test_a_rescue_may_undo_the_plan_and_do_nothing_else(site):
    def deploy(*rescue):
        smoke_test = {"ansible.builtin.fail": {}, "when": "not ansible_check_mode"}
        return [{"block": [site.thing("web", {"image": "web:2"}), smoke_test], "rescue": list(rescue)}]

    back = site.thing("web", {"image": "web:1"}, options={"restores": 1})
    site.ansible.play([site.thing("web", {"image": "web:1"})])
    site.plan(deploy(back))
    assert NOT_APPROVED in site.apply(deploy(site.thing("web", {"image": "web:3"})), ok=False).results[-1]["msg"]
    site.apply(deploy(back))
    assert site.live()["web"]["values"] == {"image": "web:1"}
    assert "it is at write 3, and the plan is for write 1" in site.refusal([site.thing("web", {"image": "web:2"})])


def test_a_retry_may_use_its_own_entry_again(site):
    hurdle = site.ansible.folder / "hurdle"
    tasks = [site.thing("a", options={"hurdle": hurdle}, register="a", until="a is success", retries=2, delay=0)]
    site.plan(tasks)
    hurdle.touch()
    assert site.apply(tasks)["a"]["attempts"] == 2


@on_both_versions
@pytest.mark.slow
def test_async_ssh_delegation_and_includes(site, ssh_target):
    site.ansible.hosts["far"] = ssh_target.variables | {"ansible_python_interpreter": tool("python")}
    included = site.ansible.folder / "included.json"
    web = site.thing("web-{{ inventory_hostname }}", {"net": "{{ net.id }}"}, title="web", poll=0, **{"async": 60})
    included.write_text(json.dumps([web | {"register": "job"}], default=str))
    done = {"register": "done", "until": "done.finished", "retries": 100, "delay": 0, "when": "not ansible_check_mode"}
    tasks = [
        site.thing("net-{{ inventory_hostname }}", title="net", register="net", poll=1, **{"async": 60}),
        {"ansible.builtin.include_tasks": included},
        {"ansible.builtin.async_status": {"jid": "{{ job.ansible_job_id }}"}, **done},
        site.thing("shared", delegate_to="far", run_once=True),
    ]
    site.plan(tasks)
    assert site.live() == {}
    assert "unused" not in site.apply(tasks).output
    for host in site.ansible.hosts:
        assert site.live()[f"web-{host}"]["values"] == {"net": site.live()[f"net-{host}"]["id"]}
    assert NOT_APPROVED in site.refusal([site.thing("other", poll=0, run_once=True, **{"async": 60})])


@pytest.mark.slow
def test_a_file_that_is_no_whole_plan_approves_nothing(site):
    site.plan([site.thing("a", {"n": "reviewed"})])
    whole = site.file.read_text()
    contents = {
        "missing": (None, "cannot be read"),
        "empty": ("", "is empty or not JSON"),
        "cut": (whole[:-40], "is empty or not JSON"),
        "list": ("[]", "is not a file that a plan run wrote"),
        "digests": ('{"approved": {}}', "is not a file that a plan run wrote"),
        "newer": (whole.replace('"format": 3', '"format": 4'), "has format 4, and this version"),
        "edited": (whole.replace("reviewed", "harmless"), "was edited or damaged"),
    }
    tasks = [{"ansible.builtin.file": {"path": site.store / "other", "state": "touch"}}, site.thing("a")]
    for content, reason in contents.values():
        site.file.write_text(content) if content is not None else site.file.unlink()
        assert reason in site.refusal(tasks)
    site.ansible.env["GANTRY_APPROVED"] = ""
    assert "is set but empty" in site.ansible.play(tasks, ok=False).said
    assert site.live() == {}


def test_a_plan_survives_what_tools_do_to_json(site):
    tasks = [site.thing("a", {"text": "é😀\n", "number": 1.5})]
    site.plan(tasks)
    respelled = json.dumps(json.loads(site.file.read_text()), indent=4, sort_keys=True, ensure_ascii=False)
    site.file.write_bytes(respelled.replace("\n", "\r\n").encode("utf-16"))
    assert changes(site.apply(tasks)) == [True]


def test_a_plan_of_format_1_must_be_made_again(site):
    """The fixtures stand for the plans that users hold. Never write one anew: add another."""
    shutil.copy(Path(__file__).parent / "fixtures/plan-format-1.json", site.file)
    assert "plan again" in site.refusal(chain(site))


def test_a_plan_of_format_2_can_be_applied(site):
    shutil.copy(Path(__file__).parent / "fixtures/plan-format-2.json", site.file)
    tasks = [*chain(site), site.thing("db", options={"password": "fixture-password"})]
    assert changes(site.apply(tasks)) == [True, True, True]


def mixed(site):
    """The tasks of the fixtures that hold another collection's task and a filtered value."""
    read = {"name": "read", "ansible.builtin.command": "true", "check_mode": False, "environment": {"KUBECONFIG": "/k"}}
    return [read, *chain(site, "sns://{{ net.id | lower }}/x")]


@pytest.mark.parametrize("fixture", ["plan-format-2-mixed.json", "plan-format-3.json"])
def test_a_stored_plan_with_a_filter_and_a_command_can_be_applied(site, fixture):
    shutil.copy(Path(__file__).parent / "fixtures" / fixture, site.file)
    assert changes(site.apply(mixed(site))) == [True, True, True]


def test_a_denied_task_is_shown_and_none_of_the_plan_applies(site):
    tasks = [site.thing("a"), site.thing("b", options={"deny": ["add"]}, ignore_errors=True)]
    assert "this plan cannot be applied" in site.plan(tasks, ok=False).said
    assert "**None of this plan can be applied:** `b` was refused." in site.comment.read_text()
    assert "holds the task 'b', which was refused" in site.refusal(tasks[:1])


@on_both_versions
@pytest.mark.slow
def test_a_plan_run_replaces_the_old_plan_however_it_ends(site):
    a, b, fail = site.thing("a"), site.thing("b"), {"ansible.builtin.fail": {}}
    for dying in ([a, fail], [fail, a]):
        site.plan([a])
        site.plan(dying, ok=False)
        assert "failed or did not finish" in site.refusal([a])
    site.plan([a])
    site.plan([b])
    assert "no entry for thing a" in site.refusal([a])


def test_a_killed_plan_run_leaves_no_whole_plan(site):
    site.plan([site.thing("a")])
    until = site.ansible.folder / "until"
    tasks = [site.thing("a"), {"gantry.deploy.helm": {"do": "wait", "until": until}}]
    play = site.ansible.write_play(tasks, vars={"gantry_plan_out": "plan.json"})
    process = site.ansible.start("ansible-playbook", play, "--check")
    wait_for(until.with_name("pid").exists, "the second task")
    process.send_signal(signal.SIGKILL)
    until.touch()
    site.ansible.finish(process, ok=False)
    assert "has not finished" in site.comment.read_text()
    assert "failed or did not finish" in site.refusal(tasks[:1])


def test_a_plan_run_changes_nothing(site):
    assert "check_mode: false" in site.plan([site.thing("a", check_mode=False)], ok=False)["a"]["msg"]
    site.ansible.env["GANTRY_PLAN_OUT"] = "plan.json"
    assert "Add --check" in site.ansible.play([site.thing("a")], ok=False).said
    assert site.live() == {}


@pytest.mark.slow
def test_secrets_are_in_neither_file_and_still_count(site):
    def tasks(password="MARKER-password", hidden="MARKER-hidden"):
        return [
            site.thing("net", register="net"),
            site.thing("db", {"url": f"db://u:{password}@{{{{ net.id }}}}"}, options={"password": password}),
            site.thing("quiet", {"key": hidden}, no_log=True),
        ]

    site.plan(tasks())
    assert "MARKER" not in site.published()
    assert NOT_APPROVED in site.refusal(tasks(password="MARKER-passw0rd"))
    assert "MARKER" not in site.refusal(tasks(hidden="MARKER-other"))
    assert changes(site.apply(tasks())) == [True, True, True]


def test_a_far_task_gets_an_old_prediction_that_it_looks_for(site, ssh_target):
    site.ansible.hosts = {"far": ssh_target.variables}
    tasks = [
        site.thing("net", {"size": 1}, register="net"),
        site.thing("{{ item }}", loop=list("abcdefghijklmnopq")),
        site.thing("net", {"size": 2}, title="grow"),
        site.thing("web", {"net": "{{ net.id }}"}),
    ]
    site.plan(tasks)
    *_, grown, web = site.planned()["entries"]
    assert grown["changes"][0]["fields"] == [{"path": "values.size", "before": 1, "after": 2}]
    assert [source["step"] for source in web["sources"]] == [site.planned()["entries"][0]["step"]]


def test_a_task_that_failed_is_not_counted_as_unchanged(site):
    site.ansible.play([site.thing("same"), site.thing("judged")])
    failing = {"ignore_errors": True, "failed_when": True}
    folder = {"name": "folder", "ansible.builtin.file": {"path": site.store, "state": "directory"}}
    site.plan([site.thing("same"), site.thing("judged", **failing), folder | failing])
    comment = site.comment.read_text()
    assert "Nothing to change in 1 other task. **2 tasks failed.**" in comment
    assert "`localhost`, account `1234`: task `judged`" in comment
