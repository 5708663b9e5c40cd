"""`omit` leaves a key or an item out of an object, whichever Ansible renders it."""

import pytest

pytestmark = pytest.mark.ansible("oldest", "main", "newest")

TEMPLATE = """\
kind: ConfigMap
metadata:
  name: web
  labels: {{ labels | to_json }}
  finalizers:
    - example.com/kept
    - {{ unset | default(omit) }}
data:
  given: {{ given | default(omit) }}
  bare: {{ unset | default(omit) }}
  quoted: "{{ unset | default(omit) }}"
  indirect: {{ indirect }}
  inside: a{{ unset | default(omit) }}b
  lines: |
    first
    second{{ unset | default(omit) }}
{% if indirect != omit %}
  compared: wrongly
{% endif %}
---
{{ unset | default(omit) }}
"""
OMITTED = "{{ unset | default(omit) }}"
VARIABLES = {"given": "here", "indirect": OMITTED, "labels": {"app": "web", "tier": OMITTED}}


@pytest.fixture
def ansible(ansible, cluster):
    ansible.env["KUBECONFIG"] = str(cluster.kubeconfig)
    return ansible


def test_in_a_template_under_a_plan(ansible, space):
    (ansible.folder / "web.j2").write_text(TEMPLATE)
    tasks = [{"gantry.deploy.k8s": {"namespace": space.name, "template": "web.j2"}}]
    ansible.plan(tasks, vars=VARIABLES)
    ansible.apply(tasks, vars=VARIABLES)
    made = space.get("configmaps")
    assert made["data"] == {"given": "here", "inside": "ab", "lines": "first\nsecond\n"}
    assert (made["metadata"]["labels"], made["metadata"]["finalizers"]) == ({"app": "web"}, ["example.com/kept"])


def test_in_a_definition(ansible, space):
    metadata = {"name": "web", "finalizers": ["example.com/kept", OMITTED]}
    definition = {"kind": "ConfigMap", "metadata": metadata, "data": {"bare": OMITTED, "inside": f"a{OMITTED}b"}}
    ansible.play([{"gantry.deploy.k8s": {"namespace": space.name, "definition": definition}}])
    made = space.get("configmaps")
    assert (made["data"], made["metadata"]["finalizers"]) == ({"inside": "ab"}, ["example.com/kept"])
