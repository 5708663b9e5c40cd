"""Today's binary against that of release 0.2.0, which is built from the repository's history."""

import statistics
import subprocess

from bench.measure import arrange, binary_cost
from bench.report import ms, row, table, verdict
from testbed.processes import ROOT

COMMIT = "2dbd676"
RUNS = 9


def large_plan(work):
    source = work.folder / "released"
    source.mkdir()
    archive = subprocess.run(["git", "archive", COMMIT], cwd=ROOT, capture_output=True, check=True).stdout
    subprocess.run(["tar", "-x"], cwd=source, input=archive, check=True)
    subprocess.run(["make", "bin/helm"], cwd=source, capture_output=True, check=True)

    args = arrange(work, "helm", work.large_chart, "plan", 1)
    turns = [[binary_cost(work, "helm", args, "plan", root)[0] for root in (ROOT, source)] for _ in range(RUNS)]
    now, then = map(statistics.median, zip(*turns, strict=True))
    table("Against release 0.2.0, the binary alone", "Work", "Now", "0.2.0", "Ratio", "Target")
    row("A plan of 500 objects", ms(now), ms(then), f"{now / then:.2f}", verdict(0.7, now / then <= 0.7))
