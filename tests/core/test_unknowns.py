"""What a check cannot learn is unknown in the plan, and such a plan applies in one round."""

import io
import json
import shutil
import tarfile

import pytest

from testbed.processes import tool
from testbed.tasks import command, facts, needs_a_stage, shell, write

pytestmark = pytest.mark.ansible("oldest", "main", "newest")


def read_version(site, version="1.0"):
    (site.folder / "VERSION").write_text(f"{version}\n")
    return command("Read the version", "cat VERSION", register="version")


def test_a_commands_result_is_a_placeholder_in_any_expression(site):
    values = {
        "trimmed": "{{ tag }}",
        "cut": "{{ version.stdout[:1] }}",
        "joined": "{{ (prefix ~ version.stdout) | upper }}",
        "chosen": "{{ 'new' if version.stdout is version('1.0', '>=') else prefix }}",
        "counted": "{{ version.stdout | float + 1 }}",
        "lines": "{{ version.stdout_lines }}",
        "parts": "{{ ['first'] + version.stdout.split('.') }}",
        "absent": "{{ version.nothing | default(omit) }}",
        "parsed": "{{ ('image: web:' ~ tag ~ '\nsize: two') | from_yaml }}",
        "written": "{{ {'tag': tag, 'n': version.stdout | length} | to_json }}!",
        "branch": "{% if version.stdout == '1.0' %}{{ prefix }}{% else %}two{% endif %}!",
        "known": "{{ {'tag': tag, 'name': 'web'}.name }}",
    }
    tasks = [
        read_version(site),
        facts(tag="{{ version.stdout | trim }}"),
        command("Migrate", "touch migrated-{{ version.stdout }}"),
        site.thing("web", values),
    ]
    site.plan(tasks, "-e", "prefix=v")
    placeholder = "(known after apply: task Read the version, version.stdout)"
    assert site.other("Migrate")["arguments"] == {"cmd": f"touch migrated-{placeholder}"}
    planned = {field["path"]: field["after"] for field in site.planned()["entries"][0]["changes"][0]["fields"]}
    assert (planned["values.known"], planned["values.parsed.size"]) == ("web", "two")
    assert "made of other inputs" in site.refusal(tasks, "-e", "prefix=w")
    assert 'Task "Migrate"' in site.refusal(tasks, "-e", json.dumps({"prefix": "v", "version": {"stdout": "2"}}))

    site.apply(tasks, "-e", "prefix=v")
    assert (site.folder / "migrated-1.0").exists()
    live = site.live()["web"]["values"]
    assert (live["joined"], live["parts"], live["branch"]) == ("V1.0", ["first", "1", "0"], "v!")


@pytest.mark.slow
def test_what_an_unknown_loop_collects(site):
    (site.folder / "list.j2").write_text("{% for name in names %}\n- {{ name }}\n{% endfor %}\n")
    collect = facts(names="{{ names | default([]) + [item] }}", parts="{{ parts | default({}) | combine({item: 1}) }}")
    tasks = [
        read_version(site),
        collect | {"loop": "{{ version.stdout.split('.') }}"},
        {"ansible.builtin.template": {"src": "list.j2", "dest": site.folder / "list"}},
        site.thing("web", {"text": "{{ {'parts': parts} | to_nice_yaml }}"}),
    ]
    site.plan(tasks)
    site.apply(tasks)
    assert (site.folder / "list").read_text() == "- 1\n- 0\n"
    assert site.live()["web"]["values"] == {"text": "parts:\n    '0': 1\n    '1': 1\n"}


