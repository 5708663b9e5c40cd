"""Definitions and results that are known only after apply, in whole or in part."""

import base64
import hashlib

import pytest
import yaml

from k8s.objects import METHODS, config_map, deployment, secret, widget
from testbed.pipeline import Pipeline
from testbed.tasks import command, facts

UNKNOWN = "(known after apply: x)"
NAMED = {"kind": "ConfigMap", "name": "web"}


def later(value, label):
    return f"{{{{ '{value}' | gantry.deploy.known_after_apply('{label}') }}}}"


def decoded(data):
    return {key: base64.b64decode(value).decode() for key, value in data.items()}


def test_what_says_which_objects_there_are_must_be_known(space):
    for option, args in [
        ("definition", {"definition": UNKNOWN}),
        ("definition", {"definition": [config_map(), UNKNOWN]}),
        ("definition", {"definition": f"{yaml.safe_dump(config_map())}---\n{UNKNOWN}"}),
        ("definition, at items", {"definition": {"kind": "List", "items": UNKNOWN}}),
        ("definition", {"definition": {"kind": "List", "items": [UNKNOWN]}}),
        ("definition, at kind", {"definition": config_map() | {"kind": UNKNOWN}}),
        ("definition, at ConfigMap.data", {"definition": config_map() | {"data": UNKNOWN}}),
        ("definition, at ConfigMap.metadata.labels", {"definition": config_map(labels=UNKNOWN)}),
        ("definition, at Widget.spec", {"definition": widget("a.example") | {"spec": UNKNOWN}}),
        ("definition, at Deployment.spec.template.spec.containers[0].env", {"definition": deployment(env=UNKNOWN)}),
        ("definition, at Deployment.spec.template.spec.containers[0].tty", {"definition": deployment(tty=UNKNOWN)}),
        ("definition, in a key", {"definition": yaml.safe_dump(config_map(**{UNKNOWN: "a"}))}),
        ("src", {"src": f"{UNKNOWN}/web.yml"}),
        ("kind", NAMED | {"kind": UNKNOWN}),
        ("api_version", NAMED | {"api_version": UNKNOWN, "state": "absent"}),
        ("name", NAMED | {"name": UNKNOWN, "state": "absent"}),
        ("name", NAMED | {"name": UNKNOWN, "state": "patched"}),
        ("namespace", NAMED | {"namespace": UNKNOWN, "state": "absent"}),
        ("namespace", {"kind": "ConfigMap", "namespace": UNKNOWN, "state": "absent", "delete_all": True}),
        ("label_selectors", NAMED | {"label_selectors": [f"app={UNKNOWN}"], "state": "absent"}),
        ("prune", {"definition": config_map(), "prune": UNKNOWN}),
        ("kubeconfig", NAMED | {"kubeconfig": UNKNOWN}),
        ("api_key", NAMED | {"api_key": UNKNOWN}),
    ]:
        message = space.fail(check=True, **args)["msg"]
        assert f"option {option}: holds" in message
        assert "which is known only after apply" in message
    assert "known only after apply" in space.fail(f"kind: ConfigMap\n{UNKNOWN}\ndata: {{}}", check=True)["msg"]


def test_an_unknown_value_hides_no_field_that_the_kind_lacks(space):
    assert (
        "fields that its kind lacks, which would be dropped: type"
        in space.fail(config_map(a=UNKNOWN) | {"type": "x"}, check=True)["msg"]
    )


@pytest.mark.parametrize("method", ["patch", "apply", "server side"])
@pytest.mark.slow
def test_single_values_may_be_unknown_and_are_read_back(ansible, space, method):
    here = {"kubeconfig": space.api.kubeconfig, "namespace": space.name}
    if method != "patch":
        space.run([deployment(), secret(password="old-password", host="db")], **METHODS[method])
    made = secret(type="managed", password=later("MARK-one", "password"), host="db")
    made["data"] = {"token": later("TUFSSy10d28=", "token"), "key": later("MARK-three", "key")[:-2] + "| b64encode }}"}
    env = [{"name": "FIRST", "value": made["stringData"]["password"]}]
    web = deployment(f"web:{later(2, 'tag')}", env=env, resources={"limits": {"memory": later("1Gi", "memory")}})
    read = "found.resources[0].data"
    copy = {"kind": "Secret", "metadata": {"name": "copy"}}
    copy["data"] = {key: f"{{{{ {read}.{key} }}}}" for key in ("password", "token", "key", "type")}
    copy["data"] |= {"first": "{{ first.resources[0].data.password }}", "raw": "{{ first.resources[0].data.token }}"}
    database = config_map("database", labels={"app.kubernetes.io/managed-by": "operator"}, note="a managed database")
    tasks = [
        {"gantry.deploy.k8s": here | METHODS[method] | {"definition": [made, web]}},
        {"gantry.deploy.k8s_info": here | {"kind": "Secret", "name": "web"}, "register": "first"},
        {"gantry.deploy.k8s": here | {"definition": secret(type="managed", host="other-db")}},
        {"gantry.deploy.k8s_info": here | {"kind": "Secret", "name": "web"}, "register": "found"},
        {"gantry.deploy.k8s": here | {"definition": [database, copy]}, "when": f"{read}.type | b64decode == 'managed'"},
    ]
    data = ansible.plan(tasks).results[1]["resources"][0]["data"]
    assert all(data.pop(key).startswith("(known after apply: ") for key in ("password", "token", "key"))
    assert decoded(data) == {"type": "managed", "host": "db"}
    plan = (ansible.folder / "plan.json").read_text()
    assert ("MARK" in plan, "app.kubernetes.io/managed-by" in plan, "a managed database" in plan) == (False, True, True)

    assert [result["changed"] for result in ansible.apply(tasks).results] == [True, False, True, False, True]
    values = {"password": "MARK-one", "token": "MARK-two", "key": "MARK-three", "type": "managed"}
    assert decoded(space.get("secrets", "copy")["data"]) == values | {"first": "MARK-one", "raw": "MARK-two"}
    assert space.get("deployments")["spec"]["template"]["spec"]["containers"][0]["image"] == "web:2"


