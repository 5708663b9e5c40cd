"""Writes small charts."""

import io
import json
import tarfile

from testbed.processes import ROOT

WEB = ROOT / "examples/charts/web"


def chart(folder, templates, *, values=None, files=None, **metadata):
    """Writes a chart named after its folder. Writing to the same folder again edits it."""
    content = {
        "Chart.yaml": json.dumps({"apiVersion": "v2", "name": folder.name, "version": "1.0.0", **metadata}),
        "values.yaml": json.dumps(values or {}),
        **{f"templates/{name}": text for name, text in templates.items()},
        **(files or {}),
    }
    for name, text in content.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def archive(folder):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as tar:
        tar.add(folder, arcname=folder.name)
    return packed.getvalue()


def manifest(api_version, kind, name, body="", annotations=None):
    metadata = f"metadata:\n  name: {name}\n" + (f"  annotations: {json.dumps(annotations)}\n" if annotations else "")
    return f"apiVersion: {api_version}\nkind: {kind}\n{metadata}{body}\n"


def _quoted(section, expressions):
    return f"{section}:\n" + "".join(f"  {key}: {{{{ {text} | quote }}}}\n" for key, text in expressions.items())


def config_map(name, annotations=None, **expressions):
    """Each keyword is a key of its data, with a template expression."""
    return manifest("v1", "ConfigMap", name, _quoted("data", expressions), annotations)


def secret(name, **expressions):
    return manifest("v1", "Secret", name, _quoted("stringData", expressions))


def hook(event, policy=None):
    """The annotations that make an object a hook."""
    return {"helm.sh/hook": event} | ({"helm.sh/hook-delete-policy": policy} if policy else {})


def deployment(name, image="web", label="web", **container):
    pod = {
        "metadata": {"labels": {"app": label}},
        "spec": {"containers": [{"name": "main", "image": image, **container}]},
    }
    spec = {"selector": {"matchLabels": {"app": label}}, "template": pod}
    return manifest("apps/v1", "Deployment", name, "spec: " + json.dumps(spec, indent=1))


def job(name, annotations=None, container=None, **spec):
    pod = {
        "spec": {"restartPolicy": "Never", "containers": [{"name": "main", "image": "busybox", **(container or {})}]}
    }
    return manifest("batch/v1", "Job", name, "spec: " + json.dumps({"template": pod, **spec}, indent=1), annotations)


def definition(group):
    """A CRD of the kind Widget. Each test takes a group of its own, since the cluster is shared."""
    properties = {"size": {"type": "integer"}, "colour": {"type": "string", "default": "grey"}}
    status = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    schema = {"type": "object", "properties": {"spec": {"type": "object", "properties": properties}, "status": status}}
    spec = {
        "group": group,
        "scope": "Namespaced",
        "names": {"kind": "Widget", "plural": "widgets"},
        "versions": [{"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": schema}}],
    }
    body = "spec: " + json.dumps(spec, indent=1)
    return manifest("apiextensions.k8s.io/v1", "CustomResourceDefinition", f"widgets.{group}", body)