def test_what_may_run_is_listed_and_held(site):
    def play(suffix=""):
        tasks = [
            read_version(site) | {"notify": ["reload", "deploy"]},
            command("one", f"touch one{suffix}", when="version.stdout == '1.0'"),
            command("two", "touch two", when="version.stdout == '2.0'"),
            site.thing("web", {"size": 1}, title="small", when="version.stdout == '2.0'"),
            site.thing("web", {"size": 2, "spare": 1}, title="large", when="version.stdout == '1.0'"),
            facts(size="small"),
            facts(size="large") | {"when": "version.stdout == '1.0'"},
            command("sized", "touch {{ size }}"),
            command("each", "touch line-{{ item }}", loop="{{ version.stdout.split('.') }}"),
            {
                "block": [command("fails", "false")],
                "rescue": [command("tell", "touch told-{{ ansible_failed_result.rc }}"), facts(broken=True)],
            },
            command("after", "touch after", when="broken | default(false)"),
        ]
        return tasks, {"handlers": [command("reload", "touch reloaded"), site.thing("cache", title="deploy")]}

    tasks, keywords = play()
    site.plan(tasks, **keywords)
    planned = site.planned()
    assert {task["task"]: task.get("may_run") for task in planned["other_tasks"] + planned["entries"]} == {
        **dict.fromkeys(["Read the version", "sized", "fails"]),
        **dict.fromkeys(["one", "two", "small", "large", "after"], "condition"),
        "each": "loop",
        "tell": "rescue",
        "reload": "handler",
        "deploy": "handler",
    }
    assert "It may run: it is in a rescue." in site.comment.read_text()
    assert '"touch one!", and "touch one" was approved' in site.refusal(play("!")[0], **keywords)

    assert "unused" not in site.apply(tasks, **keywords).said
    made = {path.name for path in site.folder.iterdir()}
    assert {"one", "large", "line-1", "line-0", "told-1", "after", "reloaded"} <= made
    assert not {"two", "small"} & made
    assert {name: thing["values"] for name, thing in site.live().items()} == {
        "web": {"size": 2, "spare": 1},
        "cache": {},
    }


@pytest.mark.slow
def test_what_a_playbook_keeps_out_of_check_mode_is_planned_as_it_will_run(site):
    (site.folder / "more.yml").write_text(json.dumps([command("included", "touch included", check_mode=False)]))
    link = {"src": "later", "dest": "link", "state": "hard"}
    tasks = [
        command("hidden", "touch {{ v }}", when="not ansible_check_mode"),
        command("either", "touch {{ 'dry' if ansible_check_mode else 'wet' }}"),
        {"ansible.builtin.include_tasks": "more.yml", "when": "not ansible_check_mode"},
        command("make", "install /dev/null ./later"),
        {"name": "link", "ansible.builtin.file": link, "ignore_errors": "{{ ansible_check_mode }}"},
        site.thing("web", when="not ansible_check_mode"),
    ]
    site.plan(tasks, "-e", "v=one")
    assert not (site.folder / "included").exists()
    assert [site.other(name)["arguments"]["cmd"] for name in ("hidden", "either")] == ["touch one", "touch wet"]
    assert site.other("link")["status"] == "not previewed"
    assert '"touch two", and "touch one" was approved' in site.refusal(tasks, "-e", "v=two")
    site.apply(tasks, "-e", "v=one")
    assert all((site.folder / name).exists() for name in ("one", "wet", "included", "link"))
    assert list(site.live()) == ["web"]


def test_the_real_run_refuses_what_the_preflight_could_not_see(site):
    script = site.folder / "build.sh"
    script.write_text("echo new >note")
    (site.folder / "note").write_text("old")
    copy = {"name": "ship", "ansible.builtin.copy": {"src": "note", "dest": "shipped"}, "failed_when": False}
    tasks = [{"block": [command("build", "sh build.sh"), copy], "rescue": [{"ansible.builtin.debug": {}}]}]
    site.plan(tasks)
    run = site.apply(tasks, ok=False)
    assert "its src has other content than was planned" in run["ship"]["msg"]
    assert "went on after a refusal" in run.said
    assert not (site.folder / "shipped").exists()


@pytest.mark.slow
def test_what_the_reviewer_read_is_pinned(site):
    script, note = site.folder / "migrate.sh", site.folder / "note"
    script.write_text("#!/bin/sh\ntrue")
    note.write_text("old")
    backup, drop = command("backup"), command("drop", "true drop")
    rest = [{"ansible.builtin.script": "migrate.sh --all"}, write(site, "note", "new"), site.thing("web")]
    site.plan([backup, drop, *rest])
    assert 'it was approved to run before task "drop"' in site.refusal([drop, backup, *rest])
    assert 'approved to run before task "web"' in site.refusal([rest[-1], backup, drop, *rest[:-1]])
    script.write_text("#!/bin/sh\nfalse")
    note.write_text("hotfix")
    refusal = site.refusal([backup, drop, *rest])
    assert "its script has other content" in refusal
    assert f"it would overwrite {note}, which has been written since" in refusal


