"""A kubeconfig's login program runs once for a whole run."""

import base64
import json
import subprocess

import pytest

from helm.repository import use_tls
from testbed.gate import Gate
from testbed.kube import TOKEN, KubeProxy
from testbed.processes import tool

VERSION = "client.authentication.k8s.io/v1beta1"


def credential(token=TOKEN, **status):
    return json.dumps({"apiVersion": VERSION, "kind": "ExecCredential", "status": {"token": token, **status}})


@pytest.fixture
def program(tmp_path, cluster):
    """Returns the options of a k8s_info task whose login program gives that answer, and logs its name and PROFILE."""

    def options(name, answer=None, **settings):
        (tmp_path / name).write_text(answer or credential())
        script = (
            f'echo "{name}$PROFILE" >> {tmp_path}/logins; echo "$KUBERNETES_EXEC_INFO" > {tmp_path}/given; cat "$0"'
        )
        user = {
            "exec": {"apiVersion": VERSION, "command": "sh", "args": ["-c", script, str(tmp_path / name)], **settings}
        }
        return {"kubeconfig": cluster.config(user=user), "kind": "Namespace", "name": "default"}

    return options


def logins(folder):
    return (folder / "logins").read_text().split()


def test_tasks_share_a_token_that_is_theirs_and_still_good(ansible, program, tmp_path):
    good = {"gantry.deploy.k8s_info": program("good")}
    expired = {"gantry.deploy.k8s_info": program("expired", credential(expirationTimestamp="2020-01-01T00:00:00Z"))}
    search = {"shell": f"! grep -rqs [{TOKEN[0]}]{TOKEN[1:]} {ansible.folder}/home"}
    marker = {"shell": f"echo marker >> {tmp_path}/logins"}
    other = good | {"environment": {"PROFILE": "-other"}}
    run = ansible.play([good, good, other, good, other, search, expired, marker, expired])
    assert logins(tmp_path)[:3] == ["good", "good-other", "expired"]
    assert logins(tmp_path)[-1] == "expired"
    assert TOKEN not in json.dumps(run.results[:5])


def cache_after(modules, args, cache):
    """Runs k8s_info as if earlier tasks had cached that, and returns what the gate then has for the next."""

    def run(given):
        briefing = json.loads(given["_gantry_briefing"]) | {"Cache": cache}
        return modules.run("k8s_info", given | {"_gantry_briefing": json.dumps(briefing)})

    with Gate(modules.folder, modules.env) as gate:
        assert gate.run_task("read", "k8s_info", args, run, check=False)["resources"]
        return json.loads(gate.ask("launch", machine="localhost")["briefing"]).get("Cache")


def test_a_reused_token_that_is_refused_costs_no_task(modules, program, tmp_path):
    args = program("login", provideClusterInfo=True)
    (key,) = cache_after(modules, args, {})
    assert TOKEN in cache_after(modules, args, {key: json.dumps({"token": "revoked"})})[key]
    assert logins(tmp_path) == ["login"] * 2
    assert json.loads((tmp_path / "given").read_text())["spec"]["cluster"]["server"].startswith("https://127.0.0.1")


def test_a_client_certificate_is_reused_until_it_is_refused(modules, program, cluster, tmp_path):
    pair = {"clientCertificateData": cluster.client_cert.read_text(), "clientKeyData": cluster.client_key.read_text()}
    args = program("login", credential("", **pair))
    cache = cache_after(modules, args, {})
    cache_after(modules, args, cache)
    assert logins(tmp_path) == ["login"]

    stranger = [tool("openssl"), "req", "-x509", "-key", cluster.client_key, "-subj", "/CN=stranger"]
    refused = pair | {"clientCertificateData": subprocess.check_output(stranger, text=True)}
    assert cache_after(modules, args, dict.fromkeys(cache, json.dumps(refused))) == cache
    assert logins(tmp_path) == ["login"] * 2


def test_another_machine_is_not_sent_the_token(ansible, program, ssh_target, tmp_path):
    ansible.hosts |= {"remote": ssh_target.variables}
    read = {"gantry.deploy.k8s_info": program("good")}
    ansible.play([read, read | {"delegate_to": "remote"}] * 2, hosts="localhost")
    assert logins(tmp_path) == ["good"] * 2


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ("MARK", "as JSON"),
        (credential(""), "neither a token"),
        ("{}", "API version"),
        (credential("", clientKeyData="MARK"), "login program sh failed: its client certificate and key"),
        (credential(clientCertificateData="MARK"), "login program sh failed: its client certificate and key"),
    ],
)
def test_a_broken_answer_is_named_and_not_shown(modules, program, answer, cause):
    message = modules.fail("k8s_info", program("broken", answer))["msg"]
    assert (cause in message, "MARK" in message) == (True, False)


def test_tasks_of_one_run_each_send_their_own_token(ansible, cluster, tmp_path):
    def oidc(name):
        claims = base64.urlsafe_b64encode(json.dumps({"sub": name, "exp": 2**33}).encode()).decode().rstrip("=")
        config = {"idp-issuer-url": "https://127.0.0.1:9", "client-id": "shop", "id-token": f"e30.{claims}.c2ln"}
        return {"auth-provider": {"name": "oidc", "config": config}}, config["id-token"]

    def note(call, forward):
        sent.append(call.headers["authorization"].removeprefix("Bearer "))
        return forward(call)

    users = [({"token": f"token-of-{name}"}, f"token-of-{name}") for name in ("ann", "bob")] + [oidc("cy"), oidc("di")]
    sent = []
    with KubeProxy(cluster) as api:
        connection = {"ca_cert": use_tls(api, tmp_path), "kind": "Namespace", "name": "default"}
        api.use(note)
        configs = [cluster.config(api.url, user) for user, _ in users]
        ansible.play([{"gantry.deploy.k8s_info": connection | {"kubeconfig": config}} for config in configs])
    assert list(dict.fromkeys(sent)) == [token for _, token in users]
