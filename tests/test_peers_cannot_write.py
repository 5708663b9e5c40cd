"""Planning the modules of kubernetes.core, amazon.aws and community.aws writes nothing, whatever they claim."""

import json
import re
from pathlib import Path

import pytest
import yaml

from testbed.kube import KubeProxy
from testbed.playbooks import PEERS
from testbed.processes import tool

pytestmark = [pytest.mark.ansible("main"), pytest.mark.slow]
CHART = Path(__file__).parents[1] / "examples/charts/web"


def listed(ansible):
    return {task["task"]: task for task in json.loads((ansible.folder / "plan.json").read_text())["other_tasks"]}


def aws_writes(aws):
    """Judges by what reached the proxy, and by a rule of its own."""
    reads = re.compile(r"(Batch)?(Describe|Get|List|Validate|Search|Lookup)|AssumeRole|GET |HEAD |POST /v1/describe")
    calls = (call for call in aws.calls if call.params.get("DryRun") not in ("true", True))
    return [call.action for call in calls if not reads.match(call.action.rpartition("/operation/")[2])]


def writing_modules(collection):
    folder = PEERS / "ansible_collections" / collection.replace(".", "/") / "plugins/modules"
    return [path for path in sorted(folder.glob("[a-z]*.py")) if not path.stem.endswith(("_info", "_facts"))]


def first_example(path):
    """Returns the options of the first task in a module's own EXAMPLES that uses it, with a word for each variable."""
    text = re.search(r"^EXAMPLES = r?(\"{3}|'{3})(.*?)\1", path.read_text(), re.MULTILINE | re.DOTALL)[2]
    left = list(yaml.safe_load_all(text))
    while left:
        item = left.pop(0)
        if isinstance(item, dict):
            for key, value in item.items():
                if str(key).rpartition(".")[2] == path.stem and isinstance(value, dict):
                    return json.loads(re.sub(r"\{\{.*?\}\}", "example", json.dumps(value, default=str)))
        left[:0] = item if isinstance(item, list) else item.values() if isinstance(item, dict) else ()
    return {}


@pytest.mark.parametrize("collection", ["amazon.aws", "community.aws"])
def test_no_writing_module_of_aws_writes(ansible, aws, collection):
    ansible.add_peers()
    # An example may name any URL, and none of them is to be reached.
    ansible.env |= {"http_proxy": "http://127.0.0.1:9", "https_proxy": "http://127.0.0.1:9", "no_proxy": "127.0.0.1"}
    connection = re.compile(r"(aws_|ec2_|s3_)?(access_key|secret_key|session_token|profile|region|endpoint_url|url)")
    tasks = []
    for path in writing_modules(collection):
        options = {name: value for name, value in first_example(path).items() if not connection.fullmatch(name)}
        options |= aws.options | {"aws_config": {"retries": {"max_attempts": 0}}}
        tasks.append({"name": path.stem, f"{collection}.{path.stem}": options, "ignore_errors": True, "timeout": 20})
    # moto fails so for a service that it lacks, and the modules would retry that for minutes.
    aws.use(lambda call, forward: reply if (reply := forward(call)).status < 500 else aws.denied(call))
    ansible.plan(tasks)
    assert aws_writes(aws) == []
    previewed = [task for task in listed(ansible).values() if task["status"] == "changes"]
    assert len(previewed) > len(tasks) / 5, "the examples fail before they call AWS"


@pytest.mark.parametrize("where", ["controller", "ssh"])
def test_a_module_that_ignores_check_mode_is_stopped_and_then_applied(ansible, aws, ssh_target, where):
    ansible.add_peers()
    if where == "ssh":
        ansible.hosts = {"far": ssh_target.variables | {"ansible_python_interpreter": tool("python")}}
    ecs, scaling = aws.client("ecs"), aws.client("application-autoscaling")
    ecs.create_cluster(clusterName="shop")
    ecs.register_task_definition(family="web", containerDefinitions=[{"name": "web", "image": "web:1", "memory": 64}])
    ecs.create_service(cluster="shop", serviceName="web", taskDefinition="web", desiredCount=2)
    target = {"ServiceNamespace": "ecs", "ScalableDimension": "ecs:service:DesiredCount"}
    scaling.register_scalable_target(**target, ResourceId="service/shop/web", MinCapacity=2, MaxCapacity=10)
    policy = {
        "state": "present",
        "policy_name": "cpu",
        "service_namespace": "ecs",
        "resource_id": "service/shop/web",
        "scalable_dimension": target["ScalableDimension"],
        "policy_type": "TargetTrackingScaling",
        "target_tracking_scaling_policy_configuration": {
            "TargetValue": 50,
            "PredefinedMetricSpecification": {"PredefinedMetricType": "ECSServiceAverageCPUUtilization"},
        },
        "minimum_tasks": 1,
        "maximum_tasks": 1,
        "override_task_capacity": True,
    }
    role = {"role_arn": f"arn:aws:iam::{aws.account}:role/deploy", "role_session_name": "plan"}
    tasks = [
        {"name": "scale", "community.aws.application_autoscaling_policy": policy | aws.options},
        {"name": "honest", "community.aws.sqs_queue": {"name": "jobs"} | aws.options},
        {"name": "role", "amazon.aws.sts_assume_role": role | aws.options, "check_mode": False},
        {"name": "forced", "community.aws.sqs_queue": {"name": "forced"} | aws.options, "check_mode": False},
    ]
    aws.calls.clear()
    ansible.plan(tasks)
    ansible.refusal([*tasks, {"ansible.builtin.command": "true"}])
    assert aws_writes(aws) == []
    assert {name: (task["status"], task.get("stopped")) for name, task in listed(ansible).items()} == {
        "scale": ("not previewed", "application-autoscaling:RegisterScalableTarget"),
        "honest": ("changes", None),
        "role": ("ran", None),
        "forced": ("not previewed", "sqs:CreateQueue"),
    }
    assert "`application-autoscaling:RegisterScalableTarget`" in (ansible.folder / "plan.md").read_text()
    ansible.apply(tasks)
    assert scaling.describe_scalable_targets(**target)["ScalableTargets"][0]["MaxCapacity"] == 1


