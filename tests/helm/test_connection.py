"""Logins and permissions on a real API server."""

import json

from testbed.kube import TOKEN


def test_context_whose_user_is_missing_is_warned_of(web, cluster):
    assert 'no user "admin"' in web.fail(kubeconfig=cluster.config() | {"users": []})["warnings"][0]


def test_exec_credentials(web, cluster):
    version = "client.authentication.k8s.io/v1beta1"

    def running(script):
        credential = json.dumps({"apiVersion": version, "kind": "ExecCredential", "status": {"token": TOKEN}})
        plugin = {"command": "sh", "args": ["-c", script], "env": [{"name": "ANSWER", "value": credential}]}
        return cluster.config(user={"exec": {"apiVersion": version, **plugin}})

    assert web.run(kubeconfig=running('echo "$ANSWER"'))["changed"]
    assert "session expired" in web.fail(kubeconfig=running("echo session expired >&2; exit 1"))["module_stderr"]
    assert "no answer" in web.fail(kubeconfig=running("sleep 3"), request_timeout="0.1s")["msg"]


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
