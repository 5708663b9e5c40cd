"""A secret belongs to a value, for the whole run."""

import base64
import hashlib
import json
import re

import pytest

from testbed.secrets import Vault, vaulted
from testbed.tasks import command, write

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
        filtered = command("tell", "echo {{ 'Zq8-later-9x' | reverse | upper }} {{ 'xZq8-later-9x' | hash('md5') }}")
        db = site.thing("db", options={"password": "Zq8-later-9x"})
        return [site.thing("early", {"note": f"use {value}"}), filtered, db]

    site.plan(tasks())
    assert "Zq8" not in site.published()
    assert "use ********" in site.comment.read_text()
    assert site.planned()["other_tasks"][0]["arguments"]["cmd"] == "echo ******** ********"
    assert "Zq8" not in site.refusal(tasks("other"))
    site.apply(tasks())


def test_a_marked_value_and_a_live_credential_are_masked_as_they_go(site):
    old = {"env": [{"name": "DB_PASSWORD", "value": "hunter"}, {"name": "TOKEN_TTL", "value": "3600"}]}
    site.ansible.play([site.thing("web", old | {"url": "postgres://app:pw1@db/app", "licence": "Old-77-licence"})])
    tasks = [site.thing("web", {"secretName": "db", "licence": "{{ 'New-88-licence' | gantry.deploy.secret }}"})]
    shown = site.plan(tasks, "--diff").output + site.published()
    assert not any(text in shown for text in ("hunter", "pw1", "-licence"))
    assert all(text in shown for text in ("3600", "postgres://app:********@db/app", 'secretName: "db"'))
    site.apply(tasks)
    assert site.live()["web"]["values"] == {"secretName": "db", "licence": "New-88-licence"}


def test_a_mask_is_never_deployed(site):
    db = site.thing("db", options={"password": "Zq8-real-9x"}, register="db")
    web = site.thing("web", {"url": "db://{{ db.password }}"})
    run = site.ansible.play([db, site.thing("own", {"text": "********"}), web], ok=False)
    assert "in the place of a secret" in run["web"]["msg"]
    assert sorted(site.live()) == ["db", "own"]


def test_one_hosts_secret_does_not_travel_to_another(site, ssh_target):
    """Without stdin and with its files kept, all that a task sends to its host can be read there."""
    kept = site.folder / "kept"
    site.ansible.hosts["far"] = ssh_target.variables | {"ansible_ssh_extra_args": "-tt", "ansible_remote_tmp": kept}
    site.ansible.env["ANSIBLE_KEEP_REMOTE_FILES"] = "true"
    near = site.thing("db", {"url": "x-Zq8-near-9x"}, options={"password": "Zq8-near-9x"}, delegate_to="localhost")
    # The gate's answer overwrites a task's arguments there. A task with nothing to change needs no answer.
    site.ansible.play([site.thing("same")], hosts="localhost")
    tasks = [near, site.thing("web", {"n": 1}, delegate_to="far"), site.thing("same", delegate_to="far")]
    site.plan(tasks, hosts="localhost")
    site.apply(tasks, hosts="localhost")
    sent = [path.read_text() for path in kept.glob("*/args")]
    assert {json.loads(text).get("name") for text in sent} == {None, "same"}
    for text in sent:
        assert "Zq8" not in text
        assert base64.b64encode(b"Zq8-near-9x").decode()[:12] not in text


@pytest.mark.ansible("newest")
def test_ansible_hides_our_secrets_where_it_can(site):
    tasks = [
        site.thing("db", options={"password": "{{ 'Zq8' ~ '-real-9x' }}"}),
        {"debug": {"msg": "{{ 'Zq8' ~ '-real-9x' }}"}},
    ]
    assert "Zq8-real-9x" not in site.ansible.play(tasks, "-v").output


def shown_after(site, tasks, *flags, **keywords):
    """Plans and applies the tasks, and returns the plan's files and the comment."""
    site.plan(tasks, *flags, **keywords)
    site.apply(tasks, *flags, **keywords)
    return site.published(), site.comment.read_text()