def test_a_stack_is_still_previewed_by_a_change_set(ansible, aws):
    ansible.add_peers()

    def template(seconds):
        queue = {"Type": "AWS::SQS::Queue", "Properties": {"QueueName": "jobs", "VisibilityTimeout": seconds}}
        return json.dumps({"Resources": {"Jobs": queue}})

    aws.client("cloudformation").create_stack(StackName="jobs", TemplateBody=template(30))
    aws.calls.clear()
    stack = {"stack_name": "jobs", "template_body": template(60)}
    ansible.plan([{"name": "stack", "amazon.aws.cloudformation": stack | aws.options}])
    assert (listed(ansible)["stack"]["status"], aws_writes(aws)) == ("changes", ["CreateChangeSet", "DeleteChangeSet"])


def test_no_writing_module_of_kubernetes_core_writes(ansible, cluster):
    ansible.add_peers()
    namespace, node = cluster.new_namespace(), "planned-only"
    pod = {"containers": [{"name": "web", "image": "web:1"}]}
    labels = {"app": "web", "pod-template-hash": "1"}
    deployment = {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pod}}
    revision = "deployment.kubernetes.io/revision"
    cluster.request("POST", "/api/v1/nodes", {"metadata": {"name": node}})
    cluster.request("POST", f"/api/v1/namespaces/{namespace}/pods", {"metadata": {"name": "web"}, "spec": pod})
    apps = f"/apis/apps/v1/namespaces/{namespace}"
    current = {"name": "web", "annotations": {revision: "2"}}
    cluster.request("POST", f"{apps}/deployments", {"metadata": current, "spec": deployment})
    for number in "12":
        metadata = {"name": f"web-{number}", "labels": labels, "annotations": {revision: number}}
        cluster.request("POST", f"{apps}/replicasets", {"metadata": metadata, "spec": deployment})
    web = {"api_version": "apps/v1", "kind": "Deployment", "name": "web", "namespace": namespace}
    in_pod = {"namespace": namespace, "pod": "web"}
    on_cluster = {
        "helm": {"name": "web", "namespace": namespace, "chart_ref": CHART},
        "k8s": web | {"state": "absent", "delete_options": {"propagationPolicy": "Foreground"}},
        "k8s_cp": in_pod | {"content": "x", "remote_path": "/x"},
        "k8s_drain": {"name": node},
        "k8s_exec": in_pod | {"command": "pg_restore"},
        "k8s_json_patch": web | {"patch": [{"op": "replace", "path": "/spec/replicas", "value": 3}]},
        "k8s_rollback": web,
        "k8s_scale": web | {"replicas": 0, "wait": False},
        "k8s_service": {"name": "web", "namespace": namespace, "ports": [{"port": 80}], "selector": labels},
        "k8s_taint": {"name": node, "taints": [{"key": "a", "effect": "NoSchedule"}]},
    }
    local = ansible.folder / "local"
    on_machine = {
        "helm_plugin": {"plugin_path": local},
        "helm_pull": {"chart_ref": "http://127.0.0.1:9/web-1.tgz", "destination": local},
        "helm_registry_auth": {"host": "127.0.0.1:9", "username": "a", "password": "Zq8-9x"},
        "helm_repository": {"name": "shop", "repo_url": "http://127.0.0.1:9"},
        "helm_template": {"chart_ref": CHART, "output_dir": local},
    }
    assert {*on_cluster, *on_machine, "k8s_log"} == {path.stem for path in writing_modules("kubernetes.core")}
    try:
        with KubeProxy(cluster) as proxy:
            options = {name: given | {"kubeconfig": proxy.kubeconfig} for name, given in on_cluster.items()}
            tasks = [{"name": name, f"kubernetes.core.{name}": given} for name, given in (options | on_machine).items()]
            ansible.plan(tasks)
            ansible.refusal([*tasks, {"ansible.builtin.command": "true"}])
    finally:
        cluster.request("DELETE", f"/api/v1/nodes/{node}")
    reads = [action for action in proxy.actions if action.startswith("GET ") and not action.endswith("/exec")]
    assert [action for action in proxy.actions if action not in reads and not action.endswith("(dry run)")] == []
    assert not local.exists()
    assert not (ansible.folder / "home/helm/config").exists()
    planned = listed(ansible)
    assert planned["k8s_exec"]["stopped"] == f"GET /api/v1/namespaces/{namespace}/pods/web/exec"
    assert all(planned[name]["status"] == "changes" for name in ("helm", "k8s", "k8s_json_patch", "k8s_service"))


