"""`changed` is true when the chart, the values or the post-renderer's effect differ, and only then."""

import pytest

from helm.charts import archive, chart, config_map, secret
from helm.release import changes, fields, settings

RESTLESS = {
    "random": "randAlphaNum 16",
    "coin": "randInt 0 1000",
    "time": 'now | date "15:04:05.000"',
    "revision": ".Release.Revision",
    "install": ".Release.IsInstall",
    "found": 'lookup "v1" "ConfigMap" .Release.Namespace "web" | empty',
}


def restless(folder, **more):
    return chart(folder, {"a.yaml": config_map("web", **RESTLESS, **more), "b.yaml": secret("web", key="uuidv4")})


def script(path, text):
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


def test_edited_template_with_the_same_version(web, tmp_path):
    web.chart = chart(tmp_path / "app", {"a.yaml": config_map("web", a="1")})
    web.run()
    chart(web.chart, {"a.yaml": config_map("web", a="2")})
    assert fields(web.run(), "ConfigMap") == {"data.a": ("1", "2")}

    chart(web.chart, {"NOTES.txt": "Enjoy"})
    quiet = web.run()
    assert (quiet["changed"], changes(quiet)) == (True, [])
    assert settings(quiet) == {"revision": (2, 3), "reason": (None, "the chart's content differs")}
    assert quiet["stdout"].endswith("REVISION: 3\nNOTES:\nEnjoy\n")


def test_folder_and_its_package_are_the_same_chart(web, tmp_path):
    web.run()
    web.cli("package", web.chart, "--destination", tmp_path)
    web.assert_converged(chart_ref=tmp_path / "web-1.0.0.tgz")


def test_reuse_values(web):
    web.run(values={"greeting": "Hi"})
    more = {"values": {"replicaCount": 2}, "reuse_values": True}
    assert web.run(**more)["status"]["values"] == {"greeting": "Hi", "replicaCount": 2}
    web.assert_converged(**more)


def test_restless_templates_are_no_change(web, tmp_path):
    web.chart = restless(tmp_path / "app")
    web.run()
    web.assert_converged()
    web.run(values={"other": 1})
    assert web.data()["found"] == "false"
    web.assert_converged(values={"other": 1})


@pytest.mark.parametrize("version", ["main", "oldest"])
def test_matching_release_of_the_cli_is_no_change(web, tmp_path, version):
    web.chart = restless(tmp_path / "app", given=".Values.given")
    steady = {key: RESTLESS[key] for key in ("revision", "install")}
    found = 'lookup "v1" "ConfigMap" .Release.Namespace "db" | empty'
    chart(web.chart / "charts/db", {"a.yaml": config_map("db", a="1", found=found, **steady)})
    web.cli("install", "web", web.chart, "--set", "given=1", version=version)
    web.assert_converged(values={"given": 1})
    web.cli("upgrade", "web", web.chart, "--set", "given=2", version=version)
    web.assert_converged(values={"given": 2})
    web.cli("rollback", "web", "1", version=version)
    web.assert_converged(values={"given": 1})
    assert web.run(check=True, values={"given": 2})["changed"]
    chart(web.chart / "charts/db", {"a.yaml": config_map("db", a="2")})
    assert web.run(values={"given": 1})["changed"]
    assert web.data("db") == {"a": "2"}


def test_outside_upgrade_and_rollback_are_seen(web, tmp_path):
    def with_subchart(folder, value):
        chart(folder / "charts/db", {"a.yaml": config_map("web", a=value)})
        return chart(folder, {})

    web.chart, other = with_subchart(tmp_path / "ours/app", "1"), with_subchart(tmp_path / "theirs/app", "2")
    web.run()
    web.cli("upgrade", "web", other)
    assert web.run()["changed"]
    web.cli("rollback", "web", "2")
    assert web.run()["changed"]
    assert web.data() == {"a": "1"}


def test_post_renderer_of_the_cli(web, tmp_path):
    renderer = script(tmp_path / "render", "sed s/Hello/Howdy/")
    web.cli("install", "web", web.chart, "--post-renderer", renderer)
    web.assert_converged(post_renderer=renderer)
    assert web.run()["changed"]


def test_digest_holds_for_random_charts_and_elsewhere(web, tmp_path):
    web.chart = restless(tmp_path / "app", colour='"red"', given=".Values.given")
    chart(web.chart, {"c.yaml": config_map("n-{{ randAlpha 8 | lower }}", a="1")})
    (tmp_path / "copy.tgz").write_bytes(archive(web.chart))
    renderer = script(tmp_path / "render", "sed s/red/green/")
    for given in (1, 2):
        options = {"values": {"given": given}, "post_renderer": renderer}
        digest = web.run(check=True, **options)["plan"]["digest"]
        elsewhere = {"chart_ref": tmp_path / "copy.tgz", "env": {"HOME": str(tmp_path / "other"), "TZ": "Asia/Tokyo"}}
        assert web.run(expect_plan=digest, **options, **elsewhere)["changed"]
        web.assert_converged(expect_plan=digest, **options)


def test_digest_follows_content_and_live_fields(web, tmp_path):
    web.run()
    wanted = {"values": {"greeting": "Hi"}}

    def digest(**options):
        return web.run(check=True, **wanted | options)["plan"]["digest"]

    reviewed = digest()
    web.make_ready()
    web.patch("deployments", "web", {"metadata": {"annotations": {"someone": "else"}}})
    assert digest() == reviewed
    assert digest(values={"greeting": "Ho"}) != reviewed
    one, two = (script(tmp_path / f"render{n}", f"sed s/nginx:/nginx{n}:/") for n in (1, 2))
    assert len({reviewed, digest(post_renderer=one), digest(post_renderer=two)}) == 3

    web.patch("deployments", "web", {"spec": {"replicas": 5}})
    refused = web.fail(expect_plan=reviewed, **wanted)
    assert "spec.replicas: 5 -> 1" in refused["msg"]
    assert web.history() == {1: "deployed"}


def test_deny_stops_a_removal(web):
    web.run()
    options = {"values": {"service": {"enabled": False}}, "deny": ["remove"]}
    assert "REMOVE Service web" in web.fail(**options)["msg"]
    assert web.history() == {1: "deployed"}
    assert web.run(allow=["Service"], **options)["changed"]
