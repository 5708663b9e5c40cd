"""Which HTTP requests the guard takes for writes, and that it sees them whichever library sends them."""

import ast
from pathlib import Path

import pytest

from plugins.plugin_utils import write_guard
from testbed.proxy import Proxy, Reply

PODS = "/api/v1/namespaces/shop/pods"
SIGNED = "Authorization: AWS4-HMAC-SHA256 Credential=x"


@pytest.mark.parametrize(
    ("method", "target", "head", "body", "call"),
    [
        ("GET", f"{PODS}?watch=true", "", "", ""),
        ("GET", f"{PODS}/web/log", "", "", ""),
        ("GET", f"{PODS}/exec", "", "", ""),
        ("POST", PODS, "", "{}", f"POST {PODS}"),
        ("POST", f"{PODS}?dryRun=All", "", "{}", ""),
        ("POST", f"{PODS}?dryRun=", "", "{}", f"POST {PODS}"),
        ("PATCH", "/k8s-proxy/apis/apps/v1/deployments/a", "", "{}", "PATCH /k8s-proxy/apis/apps/v1/deployments/a"),
        ("PUT", "http://cluster/api/v1/nodes/a", "", "{}", "PUT /api/v1/nodes/a"),
        ("DELETE", f"{PODS}/web?dryRun=All", "", "", ""),
        ("DELETE", f"{PODS}/web?dryRun=All", "", '{"gracePeriodSeconds": 0}', f"DELETE {PODS}/web"),
        ("DELETE", f"{PODS}/web", "", '{"dryRun": ["All"]}', ""),
        ("GET", f"{PODS}/web/exec?command=id&dryRun=All", "", "", f"GET {PODS}/web/exec"),
        ("GET", f"{PODS}/web/portforward", "", "", f"GET {PODS}/web/portforward"),
        ("POST", f"{PODS}/web/proxy/x?dryRun=All", "", "", f"POST {PODS}/web/proxy/x"),
        ("POST", "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews", "", "{}", ""),
        ("POST", "/api/v1/namespaces/shop/serviceaccounts/web/token", "", "{}", ""),
        ("POST", "/api/v1/login", "", "{}", ""),
        ("POST", "/v1/auth/approle/login", "", "{}", ""),
        ("GET", "/bucket/key", SIGNED, "", ""),
        ("PUT", "/bucket/key", SIGNED, "x", "PUT /bucket/key"),
        ("PUT", "/bucket/key", SIGNED, "a&Action=GetOut", "PUT /bucket/key"),
        ("POST", "/", f"{SIGNED}\r\nX-Amz-Target: Ecs.ListTasks", "{}", ""),
        ("POST", "/", f"{SIGNED}\r\nX-Amz-Target: Ecs.StopTask", "{}", "StopTask"),
        ("POST", "/", SIGNED, "Action=DescribeVpcs&Version=1", ""),
        ("POST", "/", SIGNED, "Version=1&Action=DeleteVpc", "DeleteVpc"),
        ("GET", "/?Action=DeleteVpc&X-Amz-Signature=x", "", "", "DeleteVpc"),
        ("POST", "/", SIGNED, "Action=GettingAway", "GettingAway"),
    ],
)
def test_a_request_is_judged(method, target, head, body, call):
    assert (
        write_guard.write_in(method, target, f"{method} {target} HTTP/1.1\r\n{head}", body, may_run_code=False) == call
    )


def test_the_guard_keeps_to_the_syntax_of_python_3_7():
    assert ast.parse(Path(write_guard.__file__).read_text(), feature_version=(3, 7)).body


SENDERS = {
    "open_url": "from ansible.module_utils.urls import open_url; open_url(url + path, data='{}', method='POST')",
    "socket": "socket.create_connection(address).sendall(f'DELETE {path} HTTP/1.1\\r\\n\\r\\n'.encode())",
    "thread": "thread = threading.Thread(target=post); thread.start(); thread.join()",
    "swallowed": "with contextlib.suppress(BaseException): post()",
}


@pytest.mark.ansible("oldest", "main", "newest")
def test_a_write_is_stopped_however_it_is_sent(site):
    (site.folder / "library").mkdir()
    with Proxy(0) as server:
        server.use(lambda *_: Reply())
        for name, send in SENDERS.items():
            (site.folder / f"library/{name}_info.py").write_text(f"""#!/usr/bin/python
import contextlib, socket, threading, urllib.request
from ansible.module_utils.basic import AnsibleModule
module = AnsibleModule({{"value": {{"no_log": True}}}}, supports_check_mode=True)
url, path, address = "{server.url}", "{PODS}", ("127.0.0.1", {server.url.rpartition(":")[2]})
post = lambda: urllib.request.urlopen(url + path, b"x")
urllib.request.urlopen(url + path)
{send}
module.exit_json(changed=False)
""")
        site.plan([{f"{name}_info": {"value": f"Zq8-{name}"}} for name in SENDERS])
    assert server.actions == [f"GET {PODS}"] * len(SENDERS)
    assert [task["stopped"].partition(" ")[2] for task in site.planned()["other_tasks"]] == [PODS] * len(SENDERS)
    assert "Zq8" not in site.published()
    assert list((site.folder / "home/ansible-tmp").iterdir()) == []
