"""Secrets reach no plan, diff, message or progress line."""

import base64
import json

import pytest

from helm.charts import chart, config_map, deployment, manifest, secret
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


def test_short_secret_does_not_garble_the_rest(guarded):
    result = guarded.run(values={"word": "e", "pin": "1", "open": "see the web"})
    assert fields(result, "ConfigMap")["data.open"] == (None, "see the web")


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


def test_key_that_leaves_string_data_leaves_the_secret(web, tmp_path):
    web.chart = chart(tmp_path / "app", {"a.yaml": secret("web", a="1", b="2")})
    web.run()
    chart(web.chart, {"a.yaml": secret("web", a="1")})
    web.run()
    assert web.get("secrets")["data"].keys() == {"a"}


def test_credentials(web, cluster, repository):
    echo = {"kind": "Status", "message": f"refused Bearer {TOKEN}"}
    web.api.on(f"GET {web.path('secrets')}", Reply(403, json.dumps(echo).encode()))
    assert "refused Bearer ********" in web.fail()["msg"]
    address = repository.url.replace("://", "://deploy:marker-password@")
    assert_hidden(web.fail(chart_ref="none", chart_repo_url=address), "marker-password")
    assert_hidden(web.fail(kubeconfig=cluster.config(user={"token": ["marker-token"]})), "marker-token")
    twice = cluster.config(user={"token": "marker-token"})
    twice["users"] *= 2
    refused = web.fail(kubeconfig=twice)
    assert 'duplicate name "admin"' in refused["msg"]
    assert_hidden(refused, "marker-token")


FORMS = {
    "json": ("toJson .Values.word", ".Values.word", "MARK&123456"),
    "yaml": (".Values.word", '(dict "a" .Values.word | toYaml)', "#MARK'123456"),
    "url": ('printf "db://app:%s@db" (urlquery .Values.word)', ".Values.word", "MARK 123456/é"),
    "lines": (".Values.word", "(nindent 4 .Values.word)", "MARK one\n123456 two"),
    "hash": ("sha256sum .Values.word", "(upper .Values.word)", "mark-123456"),
    "salted": ('htpasswd "app" .Values.word', '(replace "-" "+" .Values.word)', "MARK-123456"),
    "random": ('printf "%s%s" (randAlpha 9) (b32enc .Values.word)', '(replace "-" " " .Values.word)', "MARK-123456"),
    "number": ("int .Values.word", "(int .Values.word | printf `pin %d`)", 91234567),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("first", ["module", "cli"])
def test_what_depends_on_a_secret_is_hidden_in_any_form(web, tmp_path, form, first):
    in_secret, elsewhere, word = FORMS[form]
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


def test_secret_that_is_looked_up(web, tmp_path):
    web.create("secrets", {"metadata": {"name": "theirs"}, "stringData": {"a": "MARK-123456"}})
    found = '(lookup "v1" "Secret" .Release.Namespace "theirs").data.a | b64dec | lower'
    web.chart = chart(tmp_path / "app", {"a.yaml": config_map("web", a=found, b='"open"')})
    assert fields(web.run(), "ConfigMap") == {"data.a": (None, "********"), "data.b": (None, "open")}
    assert_hidden(web.run(state="absent"), "123456")


def test_what_only_shares_a_word_with_a_secret_stays_readable(web, tmp_path):
    templates = {
        "a.yaml": secret("db", user=".Values.user", host=".Values.fullname", password=".Values.password"),
        "b.yaml": deployment("postgres", image="{{ .Values.image }}:17", label="{{ .Values.fullname }}"),
        "c.yaml": config_map("{{ .Values.fullname }}", engine='"postgres"', again=".Values.copy"),
    }
    web.chart = chart(
        tmp_path / "app", templates | {"a.yaml": templates["a.yaml"].replace("db", "{{ .Values.fullname }}")}
    )
    values = {"user": "postgres", "image": "postgres", "fullname": "shop-db"}
    result = web.run(values=values | dict.fromkeys(("password", "copy"), "MARK-123456"), diff=True)
    assert "Deployment postgres" in result["diff"]["prepared"]
    assert fields(result, "Deployment")["spec.template.spec.containers[main].image"] == (None, "postgres:17")
    assert fields(result, "Deployment")["spec.selector.matchLabels.app"] == (None, "shop-db")
    assert fields(result, "ConfigMap") == {"data.engine": (None, "postgres"), "data.again": (None, "********")}


def test_terminal_codes_stay_text(web, tmp_path):
    web.chart = chart(tmp_path / "app", {"a.yaml": config_map("web", a=".Values.a"), "NOTES.txt": "{{ .Values.a }}"})
    result = web.run(values={"a": "\x1b[2Jgone"}, diff=True)
    chart(web.chart, {"b.yaml": "{{ fail .Values.a }}"})
    failed = web.fail(values={"a": "\x1b[2Jgone"})
    for text in (result["diff"]["prepared"], result["stdout"], failed["msg"], failed["stderr"]):
        assert "gone" in text
        assert "\x1b" not in text
