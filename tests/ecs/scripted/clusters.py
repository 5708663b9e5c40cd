from ecs.scripted.account import Account, Refusal, invalid, short, without


class Clusters(Account):
    def find_cluster(self, name):
        return self.clusters.get(short(name))

    def cluster_of(self, params):
        cluster = self.find_cluster(params.get("cluster", "default"))
        if cluster is None:
            raise Refusal("ClusterNotFoundException", "Cluster not found.")
        return cluster

    def create_cluster(self, params):
        name = params.get("clusterName", "default")
        if self.clusters.get(name, {}).get("status") != "ACTIVE":
            self.tag_new(self.arn(f"cluster/{name}"), params)
            self.clusters[name] = {
                "clusterArn": self.arn(f"cluster/{name}"),
                "clusterName": name,
                "status": "ACTIVE",
                "registeredContainerInstancesCount": 0,
                "runningTasksCount": 0,
                "pendingTasksCount": 0,
                "activeServicesCount": 0,
                "statistics": [],
                "capacityProviders": [],
                "defaultCapacityProviderStrategy": [],
                "settings": [{"name": "containerInsights", "value": "disabled"}],
            }
            self._configure(self.clusters[name], without(params, "tags"))
            if self.provisions:
                self.clusters[name]["status"], self._provisioning = "PROVISIONING", self.steps
        cluster = self.clusters[name]
        return {"cluster": cluster | {"tags": self.tag_list(cluster["clusterArn"])}}

    def _configure(self, cluster, params):
        cluster |= without(params, "cluster")
        cluster["defaultCapacityProviderStrategy"] = [
            {"weight": 0, "base": 0} | item for item in cluster["defaultCapacityProviderStrategy"]
        ]
        if namespace := cluster.pop("serviceConnectDefaults", {}).get("namespace"):
            cluster["serviceConnectDefaults"] = {"namespace": self.namespace_arn(namespace)}
        return {"cluster": cluster}

    def describe_clusters(self, params):
        optional = {"SETTINGS": "settings", "CONFIGURATIONS": "configuration"}
        hidden = [key for field, key in optional.items() if field not in params.get("include", [])]
        reply = {"clusters": [], "failures": []}
        for name in params["clusters"]:
            if cluster := self.find_cluster(name):
                if cluster["status"] == "PROVISIONING":
                    self._provisioning -= 1
                    cluster["status"] = self.provisions if self._provisioning < 0 else "PROVISIONING"
                shown = {"settings": [], "tags": []} | without(cluster, *hidden)
                shown["activeServicesCount"] = sum(
                    service["clusterArn"] == cluster["clusterArn"] and service["status"] == "ACTIVE"
                    for service in self.services.values()
                )
                shown["runningTasksCount"] = sum(
                    task["clusterArn"] == cluster["clusterArn"] and task["lastStatus"] != "STOPPED"
                    for task in self.tasks.values()
                )
                reply["clusters"].append(self.shown(shown, cluster["clusterArn"], params))
            else:
                reply["failures"].append({"arn": self.arn(f"cluster/{short(name)}"), "reason": "MISSING"})
        return reply

    def update_cluster(self, params):
        return self._configure(self.cluster_of(params), params)

    def put_cluster_capacity_providers(self, params):
        for item in params["defaultCapacityProviderStrategy"]:
            if item["capacityProvider"] not in params["capacityProviders"]:
                raise invalid("The strategy holds a capacity provider that is not associated with the cluster.")
        return self._configure(self.cluster_of(params), params)

    def delete_cluster(self, params):
        cluster = self.cluster_of(params)
        for service in self.services.values():
            if service["status"] == "DRAINING":  # Time passes for it, as with a read.
                service["_reads"] += 1
                self._step(service)
        if any(s["clusterArn"] == cluster["clusterArn"] and s["status"] != "INACTIVE" for s in self.services.values()):
            raise Refusal(
                "ClusterContainsServicesException", "The Cluster cannot be deleted while Services are active."
            )
        cluster["status"] = "INACTIVE"
        return {"cluster": cluster}