@pytest.mark.slow
def test_a_new_resource_of_another_collection_is_planned_by_its_placeholder(site):
    (site.folder / "library").mkdir()
    (site.folder / "library/role.py").write_text("""#!/usr/bin/python
import os
from ansible.module_utils.basic import AnsibleModule
module = AnsibleModule({}, supports_check_mode=True)
is_new = not os.path.exists("role")
if not module.check_mode:
    open("role", "w").close()
found = {"iam_role": {"arn": "arn:role"}, "id": "r-1"} if os.path.exists("role") else {"id": None}
module.exit_json(changed=is_new, **found)
""")
    hurdle = site.folder / "hurdle"
    web = site.thing("web", {"role": "{{ role.iam_role.arn }}", "id": "{{ role.id }}"}, options={"hurdle": hurdle})
    tasks = [
        read_version(site) | {"changed_when": False},
        {"name": "Make the role", "role": {}, "register": "role"},
        web,
    ]
    tasks.append(command("tell", when="role is changed"))
    site.plan(tasks)
    assert "(known after apply: task Make the role, role.iam_role.arn)" in site.comment.read_text()
    assert "may_run" not in site.other("tell")
    hurdle.touch()
    site.apply(tasks, ok=False)
    site.apply(tasks)
    assert site.live()["web"]["values"] == {"role": "arn:role", "id": "r-1"}
    site.plan(tasks)
    assert not site.planned()["changed"]


@pytest.mark.slow
def test_files_that_are_yet_to_be_made(site):
    (site.folder / "values.j2").write_text("tag: web-{{ version.stdout }}\nsize: two\n")
    with tarfile.open(site.folder / "bundle.tgz", "w:gz") as archive:
        entry = tarfile.TarInfo("conf")
        entry.size = 3
        archive.addfile(entry, io.BytesIO(b"new"))
    (site.folder / "bundle").mkdir()
    (site.folder / "bundle/conf").write_text("old")
    tasks = [
        {"ansible.builtin.file": {"path": site.folder / "new", "state": "directory"}},
        {"ansible.builtin.unarchive": {"src": "bundle.tgz", "dest": site.folder / "new"}},
        site.thing("unpacked", options={"source": site.folder / "new/conf"}),
        read_version(site),
        {"ansible.builtin.tempfile": {"state": "directory"}, "register": "work"},
        {"ansible.builtin.template": {"src": "values.j2", "dest": "{{ work.path }}"}},
        site.thing("web", options={"source": "{{ work.path }}/values.j2"}),
        site.thing("globbed", options={"source": "{{ item }}"}, with_fileglob="{{ work.path }}/*.j2"),
        {"ansible.builtin.file": {"path": "{{ work.path }}", "state": "absent"}},
        {"ansible.builtin.template": {"src": "values.j2", "dest": "{{ playbook_dir }}/made.yml"}},
        {"ansible.builtin.include_vars": "made.yml"},
        site.thing("sized-{{ size }}", {"tag": "{{ tag }}"}, title="sized"),
        {"ansible.builtin.unarchive": {"src": "bundle.tgz", "dest": site.folder / "bundle"}},
        {"name": "ship", "ansible.builtin.copy": {"src": "bundle/conf", "dest": site.folder / "shipped"}},
        shell("stamp", "date >stamp"),
        {"name": "ship stamp", "ansible.builtin.copy": {"src": "stamp", "dest": site.folder / "stamped"}},
        {"ansible.builtin.stat": {"path": "stamped"}, "register": "stamped"},
        command("seen", "touch seen", when="stamped.stat.exists"),
    ]
    site.plan(tasks)
    assert [field["after"] for field in site.other("ship")["diff"]] == ["new"]
    assert site.other("ship stamp")["diff"][0]["after"] == "(known after apply: task stamp, as a whole)"
    site.apply(tasks)
    live = site.live()
    assert live["web"]["values"] == live["globbed"]["values"] == {"file": "tag: web-1.0\nsize: two\n"}
    assert live["unpacked"]["values"] == {"file": "new"}
    assert live["sized-two"]["values"] == {"tag": "web-1.0"}
    assert (site.folder / "seen").exists()