@pytest.mark.ansible("oldest", "main", "newest")
def test_what_a_filter_makes_of_a_secret_is_masked_in_its_place(site):
    secrets = {
        "quoted": "Zq8a'b: 9x",
        "marked": "Zq8&<9x",
        "mixed": 'Zq8"&ü😀9x',
        "accented": "Zq8ü9x",
        "long": " ".join(f"Zq8w{n}" for n in range(30)),
        "lines": "Zq8 one\nZq8 two",
    }
    shown_as = {
        "mysql -p{{ quoted | quote }} shop": "mysql -p******** shop",
        "{{ {'host': 'db-1', 'pin': quoted} | to_nice_yaml }}": "host: db-1\npin: ********\n",
        "<b>{{ marked | e }}</b>": "<b>********</b>",
        "is {{ [accented, 'seen', accented] | to_json }}": 'is ["********", "seen", "********"]',
        "{{ {'a': long, 'z': 'seen'} | to_nice_yaml }}": "a: ********\nz: seen\n",
        "{{ ('key: |\n' ~ lines ~ '\nend') | indent(2) }}": "key: |\n  ********\n  end",
        "{{ ('user app, ' ~ marked ~ ', port 1') | upper }}": "USER APP, ********, PORT 1",
        "{{ [marked, 'seen'] | map('urlencode') | map('reverse') | join(' ') }}": "******** nees",
        "{{ quoted.replace('Z', 'Y') }} {{ marked | ternary('set', 'unset') }}": "******** set",
        "{{ ('host=db-2 x=' ~ marked) | regex_search('db-[0-9]') }}": "db-2",
    }
    flags = vaulted(site.ansible, secrets)
    values = {f"n{at}": text for at, text in enumerate(shown_as)}
    others = [command("tell", "echo {{ quoted | quote }}"), write(site, "json", {"a": "{{ mixed }}"})]
    published, _ = shown_after(site, [site.thing("web", values), *others], *flags)
    assert not any(part in published.lower() for part in ("q8", "8q"))
    (change,) = site.planned()["entries"][0]["changes"]
    shown = {field["path"]: field["after"] for field in change["fields"]}
    assert [shown[f"values.{key}"] for key in values] == list(shown_as.values())


@pytest.mark.ansible("oldest", "main", "newest")
def test_what_ansible_was_told_is_secret_is_masked(site):
    (site.folder / "stored").write_text("Zq8-read-9x")
    (site.folder / "generated").write_text("Zq8-generated-9x\n")
    (site.folder / "each.yml").write_text(json.dumps([command("each", "echo {{ item }} included")]))
    (site.folder / "lookup_plugins").mkdir()
    (site.folder / "lookup_plugins/team_vault.py").write_text("""from ansible.plugins.lookup import LookupBase
class LookupModule(LookupBase):
    def run(self, terms, variables=None, **options):
        return ['{"pin": "Zq8-store-9x"}'] if terms == ["text"] else [{"pin": "Zq8-data-9x", "at": "web-1"}]
""")
    hidden = {"no_log": True, "check_mode": False}
    tasks = [
        {"ansible.builtin.shell": "printf 'Zq8%s' -out-9x", "register": "said", **hidden},
        {"ansible.builtin.shell": "printf 'Zq8%s' -item-9x", "register": "listed", **hidden},
        {"ansible.builtin.slurp": {"src": "stored"}, "register": "read", "no_log": True},
        {"ansible.builtin.set_fact": {"fact": "{{ 'Zq8' ~ '-fact-9x' }}"}, "no_log": True},
        {"ansible.builtin.stat": {"path": "{{ playbook_dir }}/stored"}, "register": "file", "no_log": True},
        command("out", "echo {{ said.stdout }} {{ read.content | b64decode }} {{ fact }} seen"),
        {"ansible.builtin.include_tasks": "each.yml", "loop": "{{ listed.stdout_lines }}"},
        command("asked", "echo {{ asked }} {{ given }} {{ public }}"),
        command("looked up", "echo {{ lookup('password', 'generated') }} {{ lookup('team_vault', 'data').pin }}"),
        command("document", "echo {{ (query('team_vault', 'text')[0] | from_json).pin }}"),
        site.thing("web", {"out": "{{ hostvars.localhost.said.stdout }}", "size": "{{ file.stat.size }} text/plain"}),
        site.thing("by-chance", {"type": "text/x-other", "owner": "root", "at": "web-1"}),
    ]
    prompts = [
        {"name": "asked", "default": "Zq8-asked-9x"},
        {"name": "given"},
        {"name": "public", "default": "web-2", "private": False},
    ]
    published, comment = shown_after(site, tasks, "-e", "given=Zq8-given-9x", vars_prompt=prompts)
    assert "Zq8" not in published
    for text in ("******** ******** ******** seen", "******** included", "******** web-2", "web-1", '"root"'):
        assert text in comment
    assert site.live()["web"]["values"]["out"] == "Zq8-out-9x"


