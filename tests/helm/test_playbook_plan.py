"""One plan for a playbook of Helm tasks, made before any of it exists."""

import json

from helm.charts import chart, config_map, definition, deployment, hook, manifest, secret
from helm.release import changes, fields

ARN = "(known after apply: stack net, output Arn)"


def task(name, args, module="helm", **keywords):
    return {"name": name, f"gantry.deploy.{module}": args, **keywords}


def changed(run):
    return [result["changed"] for result in run.results]


def test_first_deploy_from_nothing(ansible, web, repository, tmp_path):
    web.namespace += "-new"
    operator = {"a.yaml": config_map("site", stage='"production"'), "b.yaml": secret("site", a="randAlpha 20")}
    repository.publish(chart(tmp_path / "operator", operator, files={"crds/a.yaml": definition(web.widget_group)}))
    guard = f'{{{{ if .Capabilities.APIVersions.Has "{web.widget_group}/v1/Widget" }}}}\n'
    templates = {
        "a.yaml": guard + manifest(f"{web.widget_group}/v1", "Widget", "web", "spec: {size: 1}") + "{{ end }}",
        "b.yaml": config_map(
            "web", stage='(lookup "v1" "ConfigMap" .Release.Namespace "site").data.stage', a=".Values.a"
        ),
        "c.yaml": secret("web", own=".Values.word", copy='(lookup "v1" "Secret" .Release.Namespace "site").data.a'),
        "d.yaml": config_map("task", hook("pre-install,pre-upgrade"), a=".Values.a"),
    }
    web.chart = chart(tmp_path / "app", templates)
    first, second = (web.args(create_namespace=True, values={"a": a, "word": "MARK-123456"}) for a in ("one", "two"))
    tasks = [
        task("repository", {"name": "ours", "url": repository.url}, "helm_repository"),
        task("operator", web.args(name="operator", chart_ref="ours/operator", create_namespace=True)),
        task("install", first),
        task("again", first),
        task("info", web.target, "helm_info"),
        task("upgrade", second),
        task("back", web.target, "helm_rollback"),
        task("remove", web.target | {"name": "operator", "state": "absent"}),
    ]
    expected = [True, True, True, False, False, True, True, True]
    planned = ansible.plan(tasks)
    assert (changed(planned), web.writes()) == (expected, [])
    assert not any(result.get("warnings") for result in planned.results)
    assert ("add", "Namespace", web.namespace) in changes(planned["operator"])
    assert [kind for _, kind, _ in changes(planned["install"])] == ["ConfigMap", "ConfigMap", "Secret", "Widget"]
    assert planned["info"]["status"]["revision"] == "1"
    for name in ("plan.json", "plan.md"):
        assert "MARK" not in (ansible.folder / name).read_text()

    assert changed(ansible.apply(tasks)) == expected
    assert (web.data(), web.get("configmaps", "site")) == ({"stage": "production", "a": "one"}, None)


def test_what_a_chart_without_a_secret_makes_of_a_marked_value_is_masked(ansible, web, tmp_path):
    made = {"loud": "upper .Values.licence", "sum": "sha256sum .Values.licence", "file_sum": "sha1sum .Values.file"}
    as_given = {"flag": 'printf "--licence=%s" .Values.licence', "file": ".Values.file", "open": "upper .Values.open"}
    web.chart = chart(tmp_path / "app", {"a.yaml": config_map("web", **made, **as_given)})

    def deploy(number):
        marked = f"{{{{ 'walnut-{number}' | gantry.deploy.secret }}}}"
        return [task("web", web.args(values={"licence": marked, "file": f"port=80 key={marked}", "open": "hi"}))]

    shown = {"data.flag": "--licence=********", "data.file": "port=80 key=********", "data.open": "HI"}
    hidden = {f"data.{key}": "********" for key in made}
    first = fields(ansible.plan(deploy(40))["web"], "ConfigMap")
    assert {path: after for path, (_, after) in first.items()} == shown | hidden
    ansible.apply(deploy(40))
    assert web.data()["loud"] == "WALNUT-40"
    second = fields(ansible.plan(deploy(41))["web"], "ConfigMap")
    assert [second[path] for path in hidden] == [("********", "********")] * 3
    assert "walnut" not in (ansible.folder / "plan.json").read_text().lower()


