"""Stands in for the node, the scheduler, the volume provisioner and the load balancer.

An image's name chooses what becomes of its container: one with `missing` in it cannot be pulled, one with
`failing` exits with 1, and any other gets ready or, in a pod that is not restarted, succeeds. An init container
with `endless` in it keeps running, and the others wait for it.

No image is pulled. The program in node/ serves exec and logs, and runs each command in a throwaway root.
"""

import contextlib
import http.client
import json
import subprocess
import threading

from testbed import machine
from testbed.processes import ROOT, server

NODE = "testbed"
ADDRESS = "192.0.2.10"
TIME = "2026-01-01T00:00:00Z"


def start_kubelet(cluster):
    """Its threads end with the API server."""
    labels = {"kubernetes.io/os": "linux", "kubernetes.io/hostname": NODE}
    addresses = [{"type": "InternalIP", "address": ADDRESS}]
    status = {"conditions": [{"type": "Ready", "status": "True"}], "addresses": addresses}
    cluster.request("POST", "/api/v1/nodes", {"metadata": {"name": NODE, "labels": labels}, "status": status})
    cluster.request("PATCH", f"/api/v1/nodes/{NODE}", {"spec": {"taints": None}})
    for plural, handle in {"pods": _run, "persistentvolumeclaims": _provision, "services": _balance}.items():
        threading.Thread(target=_watch, args=(cluster, plural, handle), daemon=True).start()


def node_server(cluster, socket):
    """Returns a context in which the node answers the API server at the socket."""
    subprocess.run(["make", "--silent", "build/node"], cwd=ROOT, check=True)
    flags = {
        "socket": socket,
        "address": f"{ADDRESS}:10250",
        "server": cluster.url,
        "authority": cluster.ca_file,
        "certificate": cluster.client_cert,
        "key": cluster.client_key,
        "folder": socket.parent / "containers",
    }
    command = [ROOT / "build/node", *(f"-{name}={value}" for name, value in flags.items())]
    return server(command, socket.parent, socket.exists)


def require_containers():
    """Call it in a test that runs a command in a pod, or reads a log."""
    probe = ["unshare", "--map-root-user", "--mount", "--net", "--pid", "--fork", "--mount-proc", "true"]
    if subprocess.run(probe, capture_output=True).returncode:
        machine.lacks("this machine does not let unshare make the namespaces of a container")


def _watch(cluster, plural, handle):
    """Each watch begins with all objects and ends soon, so one whose handling has failed comes up again."""
    # Without a version, the server waits for a notice of progress that this etcd never sends.
    query = "watch=true&resourceVersion=0&timeoutSeconds=5"
    while cluster.is_ready():
        with contextlib.suppress(OSError, http.client.HTTPException), contextlib.closing(cluster.connect()) as stream:
            stream.request("GET", f"/api/v1/{plural}?{query}", headers=cluster.headers)
            for event in map(json.loads, stream.getresponse()):
                if event["type"] in ("ADDED", "MODIFIED"):
                    metadata = event["object"]["metadata"]
                    path = f"/api/v1/namespaces/{metadata['namespace']}/{plural}/{metadata['name']}"
                    with contextlib.suppress(http.client.HTTPException):
                        handle(cluster, path, event["object"])


def _run(cluster, path, pod):
    if "deletionTimestamp" in pod["metadata"]:
        cluster.request("DELETE", path, {"gracePeriodSeconds": 0, "preconditions": {"uid": pod["metadata"]["uid"]}})
    elif "nodeName" not in pod["spec"]:
        binding = {"metadata": {"name": pod["metadata"]["name"]}, "target": {"name": NODE}}
        cluster.request("POST", f"{path}/binding", binding)
    elif "containerStatuses" not in pod["status"]:
        cluster.request("PATCH", f"{path}/status", {"status": _pod_status(pod["spec"])})


def _pod_status(spec):
    if endless := [container for container in spec.get("initContainers", []) if "endless" in container["image"]]:
        waiting = {"state": {"waiting": {"reason": "PodInitializing"}}, "ready": False, "started": False}
        return {
            "phase": "Pending",
            "initContainerStatuses": [_container_status(container, restarts=True) for container in endless],
            "containerStatuses": [_container_status(c, restarts=True) | waiting for c in spec["containers"]],
        }
    restarts = spec["restartPolicy"] == "Always"
    statuses = [_container_status(container, restarts) for container in spec["containers"]]
    states = [status["state"] for status in statuses]
    if any(state.get("waiting", {}).get("reason") == "ImagePullBackOff" for state in states):
        phase = "Pending"
    elif restarts:
        phase = "Running"
    else:
        phase = "Failed" if any(state["terminated"]["exitCode"] for state in states) else "Succeeded"
    ready = {"type": "Ready", "status": str(all(status["ready"] for status in statuses)), "lastTransitionTime": TIME}
    return {"phase": phase, "hostIP": ADDRESS, "conditions": [ready], "containerStatuses": statuses}


def _container_status(container, restarts):
    image = container["image"]
    status = {"name": container["name"], "image": image, "imageID": "", "restartCount": 0, "ready": False}
    ended = {"terminated": {"exitCode": int("failing" in image), "finishedAt": TIME}}
    if "missing" in image:
        return status | {"state": {"waiting": {"reason": "ImagePullBackOff", "message": f"cannot pull {image}"}}}
    if not restarts:
        return status | {"state": ended}
    if "failing" in image:
        return status | {"state": {"waiting": {"reason": "CrashLoopBackOff"}}, "lastState": ended}
    return status | {"state": {"running": {"startedAt": TIME}}, "ready": True, "started": True}


def _provision(cluster, _path, claim):
    metadata, spec = claim["metadata"], claim["spec"]
    if "volumeName" not in spec:
        volume = {
            "capacity": spec["resources"]["requests"],
            "accessModes": spec["accessModes"],
            "storageClassName": spec.get("storageClassName", ""),
            "hostPath": {"path": "/nowhere"},
            "claimRef": {key: metadata[key] for key in ("namespace", "name", "uid")},
        }
        cluster.request("POST", "/api/v1/persistentvolumes", {"metadata": {"name": metadata["uid"]}, "spec": volume})


def _balance(cluster, path, service):
    if service["spec"]["type"] == "LoadBalancer" and not service["status"]["loadBalancer"]:
        cluster.request("PATCH", f"{path}/status", {"status": {"loadBalancer": {"ingress": [{"ip": "192.0.2.20"}]}}})