@pytest.mark.ansible("oldest", "main", "newest")
@pytest.mark.slow
def test_a_variable_that_is_named_like_a_credential_is_masked_wherever_it_goes(site):
    site.ansible.env |= {"REGISTRY_PASSWORD": "Zq8-env-9x", "PLAIN_TOKEN": "swordfish", "UNUSED_PASSWORD": "shop"}
    variables = {
        "db_password": "Zq8x9",
        "db": {"password": "Zq8-inner-9x", "host": "db-1"},
        "users": [{"name": "ann", "apiToken": "Zq8ü-item-9x"}],
        "other_pass": "Zq8-far-9x",
        "db_passwords": {"shop": "Zq8-looped-9x"},
        "tls_secret": "web-tls",
        "token_ttl": "3600s",
        "ssh_private_key": "~/.ssh/deploy",
    }
    lines = {
        "mysql -p{{ db_password }} shop": "mysql -p******** shop",
        "docker login -p {{ lookup('env', 'REGISTRY_PASSWORD') }}": "docker login -p ********",
        "login -p{{ lookup('env', 'PLAIN_TOKEN') }} {{ lookup('vars', 'other_pass') }}": "login -p******** ********",
        "psql {{ db.host }} {{ db['password'] | reverse }}": "psql db-1 ********",
        "add {{ users | map(attribute='apiToken') | first }} {{ kept_token.stdout }}": "add ******** ********",
        "use {{ tls_secret }} {{ token_ttl }} {{ ssh_private_key }}": "use web-tls 3600s ~/.ssh/deploy",
    }
    tasks = [
        {"ansible.builtin.shell": "printf 'Zq%s' 8-kept-9x", "register": "kept_token", "check_mode": False},
        *(command("use", f"echo {line}") for line in lines),
        {
            "ansible.builtin.file": {"path": "{{ item.value }}", "state": "absent"},
            "loop": "{{ db_passwords | dict2items }}",
        },
        site.thing("web", {"DB_PASSWORD": "$Zq8p2mQv7Lw", "API_TOKEN": "$FROM_ELSEWHERE"}),
    ]
    published, comment = shown_after(site, tasks, vars=variables)
    assert "Zq8" not in published
    assert [task["arguments"]["cmd"] for task in site.planned()["other_tasks"][1:-1]] == [
        f"echo {x}" for x in lines.values()
    ]
    assert "$FROM_ELSEWHERE" in comment


@on_both_versions
def test_a_plan_keeps_only_the_lines_of_a_live_file_that_change(site):
    (site.folder / "app.conf").write_text("Zq8-far\n" + "filler\n" * 59 + "Zq8-near\nsize=1\nZq8-last\n")
    edit = {"ansible.builtin.lineinfile": {"path": site.folder / "app.conf", "regexp": "^size", "line": "size=2"}}
    published, comment = shown_after(site, [edit])
    assert "Zq8" not in published
    assert "(61 unchanged lines)\n-     size=1\n+     size=2\n      (1 unchanged line)" in comment


