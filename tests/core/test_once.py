"""One approval is used once, and exit 0 means that all of it has happened."""

import json

import pytest

from testbed.tasks import command, shell, write

RESTART = shell("restart", "echo restart >>log")
on_all_versions = pytest.mark.ansible("oldest", "main", "newest")


def log(site):
    path = site.folder / "log"
    return path.read_text().split() if path.exists() else []


def fails_once(site):
    (site.folder / "hurdle").touch()
    return site.thing("last", options={"hurdle": site.folder / "hurdle"})


def test_a_second_apply_runs_nothing_and_fails_only_if_production_has_moved(site):
    tasks = [shell("migrate", "echo migrate >>log"), site.thing("a", {"v": 2}, notify="restart")]
    site.plan(tasks, handlers=[RESTART])
    site.apply(tasks, handlers=[RESTART])
    run = site.apply(tasks, handlers=[RESTART])
    assert (run.results, log(site)) == ([], ["migrate", "restart"])
    (site.store / "north-a").write_text(json.dumps({"id": "other", "values": {"v": 3}, "writes": 9}))
    assert "has been applied, and production or the playbook has moved" in site.refusal(tasks, handlers=[RESTART])
    assert [run["outcome"] for run in site.ansible.receipt()["runs"]] == ["succeeded", "succeeded", "refused"]


def test_a_second_apply_succeeds_where_the_first_has_turned_the_conditions(site):
    tasks = [
        {"ansible.builtin.stat": {"path": site.store / "north-a"}, "register": "found"},
        {"ansible.builtin.assert": {"that": "not found.stat.exists"}},
        site.thing("a", {"v": 1}, title="install", when="not found.stat.exists"),
        site.thing("a", {"v": 2}, title="upgrade", when="found.stat.exists"),
    ]
    site.plan(tasks)
    site.apply(tasks)
    assert "Nothing runs again" in site.apply(tasks).said
    assert site.live()["a"]["values"] == {"v": 1}


@on_all_versions
def test_a_rerun_repeats_no_command_and_gives_later_tasks_its_output(site):
    build = shell("build", "echo build >>log; echo tag-of-$$", register="built", changed_when="'tag' in built.stdout")
    items = shell("seed", "test {{ item }} = a -o ! -e blocked && echo {{ item }} >>log", loop=["a", "b"])
    tasks = [build, items, site.thing("web", {"tag": "{{ built.stdout }}"}), fails_once(site)]
    (site.folder / "blocked").touch()
    site.plan(tasks)
    tag = site.apply(tasks, ok=False)["build"]["stdout"]
    assert tag not in (site.folder / "plan.receipt.json").read_text()
    (site.folder / "blocked").unlink()
    site.apply(tasks, ok=False)
    site.apply(tasks)
    assert (log(site), site.live()["web"]["values"]) == (["build", "a", "b"], {"tag": tag})
    assert not any("result" in entry for entry in site.ansible.receipt()["entries"])


def test_another_machine_needs_the_key_only_for_an_output_that_is_used(site):
    def rerun_elsewhere(last, run):
        tasks = [shell("build", "echo build >>log; echo tag", register="built"), fails_once(site), last]
        site.ansible.env["GANTRY_RECEIPT_KEY"] = "one"
        site.plan(tasks)
        site.apply(tasks, ok=False)
        site.ansible.env["GANTRY_RECEIPT_KEY"] = "another"
        return run(tasks)

    said = rerun_elsewhere(command("use", "echo {{ built.stdout }}"), site.refusal)
    assert "an earlier apply has run it, and a later task needs its output" in said
    rerun_elsewhere({"ansible.builtin.debug": {"msg": "{{ built.stdout }}"}, "when": "built is changed"}, site.apply)
    assert log(site) == ["build", "build"]


@pytest.mark.parametrize("receipt", ["kept", "lost"])
@pytest.mark.parametrize("notifier", ["ours", "other"])
def test_a_rerun_notifies_for_what_an_earlier_apply_has_changed(site, notifier, receipt):
    keywords = {"notify": "restart", "register": "config"}
    config = site.thing("a", {"v": 2}, **keywords) if notifier == "ours" else write(site, "a", "text", **keywords)
    tasks = [config, fails_once(site), shell("reload", "echo reload >>log", when="config is changed")]
    site.plan(tasks, handlers=[RESTART])
    site.apply(tasks, handlers=[RESTART], ok=False)
    if receipt == "lost":
        (site.folder / "plan.receipt.json").unlink()
    site.apply(tasks, handlers=[RESTART])
    assert log(site) == ["reload", "restart"]


def test_a_forced_handler_runs_again_only_for_a_new_change(site):
    tasks = [site.thing("a", notify="restart"), fails_once(site), site.thing("b", notify="restart")]
    site.plan(tasks, handlers=[RESTART], force_handlers=True)
    site.apply(tasks, handlers=[RESTART], force_handlers=True, ok=False)
    (site.folder / "hurdle").touch()
    site.apply(tasks, handlers=[RESTART], force_handlers=True, ok=False)
    assert log(site) == ["restart"]
    site.apply(tasks, handlers=[RESTART], force_handlers=True)
    assert log(site) == ["restart", "restart"]


def test_an_approved_task_that_the_real_run_skips_fails_the_run(site):
    unless_marked = "lookup('fileglob', playbook_dir ~ '/mark*') | length == 0"
    tasks = [shell("script", "eval $(printf '%s' tou ch) marked"), site.thing("a", when=unless_marked)]
    site.plan(tasks)
    assert 'No apply has come to: task "a"' in site.apply(tasks, ok=False).said


def test_a_condition_that_was_only_a_guess_may_turn_out_false(site):
    tasks = [
        shell("script", "eval $(printf '%s' tou ch) marked"),
        {"ansible.builtin.stat": {"path": site.folder / "marked"}, "register": "mark"},
        site.thing("a", when="not mark.stat.exists"),
    ]
    site.plan(tasks)
    site.apply(tasks)
    assert site.live() == {}


def test_a_plan_applied_host_by_host_is_finished_after_the_last(site):
    site.ansible.hosts = dict.fromkeys(("one", "two"), site.ansible.hosts["localhost"])
    tasks = [shell("migrate", "echo {{ inventory_hostname }} >>log")]
    site.plan(tasks)
    for host, state in (("one", "partly applied"), ("one", "partly applied"), ("two", "applied")):
        site.apply(tasks, "--limit", host)
        assert site.ansible.receipt()["state"] == state
    assert log(site) == ["one", "two"]


def test_a_damaged_receipt_stops_the_apply_and_stays(site):
    tasks = [shell("migrate", "echo migrate >>log")]
    site.plan(tasks)
    site.apply(tasks)
    path = site.folder / "plan.receipt.json"
    path.write_text(edited := path.read_text().replace('"state": "applied"', '"state": "not applied"'))
    assert "was edited or damaged" in site.refusal(tasks)
    assert (path.read_text(), log(site)) == (edited, ["migrate"])
