"""Application Auto Scaling, for the count of ECS services."""

from ecs.scripted.account import Account, Refusal, short, without


class Scaling(Account):
    def _scalable(self, params):
        if params["ResourceId"] not in self.scaling:
            raise Refusal("ObjectNotFoundException", f"No scalable target registered for {params['ResourceId']}")
        return self.scaling[params["ResourceId"]]

    def register_scalable_target(self, params):
        _, cluster, name = params["ResourceId"].split("/")
        service = self.service(name, cluster)
        if not service or service["status"] != "ACTIVE":
            raise Refusal("ValidationException", f"ECS service doesn't exist: {params['ResourceId']}")
        target = self.scaling.setdefault(params["ResourceId"], {"policies": {}, "schedule": {}})
        target |= params
        service["_reads_to_bounds"] = 3
        return {}

    def keep_in_bounds(self, service):
        """Moves the count into new bounds, a few reads after they were set."""
        service["_reads_to_bounds"] = service.get("_reads_to_bounds", 0) - 1
        target = self.scaling.get(f"service/{short(service['clusterArn'])}/{service['serviceName']}")
        if target and service["_reads_to_bounds"] == 0 and service["status"] == "ACTIVE":
            service["desiredCount"] = min(max(service["desiredCount"], target["MinCapacity"]), target["MaxCapacity"])

    def put_scheduled_action(self, params):
        self._scalable(params)["schedule"][params["ScheduledActionName"]] = params
        return {}

    def describe_scheduled_actions(self, params):
        return {"ScheduledActions": list(self.scaling.get(params["ResourceId"], {}).get("schedule", {}).values())}

    def deregister_scalable_target(self, params):
        self._scalable(params)
        del self.scaling[params["ResourceId"]]
        return {}

    def describe_scalable_targets(self, params):
        found = [
            without(self.scaling[name], "policies", "schedule")
            for name in params["ResourceIds"]
            if name in self.scaling
        ]
        return {"ScalableTargets": found}

    def put_scaling_policy(self, params):
        def metric(policy):
            return policy.get("TargetTrackingScalingPolicyConfiguration", {}).get("PredefinedMetricSpecification")

        policies = self._scalable(params)["policies"]
        if metric(params) and metric(params) in map(metric, without(policies, params["PolicyName"]).values()):
            raise Refusal("ValidationException", "Only one TargetTrackingScaling policy for a given metric is allowed.")
        policies[params["PolicyName"]] = params
        return {"PolicyARN": f"arn:policy/{params['PolicyName']}"}

    def delete_scaling_policy(self, params):
        if not self._scalable(params)["policies"].pop(params["PolicyName"], None):
            raise Refusal("ObjectNotFoundException", "No scaling policy found")
        return {}

    def describe_scaling_policies(self, params):
        policies = self.scaling.get(params["ResourceId"], {}).get("policies", {})
        return {"ScalingPolicies": list(policies.values())}
