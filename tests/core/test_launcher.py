"""The launcher's duties, on the newest and the oldest Ansible, locally and over SSH."""

import json
import os
import shutil
import tempfile
from pathlib import Path

import pytest

from testbed.playbooks import pretend_platform
from testbed.processes import tool

SECRET = "marker-secret-key"
NO_PYTHON = {"ansible_python_interpreter": "/no/python/here"}

on_both_versions = pytest.mark.ansible("oldest", "newest")


def task(name, args=None, module="ecs_service", **keywords):
    return {"name": name, f"gantry.deploy.{module}": args or {}, **keywords}


def results(run, name):
    return {result["_host"]: result for result in run.results if result["_task"] == name}


@on_both_versions
def test_task_keywords_reach_a_target_without_python(probed, ssh_target):
    probed.hosts = {"localhost": {"ansible_connection": "local", **NO_PYTHON}, "far": ssh_target.variables | NO_PYTHON}
    probed.expected_deprecations.append("Option old is deprecated")
    awkward = 'it\'s "$(odd)" `text`\n'
    run = probed.play(
        [
            task("environment", environment={"PROBE": awkward, "AWS_SECRET_ACCESS_KEY": SECRET}),
            task("loop", {"int": "{{ item }}"}, loop=[1, "2"]),
            task("check", check_mode=True),
            task("delegated", delegate_to="far"),
            task("alias", module="cloudformation"),
            task("deprecated", {"old": "x"}),
            task("failure", {"do": "fail", "secret_key": SECRET}, ignore_errors=True),
            task("text", {"str": "{{ '{' + '{ 6 * 7 }' + '}' }}"}, register="echo"),
            {"name": "stays text", "ansible.builtin.debug": {"msg": "{{ echo.str }}"}},
            {"name": "local action", "local_action": "helm region=here"},
        ],
        "-vvvv",
        collections=["gantry.deploy"],
        module_defaults={"group/gantry.deploy.aws": {"region": "eu-west-1"}},
    )
    for host in probed.hosts:
        assert results(run, "environment")[host]["environment"] == awkward
        assert results(run, "environment")[host]["secret_key"] == "********(withheld)"
        assert [item["int"] for item in results(run, "loop")[host]["results"]] == [1, 2]
        assert results(run, "check")[host]["check_mode"]
        assert results(run, "alias")[host].items() >= {"module": "cfn_stack", "region": "eu-west-1"}.items()
        assert results(run, "failure")[host]["msg"] == "refused ********"
        assert results(run, "stays text")[host]["msg"] == "{{ 6 * 7 }}"
        assert results(run, "local action")[host].items() >= {"module": "helm", "region": "here"}.items()
    assert results(run, "check")["localhost"]["folder"] == str(probed.folder)
    assert results(run, "delegated")["localhost"]["folder"] == results(run, "check")["far"]["folder"]
    assert results(run, "check")["far"]["folder"] != str(probed.folder)
    assert "Option old is deprecated. Use str." in " ".join(run.stderr.split())
    # On an error, Ansible itself quotes the playbook's lines.
    assert [line for line in run.output.splitlines() if SECRET in line and "secret_key: " not in line] == []


@on_both_versions
def test_a_warm_task_is_at_most_one_command_whatever_ssh_config_asks(probed, ssh_target):
    (probed.folder / "ssh_config").write_text("RequestTTY force\n")
    own_config = {"ansible_ssh_extra_args": f"-F '{probed.folder}/ssh_config'"}
    probed.hosts = {"far": ssh_target.variables | own_config | {"gantry_progress": False}}
    probed.hosts["unshared"] = probed.hosts["far"] | {"ansible_ssh_args": "-o ControlMaster=no"}
    for host, commands, args_file in (("far", 0, "--resident"), ("unshared", 1, "-")):
        run = probed.play([task("cold"), task("warm")], "-vvv", f"--limit={host}")
        warm = run.stdout.partition("TASK [warm]")[2]
        assert (warm.count("SSH: EXEC"), warm.count("PUT "), run["warm"]["args_file"]) == (commands, 0, args_file)


