"""Secrets reach no plan, diff, message or progress line."""

import base64
import json

import pytest

from helm.charts import chart, config_map, manifest, secret
from helm.release import fields, settings
from testbed.kube import TOKEN
from testbed.proxy import Reply


def assert_hidden(result, *markers):
    """A success returns the values in status, as the peer does. A failure, which is always printed, does not."""
    shown = json.dumps({key: value for key, value in result.items() if key != "status" or result.get("failed")})
    for marker in markers:
        assert marker not in shown
        assert base64.b64encode(marker.encode()).decode().rstrip("=") not in shown


@pytest.fixture
def guarded(web, tmp_path):
    templates = {
        "a.yaml": secret("web", url='printf "db://app:%s@db" .Values.word', hashed="sha1sum .Values.pin"),
        "b.yaml": config_map("web", leak='printf "--word=%s" .Values.word', open=".Values.open"),
        "NOTES.txt": "Log in with {{ .Values.word }}",
    }
    web.chart = chart(tmp_path / "app", templates)
    return web


def test_values_that_end_up_in_a_secret(guarded):
    first = {"word": "marker-one", "pin": "marker-pin-one", "open": "before"}
    second = {"word": "marker-two", "pin": "marker-pin-two", "open": "after"}
    assert_hidden(guarded.run(values=first, diff=True), "marker-one", "marker-pin")
    for check in (False, True):
        assert_hidden(guarded.fail(values=second, expect_plan="stale", check=check), "marker-")

    upgraded = guarded.run(values=second, diff=True)
    assert_hidden(upgraded, "marker-one", "marker-two", "marker-pin")
    assert fields(upgraded, "Secret") == dict.fromkeys(("data.hashed", "data.url"), ("********", "********"))
    assert fields(upgraded, "ConfigMap") == {"data.leak": ("--word=********",) * 2, "data.open": ("before", "after")}
    assert settings(upgraded)["values.open"] == ("before", "after")
    assert upgraded["status"]["values"] == second

    guarded.patch("configmaps", "web", {"data": {"leak": "edited"}})
    assert_hidden(guarded.run(values=second, drift="report"), "marker-")
    assert_hidden(guarded.modules.fail("helm_rollback", guarded.target | {"revision": 9}), "marker-")
    assert_hidden(guarded.modules.run("helm_rollback", guarded.target, diff=True), "marker-")
    assert_hidden(guarded.run(state="absent", diff=True), "marker-")


def test_messages(web, tmp_path):
    values = {"values": {"word": "marker word!"}}
    for number, template in enumerate(
        [
            manifest("v1", "Secret", "web", "data:\n  a: {{ .Values.word }}"),
            manifest("v1", "Secret", "web", '{{ fail (printf "%s is weak" .Values.word) }}'),
            secret("web", a=".Values.word") + "---\n" + manifest("v1", "ConfigMap", "{{ .Values.word }}x"),
        ]
    ):
        result = web.fail(chart_ref=chart(tmp_path / f"app{number}", {"a.yaml": template}), check=False, **values)
        assert "marker" not in result["msg"]
    web.chart = chart(tmp_path / "app", {"a.yaml": secret("web", a=".Values.word"), "b.yaml": config_map("web", a="1")})
    echo = Reply(400, json.dumps({"kind": "Status", "message": "no marker word! here"}).encode())
    web.api.on(f"POST {web.path('configmaps')}", echo)
    assert "no ******** here" in web.fail(**values)["msg"]
    assert "no ******** here" in web.record(1)["info"]["description"]
    assert "marker" not in web.fail(set_values=[{"value": "password=one,marker"}])["msg"]


def test_credentials(web, repository):
    echo = {"kind": "Status", "message": f"refused Bearer {TOKEN}"}
    web.api.on(f"GET {web.path('secrets')}", Reply(403, json.dumps(echo).encode()))
    assert "refused Bearer ********" in web.fail()["msg"]
    address = repository.url.replace("://", "://deploy:marker-password@")
    assert_hidden(web.fail(chart_ref="none", chart_repo_url=address), "marker-password")


@pytest.mark.parametrize("first", ["module", "cli"])
def test_what_depends_on_a_secret_stays_hidden_in_later_tasks(web, tmp_path, first):
    in_secret, elsewhere, word = "sha256sum .Values.word", "(upper .Values.word)", "mark-123456"
    shown = config_map("web", leak=elsewhere, open=".Values.open")
    dropped = "{{ if .Values.dropped }}\n" + config_map("dropped", leak=elsewhere) + "{{ end }}"
    web.chart = chart(tmp_path / "app", {"a.yaml": secret("web", a=in_secret), "b.yaml": shown, "c.yaml": dropped})
    values = {"word": word, "open": "before", "dropped": True}
    if first == "cli":
        (tmp_path / "values.json").write_text(json.dumps(values))
        web.cli("install", "web", web.chart, "-f", tmp_path / "values.json")
    else:
        assert_hidden(web.run(values=values, diff=True), "MARK", "123456")

    upgraded = web.run(values={"word": word * 2, "open": "after"}, diff=True)
    assert_hidden(upgraded, "MARK", "123456")
    assert 'data.open: "before" -> "after"' in upgraded["diff"]["prepared"]
    assert_hidden(web.modules.run("helm_rollback", web.target, diff=True), "MARK", "123456")
    assert_hidden(web.run(state="absent", diff=True), "MARK", "123456")


def test_secret_of_a_subchart_stays_hidden_when_only_the_record_is_left(web, tmp_path):
    web.chart = chart(tmp_path / "app", {})
    templates = {"a.yaml": secret("db", a=".Values.word"), "b.yaml": config_map("db", a="b32enc .Values.word")}
    chart(web.chart / "charts/db", templates)
    web.run(values={"db": {"word": "MARK-123456"}})
    plain = chart(tmp_path / "plain", {"a.yaml": config_map("db", a="1")})
    assert fields(web.run(chart_ref=plain), "ConfigMap") == {"data.a": ("********", "********")}


def test_terminal_codes_stay_text(web, tmp_path):
    web.chart = chart(tmp_path / "app", {"a.yaml": config_map("web", a=".Values.a"), "NOTES.txt": "{{ .Values.a }}"})
    result = web.run(values={"a": "\x1b[2Jgone"}, diff=True)
    chart(web.chart, {"b.yaml": "{{ fail .Values.a }}"})
    failed = web.fail(values={"a": "\x1b[2Jgone"})
    for text in (result["diff"]["prepared"], result["stdout"], failed["msg"], failed["stderr"]):
        assert "gone" in text
        assert "\x1b" not in text