@pytest.mark.parametrize("module", ["template", "unarchive"])
def test_a_missing_source_fails_the_plan_though_its_folder_is_yet_to_be_made(site, module):
    tasks = [
        {"ansible.builtin.file": {"path": site.folder / "new", "state": "directory"}},
        {f"ansible.builtin.{module}": {"src": "misspelt", "dest": site.folder / "new"}},
    ]
    assert "Could not find or access 'misspelt'" in site.plan(tasks, ok=False).said


def test_a_task_that_has_done_its_work_while_planning_need_not_run_again(site):
    tasks = [
        {"ansible.builtin.stat": {"path": "fetched"}, "register": "fetched"},
        command("fetch", "touch fetched", when="not fetched.stat.exists", check_mode=False),
        site.thing("web"),
    ]
    site.plan(tasks)
    site.apply(tasks)
    assert (list(site.live()), site.ansible.receipt()["state"]) == (["web"], "applied")


@pytest.mark.slow
def test_another_checkout_and_a_job_in_the_background(site):
    status = {"jid": "{{ job.ansible_job_id }}"}
    tasks = [
        shell("here", "cd {{ playbook_dir }} && pwd", register="here"),
        command("job", "echo {{ here.stdout }}", register="job", poll=0, **{"async": 60}),
        {
            "ansible.builtin.async_status": status,
            "register": "done",
            "until": "done is finished",
            "retries": 99,
            "delay": 0,
        },
        site.thing("web", {"said": "{{ done.stdout }}"}),
    ]
    site.plan(tasks)
    other = site.folder / "checkout"
    other.mkdir()
    site.apply(shutil.copy(site.folder / "play.yml", other / "play.yml"))
    assert site.live()["web"]["values"] == {"said": str(other)}


@pytest.mark.slow
def test_what_differs_on_each_run_is_unknown(site):
    values = {
        "at": "{{ now().isoformat() }}",
        "day": "{{ '%s' | strftime }}",
        "dice": "{{ 1000000 | random }}",
        "fixed": "{{ 1000000 | random(seed='web') }}",
        "word": "{% if word | length > 0 %}{{ word }}{% endif %}",
        "saved": "{{ lookup('password', 'saved') | hash }}",
    }
    tasks = [facts(word="{{ lookup('password', '/dev/null') }}") | {"no_log": True}, site.thing("web", values)]
    site.plan(tasks)
    assert not (site.folder / "saved").exists()
    for label in ("the time", "a random value", "a generated password"):
        assert f"(known after apply: {label}, " in site.comment.read_text()
    assert len(site.planned()["entries"][0]["sources"]) == 5
    site.apply(tasks)


@pytest.mark.slow
def test_a_stage_ends_before_an_include_that_may_not_run(site):
    make, needs = needs_a_stage(site)
    (site.folder / "more.yml").write_text(json.dumps([needs], default=str))
    include = {"ansible.builtin.include_tasks": "more.yml", "when": "version.stdout == '2.0'"}
    tasks = [read_version(site), make, include, site.thing("web")]
    site.plan(tasks, "-e", "gantry_staged=true")
    assert site.apply(tasks, ok=False).status == 20
    assert site.live() == {}


@pytest.mark.slow
def test_a_role_takes_unknown_arguments_and_a_loop_counts_unknown_items(site):
    role = site.folder / "roles/scale"
    count = command("count", "touch {{ at }}-of-{{ size }}", loop="{{ range(size | int) | list }}")
    spec = {"argument_specs": {"main": {"options": {"size": {"type": "int"}}}}}
    for name, content in {
        "tasks/main.yml": [count | {"loop_control": {"index_var": "at"}}],
        "meta/main.yml": spec,
    }.items():
        (role / name).parent.mkdir(parents=True)
        (role / name).write_text(json.dumps(content))
    tasks = [
        read_version(site, "2"),
        {"ansible.builtin.include_role": {"name": "scale"}, "vars": {"size": "{{ version.stdout }}"}},
    ]
    site.plan(tasks)
    site.apply(tasks)
    assert sorted(path.name for path in site.folder.glob("*-of-*")) == ["0-of-2", "1-of-2"]


