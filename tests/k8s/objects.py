"""Small definitions, and the options for each way to write them."""

SERVER_SIDE = {"apply": True, "server_side_apply": {"field_manager": "ci"}}
METHODS = {"patch": {}, "apply": {"apply": True}, "server side": SERVER_SIDE, "force": {"force": True}}


def config_map(name="web", labels=None, **data):
    return {"kind": "ConfigMap", "metadata": {"name": name} | ({"labels": labels} if labels else {}), "data": data}


def secret(**data):
    return {"kind": "Secret", "metadata": {"name": "web"}, "stringData": data}


def deployment(image="web:1", app="web", **container):
    pod = {"metadata": {"labels": {"app": app}}, "spec": {"containers": [{"name": "web", "image": image, **container}]}}
    spec = {"selector": {"matchLabels": {"app": app}}, "template": pod}
    return {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"}, "spec": spec}


def widget_kind(group):
    spec = {"type": "object", "properties": {"size": {"type": "integer"}}}
    status = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    schema = {"openAPIV3Schema": {"type": "object", "properties": {"spec": spec, "status": status}}}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"widgets.{group}"},
        "spec": {
            "group": group,
            "scope": "Namespaced",
            "names": {"kind": "Widget", "plural": "widgets"},
            "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
        },
    }


def widget(group, **spec):
    return {"apiVersion": f"{group}/v1", "kind": "Widget", "metadata": {"name": "web"}, "spec": spec}