@on_both_versions
@pytest.mark.parametrize("where", ["play", "roles", "dependency", "nowhere"])
def test_diff_false_counts_wherever_it_is_set(site, where):
    (site.folder / "app.conf").write_text("old-content")
    for name, text in {
        "inner/tasks": [write(site, "app.conf", "new")],
        "outer/meta": {"dependencies": [{"role": "inner", **({"diff": False} if where == "dependency" else {})}]},
    }.items():
        (site.folder / "roles" / name).mkdir(parents=True)
        (site.folder / "roles" / name / "main.yml").write_text(json.dumps(text, default=str))
    role = {"role": "outer", **({"diff": False} if where == "roles" else {})}
    site.plan([], roles=[role], **({"diff": False} if where == "play" else {}))
    assert ("old-content" in site.published()) == (where == "nowhere")


@on_both_versions
def test_a_copy_under_no_log_reads_no_diff_and_still_pins_the_live_file(ansible):
    live = ansible.folder / "live"
    live.write_text("before")
    tasks = [{"copy": {"dest": live, "content": "after"}, "no_log": True}]
    modules = re.findall(r"Using module file \S+/(\w+)\.py", ansible.plan(tasks, "-vvv").output)
    assert modules == ["stat"]
    live.write_text("edited")
    assert "has been written since the plan was made" in ansible.refusal(tasks)


def test_a_placeholder_under_no_log_stays_one(site):
    tasks = [
        site.thing("net", register="net", no_log=True),
        {"ansible.builtin.set_fact": {"url": "{{ 'Zq8' ~ '-part-9x' }}@{{ net.id }}"}, "no_log": True},
        site.thing("web", {"url": "{{ url }}", "id": "{{ net.id | lower }}"}),
        command("tell", "echo {{ url }} {{ net.id }}"),
    ]
    published, comment = shown_after(site, tasks)
    assert "Zq8" not in published
    assert "********(known after apply: thing net, ID)" in comment
    assert site.live()["web"]["values"]["url"] == f"Zq8-part-9x@{site.live()['net']['id']}"


@pytest.mark.ansible("oldest", "main", "newest")
@pytest.mark.slow
def test_no_log_masks_what_is_passed_on_and_nothing_beside_it(site):
    secret = {
        "kind": "Secret",
        "metadata": {"name": "db-login", "labels": {"team": "shop-1"}},
        "data": {"pin": "Zq8-a-9x"},
    }
    (site.folder / "answer").write_text(json.dumps({"token": "Zq8-b-9x", "region": "eu-west-1", "secret": secret}))
    (site.folder / "library").mkdir()
    (site.folder / "library/store.py").write_text("""#!/usr/bin/python
from ansible.module_utils.basic import AnsibleModule
AnsibleModule({"name": {}, "value": {"no_log": True}}, supports_check_mode=True).exit_json(changed=True)
""")
    tasks = [
        command("ask", "cat answer", register="said", no_log=True, check_mode=False),
        {"ansible.builtin.set_fact": {"parsed": "{{ said.stdout | from_json }}"}},
        {"ansible.builtin.set_fact": {"found": "{{ parsed.secret }}"}, "no_log": True},
        {"ansible.builtin.set_fact": {"its_name": "{{ found.metadata.name }}"}, "no_log": True},
        command("use", "echo {{ parsed.token }} {{ found.data.pin }}"),
        command("beside", "echo eu-west-1 db-login shop-1"),
        {"store": {"name": "web-1", "value": "Zq8-c-9x"}},
    ]
    published, comment = shown_after(site, tasks)
    assert "Zq8" not in published
    assert all(text in comment for text in ("echo ******** ********", "echo eu-west-1 db-login shop-1", "web-1"))


@pytest.mark.ansible("newest")
def test_ansible_masks_what_a_filter_has_made_of_a_secret(site):
    tasks = [
        {"ansible.builtin.debug": {"msg": "sum {{ db_password | hash('sha256') }}"}},
        command("tell", "echo {{ db_password | reverse }}"),
    ]
    play = {"vars": {"db_password": "Zq8-real-9x"}}
    shown = site.plan(tasks, "-v", **play).output + site.apply(tasks, "-v", **play).output
    assert all(text in shown for text in ("sum ", "echo"))
    assert not any(text in shown for text in (hashlib.sha256(b"Zq8-real-9x").hexdigest(), "x9-laer-8qZ"))