def test_a_rerun_deploys_no_second_value_known_after_apply(ansible, web):
    web.run()
    drawn = "{{ lookup('password', '/dev/null') | gantry.deploy.known_after_apply('the greeting') }}"
    tasks = [task("web", web.args(values={"greeting": drawn}))]
    ansible.plan(tasks)
    assert changed(ansible.apply(tasks)) == [True]
    deployed = web.data()
    (ansible.folder / "plan.receipt.json").unlink()
    assert (changed(ansible.apply(tasks)), web.data()) == ([False], deployed)


def test_output_of_a_stack_in_the_values(ansible, web, aws, tmp_path):
    template = {"Resources": {"Topic": {"Type": "AWS::SNS::Topic"}}, "Outputs": {"Arn": {"Value": {"Ref": "Topic"}}}}
    data = "data:\n  plain: {{ .Values.arn }}\n  set: {{ .Values.set }}\n  loud: {{ upper .Values.arn }}"
    templates = {"a.yaml": manifest("v1", "ConfigMap", "web", data), "b.yaml": secret("web", a=".Values.arn")}
    schema = {"values.schema.json": json.dumps({"properties": {"arn": {"pattern": "^sns://arn:"}}})}
    web.chart = chart(tmp_path / "app", templates | {"c.yaml": deployment("web")}, files=schema)

    def tasks(arn):
        release = web.args(values={"arn": f"sns://{arn}/x"}, set_values=[{"value": f"set={arn}"}])
        stack = aws.options | {"stack_name": "net", "template_body": json.dumps(template)}
        return [task("net", stack, "cfn_stack", register="net"), task("web", release)]

    planned = ansible.plan(tasks("{{ net.stack_outputs.Arn }}"))
    assert {path: after for path, (_, after) in fields(planned["web"], "ConfigMap").items()} == {
        "data.plain": f"sns://{ARN}/x",
        "data.set": ARN,
        "data.loud": "(known after apply)",
    }
    assert not any(b"known" in call.body for call in web.api.calls)
    assert "holds something else" in ansible.refusal(tasks("arn:other"))
    applied = ansible.apply(tasks("{{ net.stack_outputs.Arn }}"))
    assert web.data()["set"] == applied["net"]["stack_outputs"]["Arn"]


def test_rerun_finishes_a_failed_apply_and_no_more(ansible, web):
    web.run()
    values = {"greeting": "Hi", "replicaCount": 2}
    tasks = [task("web", web.args(values=values))]
    ansible.plan(tasks)
    remove = web.api.on(f"PATCH {web.path('deployments', 'web')}", web.api.denied)
    assert ansible.apply(tasks, ok=False)["web"]["status"]["status"] == "failed"
    remove()
    other = [task("web", web.args(values=values | {"replicaCount": 666}))]
    assert "not in the approved plan" in ansible.refusal(other)
    assert changed(ansible.apply(tasks)) == [True]
    assert web.get("deployments")["spec"]["replicas"] == 2


def test_unknown_names_are_planned_and_unknown_sources_refused(web):
    planned = web.run(check=True, namespace=ARN, create_namespace=True)
    assert ("unknown", "Namespace", ARN) in changes(planned)
    for option in ("chart_version", "host"):
        assert "known only after apply" in web.fail(check=True, **{option: ARN})["msg"]


def test_a_hooks_rights_are_a_danger_until_it_has_run(web, pipeline, tmp_path):
    def role(event):
        rules = "rules: [{apiGroups: [''], resources: [secrets], verbs: [get]}]"
        return manifest("rbac.authorization.k8s.io/v1", "Role", event, rules, hook(event))

    def widened(number):
        tasks = [("helm", web.args(values={"a": number}))]
        plan = pipeline.plan(tasks)
        pipeline.apply(plan, tasks)
        dangers = json.loads(plan.path.read_text())["dangers"]
        return [name for danger in dangers if danger["risk"] == "access" for name in danger["names"]]

    templates = {
        "a.yaml": config_map("web", a=".Values.a"),
        "b.yaml": role("pre-install"),
        "c.yaml": role("pre-upgrade"),
    }
    web.chart = chart(tmp_path / "app", templates)
    assert [widened(number) for number in range(3)] == [["pre-install"], ["pre-upgrade"], []]
