"""k8s_exec and k8s_log, through the API server and the stand-in node."""

import contextlib
import json
import select
import socket
import socketserver
import ssl
import threading

import pytest

from k8s.objects import deployment
from testbed.kube import TOKEN

FIND = {"kind": "Pod", "label_selectors": ["app=web"], "field_selectors": ["status.phase=Running"]}


def execute(pods, command, *, ok=True, check=False, **options):
    run = pods.modules.run if ok else pods.modules.fail
    return run("k8s_exec", pods.args(**{"pod": "web", "command": command} | options), check=check)


def task(pods, name, command, pod="web", **keywords):
    return {"name": name, "gantry.deploy.k8s_exec": pods.args(pod=pod, command=command), **keywords}


def note(word):
    return f"sh -c 'echo {word} >> /tmp/ran; echo {word}'"


def test_gives_what_kubectl_gives(pods):
    pods.start(containers=["app", "side"])
    script = "printf 'a b\\r\\n#c'; echo $0 >&2; touch /tmp/ran; exit 3"
    result = execute(pods, f'sh -c "{script}" "it\'s"', ok=False)
    witness = pods.kubectl("exec", "web", "-c", "side", "--", "sh", "-c", script, "it's")
    assert (result["rc"], result["return_code"], result["changed"]) == (witness.returncode, 3, True)
    assert (result["stdout_lines"], result["stderr_lines"]) == (witness.stdout.splitlines(), ["it's"])
    assert "exit code 3" in result["msg"]
    assert pods.sh("ls /tmp") == "ran\n"


def test_what_does_not_run(pods):
    pods.start()
    planned = execute(pods, note("x"), check=True)
    assert (planned["changed"], planned["skipped"]) == (True, True)
    assert [field["after"] for field in planned["plan"]["changes"][0]["fields"]] == ["app", note("x")]
    for options, said in [
        ({"deny": ["add"]}, "deny forbids"),
        ({"pod": "other"}, "other not found"),
        ({"pod": "other", "check": True}, "other not found"),
        ({"container": "other"}, "Pod has no container other"),
        ({"impersonate_user": "nobody", "container": "app"}, 'cannot create resource "pods/exec"'),
    ]:
        result = execute(pods, note("x"), ok=False, **options)
        assert (said in result["msg"], result["changed"], result["rc"]) == (True, False, -1), result["msg"]
    assert pods.sh("ls /tmp") == ""
    assert "limit of 16 MiB" in execute(pods, "yes", ok=False)["msg"]


@contextlib.contextmanager
def serving(handle):
    """Yields the port of a server that gives each connection to the function."""
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), lambda client, *_: handle(client)) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server.server_address[1]
        server.shutdown()


def relay(one, other):
    """It hangs up on both when either says so."""
    with contextlib.suppress(OSError), other:
        while True:
            for side in select.select([one, other], [], [])[0]:
                if not (data := side.recv(1 << 16)) or b"hang up" in data:
                    return
                (other if side is one else one).sendall(data)


def test_takes_each_login(pods, tmp_path):
    pods.start()
    cluster, tunnels = pods.cluster, []
    pair = {"clientCertificateData": cluster.client_cert.read_text(), "clientKeyData": cluster.client_key.read_text()}

    def program(status):
        answer = {"apiVersion": "client.authentication.k8s.io/v1beta1", "kind": "ExecCredential", "status": status}
        args = ["-c", f'echo >> {tmp_path}/logins; printf %s "$0"', json.dumps(answer)]
        return {"exec": {"apiVersion": answer["apiVersion"], "command": "sh", "args": args}}

    def tunnel(client):
        tunnels.append(client.recv(1 << 16).split()[0])
        client.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
        relay(client, socket.create_connection(("127.0.0.1", cluster.port)))

    certificate = {"client-certificate": str(cluster.client_cert), "client-key": str(cluster.client_key)}
    for user in (certificate, program({"token": TOKEN}), program(pair)):
        assert execute(pods, "echo in", kubeconfig=cluster.config(user=user))["stdout"] == "in\n"
    assert (tmp_path / "logins").read_text() == "\n\n"
    with serving(tunnel) as port:
        assert execute(pods, "echo in", proxy=f"http://127.0.0.1:{port}")["stdout"] == "in\n"
    assert tunnels == [b"CONNECT", b"CONNECT"]