@pytest.mark.slow
def test_a_retry_in_a_rescue_and_a_download_into_a_new_folder(site):
    again = {"ansible.builtin.include_tasks": "retry.json"}
    probe = shell("probe", "echo >>tries; test $(wc -l <tries) = 7")
    (site.folder / "retry.json").write_text(json.dumps([{"block": [probe], "rescue": [again]}]))
    tasks = [
        again,
        {"ansible.builtin.file": {"path": site.folder / "new", "state": "directory"}},
        {"ansible.builtin.get_url": {"url": f"file://{site.folder}/retry.json", "dest": site.folder / "new/got"}},
    ]
    site.plan(tasks)
    site.apply(tasks)
    assert (site.folder / "new/got").exists()


@pytest.mark.slow
def test_what_no_plan_can_tell_fails_the_plan(site):
    def failure(*tasks):
        return site.plan([read_version(site), *tasks], ok=False).said

    each = site.thing("{{ item }}", loop="{{ version.stdout_lines }}")
    assert "cannot tell how often" in failure({"block": [each], "rescue": [command("go on")]})
    failure({"ansible.builtin.include_tasks": "{{ version.stdout }}.yml"})
    assert "What this task includes is known only after apply" in site.file.read_text()
    (site.folder / "chart").write_text("old")
    fetch = {"name": "fetch", "ansible.builtin.get_url": {"url": "file:{{ version.stdout }}", "dest": "chart"}}
    assert "since the task 'fetch' would write it" in failure(fetch, site.thing("web", options={"source": "chart"}))


@pytest.mark.slow
def test_hosts_share_what_they_do_not_know(site, ssh_target):
    site.ansible.hosts["far"] = ssh_target.variables | {"ansible_python_interpreter": tool("python")}
    names = "{{ groups.all | map('extract', hostvars, ['own', 'stdout']) | join('+') }}"
    tasks = [
        command("once", "echo shared", register="once", run_once=True),
        command("own", "echo {{ inventory_hostname }}", register="own"),
        write(site, "{{ inventory_hostname }}", "{{ once.stdout }} {{ own.stdout }}", notify="tell"),
        site.thing("all", {"names": names, "far": "{{ hostvars.far.own.stdout }}"}, run_once=True),
        {"ansible.builtin.meta": "end_host", "when": "own.stdout == 'far'"},
        site.thing("{{ own.stdout }}", title="Last on {{ own.stdout }}"),
    ]
    handlers = [command("tell")]
    site.plan(tasks, handlers=handlers)
    assert "WARNING" not in site.apply(tasks, handlers=handlers).output
    assert (site.folder / "far").read_text() == "shared far"
    assert sorted(site.live()) == ["all", "localhost"]
    assert sorted(site.live()["all"]["values"]["names"].split("+")) == ["far", "localhost"]


def test_a_task_that_may_run_is_known_again_though_a_later_secret_is_masked_in_its_name(site):
    tasks = [
        command("prepare"),
        {"ansible.builtin.stat": {"path": "lock"}, "register": "lock"},
        site.thing("web", {"a": "1"}, title="Unlock MARK-word", when="lock.stat.exists"),
        command("Remove MARK-word", when="lock.stat.exists"),
        command("log in", "echo {{ 'MARK-word' | gantry.deploy.secret }}"),
    ]
    site.plan(tasks)
    assert "MARK" not in site.published()
    site.apply(tasks)
    assert site.live() == {}


def test_a_file_of_variables_that_is_all_unknown_is_named_as_such(site):
    load = {"ansible.builtin.include_vars": str(site.folder / "read.yml")}
    tasks = [read_version(site), write(site, "read.yml", "{{ version.stdout }}"), load]
    assert "The file of variables is known only after apply" in site.plan(tasks, ok=False).said
