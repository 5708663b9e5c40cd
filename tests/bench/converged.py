"""Each module and lookup with nothing to change, against a `debug` task and against its peer."""

from bench.report import ms, row, table, verdict
from bench.turns import DEBUG, Rival, task_seconds
from helm.registry import Registry

# How many times as long as a `debug` task one of ours may take.
GOAL = 1.5
OURS, THEIRS = 30, 2
HEADINGS = ("Task", "Gantry", "Against `debug`", "Target", "Peer", "Times faster")


def module(name, args, peer=None):
    """Returns a row's label, our task and the peer's."""
    return f"`{name}`", {f"gantry.deploy.{name}": args}, peer and {peer: args}


def lookup(name, arguments, peer=None):
    def task(plugin):
        return {"ansible.builtin.set_fact": {"found": f"{{{{ query('{plugin}', {arguments}) | length }}}}"}}

    return f"The lookup `{name}`", task(f"gantry.deploy.{name}"), peer and task(peer)


def race(plays, rows):
    """The peer's `changed` is not checked, since some of its modules report a change each time."""
    plays.ansible.hosts = plays.inventories["local"]
    for label, our_task, their_task in rows:
        ours = Rival(lambda count, task=our_task: [task] * count, OURS, changed=False)
        theirs = Rival(lambda count, task=their_task: [task] * count, THEIRS)
        seconds = task_seconds(plays.ansible, [DEBUG, ours, DEBUG, *([theirs] if their_task else [])], plays.rounds)
        ratio = seconds[ours] / seconds[DEBUG]
        peer = (ms(seconds[theirs]), f"{seconds[theirs] / seconds[ours]:.0f}") if their_task else ("", "")
        # Most of a lookup's time is Jinja's start in the fork, which a `debug` of plain text does not need.
        target = "" if "ansible.builtin.set_fact" in our_task else verdict(GOAL, ratio <= GOAL)
        row(label, ms(seconds[ours]), f"{ratio:.1f}", target, *peer)


def aws(plays):
    work, name = plays.work, plays.work.new_name()
    options, service = work.aws.options, work.ecs_service(name, 1)
    stack = work.cfn_stack(name, 1, outputs={"Delay": {"Value": "1"}})
    work.modules.run("ecs_service", service)
    work.modules.run("cfn_stack", stack)
    definition = {"family": name, "state": "present", "containers": [{"name": "web", "image": "web:1", "memory": 128}]}
    once = {"operation": "run", "task_definition": "web:1", "client_token": name}
    keywords = ", ".join(f"{option}='{value}'" for option, value in options.items())

    def ecs(module_name, args):
        return module(module_name, options | args, f"community.aws.{module_name}")

    table("Nothing to change, on AWS", *HEADINGS)
    rows = [
        ecs("ecs_service", service),
        ecs("ecs_service_info", {"service": name, "cluster": "default", "details": True}),
        ecs("ecs_cluster", {"name": "default", "state": "present"}),
        ecs("ecs_taskdefinition", definition),
        ecs("ecs_taskdefinition_info", {"task_definition": "web"}),
        module("ecs_task", options | once),
        module("ecs_deployment", options | {"service": name}),
        module("cfn_stack", stack, "amazon.aws.cloudformation"),
        module("cfn_stack_info", options | {"stack_name": name}, "amazon.aws.cloudformation_info"),
        module("cfn_changeset", stack | {"state": "executed"}),
        module("cfn_changeset_info", options | {"stack_name": name}),
        module("cfn_template_info", options | {"template_body": stack["template_body"]}),
        module("cfn_output_info", options | {"names": [f"{name}.Delay"]}),
        lookup("cfn_output", f"'{name}.Delay', {keywords}"),
    ]
    race(plays, rows)


def helm(plays):
    work = plays.work
    release, rolled_back = work.helm(work.new_name(), 1), work.helm(work.new_name(), 1)
    work.modules.run("helm", rolled_back)

    def named(args):
        return {option: args[option] for option in ("kubeconfig", "name", "namespace")}

    def own(name, args):
        return module(name, args, f"kubernetes.core.{name}")

    table("Nothing to change, with Helm", *HEADINGS)
    with Registry() as registry:
        registry.login = ("deploy", "Zq8-9x-bench")
        login = {"host": registry.host, "username": "deploy", "password": registry.login[1], "insecure": True}
        pull = {"chart_ref": "starter", "repo_url": work.small_repository_url, "destination": str(work.folder)}
        rows = [
            own("helm", release),
            ("`helm`, with a login program of 0.5 s", *own("helm", work.helm_with_login(work.new_name(), 1))[1:]),
            own("helm_info", named(release)),
            module("helm_rollback", named(rolled_back) | {"revision": 1}),
            own("helm_template", {"chart_ref": release["chart_ref"]}),
            own("helm_repository", {"name": "bench", "url": work.small_repository_url}),
            own("helm_pull", pull | {"chart_version": "0.1.0"}),
            own("helm_registry_auth", login),
        ]
        race(plays, rows)