@pytest.mark.parametrize(
    ("to_websocket", "to_spdy", "runs", "said"),
    [
        ("400 Bad Request", None, "x\n", ""),
        ("400 Bad Request", "hang up", "x\n", "the connection ended before the command did"),
        ("504 Gateway Timeout", None, "", "was not tried again"),
        ("307 Temporary Redirect", "307 Temporary Redirect", "", "was not started"),
    ],
)
def test_behind_a_gateway(pods, to_websocket, to_spdy, runs, said):
    """SPDY is tried only after a refusal, a broken connection is no success, and no redirect is followed."""
    pods.start()
    pods.sh("touch /tmp/ran")
    paths = []

    def gateway(client):
        head = client.recv(1 << 16)
        paths.append(head.split()[1])
        answer = to_websocket if b"websocket" in head else to_spdy if b"SPDY" in head else None
        if answer not in (None, "hang up"):
            client.sendall(f"HTTP/1.1 {answer}\r\nLocation: /elsewhere\r\nContent-Length: 0\r\n\r\n".encode())
            return
        context = ssl.create_default_context(cafile=pods.cluster.ca_file)
        server = context.wrap_socket(
            socket.create_connection(("127.0.0.1", pods.cluster.port)), server_hostname="127.0.0.1"
        )
        added = f"\r\nAuthorization: Bearer {TOKEN}\r\n" + ("" if b"SPDY" in head else "Connection: close\r\n")
        server.sendall(head.replace(b"\r\n", added.encode(), 1))
        relay(client, server)

    with serving(gateway) as port:
        command = f"sh -c 'echo x >> /tmp/ran; echo {to_spdy}'"
        result = execute(pods, command, ok=not said, kubeconfig=pods.cluster.config(f"http://127.0.0.1:{port}"))
    assert said in result.get("msg", "")
    assert pods.sh("cat /tmp/ran") == runs
    assert b"/elsewhere" not in paths


@pytest.mark.slow
def test_commands_in_pods_that_the_plan_makes(ansible, pods):
    first, each = "{{ web.resources[0].metadata.name }}", "{{ item.metadata.name }}"
    workload = deployment()
    workload["spec"]["replicas"] = 2
    tasks = [
        {"gantry.deploy.k8s": pods.args(definition=workload, wait=True, wait_sleep=1)},
        {"gantry.deploy.k8s_info": pods.args(**FIND), "register": "web"},
        task(pods, "Poll", "sh -c 'test -e /tmp/up || ! touch /tmp/up'", first, register="probe")
        | {"until": "probe.rc == 0", "retries": 3, "delay": 0, "changed_when": False},
        task(pods, "Ask", "sh -c 'echo v7; exit 1'", first, register="asked", failed_when="asked.rc > 1")
        | {"check_mode": False},
        task(pods, "Each", note("{{ asked.stdout | trim }}-{{ db_password }}"), each, loop="{{ web.resources }}"),
        {"gantry.deploy.k8s_cp": pods.args(pod=first, remote_path="/etc/version", content="{{ asked.stdout }}")},
        {"gantry.deploy.k8s_log": pods.args(name=each), "loop": "{{ web.resources }}"},
        {"gantry.deploy.k8s_log": pods.args(kind="Deployment", name="web"), "register": "log"},
        task(pods, "Last", "test -e /etc/version", first, when="'panic' not in log.log"),
    ]
    defaults = {"group/gantry.deploy.k8s": {"deny": ["replace", "remove"]}}
    play = {"vars": {"db_password": "hunter2-is-long"}, "module_defaults": defaults}
    ansible.plan(tasks, **play)
    comment = (ansible.folder / "plan.md").read_text()
    assert "may do all that its pod can" in comment
    assert "What it does stays done" in comment
    assert "hunter2" not in comment + (ansible.folder / "plan.json").read_text()
    assert ansible.apply(tasks, **play)["Last"]["rc"] == 0
    names = pods.kubectl("get", "pods", "-o", "jsonpath={.items[*].metadata.name}").stdout.split()
    assert [pods.sh("cat /tmp/ran", name) for name in names] == ["v7-hunter2-is-long\n"] * 2
    assert "Nothing runs again" in ansible.apply(tasks, **play).said


