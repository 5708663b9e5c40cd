"""The model test of approvals, on a release."""

from collections import Counter

import pytest

from helm.charts import chart, config_map, hook, secret
from testbed.history import Service, run_history
from testbed.pipeline import Pipeline

TEMPLATES = {
    "a.yaml": config_map("web", file='printf "version: %v\\nbuilt: %s" .Values.version now'),
    "b.yaml": secret("web", password='printf "password-%v" .Values.version', token="randAlpha 20"),
    "c.yaml": config_map("only-{{ .Values.version }}", a="1"),
    "d.yaml": config_map("task", hook("pre-install,post-upgrade"), version=".Values.version"),
}


class Web(Service):
    """Each version changes two objects, adds one and removes one. Others use the helm program."""

    def __init__(self, release, options):
        release.namespace = release.cluster.new_namespace()
        self.release, self.options = release, options

    def tasks(self, version):
        return [("helm", self.release.args(values={"version": version}, unlock_after=0, **self.options))]

    def content(self):
        live = self.release.get("configmaps")
        return live and int(live["data"]["file"].split()[1])

    def runs(self, version):
        history = self.release.history()
        return self.content() == version and history[max(history)] == "deployed"

    def writes(self):
        items = [item for plural in ("configmaps", "secrets") for item in self.release.get(plural, "")["items"]]
        return [item["metadata"]["resourceVersion"] for item in items]

    def interrupted(self, chance):
        return self.release.api.denying_write(chance.randrange(9))

    def is_free(self):
        return not any(status.startswith(("pending", "uninstall")) for status in self.release.history().values())

    def hotfix(self, version):
        self.release.run(values={"version": version}, unlock_after=0)

    def roll_back(self):
        if len(self.release.history()) > 1 and self.is_free():
            self.release.cli("rollback", "web", "--no-hooks")

    def recreate(self):
        if (version := self.content()) and self.release.history():
            self.release.run(state="absent", unlock_after=0)
            self.release.cli("install", "web", self.release.chart, f"--set=version={version}")


@pytest.mark.parametrize(
    "options", [{}, {"atomic": True}, {"server_side": True}], ids=["plain", "atomic", "server side"]
)
@pytest.mark.slow
def test_no_write_lands_unreviewed_and_no_undisturbed_plan_is_refused(web, modules, tmp_path, options):
    web.chart = chart(tmp_path / "app", TEMPLATES)
    histories = (run_history(Web(web, options), Pipeline(modules), f"{options}{seed}") for seed in range(2))
    assert sum(histories, Counter()).keys() >= {"refused", "written"}
