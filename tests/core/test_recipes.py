"""The commands that the manual gives for CI and for a policy do what it says."""

import re

import pytest
import yaml

from testbed import awx
from testbed.manual import Job, blocks
from testbed.playbooks import MORE_TO_COME
from testbed.processes import ROOT
from testbed.tasks import command, needs_a_stage

GITHUB, GITHUB_UNDO, GITLAB = map(yaml.safe_load, blocks("first-release.md", "yaml"))
AWX_PLAN, AWX_APPLY = map(
    yaml.safe_load, re.findall("Extra variables `(.*?)`", (ROOT / "docs/first-release.md").read_text())
)
GITLAB_VARIABLES = {"CI_JOB_TOKEN": "t", "CI_COMMIT_BRANCH": "main", "CI_API_V4_URL": "api", "CI_PROJECT_ID": "7"}


class Runner(Job):
    """Runs a recipe's jobs in the site's folder. Its `gh` and `curl` only note their arguments."""

    def __init__(self, site):
        super().__init__(site.ansible)
        self.env |= GITLAB_VARIABLES
        for name in ("gh", "curl"):
            self.add_program(name, f'#!/bin/sh\necho {name} "$@" >>requests\n')

    def github(self):
        """Runs one round, and returns the status of the job that applies."""
        plan, apply = GITHUB["jobs"].values()
        assert [self.shell(step["run"]) for step in plan["steps"] if "run" in step] == [0, 0, 0]
        assert self.take("output") == ["changed=true"]
        assert self.take("summary")[0].startswith("## Plan")
        install, applying, _, show_receipt, next_round = (step for step in apply["steps"] if "run" in step)
        status = self.shell(install["run"]) or self.shell(applying["run"])
        assert self.shell(show_receipt["run"]) == 0
        assert self.take("summary")[0].startswith("## Receipt")
        step, output, wanted = re.fullmatch(
            r"failure\(\) && steps\.(\w+)\.outputs\.(\w+) == '(\w+)'", next_round["if"]
        ).groups()
        outputs = {applying["id"]: dict(line.split("=") for line in self.take("output"))}
        if status and outputs[step][output] == wanted:
            assert self.shell(next_round["run"]) == 0
        return status

    def github_undo(self):
        return max(self.shell(step["run"]) for step in GITHUB_UNDO["jobs"]["undo"]["steps"] if "run" in step)

    def gitlab_undo(self):
        return self.shell(GITLAB["undo"]["script"])

    def gitlab(self):
        assert self.shell(GITLAB["plan"]["script"]) == 0
        return self.shell(GITLAB["apply"]["script"])


NEXT_ROUND = {
    Runner.github: f"gh workflow run {GITHUB['name']} --ref main",
    Runner.gitlab: "curl --fail --form token=t --form ref=main api/projects/7/trigger/pipeline",
}
for_each_recipe = pytest.mark.parametrize("one_round", NEXT_ROUND)


@pytest.fixture
def runner(site):
    return Runner(site)


def write_site(site, tasks, **keywords):
    return site.ansible.write_play(tasks, **keywords).rename(site.folder / "site.yml")


@for_each_recipe
def test_a_recipe_plans_and_applies_until_nothing_more_is_to_come(site, runner, one_round):
    write_site(site, needs_a_stage(site), vars={"gantry_staged": True})
    assert (one_round(runner), runner.take("requests"), site.live()) == (MORE_TO_COME, [NEXT_ROUND[one_round]], {})
    assert (one_round(runner), runner.take("requests")) == (0, [])
    assert site.live()["web"]["stamp"]
    assert {runner.shell(policy) for policy in blocks("plan-file.md", "sh")} == {0}


@for_each_recipe
def test_an_apply_that_fails_fails_its_job_goes_back_and_starts_no_round(site, runner, one_round):
    write_site(site, [site.thing("a"), command("fail", "false"), *needs_a_stage(site)], vars={"gantry_staged": True})
    assert (one_round(runner), runner.take("requests"), site.live()) == (2, [], {})


@pytest.mark.parametrize(
    ("one_round", "undo"), [(Runner.github, Runner.github_undo), (Runner.gitlab, Runner.gitlab_undo)]
)
def test_a_recipe_undoes_a_finished_deploy(site, runner, one_round, undo):
    write_site(site, [site.thing("a")])
    assert (
        runner.shell("git init -q && git add site.yml && git -c user.name=a -c user.email=a@example.com commit -qm a")
        == 0
    )
    assert (one_round(runner), list(site.live())) == (0, ["a"])
    assert (undo(runner), site.live()) == (0, {})


def test_only_the_main_branch_is_offered_production():
    assert GITHUB["jobs"]["plan"]["if"] == "github.ref == 'refs/heads/main'"
    assert GITLAB["apply"]["rules"] == [{"if": "$CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH", "when": "manual"}]
    assert GITLAB["apply"]["allow_failure"] is False


def test_the_workflow_for_awx_has_a_next_round(site):
    playbook, artifacts = write_site(site, needs_a_stage(site), vars={"gantry_staged": True}), {}
    for status in (MORE_TO_COME, 0):
        _, artifacts = awx.job(site.ansible, playbook, AWX_PLAN, artifacts, "--check", "--diff")
        assert ("stop" in artifacts["gantry_plan"]) == bool(status)
        applied, artifacts = awx.job(site.ansible, playbook, AWX_APPLY, artifacts, ok=not status)
        assert applied.status == status
    assert site.live()["web"]["stamp"].startswith(artifacts["gantry_plan"]["id"])
    (site.folder / "plan.receipt.json").unlink()
    awx.job(site.ansible, playbook, AWX_APPLY | {"gantry_undo": True}, artifacts)
    assert site.live() == {}
