"""One approval makes an object with a generateName once."""

import re

import pytest

from k8s.objects import METHODS, config_map

POD = {"spec": {"restartPolicy": "Never", "containers": [{"name": "migrate", "image": "web:1"}]}}
JOB = {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"generateName": "migrate-"}, "spec": {"template": POD}}
WAIT = {"wait": True, "wait_timeout": 0, "wait_condition": {"type": "Complete"}}


def jobs(space):
    return [job["metadata"]["name"] for job in space.get("jobs", "")["items"]]


def end(space, name, *, succeeds):
    kinds = ("SuccessCriteriaMet", "Complete") if succeeds else ("FailureTarget", "Failed")
    status = {"startTime": "2026-01-01T00:00:00Z", "conditions": [{"type": kind, "status": "True"} for kind in kinds]}
    status |= {"completionTime": "2026-01-01T00:01:00Z"} if succeeds else {}
    space.edit("jobs", {"status": status}, f"{name}/status")


@pytest.mark.parametrize("method", METHODS.values(), ids=METHODS)
@pytest.mark.parametrize("keeps_receipt", [True, False], ids=["receipt", "no receipt"])
def test_a_finished_plan_makes_none_again(space, pipeline, method, keeps_receipt):
    plan = pipeline.plan(tasks := [("k8s", space.args(JOB, **method))])
    assert plan.entries[0]["changes"][0]["runs"]
    name = pipeline.apply(plan, tasks)[0]["result"]["metadata"]["name"]
    assert re.fullmatch("migrate-[a-z0-9]{5}", name)
    if not keeps_receipt:
        plan.lose_receipt()
    assert [result["changed"] for result in pipeline.apply(plan, tasks)] == [False]
    assert jobs(space) == [name]


@pytest.mark.parametrize("keeps_receipt", [True, False], ids=["receipt", "no receipt"])
@pytest.mark.parametrize("failure", ["timeout", "refusal", "kill"])
def test_a_half_done_task_makes_none_again(space, pipeline, failure, keeps_receipt):
    tasks = [("k8s", space.args(JOB, **WAIT) if failure == "timeout" else space.args([JOB, config_map()]))]
    plan = pipeline.plan(tasks)
    with space.killing_at_write(pipeline, 0) if failure == "kill" else space.api.denying_write(1):
        assert pipeline.attempt(plan, tasks)[-1]["failed"]
    (name,) = jobs(space)
    end(space, name, succeeds=True)
    if not keeps_receipt:
        plan.lose_receipt()
    assert name in str(pipeline.apply(plan, tasks)[0]["result"])
    assert jobs(space) == [name]


def test_a_later_task_of_a_rerun_learns_the_name(space, pipeline):
    tasks = [
        ("k8s", space.args(JOB)),
        lambda earlier: ("k8s", space.args(config_map(job=earlier[0]["result"]["metadata"]["name"]))),
    ]
    plan = pipeline.plan(tasks)
    pipeline.apply(plan, tasks, until=1)
    pipeline.apply(plan, tasks)
    assert jobs(space) == [space.get("configmaps")["data"]["job"]]


def test_each_task_object_and_plan_gets_its_own(space, pipeline):
    tasks = [("k8s", space.args(definition)) for definition in (JOB, JOB, [JOB, JOB])]
    for count in (4, 8):
        plan = pipeline.plan(tasks)
        pipeline.apply(plan, tasks, until=1)
        for _ in range(2):
            plan.lose_receipt()
            pipeline.apply(plan, tasks)
        assert len(jobs(space)) == count


def test_a_job_that_has_failed_is_made_again(space, pipeline):
    plan = pipeline.plan(tasks := [("k8s", space.args(JOB, **WAIT))])
    pipeline.attempt(plan, tasks)
    (first,) = jobs(space)
    end(space, first, succeeds=False)
    pipeline.attempt(plan, tasks)
    (second,) = set(jobs(space)) - {first}
    end(space, second, succeeds=True)
    space.run(kind="Job", name=first, state="absent")
    pipeline.apply(plan, tasks)
    assert jobs(space) == [second]


@pytest.mark.parametrize("waits", [True, False])
def test_the_receipt_tells_of_a_job_that_is_gone(space, pipeline, waits):
    plan = pipeline.plan(tasks := [("k8s", space.args([JOB, config_map()], **(WAIT if waits else {})))])
    with space.api.denying_write(1):
        pipeline.attempt(plan, tasks)
    (name,) = jobs(space)
    space.run(kind="Job", name=name, state="absent")
    result = pipeline.attempt(plan, tasks)[-1]
    assert f"has made Job {name}, which is gone" in (result["msg"] if waits else result["warnings"][0])
    assert (jobs(space), bool(result.get("failed"))) == ([], waits)


def test_a_job_that_was_seen_to_fail_is_made_again_once_it_is_gone(space, pipeline):
    plan = pipeline.plan(tasks := [("k8s", space.args(JOB, **WAIT))])

    def fail_it(call, forward):
        reply = forward(call)
        if call.action == f"POST {space.path('jobs', '')[:-1]}":
            end(space, *jobs(space), succeeds=False)
        return reply

    remove = space.api.use(fail_it)
    pipeline.attempt(plan, tasks)
    remove()
    space.run(kind="Job", name=jobs(space)[0], state="absent")
    pipeline.attempt(plan, tasks)
    assert len(jobs(space)) == 1


def test_an_undo_neither_stops_a_job_nor_runs_one_again(space, pipeline):
    space.run(JOB | {"metadata": {"name": "old"}})
    tasks = [("k8s", space.args(kind="Job", name="old", state="absent")), ("k8s", space.args([JOB, JOB]))]
    pipeline.apply(plan := pipeline.plan(tasks), tasks)
    finished, running = jobs(space)
    end(space, finished, succeeds=True)
    space.edit("jobs", {"status": {"active": 1, "ready": 1, "startTime": "2026-01-01T00:00:00Z"}}, f"{running}/status")
    assert pipeline.undo(plan, tasks).error is None
    assert jobs(space) == [running]
