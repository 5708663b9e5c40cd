"""Every option, alias, choice and default of the installed peers is ours too."""

import pytest

pytestmark = pytest.mark.slow
PEERS = {
    "ecs_service": "community.aws.ecs_service",
    "ecs_service_info": "community.aws.ecs_service_info",
    "ecs_taskdefinition": "community.aws.ecs_taskdefinition",
    "ecs_taskdefinition_info": "community.aws.ecs_taskdefinition_info",
    "ecs_cluster": "community.aws.ecs_cluster",
    "ecs_task": "community.aws.ecs_task",
    "cfn_stack": "amazon.aws.cloudformation",
    "cfn_stack_info": "amazon.aws.cloudformation_info",
    "helm": "kubernetes.core.helm",
    "helm_info": "kubernetes.core.helm_info",
    "helm_repository": "kubernetes.core.helm_repository",
    "helm_template": "kubernetes.core.helm_template",
    "helm_pull": "kubernetes.core.helm_pull",
    "helm_registry_auth": "kubernetes.core.helm_registry_auth",
    "k8s": "kubernetes.core.k8s",
    "k8s_info": "kubernetes.core.k8s_info",
    "k8s_json_patch": "kubernetes.core.k8s_json_patch",
    "k8s_scale": "kubernetes.core.k8s_scale",
    "k8s_rollback": "kubernetes.core.k8s_rollback",
    "k8s_taint": "kubernetes.core.k8s_taint",
    "k8s_service": "kubernetes.core.k8s_service",
    "k8s_cluster_info": "kubernetes.core.k8s_cluster_info",
    "k8s_drain": "kubernetes.core.k8s_drain",
    "k8s_exec": "kubernetes.core.k8s_exec",
    "k8s_cp": "kubernetes.core.k8s_cp",
    "k8s_log": "kubernetes.core.k8s_log",
}


def folded(name):
    return name.replace("_", "").lower()


def gaps(theirs, ours, path=""):
    # Nested keys are taken in either spelling.
    key = folded if path else str
    by_spelling = {key(spelling): o for name, o in ours.items() for spelling in [name, *o.get("aliases", [])]}
    for name, option in theirs.items():
        for spelling in [name, *option.get("aliases", [])]:
            if key(spelling) not in by_spelling:
                yield f"{path}{spelling} is missing"
        if (our := by_spelling.get(key(name))) is None:
            continue
        if our.get("required") and not option.get("required"):
            yield f"{path}{name} is required"
        if "choices" in our:
            allowed = {str(choice).lower() for choice in our["choices"]}
            yield from (f"{path}{name} lacks {c}" for c in option.get("choices", []) if str(c).lower() not in allowed)
        if "default" in our and option.get("default") is not None and str(our["default"]) != str(option["default"]):
            yield f"{path}{name} defaults to {our['default']}"
        if our.get("suboptions"):
            yield from gaps(option.get("suboptions", {}), our["suboptions"], f"{path}{name}.")


# What the peer documents but its API refuses. docs/migrating.md lists them.
DELIBERATE = {
    "ecs_service": ["service_registries.arn is missing"],
    "ecs_taskdefinition": [
        "containers.options is missing",
        "containers.secretOptions is missing",
        "containers.secrets.size is missing",
    ],
}


@pytest.mark.parametrize("module", PEERS)
@pytest.mark.ansible("main")
def test_takes_what_the_peer_takes(ansible, module):
    ansible.add_peers()
    theirs = ansible.documentation(PEERS[module])["options"]
    ours = ansible.documentation(f"gantry.deploy.{module}")["options"]
    assert sorted(gaps(theirs, ours)) == DELIBERATE.get(module, [])