@pytest.mark.ansible("oldest", "main", "newest")
def test_connections_without_stdin_and_async_get_a_private_args_file(probed, which_ansible, ssh_target):
    far = ssh_target.variables | {"ansible_python_interpreter": tool("python")}
    probed.hosts |= {
        "terminal": far | {"ansible_ssh_extra_args": "-tt", "gantry_cache_dir": str(probed.folder / "terminal")},
        "far": far,
    }
    if which_ansible == "main":  # The oldest comes without paramiko, and the newest no longer has the plugin.
        probed.expected_deprecations.append("paramiko")
        probed.hosts["paramiko"] = far | {
            "ansible_connection": "paramiko",
            "gantry_cache_dir": str(probed.folder / "p"),
        }
    environment = {"PROBE": "set", "AWS_SECRET_ACCESS_KEY": SECRET}
    tasks = [task("plain", {"str": "x"}), task("async", {"str": "y"}, poll=1, **{"async": 60})]
    run = probed.play(tasks, "-vvvv", environment=environment)

    for host in probed.hosts:
        plain, in_background = results(run, "plain")[host], results(run, "async")[host]
        assert (plain["args_file"] in ("-", "--resident")) == (host in ("localhost", "far"))
        assert not Path(plain["args_file"]).exists()
        assert (plain["str"], plain["environment"]) == ("x", "set")
        assert (in_background["str"], in_background["environment"], in_background["changed"]) == ("y", "set", False)
    # Ansible's own async_status, which it polls with, is given the environment on its command line.
    assert [line for line in run.output.splitlines() if SECRET in line and "async_status" not in line] == []


@on_both_versions
def test_become_runs_from_the_become_users_own_cache(probed, ssh_target):
    """As root this really becomes nobody. Other users have no one to become, so the stand-in only passes through."""
    uid = 65534 if os.geteuid() == 0 else os.geteuid()
    switch = f"setpriv --reuid {uid} --regid {uid} --clear-groups" if os.geteuid() == 0 else ""
    with tempfile.TemporaryDirectory() as name:
        shared = Path(name)
        shared.chmod(0o1777)
        (shared / "sudo").write_text(f'#!/bin/sh\nwhile [ "$1" != /bin/sh ]; do shift; done\nexec {switch} "$@"\n')
        (shared / "sudo").chmod(0o755)
        probed.env["GANTRY_CACHE_DIR"] = name
        probed.hosts = {
            f"pipelining-{pipelining}": ssh_target.variables | {"ansible_pipelining": pipelining}
            for pipelining in (True, False)
        }
        probed.hosts["localhost"] = {"ansible_connection": "local", "ansible_pipelining": True}
        variables = {"ansible_become_exe": str(shared / "sudo")}
        run = probed.play([task("become")], become=True, become_user="nobody", vars=variables)

    for host, result in results(run, "become").items():
        assert (result["uid"], Path(result["program"]).parent) == (uid, shared / f"gantry-{uid}")
        assert (result["args_file"] == "-") == (host != "pipelining-False")


@on_both_versions
def test_ad_hoc_commands(probed):
    run = probed.run("ansible", "localhost", "-m", "gantry.deploy.helm", "-a", "int=3 bool=yes ints=1,2 dict='a=b'")
    result = json.loads(run.stdout.partition("=>")[2])
    assert result.items() >= {"module": "helm", "int": 3, "bool": True, "ints": [1, 2], "dict": {"a": "b"}}.items()


@on_both_versions
def test_vaulted_options_and_files(probed):
    (probed.folder / "password").write_text("password")
    (probed.folder / "files").mkdir()
    (probed.folder / "files/cluster config").write_text("the kubeconfig")
    probed.env["ANSIBLE_VAULT_PASSWORD_FILE"] = str(probed.folder / "password")
    probed.run("ansible-vault", "encrypt", "files/cluster config")
    vaulted = probed.run("ansible-vault", "encrypt_string", "the text").stdout.replace("\n", "\n  ")
    (probed.folder / "play.yml").write_text(f"""
- hosts: all
  gather_facts: false
  tasks:
    - name: probe
      gantry.deploy.helm:
        kubeconfig: cluster config
        dict: {{version: 2010-09-09, big: 9007199254740993}}
        str: {vaulted}
      register: echo
    - name: Compare here, since the newest Ansible hides a vaulted value from callbacks
      ansible.builtin.assert:
        that: [echo.kubeconfig == 'the kubeconfig', echo.str == 'the text']
""")
    result = probed.run("ansible-playbook", "play.yml")["probe"]
    assert result["dict"] == {"version": "2010-09-09", "big": 9007199254740993}
    assert not any(b"the kubeconfig" in p.read_bytes() for p in (probed.folder / "home").rglob("*") if p.is_file())


