"""A run that is meant to plan or apply does so, or stops before its first task."""

import json
import os
import sys

import pytest

from testbed.tasks import command

on_both_versions = pytest.mark.ansible("oldest", "newest")
on_every_version = pytest.mark.ansible("oldest", "main", "newest")


@on_every_version
def test_the_two_playbooks_gate_a_playbook_with_no_task_of_ours(site):
    (site.folder / "group_vars").mkdir()
    (site.folder / "group_vars/all.yml").write_text("name_of_file: made")
    (site.folder / "included.json").write_text(json.dumps([site.thing("a")], default=str))
    skipped = {"ansible.builtin.include_tasks": "included.json", "when": False}
    mode = {"name": "mode", "ansible.builtin.debug": {"msg": "check is {{ ansible_check_mode }}"}}
    tasks = [mode, skipped, command("make", "touch {{ name_of_file }}")]

    assert "plan.json cannot be read" in site.refusal(tasks)
    planned = site.plan(tasks)
    assert [task["arguments"] for task in site.planned()["other_tasks"]] == [{"cmd": "touch made"}]
    assert site.planned()["made"]["playbooks"] == ["play.yml"]
    assert "is not in the approved plan" in site.refusal([*tasks, command("more")])
    assert not (site.folder / "made").exists()
    applied = site.apply(tasks)
    assert (site.folder / "made").exists()
    assert (planned["mode"]["msg"], applied["mode"]["msg"]) == ("check is True", "check is False")
    for run in (planned, applied):
        assert (run.stdout.count("PLAY ["), run.stdout.count("PLAY RECAP")) == (1, 1)


@on_both_versions
def test_a_setting_names_another_file_for_the_two_playbooks(site):
    tasks = [site.thing("a")]
    site.file.write_text("another plan")
    site.plan(tasks, vars={"gantry_plan_out": "staging.json"})
    assert site.file.read_text() == "another plan"
    site.ansible.env |= {"GANTRY_PLAN_OUT": "staging.json", "GANTRY_APPROVED": "staging.json"}
    assert site.apply(tasks)["a"]["changed"]


@on_both_versions
def test_a_playbook_that_cannot_be_loaded_leaves_no_old_plan(site):
    site.plan([command("one")])
    listed = site.plan([command("one")], "--list-tasks").stdout
    assert ("one" in listed, "Load Gantry" in listed, site.planned()["complete"]) == (True, False, True)
    site.plan([{"no_such_module": {}}], ok=False)
    assert not site.planned()["complete"]


@on_both_versions
def test_the_two_playbooks_must_come_first(site):
    def failure(*playbooks):
        return site.ansible.run("ansible-playbook", *playbooks, ok=False).said

    ours = site.ansible.write_play([site.thing("a")])
    assert "Name your own playbook after this one" in failure("gantry.deploy.plan")
    assert "must be the first playbook" in failure(ours, "gantry.deploy.plan")
    assert "must be the first playbook" in failure("gantry.deploy.plan", "gantry.deploy.apply", ours)
    imports = [{"import_playbook": name} for name in ("gantry.deploy.plan", "play.yml")]
    (site.folder / "both.yml").write_text(json.dumps(imports))
    assert "Name this playbook first" in failure("both.yml")
    assert site.live() == {}


@on_both_versions
def test_a_setting_that_cannot_be_read_stops_the_run(site):
    tasks = [command("first", "touch written"), site.thing("a")]

    def failure(*flags, first=(), **keywords):
        return site.ansible.play([*first, *tasks], *flags, ok=False, **keywords).said

    undefined = json.dumps({"gantry_approved": "{{ gantry_plan }}"})
    assert "gantry_approved is set but cannot be read" in failure("-e", undefined)
    assert "gantry_plan_out is set but cannot be read" in failure(
        vars={"gantry_plan_out": "{{ lookup('file', 'no') }}"}
    )
    assert "did not start with" in failure(first=[{"ansible.builtin.set_fact": {"gantry_approved": "plan.json"}}])
    assert not (site.folder / "written").exists()

    # It may take both a host and a play to read one.
    site.ansible.hosts["localhost"]["stage"] = "prod"
    (site.folder / "prod.yml").write_text("gantry_plan_out: '{{ stage }}.json'")
    site.plan(tasks, vars_files=["{{ stage }}.yml"])
    assert (site.folder / "prod.json").exists()


@on_both_versions
def test_an_ad_hoc_command_is_refused_under_a_plan(site):
    site.plan([command("make", "touch made")])
    site.ansible.env |= {"ANSIBLE_CALLBACKS_ENABLED": "gantry.deploy.plan", "GANTRY_APPROVED": "plan.json"}
    assert "ad-hoc command is refused" in site.ansible.run("ansible", "all", "-a", "touch made", ok=False).said
    assert not (site.folder / "made").exists()
    assert "pong" in site.ansible.run("ansible", "all", "-m", "ping").stdout


def test_the_gate_is_never_off_by_accident(site):
    tasks = [command("first", "touch written"), site.thing("a")]

    def failure(*flags, **keywords):
        return site.ansible.play(tasks, *flags, ok=False, **keywords).said

    assert "where it gates nothing" in failure(environment={"GANTRY_APPROVED": "plan.json"})
    assert "Did you mean gantry_approved?" in failure("-e", "GANTRY_APPROVED=plan.json")
    site.ansible.hosts["other"] = {"ansible_connection": "local", "gantry_approved": "plan.json"}
    assert "cannot be read" in failure(hosts="localhost")
    site.ansible.env["GANTRY_APPROVE"] = "plan.json"
    assert "Did you mean GANTRY_APPROVED?" in failure()
    assert (site.live(), (site.folder / "written").exists()) == ({}, False)


@on_both_versions
def test_the_settings_alone_need_the_callback_for_tasks_behind_an_include(site):
    (site.folder / "included.json").write_text(json.dumps([site.thing("a")], default=str))
    tasks = [command("first"), {"ansible.builtin.include_tasks": "included.json"}]
    site.ansible.env["GANTRY_PLAN_OUT"] = "plan.json"
    assert "callback gantry.deploy.plan" in site.ansible.play(tasks, "--check", ok=False).said
    site.ansible.env["ANSIBLE_CALLBACKS_ENABLED"] = "gantry.deploy.plan"
    site.ansible.play([{"ansible.builtin.fail": {}}, *tasks], "--check", ok=False)
    assert not site.planned()["complete"]
    site.ansible.play(tasks, "--check")
    site.ansible.env["GANTRY_APPROVED"] = site.ansible.env.pop("GANTRY_PLAN_OUT")
    assert site.ansible.play(tasks)["a"]["stamp"].startswith(site.planned()["id"])


def test_a_second_playbook_or_a_nested_run_cannot_slip_past(site):
    ours = site.ansible.write_play([site.thing("a")]).rename(site.folder / "ours.yml")
    both = [site.ansible.write_play([command("first")]), ours, "--check", "-e", "gantry_plan_out=plan.json"]
    assert "callback gantry.deploy.plan" in site.ansible.run("ansible-playbook", *both, ok=False).said
    nested = command("nested", f"{os.path.dirname(sys.executable)}/ansible-playbook ours.yml --check", check_mode=False)
    assert "started by a task of another" in site.plan([site.thing("b"), nested], ok=False).said
    assert [entry["task"] for entry in site.planned()["entries"]] == ["b"]
