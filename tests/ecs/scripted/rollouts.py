"""ECS's scheduler: what becomes of a deployment after the call that started it."""

import time

from ecs.scripted.account import Account, short, without
from ecs.scripted.services import DEPLOYED, ON_REVISION


class Rollouts(Account):
    def event(self, service, text):
        event = {"id": f"event-{next(self._serial)}", "createdAt": self.now()}
        service["events"] = [event | {"message": f"(service {service['serviceName']}) {text}"}, *service["events"][:99]]

    def start_deployment(self, service, deployed):
        for earlier in service["deployments"]:
            earlier["status"] = "ACTIVE"
        name, now = f"ecs-svc/{next(self._serial):019}", self.now()
        deployment = without(deployed, "loadBalancers", "serviceRegistries", *ON_REVISION) | {
            "id": name,
            "status": "PRIMARY",
            "desiredCount": service["desiredCount"],
            **dict.fromkeys(("runningCount", "pendingCount", "failedTasks"), 0),
            "createdAt": now,
            "updatedAt": now,
            "_deployed": deployed,
        }
        service["deployments"].insert(0, deployment)
        service["_reads"] = 0
        self._report(service, "IN_PROGRESS", f"ECS deployment {name} in progress.")
        self.record_deployment(service)

    def _report(self, service, state, reason):
        primary = service["deployments"][0]
        primary["updatedAt"] = self.now()
        if not any("loadBalancerName" in balancer for balancer in service["loadBalancers"]):
            primary |= {"rolloutState": state, "rolloutStateReason": reason}

    def advance(self, service):
        service["_reads"] = service.get("_reads", 0) + 1
        if service["status"] == "ACTIVE" and service["deployments"]:
            primary = service["deployments"][0]
            if service["_history"][0]["status"] == "ROLLBACK_REQUESTED":
                return self._roll_back(service, "stopped by user")
            if time.time() < primary["createdAt"] + self.rollout_seconds and self.rollout_seconds:
                return None
            if not self._crashes(primary) and self.next_stage(service):
                return None
        return self._step(service)

    def _step(self, service):
        if service["_reads"] > self.steps:
            self.settle(service)
        elif service["status"] == "ACTIVE" and service["deployments"] and not self._is_steady(service):
            primary = service["deployments"][0]
            if not self._crashes(primary) and primary["runningCount"] + 1 < service["desiredCount"]:
                primary["runningCount"] += 1
                service["runningCount"] += 1
                self.event(service, "has started 1 tasks.")

    def _is_steady(self, service):
        primary, *others = service["deployments"]
        in_progress = primary.get("rolloutState") == "IN_PROGRESS"
        return not others and not in_progress and primary["runningCount"] == service["desiredCount"]

    def _images(self, deployment):
        return {c["image"] for c in self.definition(deployment["taskDefinition"])["containerDefinitions"]}

    def _crashes(self, deployment):
        return bool(self._images(deployment) & set(self.exit_codes))

    def settle(self, service):
        """Takes the service to the end of what is under way."""
        if service["status"] != "ACTIVE":
            service |= {"status": "INACTIVE", "runningCount": 0, "deployments": []}
            self.scaling.pop(f"service/{short(service['clusterArn'])}/{service['serviceName']}", None)
            return
        if not service["deployments"]:
            service["runningCount"] = service["desiredCount"]
            return
        primary, configuration = service["deployments"][0], service["deploymentConfiguration"]
        if self._is_steady(service) or primary.get("rolloutState") == "FAILED":
            return
        if self._crashes(primary):
            primary["failedTasks"] += 1
            self.event(service, "has started 1 tasks.")
            self.crash_task(service, primary)
            self._trip(service, configuration["deploymentCircuitBreaker"], "circuit breaker", "tasks failed to start")
        elif self._images(primary) & self.alarming and configuration.get("alarms", {}).get("enable"):
            self._trip(service, configuration["alarms"], "alarm", "alarm detected")
        else:
            counts = dict.fromkeys(("desiredCount", "runningCount"), service["desiredCount"])
            service |= counts | {"deployments": [primary | counts]}
            self._report(service, "COMPLETED", f"ECS deployment {primary['id']} completed.")
            self.event(service, "has reached a steady state.")
            if "currentServiceDeployment" in service:
                rolls_back = service["_history"][0]["status"].startswith("ROLLBACK")
                self.end_deployment(service, "ROLLBACK_SUCCESSFUL" if rolls_back else "SUCCESSFUL")

    def _trip(self, service, monitor, name, cause):
        if not monitor["enable"]:
            return
        failed, *earlier = service["deployments"]
        self._report(service, "FAILED", f"ECS deployment {name}: {cause}.")
        self.event(service, f"(deployment {failed['id']}) deployment failed: {cause}.")
        if monitor["rollback"] and earlier:
            service["_history"][0]["statusReason"] = f"ECS deployment {name}: {cause}."
            self._roll_back(service, name)
        else:
            self.end_deployment(service, "STOPPED", f"ECS deployment {name}: {cause}.")

    def _roll_back(self, service, name):
        failed, *_, good = service["deployments"]
        failed["status"], good["status"] = "ACTIVE", "PRIMARY"
        for key in DEPLOYED:
            service.pop(key, None)
        service |= good["_deployed"] | {"deployments": [good, failed], "_reads": 0}
        service["_history"][0]["status"] = "ROLLBACK_IN_PROGRESS"
        self._report(service, "IN_PROGRESS", f"ECS deployment {name}: rolling back to deploymentId {good['id']}.")
        self.event(service, f"rolling back to deployment {good['id']}.")
