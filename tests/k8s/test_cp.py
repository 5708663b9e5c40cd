"""k8s_cp, through the API server and the stand-in node."""

import json
import os

import pytest
import yaml

from testbed.processes import ROOT

ODD = "-a b'\"$(touch x)`\\n*.txt"


def copy(pods, remote_path, **options):
    return "k8s_cp", pods.args(pod="web", remote_path=remote_path, **options)


def tree(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


def files_in(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_folder_goes_there_and_back_once(pods, modules, tmp_path):
    pods.start()
    files = {ODD: b"odd", ".hidden/run.sh": b"echo ran\n", "empty": b"", "large": os.urandom(3 << 20)}
    site = tree(tmp_path / "site", files)
    (site / ".hidden/run.sh").chmod(0o775)
    (site / "link").symlink_to("/etc/hostname")
    there, back = (
        copy(pods, f"/srv/{ODD}", local_path=site),
        copy(pods, f"/srv/{ODD}", local_path="back", state="from_pod"),
    )
    assert modules.run(*there, check=True)["changed"]
    assert pods.sh("ls /srv 2>&1 || true").endswith("No such file or directory\n")
    assert [modules.run(*task)["changed"] for task in (there, there, back, back)] == [True, False, True, False]
    assert pods.sh("cd /srv/*; .hidden/run.sh; readlink link; stat -c %a .hidden/run.sh") == "ran\n/etc/hostname\n775\n"
    assert files_in(tmp_path / "back") == files

    modules.run(*copy(pods, "/tmp", local_path=site))
    modules.run(*copy(pods, "var", local_path=f"{site}/.hidden/", no_preserve=True))
    assert pods.kubectl("cp", "web:/tmp/site/large", tmp_path / "witness").returncode == 0
    assert (tmp_path / "witness").read_bytes() == files["large"]
    assert pods.sh("ls /var") == "run.sh\n"


def test_what_cannot_be_copied_fails_in_a_check(pods, modules):
    pods.start()
    for task, said in [
        (copy(pods, "/usr/x", content=""), "may write to"),
        (copy(pods, "/etc/hostname/x", content=""), "may write to"),
        (copy(pods, "/tmp", content=""), "is a folder"),
        (copy(pods, "/tmp", local_path="none"), "none does not exist in local filesystem"),
        (copy(pods, "/none", local_path="x", state="from_pod"), "/none does not exist in remote pod filesystem"),
        (copy(pods, "/tmp/x", content="", deny=["modify"]), "deny forbids"),
    ]:
        assert said in modules.fail(*task, check=True)["msg"]


def test_a_copy_from_a_pod_stays_in_its_destination(pods, modules, tmp_path):
    pods.start()
    outside = tree(tmp_path / "outside", {"file": b"mine"})
    pods.sh(f"mkdir -p /out/sub; echo pod | tee /out/file /out/hard > /out/sub/file; ln -s {outside} /out/escape")
    into = tmp_path / "into"
    into.mkdir()
    (into / "file").symlink_to(outside / "file")
    (into / "hard").hardlink_to(outside / "file")
    (into / "sub").symlink_to(outside)
    task = copy(pods, "/out/", local_path=into, state="from_pod")
    assert "escapes" in modules.fail(*task)["msg"]
    (into / "sub").unlink()
    assert "/out/escape" in modules.run(*task)["warnings"][0]
    assert files_in(into) == dict.fromkeys(["file", "hard", "sub/file"], b"pod\n")
    assert files_in(outside) == {"file": b"mine"}


def test_an_approval_pins_both_sides_and_shows_no_secret(pods, pipeline, tmp_path):
    pods.start()
    files = {"app.ini": b"password = hunter2-is-new\n", "token": b"plain-looking", "logo": b"\0logo"}
    tasks = [copy(pods, "/etc", local_path=f"{tree(tmp_path / 'etc', files)}/")]
    pods.sh("echo 'old hunter2' > /etc/app.ini")
    plan = pipeline.plan(tasks)
    for name, content in [*((name, content + b"!") for name, content in files.items()), ("extra", b"")]:
        tree(tmp_path / "etc", files | {name: content})
        assert name in pipeline.refusal(plan, tasks)
    (tmp_path / "etc/extra").unlink()
    pods.sh("echo hotfix > /etc/logo")
    assert "logo" in pipeline.refusal(plan, tasks)
    pods.sh("rm /etc/logo")
    pipeline.apply(plan, tasks)
    stored = plan.path.read_text() + json.dumps(plan.receipt)
    assert "password = " in stored
    assert [secret for secret in ("hunter2", "plain-looking") if secret in stored] == []
    assert "/etc/app.ini in the pod web stays" in pipeline.undo(plan, tasks).error
    assert pods.sh("ls /etc") == "app.ini\nhostname\nresolv.conf\n"


def test_an_undo_takes_back_what_nobody_has_written_since(pods, go_back, tmp_path):
    pods.start()
    pods.sh("cd /var; echo old > kept; chmod 640 kept; echo old > fixed; ln -s kept link; head -c 1M /dev/zero > big")
    files = dict.fromkeys(["kept", "fixed", "link", "big", "new/deep/file"], b"new\n")
    tasks = [
        copy(pods, "/var", local_path=f"{tree(tmp_path / 'var', files)}/"),
        copy(pods, "/var/kept", content="newer"),
        copy(pods, "/srv/a/b", content="new"),
    ]
    plan, undone = go_back(*tasks, between=lambda: pods.sh("echo hotfix > /var/fixed"))
    assert "too large to keep" in plan.path.read_text()
    assert "/var/fixed in the pod web has been written since" in undone.error
    after = pods.sh("cd /var; echo * /sr?; cat kept fixed big; stat -c %a kept; readlink link")
    assert after.splitlines() == ["big fixed kept link /sr?", "old", "hotfix", "new", "640", "kept"]


@pytest.mark.slow
def test_files_that_earlier_tasks_write(ansible, pods):
    """It runs the examples too, whose pod the plan makes."""
    examples = [ROOT / f"modules/k8s/examples/{module}.yml" for module in ("k8s_cp", "k8s_exec", "k8s_log")]
    spec = {"containers": [{"name": "app", "image": "app"}]}
    pod = {"kind": "Pod", "metadata": {"name": "web", "labels": {"app": "web"}}, "spec": spec}
    tree(ansible.folder / "files", {"site/index.html": b"hello\n"})
    tasks = [
        {"gantry.deploy.k8s": pods.args(definition=pod, wait=True, wait_sleep=1)},
        *(
            task
            for path in examples
            for task in yaml.safe_load(path.read_text().replace(": shop", f": {pods.namespace}"))
        ),
        {"copy": {"dest": "files/site/motd", "content": "{{ lookup('file', 'settings/motd') }}!\n", "mode": "0604"}},
        {"gantry.deploy.k8s_cp": copy(pods, "/var", local_path="site")[1]},
        {"gantry.deploy.k8s_cp": copy(pods, "/tmp", local_path="settings")[1]},
    ]
    ansible.env["KUBECONFIG"] = str(pods.cluster.kubeconfig)
    ansible.plan(tasks)
    assert "What it copies cannot be told" in (ansible.folder / "plan.md").read_text()
    ansible.apply(tasks)
    assert pods.sh("cd /var/site; cat index.html motd /tmp/settings/motd") == "hello\nWelcome!\nWelcome"
