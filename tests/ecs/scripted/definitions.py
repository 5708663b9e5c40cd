import re

from ecs.scripted.account import Account, Refusal, invalid, paged, short, without


def in_units(amount):
    match = re.fullmatch(r"([\d.]+) ?(vcpu|gb)", amount, re.IGNORECASE)
    return str(int(float(match[1]) * 1024)) if match else amount


def stored_container(container, network_mode):
    lists = ("portMappings", "environment", "mountPoints", "volumesFrom", "systemControls")
    stored = {"cpu": 0, "essential": True, **{key: [] for key in lists}} | container
    variables = [variable for variable in stored["environment"] if "value" in variable]
    stored["environment"] = sorted(variables, key=lambda variable: variable["name"], reverse=True)
    stored["volumesFrom"] = sorted(stored["volumesFrom"], key=lambda volume: volume["sourceContainer"])
    if "firelensConfiguration" in stored:
        stored.setdefault("user", "0")
    stored["portMappings"] = [
        {"protocol": "tcp", "hostPort": port.get("containerPort", 0) if network_mode in ("awsvpc", "host") else 0}
        | port
        for port in stored["portMappings"]
    ]
    if "healthCheck" in stored:
        stored["healthCheck"] = {"interval": 30, "timeout": 5, "retries": 3} | stored["healthCheck"]
    return stored


def stored_volume(volume):
    if efs := volume.get("efsVolumeConfiguration"):
        return volume | {"efsVolumeConfiguration": {"rootDirectory": "/"} | efs}
    return volume | {"host": {}} if set(volume) == {"name"} else volume


class Definitions(Account):
    def definition(self, name):
        family, _, number = short(name).partition(":")
        for revision in reversed(self.definitions.get(family, [])):
            if str(revision["revision"]) == number if number else revision["status"] == "ACTIVE":
                return revision
        raise Refusal("ClientException", "Unable to describe task definition.")

    def deployable(self, name):
        try:
            revision = self.definition(name)
        except Refusal:
            raise Refusal("ClientException", "TaskDefinition not found.") from None
        if revision["status"] != "ACTIVE":
            raise invalid("TaskDefinition is inactive")
        return revision

    def register_task_definition(self, params):
        revisions = self.definitions.setdefault(params["family"], [])
        arn = self.arn(f"task-definition/{params['family']}:{len(revisions) + 1}")
        self.tag_new(arn, params)
        mode = params.get("networkMode")
        revision = without(params, "tags", "taskRoleArn", "executionRoleArn") | {
            "taskDefinitionArn": arn,
            "revision": len(revisions) + 1,
            "status": "ACTIVE",
            "registeredAt": self.now(),
            "compatibilities": ["EC2", "FARGATE"] if mode == "awsvpc" else ["EC2"],
            "containerDefinitions": [stored_container(c, mode) for c in params["containerDefinitions"]],
            "volumes": [stored_volume(volume) for volume in params.get("volumes", [])],
            "placementConstraints": params.get("placementConstraints", []),
        }
        revision |= {key: in_units(params[key]) for key in ("cpu", "memory") if key in params}
        revision |= {key: self.role_arn(params[key]) for key in ("taskRoleArn", "executionRoleArn") if params.get(key)}
        revisions.append(revision)
        return {"taskDefinition": revision, "tags": self.tag_list(arn)}

    def describe_task_definition(self, params):
        revision = self.definition(params["taskDefinition"])
        return self.shown({"taskDefinition": revision}, revision["taskDefinitionArn"], params)

    def deregister_task_definition(self, params):
        revision = self.definition(params["taskDefinition"])
        revision |= {"status": "INACTIVE", "deregisteredAt": self.now()}
        return {"taskDefinition": revision}

    def list_task_definitions(self, params):
        revisions = self.definitions.get(params["familyPrefix"], [])
        arns = [r["taskDefinitionArn"] for r in revisions if r["status"] == params.get("status", "ACTIVE")]
        return paged("taskDefinitionArns", arns, params)