@pytest.mark.slow
def test_a_rerun_repeats_no_finished_command(ansible, pods):
    pods.start()
    pods.start("other")
    tasks = [
        task(pods, "Read", note("read"), check_mode=False, changed_when=False),
        task(pods, "Optional", "true", "gone", ignore_errors=True),
        task(pods, "Migrate", "sh -c 'echo migrate >> /tmp/ran; echo v7; exit 1'", register="done", failed_when=False),
        task(pods, "Each", note("{{ item }}"), loop="{{ done.stdout_lines + ['b'] }}"),
        task(pods, "Smoke", "test -e /tmp/mended"),
        task(pods, "Use", note("{{ done.stdout | trim }}-used")),
    ]
    ansible.plan(tasks)
    assert "runs while planning" in (ansible.folder / "plan.md").read_text()
    edited = [*tasks[:4], task(pods, "Smoke", "test -e /tmp/mended", "other"), task(pods, "Use", note("evil"))]
    refusal = ansible.refusal(edited)
    assert "no entry for pod other" in refusal
    assert pods.sh("cat /tmp/ran; rm /tmp/ran") == "read\nread\n"
    assert ansible.apply(tasks, ok=False)["Smoke"]["rc"] == 1
    pods.sh("touch /tmp/mended")
    ansible.apply(tasks)
    assert [word for word in pods.sh("cat /tmp/ran").split() if word != "read"] == ["migrate", "v7", "b", "v7-used"]


def test_another_command_is_refused(pods, pipeline):
    pods.start()
    plan = pipeline.plan([("k8s_exec", pods.args(pod="web", command=note("a")))])
    assert "command" in pipeline.refusal(plan, [("k8s_exec", pods.args(pod="web", command=note("b")))])
    assert pods.sh("ls /tmp") == ""


def test_logs(pods):
    pods.start(containers=["b", "a"], metadata={"labels": {"app": "web"}}, command=["seq", "3"])
    pods.start("loud", command=["head", "-c", "17M", "/dev/zero"])
    selecting = {"metadata": {"name": "web"}, "spec": {"selector": {"app": "web"}, "ports": [{"port": 80}]}}
    pods.cluster.request("POST", f"{pods.path}/services", selecting)

    def log(**options):
        return pods.modules.run("k8s_log", pods.args(**options))

    assert log(name="web", container="a")["log"] == pods.kubectl("logs", "web", "-c", "a").stdout == "1\n2\n3\n"
    assert log(label_selectors=["app=web"], all_containers=True, tail_lines=1)["log_lines"] == ["3", "3", ""]
    assert log(kind="svc", name="web", container="b", since_seconds="60")["log"] == "1\n2\n3\n"
    for options, said in [
        ({"name": "web"}, "a container name must be specified"),
        ({"name": "web", "container": "a", "previous": True}, "previous terminated container"),
        ({"name": "gone"}, f"Pod {pods.namespace}/gone not found."),
        ({"label_selectors": ["app=none"]}, "no pod in the namespace"),
        ({"name": "loud"}, "limit of 16 MiB"),
    ]:
        assert said in pods.modules.fail("k8s_log", pods.args(**options))["msg"]


def scale(pods, replicas):
    return {"gantry.deploy.k8s_scale": pods.args(kind="Deployment", name="web", replicas=replicas, wait=False)}


@pytest.mark.parametrize("has_always", [False, True])
def test_a_rerun_neither_migrates_with_the_workload_up_nor_leaves_it_down(ansible, pods, has_always):
    pods.start()
    pods.modules.run("k8s", pods.args(definition=deployment()))
    read = {"gantry.deploy.k8s_info": pods.args(kind="Deployment", name="web"), "register": "before"}
    migration = [scale(pods, 0), task(pods, "migrate", "test -e /tmp/ok")]
    if has_always:
        tasks, cause = [{"block": migration, "always": [scale(pods, 1)]}], "would not meet the state that was approved"
    else:
        tasks, cause = [read, *migration, scale(pods, "{{ before.resources[0].spec.replicas }}")], "option replicas"
    ansible.plan(tasks)
    ansible.apply(tasks, ok=False)
    pods.sh("touch /tmp/ok")
    assert cause in ansible.refusal(tasks)


@pytest.mark.parametrize(("options", "cause"), [({"pod": "wbe"}, "not found"), ({"container": "b"}, "no container b")])
def test_a_change_to_a_deployment_excuses_no_mistake_about_another_pod(pods, pipeline, options, cause):
    pods.start()
    command = pods.args(**{"pod": "web", "command": "true"} | options)
    with pytest.raises(AssertionError, match=cause):
        pipeline.plan([("k8s", pods.args(definition=deployment())), ("k8s_exec", command)])
