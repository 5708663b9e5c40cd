"""The modules from real playbooks: beside their peers, and in the examples."""

import json
import shutil

import pytest
import yaml

from helm.charts import WEB
from helm.repository import FileServer
from testbed.kube import TOKEN
from testbed.processes import ROOT
from testbed.proxy import Reply


@pytest.mark.ansible("main")
def test_results_have_the_keys_of_the_peers(ansible, cluster, repository):
    repository.publish(WEB)
    ansible.add_peers()
    tasks = []
    for collection in ("kubernetes.core", "gantry.deploy"):
        target = {"name": "web", "namespace": cluster.new_namespace(), "kubeconfig": cluster.kubeconfig}
        release = target | {"chart_ref": "ours/web", "set_values": [{"value": 'greeting="Hi there"'}]}
        steps = [
            ("helm_repository", {"name": "ours", "url": repository.url}, {}),
            ("helm", release, {}),
            ("helm", release | {"values": {"replicaCount": 2}}, {"check_mode": True}),
            ("helm_info", target, {}),
            ("helm_template", {"chart_ref": "ours/web"}, {}),
            ("helm", target | {"state": "absent"}, {}),
            ("helm_repository", {"name": "ours", "state": "absent"}, {}),
        ]
        tasks += [{f"{collection}.{module}": args, **keywords} for module, args, keywords in steps]
    results = ansible.play(tasks).results
    theirs, ours = results[: len(steps)], results[len(steps) :]

    for their, our in zip(theirs, ours, strict=True):
        assert {key for key in their if not key.startswith("_")} - {"invocation", "warnings", "failed"} <= our.keys()
        assert (their.get("status") or {}).keys() == (our.get("status") or {}).keys()
    for key in ours[3]["status"].keys() - {"namespace", "updated"}:
        assert ours[3]["status"][key] == theirs[3]["status"][key], key
    assert ours[4]["stdout"] == theirs[4]["stdout"]


@pytest.mark.ansible("oldest", "newest")
def test_examples(ansible, cluster, repository):
    repository.publish(WEB)
    shutil.copytree(WEB.parent, ansible.folder / "charts")
    ansible.env["KUBECONFIG"] = str(cluster.kubeconfig)
    modules = ("helm", "helm_info", "helm_repository", "helm_rollback", "helm_template")
    files = [ROOT / f"modules/helm/examples/{module}.yml" for module in modules]
    tasks = [task for file in files for task in yaml.safe_load(file.read_text())]
    tasks.insert(0, {"gantry.deploy.helm": {"name": "web", "namespace": "shop", "state": "absent"}})
    run = ansible.play(tasks, vars={"chart_repository": repository.url, "chart_password": "secret"})
    assert run["Apply just that plan"]["plan"] == run["Plan an upgrade that may remove nothing"]["plan"]
    assert run["Show its revision and ports"]["msg"] == "Revision 2 serves [80]"
    assert run["Go back to revision 2"]["status"]["values"]["greeting"] == "Welcome"
    assert (ansible.folder / "rendered/web/templates/service.yaml").exists()


def test_playbook_of_the_guide(ansible, web, cluster):
    playbook = ROOT / "examples/helm.yml"
    assert playbook.read_text().removeprefix("---\n") in (ROOT / "docs/helm.md").read_text()
    with FileServer() as balancer:  # Reached as the HTTP proxy, so nothing goes to the address itself.
        balancer.files["http://web.invalid"] = balancer.files["http://web.invalid/"] = Reply(200, b"Welcome")
        ansible.env["http_proxy"] = balancer.url
        variables = {"kubeconfig_file": str(cluster.kubeconfig), "web_namespace": web.namespace}
        process = ansible.start("ansible-playbook", playbook, "-e", json.dumps(variables))
        web.make_ready()
        web.patch("services", "web/status", {"status": {"loadBalancer": {"ingress": [{"hostname": "web.invalid"}]}}})
        run = ansible.finish(process)
    assert run["Fetch the page from outside the cluster"]["content"] == "Welcome"


def test_vaulted_and_inline_kubeconfigs_stay_secret(ansible, web, cluster):
    kubeconfig = ansible.folder / "files/cluster.yml"
    kubeconfig.parent.mkdir()
    shutil.copy(cluster.kubeconfig, kubeconfig)
    (ansible.folder / "password").write_text("vault")
    ansible.run("ansible-vault", "encrypt", "--vault-password-file=password", kubeconfig)
    tasks = [{"gantry.deploy.helm": web.args(kubeconfig=given)} for given in ("cluster.yml", cluster.config())]
    run = ansible.play(tasks, "-vvvv", "--diff", "--vault-password-file=password")
    assert [result["changed"] for result in run.results] == [True, False]
    assert TOKEN not in run.output
    home = ansible.folder / "home"
    assert not any(TOKEN.encode() in path.read_bytes() for path in home.rglob("*") if path.is_file())
