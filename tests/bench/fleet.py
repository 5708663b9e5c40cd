"""The example that deploys twenty services at once, with rollouts that take time."""

import itertools
import time

from bench.report import ms, row, table, verdict
from ecs.fleet import FLAGS, NAMES, PLAYBOOK, make_fleet

ROLLOUT_SECONDS = 10
GOAL_SECONDS = 20
# One call in this many is throttled.
THROTTLED = 5


def deploy(plays):
    ansible, aws, ecs = plays.ansible, plays.work.aws, plays.work.ecs
    ansible.hosts = plays.inventories["local"]
    ansible.env |= aws.env
    make_fleet(ecs)
    calls = itertools.count(1)
    stop_throttling = aws.use(lambda call, forward: forward(call) if next(calls) % THROTTLED else aws.throttled(call))
    ecs.rollout_seconds = ROLLOUT_SECONDS

    start = time.perf_counter()
    ansible.plan(PLAYBOOK, *FLAGS)
    planned = time.perf_counter()
    run = ansible.apply(PLAYBOOK, *FLAGS)
    seconds = time.perf_counter() - planned
    assert [result["changed"] for result in run.results] == [True] * len(NAMES)

    ecs.rollout_seconds = 0
    stop_throttling()
    table(f"{len(NAMES)} services that each take {ROLLOUT_SECONDS} s to roll out", "Plan", "Apply", "Target")
    row(ms(planned - start), ms(seconds), verdict(f"{GOAL_SECONDS} s", seconds < GOAL_SECONDS))