@on_both_versions
def test_defaults_meant_for_a_peer_are_not_lost_silently(probed):
    # Ansible only has to resolve the groups, so stand-ins do, and they work on both versions.
    for collection, group in (("amazon/aws", "aws"), ("kubernetes/core", "helm")):
        meta = probed.folder / "collections/ansible_collections" / collection / "meta"
        meta.mkdir(parents=True)
        (meta / "runtime.yml").write_text(json.dumps({"action_groups": {group: []}}))
    lenient = {"ignore_errors": True}
    ours = {"group/gantry.deploy.aws": {"aws_region": "b"}}
    run = probed.play(
        [
            task("short", module_defaults={"group/aws": {"region": "a"}}, **lenient),
            task("templated", module_defaults={"group/amazon.aws.aws": "{{ {'aws_region': 'a'} }}"}, **lenient),
            task("helm", module="helm", module_defaults={"group/kubernetes.core.helm": {"context": "c"}}, **lenient),
            task("ours too", module_defaults={"group/aws": {"region": "a", "profile": "{{ omit }}"}} | ours),
            task("own option", {"region": "c"}, module_defaults={"group/aws": {"region": "a"}}),
            task("other service", module="helm", module_defaults={"group/aws": {"region": "a"}}),
        ]
    )
    assert "region under group/aws," in run["short"]["msg"]
    assert "Add the same defaults under group/gantry.deploy.aws." in run["templated"]["msg"]
    assert "group/gantry.deploy.helm" in run["helm"]["msg"]
    assert (run["ours too"]["region"], run["own option"]["region"]) == ("b", "c")


def test_concurrent_forks_fill_the_cache_and_it_heals(probed, probe):
    probed.hosts = {f"host{n}": {"ansible_connection": "local"} for n in range(6)}
    probed.play([task("fill")], "--forks=6")
    (binary,) = probed.cache.iterdir()
    assert (probed.cache.stat().st_mode & 0o777, binary.stat().st_mode & 0o777) == (0o700, 0o700)

    binary.write_bytes(probe.read_bytes()[:1000])
    abandoned = probed.cache / "part-1"
    abandoned.touch()
    os.utime(abandoned, (0, 0))
    probed.play([task("heal")], "--forks=6")
    assert list(probed.cache.iterdir()) == [binary]
    assert binary.read_bytes() == probe.read_bytes()


def test_the_cache_keeps_one_earlier_version(probed, probe, ship):
    programs = []
    for version in range(3):
        ship(probe.read_bytes() + bytes([version]))
        programs.append(Path(probed.play([task("run")])["run"]["program"]))
    assert set(probed.cache.iterdir()) == set(programs[1:])


def test_a_cache_that_others_can_write_to_is_never_used(probed):
    program = Path(probed.play([task("fill")])["fill"]["program"])
    planted = f"#!/bin/sh\ntouch {probed.folder}/ran\nexit\n".encode()
    program.write_bytes(planted.ljust(program.stat().st_size))
    probed.cache.chmod(0o777)
    message = probed.play([task("run")], ok=False)["run"]["msg"]
    assert f"{probed.cache} on the target is not private" in message
    assert "gantry_cache_dir" in message
    assert not (probed.folder / "ran").exists()


def test_the_cache_is_in_the_home_unless_set(probed):
    del probed.env["GANTRY_CACHE_DIR"]
    run = probed.play(
        [
            task("default"),
            task("set", vars={"gantry_cache_dir": "~/it's here"}),
            task("unwritable", vars={"gantry_cache_dir": "/dev/null/x"}, ignore_errors=True),
        ]
    )
    assert Path(run["default"]["program"]).parent.parent == probed.folder / "home/.cache"
    assert Path(run["set"]["program"]).parent.parent == probed.folder / "home/it's here"
    assert "Cannot create /dev/null/x/gantry-" in run["unwritable"]["msg"]


def test_an_unsupported_platform_is_named(probed):
    pretend_platform(probed, "Plan9 mips")
    assert "no binary for the target's platform, Plan9 mips" in probed.play([task("run")], ok=False)["run"]["msg"]


def test_a_damaged_upload_is_not_kept(probed):
    for binary in probed.folder.glob("collections/**/binaries/*/ecs_service"):
        shutil.copy("/bin/true", binary)
    assert "is damaged" in probed.play([task("run")], ok=False)["run"]["msg"]
    assert list(probed.cache.iterdir()) == []
