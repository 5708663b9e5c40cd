"""The helm programs agree with what the modules store, and each can carry on from the other."""

import json

import pytest

from helm.charts import chart, config_map, definition, manifest
from helm.release import Release


@pytest.fixture
def elaborate(web, tmp_path):
    """The chart of `helm create`, with subcharts and a template that shows all that templates see."""
    folder = tmp_path / "app"
    web.cli("create", folder)
    seen = config_map(
        "seen",
        values="toJson .Values",
        types='printf "%T %T %T" .Values.big .Values.set .Values.json',
        version=".Capabilities.KubeVersion",
        kinds='list (.Capabilities.APIVersions.Has "apps/v1/Deployment") (.Capabilities.APIVersions.Has "x/v1")',
        release='omit .Release "Namespace" | toJson',
    )
    dependencies = [
        {"name": "db", "version": "1.0.0", "alias": "store", "import-values": ["shared"]},
        {"name": "db", "version": "1.0.0", "alias": "spare", "condition": "spare.enabled"},
    ]
    defaults = (folder / "values.yaml").read_text()
    chart(folder, {"seen.yaml": seen}, files={"values.yaml": defaults}, dependencies=dependencies)
    subchart = {"a.yaml": config_map("{{ .Chart.Name }}", g=".Values.global.region")}
    chart(folder / "charts/db", subchart, values={"exports": {"shared": {"from": "db"}}})
    return folder


def test_record_equals_that_of_helm_3(web, modules, cluster, api, elaborate, tmp_path):
    file, inline, text = tmp_path / "values.yml", tmp_path / "inline.json", tmp_path / "text"
    file.write_text("spare: {enabled: no}\nbig: 1234567\nday: 2010-09-09\nglobal: {region: eu}\nset: file\n")
    values = {"text": "1e3", "ratio": 0.5, "livenessProbe": None, "list": [1, {"a": "ü"}]}
    inline.write_text(json.dumps(values))
    text.write_text("two\r\nlines")
    assignments = [("string", "set=7,s=007"), ("raw", "set=8,a.b[1]=x"), ("json", 'json=3,j={"k":[1]}')]
    assignments += [("file", f"f={text}"), ("literal", "l=a,b")]
    flags = [f"--set{'' if kind == 'raw' else '-' + kind}={value}" for kind, value in assignments]
    set_values = [{"value_type": kind, "value": value} for kind, value in assignments]

    theirs = Release(modules, cluster, api)
    for revision in (1, 2):
        theirs.cli("upgrade", "--install", "web", elaborate, "-f", file, "-f", inline, *flags, f"--set=r={revision}")
        given = [*set_values, {"value": f"r={revision}"}]
        web.run(chart_ref=elaborate, values_files=[file], values=values, set_values=given)
        ours, witness = web.record(revision), theirs.record(revision)
        for key in ("manifest", "config", "chart", "hooks", "version"):
            assert ours[key] == witness[key], key
        assert ours["info"]["notes"] == witness["info"]["notes"].replace(theirs.namespace, web.namespace)
    for plural, name in [("deployments", "web-app"), ("secrets", "sh.helm.release.v1.web.v2")]:
        ours, witness = (release.get(plural, name) for release in (web, theirs))
        assert ours["metadata"]["labels"].keys() - {"createdAt"} == witness["metadata"]["labels"].keys() - {"createdAt"}
        assert {field["manager"] for field in ours["metadata"]["managedFields"]} == {"helm"}
        assert (ours.get("spec"), ours.get("type")) == (witness.get("spec"), witness.get("type"))


@pytest.mark.parametrize("version", ["main", "oldest"])
def test_cli_carries_on_from_the_module(web, version):
    status = web.run(values={"greeting": "One"})["status"]
    (listed,) = json.loads(web.cli("list", "-o", "json", version=version))
    assert listed.items() <= status.items()
    web.cli("upgrade", "web", web.chart, "--set", "greeting=Two", version=version)
    assert web.data() == {"index.html": "Two"}
    web.cli("rollback", "web", "1", version=version)
    assert web.data() == {"index.html": "One"}
    web.cli("uninstall", "web", version=version)
    assert (web.history(), web.get("deployments")) == ({}, None)


@pytest.mark.parametrize("version", ["main", "oldest"])
def test_module_carries_on_from_the_cli(web, modules, version):
    web.cli("install", "web", web.chart, "--labels", "team=shop", version=version)
    assert "warnings" not in web.run(values={"greeting": "Two"})
    assert web.get("secrets", "sh.helm.release.v1.web.v2")["metadata"]["labels"]["team"] == "shop"
    assert {web.record(n).get("apply_method") for n in (1, 2)} == {"ssa" if version == "oldest" else None}
    modules.run("helm_rollback", web.target)
    assert web.data() == {"index.html": "Hello"}
    server_side = ["--server-side=true"] if version == "oldest" else []
    web.cli("upgrade", "web", web.chart, "--set", "greeting=Three", *server_side, version=version)
    web.run(state="absent")
    assert (web.history(), web.get("deployments")) == ({}, None)


@pytest.mark.parametrize(
    ("options", "flags"),
    [
        ({}, []),
        ({"include_crds": True}, ["--include-crds"]),
        ({"disable_hook": True}, ["--no-hooks"]),
        ({"show_only": ["templates/s*.yaml", "charts/store/templates/a.yaml"]}, None),
    ],
)
def test_template_prints_what_helm_3_prints(web, modules, elaborate, options, flags):
    (elaborate / "templates/seen.yaml").unlink()
    (elaborate / "crds").mkdir()
    (elaborate / "crds/two.yaml").write_text(definition("a.example") + "---\n" + definition("b.example"))
    flags = [f"--show-only={pattern}" for pattern in options["show_only"]] if flags is None else flags
    args = {"chart_ref": elaborate, "release_namespace": web.namespace, "values": {"global": {"region": "eu"}}}
    result = modules.run("helm_template", args | options, check=True)
    assert result["stdout"] == web.cli("template", elaborate, "--set", "global.region=eu", *flags)
    assert (result["changed"], result["rc"]) == (False, 0)


def test_template_writes_the_files_that_helm_3_writes(web, modules, tmp_path):
    two = config_map("a", a=".Release.Name") + "---\n" + manifest("v1", "Secret", "b")
    hook = config_map("hook", {"helm.sh/hook": "pre-install"}, a="1")
    folder = chart(tmp_path / "app", {"two.yaml": two, "sub/hook.yaml": hook})
    web.cli("template", "web", folder, "--output-dir", tmp_path / "theirs")
    args = {"chart_ref": folder, "name": "web", "output_dir": tmp_path / "ours"}

    def content(root):
        return {path.relative_to(root): path.read_text() for path in root.rglob("*.yaml")}

    assert modules.run("helm_template", args, check=True)["changed"]
    assert not (tmp_path / "ours").exists()
    assert modules.run("helm_template", args)["changed"]
    assert content(tmp_path / "ours") == content(tmp_path / "theirs")
    assert not modules.run("helm_template", args)["changed"]
    assert "could not find template x" in modules.fail("helm_template", args | {"show_only": ["x"]})["msg"]
