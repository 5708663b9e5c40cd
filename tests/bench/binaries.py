"""The binaries without Ansible: their memory, and how they grow with their input."""

import functools
import statistics
import timeit

from bench.measure import arrange, binary_cost
from bench.report import ms, row, table, verdict
from bench.work import PEERS
from testbed.gate import Gate

RUNS = 3
MEGABYTES = 50
# Ten times the input may cost this many times as much.
GROWTH = 12


def memory(work):
    table("The binary alone, with nothing to change", "Module", "Time", "Peak memory", "Target")
    for module in PEERS:
        seconds, megabytes = _cost(work, module, getattr(work, module), "converged", runs=15)
        row(f"`{module}`", ms(seconds), f"{megabytes:.0f} MB", verdict(f"{MEGABYTES} MB", megabytes < MEGABYTES))


def growth(work):
    def chart(operation, objects):
        return _cost(work, "helm", functools.partial(work.large_chart, objects=objects), operation)

    def secrets(objects):
        return _cost(work, "helm", functools.partial(work.secret_chart, objects=objects), "plan", runs=1)

    def stack(resources):
        return _cost(work, "cfn_stack", functools.partial(work.cfn_stack, resources=resources), "plan")

    def info(services):
        return binary_cost(work, "ecs_service_info", [work.ecs_service_info(services)] * RUNS, "converged")

    def comment(objects):
        result = work.modules.run("helm", work.secret_chart(work.new_name(), 1, objects), check=True)
        # A limit that neither size fits, so that both have to be cut, which is the costlier way.
        with Gate(work.modules.folder, work.modules.env) as gate:
            write = functools.partial(gate.ask, "comment", given=result["plan"], limit=10 * objects)
            return (statistics.median(timeit.repeat(write, number=1, repeat=RUNS)),)

    table("Ten times the input", "Work", "Small", "Large", "Time, memory grow", "Target")
    for label, cost, size in (
        *((f"Chart objects, {op}", functools.partial(chart, op), 50) for op in ("converged", "plan", "update")),
        ("Chart objects, half of them Secrets to mask, plan", secrets, 500),
        ("`plan_markdown` of that chart's install", comment, 500),
        ("Stack resources, plan", stack, 50),
        ("Services, info", info, 100),
    ):
        small, large = cost(size), cost(10 * size)
        factors = [after / before for before, after in zip(small, large, strict=True)]
        shown = [", ".join([ms(seconds), *(f"{mb:.0f} MB" for mb in rest)]) for seconds, *rest in (small, large)]
        grown = ", ".join(f"{factor:.1f}" for factor in factors)
        row(f"{label}: {size} and {10 * size}", *shown, grown, verdict(GROWTH, max(factors) <= GROWTH))


def _cost(work, module, args_of, operation, runs=RUNS):
    return binary_cost(work, module, arrange(work, module, args_of, operation, runs), operation)
