"""A secret belongs to a value, for the whole run."""

import base64
import json

import pytest

from testbed.secrets import Vault

on_both_versions = pytest.mark.ansible("oldest", "newest")


@pytest.mark.ansible("oldest", "main", "newest")
def test_a_vaulted_value_is_masked_however_it_arrives(site):
    vault = Vault(site.ansible, seed="routes")
    values = {route: f"before {{{{ {route} }}}} after" for route in vault.routes}
    values |= {"encoded": "{{ ('x' ~ inline) | b64encode }}", "image": "postgres:17", "role": "cluster-admin"}
    values |= {"port": "{{ db_port }}", "user": "{{ db_user }}"}
    tasks = [*vault.tasks, site.thing("web", values), {"ansible.builtin.command": "echo {{ extra }}"}]

    shown = site.plan(tasks, "--diff", *vault.flags, **vault.keywords).output + site.published()
    shown += site.apply(tasks, "--diff", *vault.flags, **vault.keywords).output
    vault.assert_hidden(shown)
    assert all(text in shown for text in ("before ******** after", "postgres:17", "cluster-admin", "5432"))
    for route, secret in vault.routes.items():
        assert site.live()["web"]["values"][route] == f"before {secret} after"


@on_both_versions
def test_what_a_later_task_shows_to_be_secret_is_masked_and_still_pinned(site):
    def tasks(value="Zq8-later-9x"):
        return [site.thing("early", {"note": f"use {value}"}), site.thing("db", options={"password": "Zq8-later-9x"})]

    site.plan(tasks())
    assert "Zq8" not in site.published()
    assert "use ********" in site.comment.read_text()
    assert "Zq8" not in site.refusal(tasks("other"))
    site.apply(tasks())


def test_the_filter_marks_any_value_and_its_old_one(site):
    site.ansible.play([site.thing("web", {"licence": "Old-77-licence"})])
    tasks = [site.thing("web", {"licence": "{{ 'New-88-licence' | gantry.deploy.secret }}"})]
    assert "-licence" not in site.plan(tasks, "--diff").output + site.published()
    site.apply(tasks)
    assert site.live()["web"]["values"] == {"licence": "New-88-licence"}


def test_a_live_credential_is_masked_as_it_goes(site):
    old = {"env": [{"name": "DB_PASSWORD", "value": "hunter"}, {"name": "TOKEN_TTL", "value": "3600"}]}
    site.ansible.play([site.thing("web", old | {"url": "postgres://app:pw1@db/app"})])
    shown = site.plan([site.thing("web", {"secretName": "db"})], "--diff").output + site.published()
    assert ("hunter" in shown, "pw1" in shown) == (False, False)
    assert all(text in shown for text in ("3600", "postgres://app:********@db/app", 'secretName: "db"'))


@pytest.mark.parametrize("given", ["db://{{ db.password }}", "{{ db.password | b64encode }}"])
def test_a_mask_is_never_deployed(site, given):
    db = site.thing("db", options={"password": "Zq8-real-9x"}, register="db")
    run = site.ansible.play([db, site.thing("own", {"text": "********"}), site.thing("web", {"url": given})], ok=False)
    assert "in the place of a secret" in run["web"]["msg"]
    assert sorted(site.live()) == ["db", "own"]


def test_one_hosts_secret_does_not_travel_to_another(site, ssh_target):
    """Without stdin and with its files kept, all that a task sends to its host can be read there."""
    kept = site.folder / "kept"
    site.ansible.hosts["far"] = ssh_target.variables | {"ansible_ssh_extra_args": "-tt", "ansible_remote_tmp": kept}
    site.ansible.env["ANSIBLE_KEEP_REMOTE_FILES"] = "true"
    near = site.thing("db", {"url": "x-Zq8-near-9x"}, options={"password": "Zq8-near-9x"}, delegate_to="localhost")
    tasks = [near, site.thing("web", {"n": 1}, delegate_to="far")]
    site.plan(tasks, hosts="localhost")
    site.apply(tasks, hosts="localhost")
    sent = [path.read_text() for path in kept.glob("*/args")]
    assert sent
    for text in sent:
        assert json.loads(text)["name"] == "web"
        assert "Zq8" not in text
        assert base64.b64encode(b"Zq8-near-9x").decode()[:12] not in text


@pytest.mark.ansible("newest")
def test_ansible_hides_our_secrets_where_it_can(site):
    tasks = [
        site.thing("db", options={"password": "{{ 'Zq8' ~ '-real-9x' }}"}),
        {"debug": {"msg": "{{ 'Zq8' ~ '-real-9x' }}"}},
    ]
    assert "Zq8-real-9x" not in site.ansible.play(tasks, "-v").output
