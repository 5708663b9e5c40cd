"""Kubeconfigs, credentials and values files, also as people save them."""

import json
import shutil

import pytest
import yaml

from testbed.kube import TOKEN
from testbed.proxy import Reply

SAVED_AS = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "utf-16": lambda text: text.encode("utf-16"),
    "document": lambda text: f"# Grüße\n---\n{text}...\n".encode(),
}


def test_kubeconfig_in_several_files(web, cluster, tmp_path):
    config = cluster.config()
    folder = tmp_path / "my configs"
    folder.mkdir()
    shutil.copy(cluster.ca_file, folder / "ca.crt")
    config["clusters"][0]["cluster"]["certificate-authority"] = "ca.crt"
    config["contexts"][0]["context"]["namespace"] = "not-this-one"
    first, second = folder / "first", tmp_path / "second"
    first.write_text(json.dumps(config | {"users": []}))
    second.write_text(json.dumps(cluster.config("https://127.0.0.1:9")))

    assert web.run(kubeconfig=[first, second])["changed"]
    assert web.get("deployments")
    assert not web.run(kubeconfig=f"{first}:{second}")["changed"]
    for variable in ("KUBECONFIG", "K8S_AUTH_KUBECONFIG"):
        assert not web.run(kubeconfig=None, env={variable: f"{first}:{second}"})["changed"]
    assert "no such file" in web.fail(kubeconfig=[first, tmp_path / "typo"])["msg"]
    assert "other" in web.fail(kubeconfig=second, context="other")["msg"]
    assert "connection refused" in web.fail(kubeconfig=second)["msg"]
    assert "no cluster is configured" in web.fail(kubeconfig=None)["msg"]


def test_context_that_names_what_the_kubeconfig_lacks(web, cluster):
    for clusters in ([{"name": "other", "cluster": {"server": cluster.url}}], [{"name": "testbed", "cluster": {}}]):
        result = web.fail(kubeconfig=cluster.config() | {"clusters": clusters})
        assert 'no server for the cluster "testbed"' in result["msg"]
    assert 'no user "admin"' in web.fail(kubeconfig=cluster.config() | {"users": []})["warnings"][0]


def test_host_and_api_key(web, cluster):
    direct = {"kubeconfig": None, "host": cluster.url, "api_key": TOKEN, "check": True}
    assert "certificate" in web.fail(**direct)["msg"]
    assert web.run(**direct, ca_cert=cluster.ca_file)["changed"]
    assert web.run(**direct | {"kubeconfig": cluster.config(user={"token": "stale"})}, validate_certs=False)["changed"]
    assert "does not accept the credentials" in web.fail(kubeconfig=cluster.config(user={"token": "stale"}))["msg"]
    variables = {"K8S_AUTH_HOST": cluster.url, "K8S_AUTH_API_KEY": TOKEN, "K8S_AUTH_VERIFY_SSL": "no"}
    assert web.run(kubeconfig=None, check=True, env=variables)["changed"]


def test_exec_credentials(web, cluster):
    version = "client.authentication.k8s.io/v1beta1"

    def running(script):
        credential = json.dumps({"apiVersion": version, "kind": "ExecCredential", "status": {"token": TOKEN}})
        plugin = {"command": "sh", "args": ["-c", script], "env": [{"name": "ANSWER", "value": credential}]}
        return cluster.config(user={"exec": {"apiVersion": version, **plugin}})

    assert web.run(kubeconfig=running('echo "$ANSWER"'))["changed"]
    assert "session expired" in web.fail(kubeconfig=running("echo session expired >&2; exit 1"))["module_stderr"]
    assert "no answer" in web.fail(kubeconfig=running("sleep 3"), request_timeout="0.1s")["msg"]


def test_server_that_is_no_cluster_does_not_read_as_absent(web):
    for reply in (Reply(200, b"{}"), Reply(200, b"<html>"), Reply(404), Reply(302, headers={"location": "/"})):
        remove = web.api.on(f"GET {web.path('secrets')}", reply)
        assert "cannot read the history" in web.fail(state="absent")["msg"]
        remove()


@pytest.mark.parametrize("form", SAVED_AS)
def test_files_as_people_save_them(web, cluster, tmp_path, form):
    kubeconfig, values = tmp_path / "kube config", tmp_path / "my values.yml"
    kubeconfig.write_bytes(SAVED_AS[form](yaml.safe_dump(cluster.config())))
    values.write_bytes(SAVED_AS[form]("base: &base {text: Grüße}\ncopy:\n  <<: *base\nlines: |\n  a\n  b\n"))
    result = web.run(kubeconfig=kubeconfig, values_files=[values], check=True)
    text = {"text": "Grüße"}
    assert result["status"]["values"]["declared"] == {"base": text, "copy": text, "lines": "a\nb\n"}
    assert "warnings" not in result


def test_values_file_from_a_url(web, repository):
    repository.files["/values.yml"] = Reply(200, b"greeting: Far")
    web.run(values_files=[f"{repository.url}/values.yml"])
    assert web.data() == {"index.html": "Far"}


def test_endless_values_file_is_refused(web):
    assert "larger than the limit" in web.fail(values_files=["/dev/zero"])["msg"]


def test_what_helm_misreads_is_warned_of(web, tmp_path):
    file = tmp_path / "values.yml"
    file.write_text("account: 012345678901\ntag: 1.10\nquoted: '1.10'\nday: 2010-09-09\ntag: 1\n---\nlost: 1\n")
    result = web.run(values_files=[file], values={"id": 2**63 - 1}, check=True)
    assert [warning.split(": ")[0] for warning in result["warnings"][:4]] == [f"{file}, line {n}" for n in (1, 2, 5, 6)]
    assert "16 digits of the number at values.id" in result["warnings"][4]
    assert result["status"]["values"]["declared"]["day"] == "2010-09-09"


def test_namespaced_role_is_enough(web, cluster):
    verbs = ["get", "create", "patch", "delete"]
    rules = [
        {"apiGroups": [""], "resources": ["secrets"], "verbs": ["get", "list", "create", "update", "delete"]},
        {"apiGroups": ["", "apps"], "resources": ["configmaps", "services", "deployments"], "verbs": verbs},
    ]
    binding = {"roleRef": {"kind": "Role", "name": "deploy"}, "subjects": [{"kind": "User", "name": "deployer"}]}
    folder = f"/apis/rbac.authorization.k8s.io/v1/namespaces/{web.namespace}"
    limited = {"kubeconfig": cluster.kubeconfig, "env": {"HELM_KUBEASUSER": "deployer"}}
    assert "forbidden" in web.fail(state="absent", **limited)["msg"]
    cluster.request("POST", f"{folder}/roles", {"metadata": {"name": "deploy"}, "rules": rules})
    cluster.request("POST", f"{folder}/rolebindings", {"metadata": {"name": "deploy"}, **binding})
    for options in ({}, {"values": {"greeting": "Hi"}}, {"state": "absent"}):
        result = web.run(**options, **limited)
        assert (result["changed"], result.get("warnings")) == (True, None)
