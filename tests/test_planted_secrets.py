"""A secret is planted by each route, in each module that writes values. It must arrive exact, and be shown nowhere."""

import base64
import json
import os
import random
import re

import pytest

from cfn.support import queue, template
from shop import Shop
from testbed.processes import ROOT
from testbed.secrets import Vault, vaulted


def plant(ansible, seed):
    """Returns the vault, with the further routes among its own, and an expression for each."""
    vault = Vault(ansible, seed)
    given = {route: f"{{{{ {route} }}}}" for route in vault.routes}
    stem = vault.routes["inline"][::-1]
    vault.routes |= {
        route: f"{stem[at:]}{at}Z" for at, route in enumerate(("marked", "stored", "noecho", "DB_PASSWORD"))
    }
    given |= {
        route: f"{{{{ '{value[:3]}' ~ '{value[3:]}' }}}}" for route, value in vault.routes.items() if route not in given
    }
    given["marked"] = given["marked"].replace("{{", "{{ (").replace("}}", ") | gantry.deploy.secret }}")
    return vault, given


def playbook(given, namespace):
    values = {route: text if route == "DB_PASSWORD" else f"a {text} z" for route, text in given.items()}
    pairs = [{"name": route, "value": text} for route, text in values.items()]
    parameters = {route.replace("_", ""): text for route, text in values.items()}
    container = {"name": "web", "image": "postgres:17", "memory": 128, "environment": pairs}
    hidden = {"Parameters": {"Key": {"Type": "String", "NoEcho": True}}}
    plain = {"Parameters": {name: {"Type": "String"} for name in parameters}}
    tags = [{"Key": name, "Value": {"Ref": name}} for name in parameters]
    named = {"apiVersion": "v1", "metadata": {"name": "planted", "namespace": namespace}}
    modules = [
        ("k8s", {"definition": named | {"kind": "Secret", "stringData": {"key": given["stored"]}}}),
        (
            "cfn_stack",
            {
                "stack_name": "db",
                "template_body": template(hidden, Jobs=queue()),
                "template_parameters": {"Key": given["noecho"]},
            },
        ),
        (
            "cfn_stack",
            {
                "stack_name": "app",
                "template_body": template(plain, Jobs=queue(Tags=tags)),
                "template_parameters": parameters,
            },
        ),
        ("ecs_cluster", {"name": "default", "state": "present"}),
        ("ecs_taskdefinition", {"family": "job", "state": "present", "containers": [container]}),
        (
            "ecs_service",
            {"name": "web", "state": "present", "task_definition": {"family": "web", "containers": [container]}},
        ),
        (
            "ecs_task",
            {
                "operation": "run",
                "task_definition": "job",
                "overrides": {"containerOverrides": [{"name": "web", "environment": pairs}]},
            },
        ),
        ("k8s", {"definition": named | {"kind": "ConfigMap", "data": values}}),
        (
            "helm",
            {
                "name": "web",
                "namespace": namespace,
                "chart_ref": ROOT / "examples/charts/web",
                "values": {"greeting": " ".join(f"{k}={v}" for k, v in values.items())},
            },
        ),
    ]
    return [{f"gantry.deploy.{module}": args} for module, args in modules]


@pytest.mark.ansible("oldest", "newest")
def test_no_planted_secret_is_shown_and_each_arrives(ansible, aws, cluster):
    shop, namespace, planted = Shop(ansible, aws, cluster), cluster.new_namespace(), []
    for seed in ("first", "rotated"):
        vault, given = plant(ansible, seed)
        planted.append(vault)
        tasks = [*vault.tasks, *playbook(given, namespace)]
        shown = ansible.plan(tasks, "--diff", *vault.flags, **vault.keywords).output
        shown += "".join((ansible.folder / f"plan.{kind}").read_text() for kind in ("json", "md", "html"))
        shown += ansible.apply(tasks, "--diff", *vault.flags, **vault.keywords).output
        for each in planted:
            each.assert_hidden(shown)
        assert "postgres:17" in shown or seed == "rotated"

        maps = cluster.request("GET", f"/api/v1/namespaces/{namespace}/configmaps")["items"]
        deployed = [*(item["data"] for item in maps), shop.cloudformation["app"].definition.parameters]
        deployed += [shop.ecs.definitions[family][-1] for family in ("job", "web")]
        for live in deployed:
            assert all(secret in json.dumps(live, default=str) for secret in vault.routes.values())
        stored = cluster.request("GET", f"/api/v1/namespaces/{namespace}/secrets/planted")["data"]["key"]
        assert base64.b64decode(stored).decode() == vault.routes["stored"]


# Each takes a text and gives one.
FILTERS = [
    *("quote", "e", "to_json", "to_nice_json", "to_yaml", "to_nice_yaml", "urlencode", "b64encode", "regex_escape"),
    *("upper", "lower", "title", "capitalize", "reverse", "trim", "indent(3)", "wordwrap(24)", "center(70)", "comment"),
    *("replace('Q', '_')", "regex_replace('(.)', '\\\\1.')", "split(' ') | join('+')", "list | join('-')", "pprint"),
    *("hash('sha1')", "to_uuid", "truncate(30)", "to_json | from_json", "b64encode | b64decode", "tojson", "string"),
]
# Each puts a text among others.
FRAMES = ["{}", "('at ' ~ {} ~ ' on')", "({{'a': 'at', 'b': {}, 'c': 'on'}} | to_nice_yaml)", "(['at', {}] | to_json)"]


def chain(chance, variable):
    expression = variable
    for _ in range(chance.randint(1, 4)):
        expression = f"({chance.choice(FRAMES).format(expression)} | {chance.choice(FILTERS)} ~ '')"
    return expression


@pytest.mark.ansible("oldest", "main", "newest")
def test_no_chain_of_filters_shows_a_secret(ansible, cluster):
    """Each chain is planned with two secrets of one shape. Plans that hide them show the same letters."""
    chance = random.Random(os.environ.get("RAPID_SEED", "1"))
    shapes = [
        "".join(chance.choices(["x", "x", "x", "x", *"'\"&<\\:#$% ü", "\n"], k=chance.choice([12, 20, 90])))
        for _ in range(8)
    ]
    expressions = [chain(chance, f"vaulted_{at % len(shapes)}") for at in range(120)]
    texts = {f"n{at}": f"begin {{{{ {expression} }}}} end" for at, expression in enumerate(expressions)}
    metadata = {"name": "chains", "namespace": cluster.new_namespace()}
    definition = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": texts}
    tasks = [
        {"gantry.deploy.k8s": {"kubeconfig": cluster.kubeconfig, "definition": definition}},
        {"ansible.builtin.command": {"argv": ["true", *texts.values()]}},
    ]
    shown = []
    for letters in ("BCDFGH", "KLMPRS"):
        values = {
            f"vaulted_{at}": re.sub("x", lambda _: chance.choice(letters), f"xx{shape}xx")  # noqa: B023
            for at, shape in enumerate(shapes)
        }
        flags = vaulted(ansible, values)
        ansible.plan(tasks, *flags)
        plan = json.loads((ansible.folder / "plan.json").read_text())
        fields = {field["path"]: field["after"] for field in plan["entries"][0]["changes"][0]["fields"]}
        shown.append([*(fields[f"data.{key}"] for key in texts), *plan["other_tasks"][0]["arguments"]["argv"][1:]])
    for expression, first, second in zip(expressions * 2, *shown, strict=True):
        assert re.fullmatch(r"begin .* end", first, re.DOTALL), expression
        assert re.findall("[A-Za-z]", first) == re.findall("[A-Za-z]", second), expression
    ansible.apply(tasks, *flags)
