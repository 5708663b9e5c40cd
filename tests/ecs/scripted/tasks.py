from ecs.scripted.account import Account, Refusal, invalid, paged, short, without


class Tasks(Account):
    def _new_task(self, cluster_arn, definition, params):
        arn = self.arn(f"task/{short(cluster_arn)}/{next(self._serial):032x}")
        self.tag_new(arn, params)
        self.tasks[short(arn)] = task = {
            "taskArn": arn,
            "clusterArn": cluster_arn,
            "taskDefinitionArn": definition["taskDefinitionArn"],
            "group": f"family:{definition['family']}",
            "lastStatus": "PENDING",
            "desiredStatus": "RUNNING",
            "createdAt": self.now(),
            "version": 1,
            "overrides": {},
            "enableExecuteCommand": False,
            "containers": [{"name": c["name"], "image": c["image"]} for c in definition["containerDefinitions"]],
            "_reads": -self.lag,
        }
        task |= {key: params[key] for key in ("startedBy", "group", "overrides", "launchType") if key in params}
        return task

    def _end(self, task):
        for container in task["containers"]:
            if (code := self.exit_codes.get(container["image"], 0)) is None:
                container["reason"] = "CannotPullContainerError: pull access denied"
                task |= {"stopCode": "TaskFailedToStart", "stoppedReason": "Task failed to start"}
            else:
                container["exitCode"] = code
        if task.setdefault("stopCode", "EssentialContainerExited") != "TaskFailedToStart":
            task.setdefault("startedAt", self.now())
        task.setdefault("stoppedReason", "Essential container in task exited")
        task |= {"lastStatus": "STOPPED", "desiredStatus": "STOPPED", "stoppedAt": self.now()}

    def crash_task(self, service, deployment):
        params = {"startedBy": deployment["id"], "group": f"service:{service['serviceName']}"}
        self._end(self._new_task(service["clusterArn"], self.definition(deployment["taskDefinition"]), params))

    def _launch(self, params, places):
        cluster, definition = self.cluster_of(params), self.deployable(params["taskDefinition"])
        tasks, failures = [], []
        for place in places:
            if self.room > 0:
                self.room -= 1
                tasks.append(self._new_task(cluster["clusterArn"], definition, params))
                tasks[-1] |= place
            else:
                failures.append({"arn": self.arn("container-instance/full"), "reason": "RESOURCE:MEMORY"})
        return tasks, failures

    def _launched(self, tasks, failures):
        shown = [without(task, "_reads") | {"tags": self.tag_list(task["taskArn"])} for task in tasks]
        return {"tasks": shown, "failures": failures}

    def run_task(self, params):
        if params.get("count", 1) > 10:
            raise invalid("count cannot be greater than 10.")
        conflict = Refusal("ConflictException", "The RunTask request could not be processed due to conflicts.")
        return self._launched(*self.once(params, conflict, lambda: self._launch(params, [{}] * params.get("count", 1))))

    def start_task(self, params):
        arns = [self.arn(f"container-instance/{short(name)}") for name in params["containerInstances"]]
        return self._launched(*self._launch(params, [{"containerInstanceArn": arn} for arn in arns]))

    def stop_task(self, params):
        if (task := self.tasks.get(short(params["task"]))) is None:
            raise invalid("The referenced task was not found.")
        if task["lastStatus"] == "PENDING":
            task |= {"lastStatus": "RUNNING", "startedAt": self.now()}
        reason = params.get("reason", "Task stopped by user")
        task |= {"desiredStatus": "STOPPED", "stopCode": "UserInitiated", "stoppedReason": reason, "_reads": 0}
        return {"task": without(task, "_reads")}

    def describe_tasks(self, params):
        self.cluster_of(params)
        if not 0 < len(params["tasks"]) <= 100:
            raise invalid("Tasks cannot be empty or longer than 100.")
        reply = {"tasks": [], "failures": []}
        for name in params["tasks"]:
            if task := self.tasks.get(short(name)):
                task["_reads"] += 1
            if not task or (task["_reads"] <= 0 and task["lastStatus"] == "PENDING"):
                reply["failures"].append({"arn": name, "reason": "MISSING"})
                continue
            lifetime = self.steps if task["desiredStatus"] == "RUNNING" else min(self.steps, 1)
            if task["lastStatus"] != "STOPPED" and task["_reads"] > lifetime:
                self._end(task)
            elif task["lastStatus"] == "PENDING":
                task |= {"lastStatus": "RUNNING", "startedAt": self.now()}
            reply["tasks"].append(self.shown(without(task, "_reads"), task["taskArn"], params))
        return reply

    def list_tasks(self, params):
        wanted = {"clusterArn": self.cluster_of(params)["clusterArn"], "desiredStatus": "RUNNING"}
        wanted |= {key: params[key] for key in ("desiredStatus", "startedBy") if key in params}
        if "serviceName" in params:
            wanted["group"] = f"service:{params['serviceName']}"
        arns = [
            task["taskArn"]
            for task in self.tasks.values()
            if wanted.items() <= task.items()
            and params.get("family") in (None, self.definition(task["taskDefinitionArn"])["family"])
        ]
        return paged("taskArns", arns, params)

    def get_log_events(self, params):
        """Pages backwards, and begins with an empty page, as CloudWatch may."""
        if "startedAt" not in self.tasks.get(short(params["logStreamName"]), {}):
            raise Refusal("ResourceNotFoundException", "The specified log stream does not exist.")
        if "nextToken" not in params:
            return {"events": [], "nextBackwardToken": str(len(self.log))}
        end = int(params["nextToken"])
        start = max(0, end - params["limit"])
        return {"events": [{"message": line} for line in self.log[start:end]], "nextBackwardToken": str(start)}
