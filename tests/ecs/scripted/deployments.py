"""The service deployment API: the history of a service, its stages and its pause hooks."""

import math

from ecs.scripted.account import Account, Refusal, invalid, paged, without

UNDER_WAY = ("PENDING", "IN_PROGRESS")
ENDED = ("SUCCESSFUL", "STOPPED", "ROLLBACK_SUCCESSFUL")


def stages_of(configuration):
    """Returns each stage with the new revision's share of production traffic in it."""
    shares = {"BLUE_GREEN": [100]}
    step = configuration.get("linearConfiguration", {}).get("stepPercent", 10)
    shares["LINEAR"] = [min(100, step * number) for number in range(1, math.ceil(100 / step) + 1)]
    shares["CANARY"] = [configuration.get("canaryConfiguration", {}).get("canaryPercent", 5), 100]
    if configuration["strategy"] not in shares:
        return []
    shifts = [("PRODUCTION_TRAFFIC_SHIFT", share) for share in shares[configuration["strategy"]]]
    return [("SCALE_UP", 0), ("POST_SCALE_UP", 0), *shifts, ("POST_PRODUCTION_TRAFFIC_SHIFT", 100), ("BAKE_TIME", 100)]


def waiting_hooks(record):
    return [hook for hook in record["lifecycleHookDetails"] if hook["status"] == "AWAITING_ACTION"]


class Deployments(Account):
    def record_deployment(self, service):
        """Adds the service's new primary deployment to its history."""
        primary, *earlier = service["deployments"]
        if service["_history"] and service["_history"][0]["status"] in UNDER_WAY:
            self.end_deployment(service, "STOPPED", "Service deployment stopped: replaced by a newer one.")
        target = self.revision_arn(service, primary)
        self.revisions[target] = {
            "serviceRevisionArn": target,
            "createdAt": primary["createdAt"],
            **primary["_deployed"],
        }
        prefix = service["serviceArn"].replace(":service/", ":service-deployment/")
        record = {
            "serviceDeploymentArn": f"{prefix}/d{next(self._serial)}",
            "serviceArn": service["serviceArn"],
            "createdAt": self.now(),
            "status": "IN_PROGRESS",
            "sourceServiceRevisions": [{"arn": self.revision_arn(service, other)} for other in earlier],
            "targetServiceRevision": {"arn": target},
            "lifecycleHookDetails": [],
            "_stages": stages_of(service["deploymentConfiguration"]) if earlier else [],
        }
        service["_history"].insert(0, record)
        service["currentServiceDeployment"] = record["serviceDeploymentArn"]

    def end_deployment(self, service, status, reason=None):
        record = service["_history"][0]
        record |= {"status": status, "finishedAt": self.now(), "_stages": []}
        record.pop("lifecycleStage", None)
        if reason:
            record["statusReason"] = reason
        service.pop("currentServiceDeployment", None)

    def next_stage(self, service):
        """Takes a deployment one stage on, and reports whether it is still in one."""
        record = service["_history"][0] if service["_history"] else {"status": None}
        if record["status"] not in UNDER_WAY:
            return False
        if waiting_hooks(record):
            return True
        if not record["_stages"]:
            return False
        record["lifecycleStage"], share = record["_stages"].pop(0)
        record["targetServiceRevision"]["requestedProductionTrafficWeight"] = share
        for hook in service["deploymentConfiguration"].get("lifecycleHooks", []):
            if hook["targetType"] == "PAUSE" and record["lifecycleStage"] in hook["lifecycleStages"]:
                detail = {"hookId": f"ecs-pause-{next(self._serial)}", "targetType": "PAUSE"}
                record["lifecycleHookDetails"].append(detail | {"status": "AWAITING_ACTION"})
        return True

    def _find_record(self, arn):
        for service in self.services.values():
            for record in service["_history"]:
                if record["serviceDeploymentArn"] == arn:
                    return service, record
        raise Refusal("ServiceDeploymentNotFoundException", "The service deployment was not found.")

    def list_service_deployments(self, params):
        history = self.service(params["service"], self.cluster_of(params)["clusterName"])["_history"]
        briefs = [{key: record[key] for key in ("serviceDeploymentArn", "createdAt", "status")} for record in history]
        return paged("serviceDeployments", briefs, params, default=20)

    def describe_service_deployments(self, params):
        if len(params["serviceDeploymentArns"]) > 20:
            raise invalid("You can specify a maximum of 20 ARNs.")
        records = []
        for arn in sorted(params["serviceDeploymentArns"]):
            service, record = self._find_record(arn)
            if record["status"] not in (*UNDER_WAY, *ENDED):
                self.advance(service)
            records.append(without(record, "_stages"))
        return {"serviceDeployments": records, "failures": []}

    def describe_service_revisions(self, params):
        return {"serviceRevisions": [self.revisions[arn] for arn in sorted(params["serviceRevisionArns"])]}

    def continue_service_deployment(self, params):
        _, record = self._find_record(params["serviceDeploymentArn"])
        hooks = [hook for hook in waiting_hooks(record) if hook["hookId"] == params["hookId"]]
        if record["status"] not in UNDER_WAY or not hooks:
            raise invalid("The hook is not awaiting action.")
        hooks[0]["status"] = "SUCCEEDED"
        return {"serviceDeploymentArn": params["serviceDeploymentArn"]}

    def stop_service_deployment(self, params):
        _, record = self._find_record(params["serviceDeploymentArn"])
        if record["status"] not in UNDER_WAY:
            raise Refusal("ConflictException", "The service deployment is not in a state that can be stopped.")
        if params["stopType"] != "ROLLBACK":
            raise invalid("The valid values for stopType are ROLLBACK.")
        record |= {"status": "ROLLBACK_REQUESTED", "statusReason": "Service deployment stopped by user."}
        return {"serviceDeploymentArn": params["serviceDeploymentArn"]}