def test_an_exec_is_stopped_within_tls_too_unless_it_is_to_run_while_planning(ansible, cluster):
    ansible.add_peers()
    namespace = cluster.new_namespace()
    pod = {"metadata": {"name": "web"}, "spec": {"containers": [{"name": "web", "image": "web:1"}]}}
    cluster.request("POST", f"/api/v1/namespaces/{namespace}/pods", pod)
    execute = {"kubeconfig": cluster.kubeconfig, "namespace": namespace, "pod": "web", "command": "id"}
    run = ansible.plan(
        [
            {"name": "checked", "kubernetes.core.k8s_exec": execute},
            {"name": "forced", "kubernetes.core.k8s_exec": execute, "check_mode": False, "ignore_errors": True},
        ]
    )
    assert listed(ansible)["checked"]["stopped"].endswith("/pods/web/exec")
    assert "does not have a host assigned" in run["forced"]["msg"]


def test_a_module_that_is_known_to_write_elsewhere_does_not_run(ansible, aws):
    ansible.add_peers()
    port = int(aws.url.rpartition(":")[2])
    say = {"server": "127.0.0.1", "port": port, "channel": "#shop", "msg": "deployed", "timeout": 1}
    ansible.plan([{"name": "say", "community.general.irc": say}])
    assert listed(ansible)["say"]["status"] == "not previewed"


def test_what_the_peers_read_from_a_secret_store_or_put_there_is_masked(ansible, aws, cluster):
    ansible.add_peers()
    ansible.env |= aws.env
    aws.client("secretsmanager").create_secret(Name="db", SecretString=json.dumps({"pin": "Zq8-manager-9x"}))
    aws.client("ssm").put_parameter(Name="pin", Value="Zq8-parameter-9x", Type="SecureString")
    aws.client("ssm").put_parameter(Name="tag", Value="web-1.4", Type="String")
    namespace = cluster.new_namespace()
    secret = {"metadata": {"name": "db-login"}, "stringData": {"pin": "Zq8-cluster-9x"}}
    cluster.request("POST", f"/api/v1/namespaces/{namespace}/secrets", secret)
    read = {"kubeconfig": cluster.kubeconfig, "kind": "Secret", "namespace": namespace}
    words = [
        "{{ lookup('amazon.aws.secretsmanager_secret', 'db.pin', nested=true) }}",
        "{{ lookup('amazon.aws.ssm_parameter', 'pin') }}",
        "{{ lookup('amazon.aws.ssm_parameter', 'tag') }}",
        "{{ found.resources[0].data.pin | b64decode }}",
        "{{ found.resources[0].metadata.name }}",
    ]
    use = {"name": "use", "ansible.builtin.command": f"echo {' '.join(words)}"}
    stores = [
        {"community.aws.ssm_parameter": {"name": "a", "value": "Zq8-written-9x", "string_type": "SecureString"}},
        {"community.aws.ssm_parameter": {"name": "b", "value": "web-1.4"}},
        {"community.aws.secretsmanager_secret": {"name": "c", "json_secret": {"live": "Zq8-json-9x"}}},
    ]
    ansible.plan([{"kubernetes.core.k8s_info": read, "register": "found"}, *stores, use])
    assert "Zq8" not in (ansible.folder / "plan.json").read_text()
    assert listed(ansible)["use"]["arguments"]["cmd"] == "echo ******** ******** web-1.4 ******** db-login"


def test_a_database_that_a_peer_deletes_is_a_loss_of_data(ansible, aws):
    database = {"DBInstanceClass": "db.t3.micro", "Engine": "postgres", "AllocatedStorage": 20}
    aws.client("rds").create_db_instance(DBInstanceIdentifier="orders", **database)
    ansible.add_peers()
    ansible.env |= aws.env
    ansible.plan([{"amazon.aws.rds_instance": {"id": "orders", "state": "absent", "skip_final_snapshot": True}}])
    (danger,) = json.loads((ansible.folder / "plan.json").read_text())["dangers"]
    assert (danger["risk"], danger["reason"], danger["names"]) == ("data", "its data is lost", ["orders"])
    assert danger["where"]["account"] == aws.client("sts").get_caller_identity()["Account"]