def test_a_list_of_what_controllers_make_is_unknown_after_a_change_to_their_owner(space, modules, cluster):
    def info(kind, **more):
        return "k8s_info", {"kubeconfig": space.api.kubeconfig, "namespace": space.name, "kind": kind, **more}

    steps = [
        (("k8s", space.args(config_map())), None),
        (info("Pod"), None),
        (info("Secret", name="awaited", wait=True), True),
        (info("Secret", label_selectors=[f"app={UNKNOWN}"]), True),
        (("k8s", space.args(deployment())), None),
        (info("pods"), True),
        (info("Pod", namespace=None), True),
        (info("ReplicaSet", api_version="apps/v1"), True),
        (info("Endpoints", name="web"), True),
        (info("Pod", namespace=cluster.new_namespace()), None),
        (info("Job", api_version="batch/v1"), None),
        (info("Deployment", api_version="apps/v1"), None),
    ]
    results = Pipeline(modules).plan([task for task, _ in steps]).results
    assert [result.get("gantry_unknown") for result in results] == [expected for _, expected in steps]
    assert "gantry_unknown" not in modules.run(*info("Pod", name=UNKNOWN), check=True)


@pytest.mark.ansible("oldest", "newest")
def test_a_generated_password_is_read_back_beside_a_known_key(ansible, space):
    here = {"kubeconfig": space.api.kubeconfig, "namespace": space.name}
    (ansible.folder / "secret.j2").write_text(
        "kind: Secret\nmetadata: {name: web}\nstringData:\n  type: managed\n"
        "  password: {{ lookup('password', '/dev/null') }}\n"
    )
    read = {"gantry.deploy.k8s_info": {**here, "kind": "Secret", "name": "web"}, "register": "found", "no_log": True}
    url = secret(url="db://web:{{ password }}@db") | {"metadata": {"name": "url"}}
    tasks = [
        read,
        {
            "gantry.deploy.k8s": {**here, "definition": "{{ lookup('template', 'secret.j2') | from_yaml }}"},
            "when": "not found.resources",
        },
        read,
        facts(password="{{ found.resources[0].data.password | b64decode }}") | {"no_log": True},
        {
            "gantry.deploy.k8s": {**here, "definition": deployment()},
            "when": "found.resources[0].data.type | b64decode == 'managed'",
        },
        {"gantry.deploy.k8s": {**here, "definition": url}},
    ]
    ansible.plan(tasks)
    assert "may run" not in (ansible.folder / "plan.md").read_text()
    ansible.apply(tasks)
    assert space.get("deployments")
    password = decoded(space.get("secrets")["data"])["password"]
    assert decoded(space.get("secrets", "url")["data"]) == {"url": f"db://web:{password}@db"}


@pytest.mark.slow
def test_a_rerun_gets_past_an_object_with_a_tag_from_a_command(ansible, space):
    here = {"kubeconfig": space.api.kubeconfig, "namespace": space.name}
    (ansible.folder / "VERSION").write_text("2")
    tasks = [
        command("Read the version", "cat VERSION", register="version", changed_when=False),
        {
            "gantry.deploy.k8s": {
                **here,
                "definition": [deployment("web:{{ version.stdout }}"), config_map(tag="{{ version.stdout }}")],
            }
        },
        command("smoke test", "test -e healthy"),
    ]
    space.run(deployment())
    ansible.plan(tasks)
    ansible.apply(tasks, ok=False)
    (ansible.folder / "healthy").touch()
    assert not ansible.apply(tasks).results[1]["changed"]
    (ansible.folder / "VERSION").write_text("3")
    assert ansible.apply(tasks).results == []
    # Without the receipt, the preflight cannot tell this from the plan's own work, and the real run can.
    (ansible.folder / "plan.receipt.json").unlink()
    assert "not in the approved plan" in ansible.apply(tasks, ok=False).results[1]["msg"]
    assert space.get("configmaps")["data"] == {"tag": "2"}


def test_all_that_is_made_of_a_generated_password_in_a_planned_secret_is_unknown(ansible, space):
    here = {"kubeconfig": space.cluster.kubeconfig, "namespace": space.name}
    data = "read.resources[0].data"
    made = {
        "of_all": f"{{{{ {data} | hash('sha1') }}}}",
        "of_one": f"{{{{ {data}.password | hash('sha1') }}}}",
        "length": f"is {{{{ {data}.password | length }}}}",
    }
    copy = {"kind": "Secret", "metadata": {"name": "copy"}, "data": f"{{{{ {data} }}}}"}
    tasks = [
        {"gantry.deploy.k8s": here | {"definition": secret(password="{{ lookup('password', '/dev/null') }}")}},
        {"gantry.deploy.k8s_info": here | {"kind": "Secret", "name": "web"}, "register": "read"},
        {"gantry.deploy.k8s": here | {"definition": [config_map(**made), copy]}},
    ]
    ansible.plan(tasks)
    ansible.apply(tasks)
    stored = space.get("secrets")["data"]
    assert space.get("secrets", "copy")["data"] == stored
    assert space.get("configmaps")["data"]["of_one"] == hashlib.sha1(stored["password"].encode()).hexdigest()
