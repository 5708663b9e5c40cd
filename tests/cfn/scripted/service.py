"""The API's calls, and the settings by which a test scripts them."""

import datetime
import re
import threading
import uuid
from urllib.parse import urlparse

from cfn.scripted.changesets import NO_CHANGES, ChangeSet, list_changes, shown
from cfn.scripted.drift import actual_resources, resource_drifts
from cfn.scripted.stacks import Stack
from cfn.scripted.templates import NESTED, Definition, bind, evaluate, exports, is_no_echo, parse
from cfn.scripted.wire import Refusal, unflatten, xml_reply
from testbed.aws import REGION, error_reply
from testbed.proxy import Call

UPDATABLE = {"CREATE_COMPLETE", "UPDATE_COMPLETE", "IMPORT_COMPLETE"}
UPDATABLE |= {"UPDATE_ROLLBACK_COMPLETE", "IMPORT_ROLLBACK_COMPLETE"}
HALTED = {"CREATE_FAILED", "UPDATE_FAILED"}


class ScriptedCloudFormation:
    """By default every operation succeeds at once. The attributes script anything else."""

    def __init__(self, aws):
        # Reasons to fail with, by logical ID: when it is created or updated, rolled back, deleted, or planned.
        self.failures, self.rollback_failures, self.delete_failures, self.invalid = {}, {}, {}, {}
        # Why drift detection fails for a resource, by logical ID.
        self.unchecked = {}
        # The name of an export that cancels every delete.
        self.export_in_use = None
        # Whether an operation takes one step for each DescribeStacks, and whether it takes none at all.
        self.stepwise = self.held = False
        # How many reads after each write still see the stack, or its events, as they were.
        self.stale_descriptions = self.stale_events = 0
        # How many reads find a new change set still being made.
        self.planning_reads = 0
        self.page_size = 100
        # A recording of AWS shows UpdateStack taking a policy and not storing it.
        self.update_stores_policy = True
        # What IncludePropertyValues adds: "contexts", "values", "names" (nothing), or "nothing" (no details at all).
        self.detail = "contexts"
        # Systems Manager's parameters, templates by URL beside those in moto's S3, and importable logical IDs.
        self.ssm, self.urls, self.importable = {}, {}, set()
        # The IDs that resources get in place of made-up ones, by logical ID.
        self.physical_ids = {}
        # What a Transform does to a parsed template.
        self.macro = lambda template: template

        self.stacks, self.sets = [], []
        self._aws = aws
        self._lock = threading.RLock()
        self._clock = datetime.datetime.now(datetime.timezone.utc)
        self._tokens, self._stale = {}, {}
        aws.use(self._handle)

    def __getitem__(self, name):
        """Returns the live stack of this name, or any stack by its ID."""
        for stack in self.stacks:
            if stack.id == name or (stack.name == name and stack.status != "DELETE_COMPLETE"):
                return stack
        raise Refusal(f"Stack with id {name} does not exist")

    @property
    def live(self):
        """The status of each stack that is not deleted, by name."""
        return {stack.name: stack.status for stack in self.stacks if stack.status != "DELETE_COMPLETE"}

    @property
    def pending(self):
        """The change sets that ListChangeSets would show."""
        return [s for s in self.sets if not s.execution.startswith("EXECUTE") and not s.parent]

    def requests(self, action):
        return [unflatten(call.params) for call in self._aws.calls if call.action == action]

    def release(self):
        """Lets every held operation run to its end."""
        with self._lock:
            self.held = False
            for stack in self.stacks:
                list(stack.steps or ())

    def now(self):
        self._clock = max(
            self._clock + datetime.timedelta(milliseconds=1), datetime.datetime.now(datetime.timezone.utc)
        )
        return self._clock

    def new_stack(self, name):
        self.stacks.append(Stack(self, name, self._arn(f"stack/{name}"), self.now()))
        return self.stacks[-1]

    def _arn(self, path):
        return f"arn:aws:cloudformation:{REGION}:{self._aws.account}:{path}/{uuid.uuid4()}"

    def _handle(self, call, forward):
        if "/cloudformation/" not in call.headers.get("authorization", ""):
            return forward(call)
        request = unflatten(call.params)
        answer = getattr(self, "_" + re.sub(r"(?<!^)(?=[A-Z])", "_", call.action).lower())
        token = request.get("ClientRequestToken") or request.get("ClientToken")
        with self._lock:
            try:
                result = self._tokens[token] if token in self._tokens else answer(request)
            except Refusal as refusal:
                return error_reply(call, refusal.code, refusal.message, refusal.status)
            if token:
                self._tokens[token] = result
            return xml_reply(call.action, result)

    def _page(self, request, key, items):
        start = int(request.get("NextToken", 0))
        end = start + self.page_size
        return {key: items[start:end], "NextToken": end if end < len(items) else None}

    # Templates

    def _fetch(self, url):
        if url in self.urls:
            return self.urls[url]
        host, path = urlparse(url).netloc, urlparse(url).path
        path = path if host.startswith("s3") else f"/{host.partition('.s3')[0]}{path}"
        signed = "AWS4-HMAC-SHA256 Credential=key/20260101/us-east-1/s3/aws4_request"
        reply = self._aws.upstream(Call("GET", path, {"authorization": signed}, b""))
        if not url.startswith("https://") or reply.status != 200:
            raise Refusal("TemplateURL must reference a valid S3 object to which you have access.")
        return reply.body.decode()

    def _body(self, request, previous=""):
        if len(request.get("TemplateBody", "").encode()) > 51200:
            raise Refusal("Value at 'templateBody' must have length less than or equal to 51200")
        if "TemplateURL" in request:
            return self._fetch(request["TemplateURL"])
        if body := previous if request.get("UsePreviousTemplate") == "true" else request.get("TemplateBody"):
            return body
        raise Refusal("Either Template URL or Template Body must be specified.")

    def _define(self, name, request, previous):
        body = self._body(request, previous.body)
        template = parse(body)
        if template.pop("Transform", None):
            template = self.macro(template)
        values = bind(template, request.get("Parameters", []), previous.parameters)
        declared = template.get("Parameters", {})
        resolved = {key: self.ssm[value] for key, value in values.items() if "AWS::SSM::" in declared[key]["Type"]}
        tags = {tag["Key"]: tag["Value"] for tag in request["Tags"]} if "Tags" in request else previous.tags
        topics, role = request.get("NotificationARNs", previous.topics), request.get("RoleARN", previous.role)
        scope = values | resolved | {"AWS::StackName": name, "AWS::Region": REGION, "AWS::AccountId": self._aws.account}
        resources, outputs = evaluate(template, scope, lambda logical: f"{name}-{logical}", self._import)
        children = {}
        for logical, resource in resources.items():
            if resource["Type"] == NESTED:
                given = resource["Properties"].get("Parameters", {}).items()
                inner = resource["Properties"] | {
                    "Parameters": [{"ParameterKey": k, "ParameterValue": v} for k, v in given]
                }
                children[logical] = self._define(f"{name}-{logical}", inner, Definition())
        return Definition(body, template, values, resolved, tags, topics, role, resources, outputs, children)

    def _import(self, name):
        for stack in self.stacks:
            if stack.name in self.live and name in exports(stack.definition):
                return exports(stack.definition)[name]
        raise Refusal(f"No export named {name} found")

    def _validate_template(self, request):
        template = parse(self._body(request))
        needs_iam = any(resource["Type"].startswith("AWS::IAM::") for resource in template["Resources"].values())
        return {
            "Description": template.get("Description"),
            "Parameters": [
                {"ParameterKey": name, "DefaultValue": declared.get("Default"), "NoEcho": is_no_echo(declared)}
                for name, declared in template.get("Parameters", {}).items()
            ],
            "Capabilities": ["CAPABILITY_IAM"] if needs_iam else None,
            "CapabilitiesReason": "The following resource(s) require capabilities: [AWS::IAM::Role]" * needs_iam
            or None,
        }

    def _get_template(self, request):
        holder = self._set(request) if "ChangeSetName" in request else self[request["StackName"]]
        return {"TemplateBody": holder.definition.text(request.get("TemplateStage"))}

    # Operations on stacks

    def _begin(self, stack, request, steps):
        self._stale[stack.id] = {
            "descriptions": [stack.describe() if stack.events else None] * self.stale_descriptions,
            "events": [list(stack.events)] * self.stale_events,
        }
        stack.token, stack.steps = request.get("ClientRequestToken"), steps
        next(steps)
        if not self.stepwise and not self.held:
            list(steps)
        return {"StackId": stack.id}

    def _stale_read(self, stack, kind, fresh):
        waiting = self._stale.get(stack.id, {}).get(kind)
        return waiting.pop() if waiting else fresh

    def _updatable(self, request, without_rollback):
        stack = self[request["StackName"]]
        if stack.status not in UPDATABLE and not (stack.status in HALTED and without_rollback):
            raise Refusal(f"Stack:{stack.id} is in {stack.status} state and can not be updated.")
        return stack

    def _create_stack(self, request):
        name = request["StackName"]
        if name in self.live:
            raise Refusal(f"Stack [{name}] already exists", "AlreadyExistsException")
        if "OnFailure" in request and "DisableRollback" in request:
            raise Refusal("You cannot specify both DisableRollback and OnFailure")
        definition = self._define(name, request, Definition())
        stack = self.new_stack(name)
        stack.protected, stack.policy = request.get("EnableTerminationProtection") == "true", self._policy(request)
        return self._begin(stack, request, stack.create(definition, request.get("OnFailure", _on_failure(request))))

    def _update_stack(self, request):
        stack = self._updatable(request, request.get("DisableRollback") == "true")
        definition = self._define(stack.name, request, stack.definition)
        is_always_updated = definition.children or "Transform" in parse(definition.body) or stack.status in HALTED
        if definition.effect == stack.definition.effect and not is_always_updated:
            raise Refusal("No updates are to be performed.")
        if self.update_stores_policy:
            stack.policy = self._policy(request) or stack.policy
        for change_set in self.pending:
            if change_set.stack is stack:
                change_set.execution = "OBSOLETE"
        result = self._begin(stack, request, stack.update(definition, _on_failure(request)))
        stack.last_set = None
        return result

    def _delete_stack(self, request):
        stack = next((s for s in self.stacks if request["StackName"] in (s.id, s.name) and s.name in self.live), None)
        if stack and stack.protected:
            raise Refusal(f"Stack [{stack.name}] cannot be deleted while TerminationProtection is enabled")
        if stack and stack.status not in ("DELETE_IN_PROGRESS", "DELETE_COMPLETE"):
            self.sets = [change_set for change_set in self.sets if change_set.stack is not stack]
            self._begin(stack, request, stack.delete())

    def _continue_update_rollback(self, request):
        stack = self[request["StackName"]]
        if stack.status != "UPDATE_ROLLBACK_FAILED":
            raise Refusal(f"ContinueUpdateRollback cannot be called from current stack status {stack.status}")
        self._begin(stack, request, stack.roll_back("UPDATE_ROLLBACK", "User Initiated"))

    def _policy(self, request):
        return self._fetch(request["StackPolicyURL"]) if "StackPolicyURL" in request else request.get("StackPolicyBody")

    def _set_stack_policy(self, request):
        self[request["StackName"]].policy = self._policy(request)

    def _get_stack_policy(self, request):
        return {"StackPolicyBody": self[request["StackName"]].policy}

    def _update_termination_protection(self, request):
        self[request["StackName"]].protected = request["EnableTerminationProtection"] == "true"

    # Reading stacks

    def _describe_stacks(self, request):
        if "StackName" not in request:
            return self._page(request, "Stacks", [self[name].describe() for name in self.live])
        stack = self[request["StackName"]]
        description = self._stale_read(stack, "descriptions", stack.describe())
        if stack.steps and not self.held:
            next(stack.steps, None)
        if description is None:
            raise Refusal(f"Stack with id {request['StackName']} does not exist")
        return {"Stacks": [description]}

    def _list_stacks(self, request):
        listed = [stack.describe() for stack in reversed(self.stacks) if stack.status in request["StackStatusFilter"]]
        keys = ("StackId", "StackName", "StackStatus", "CreationTime")
        return self._page(request, "StackSummaries", [{key: stack[key] for key in keys} for stack in listed])

    def _describe_stack_events(self, request):
        stack = self[request["StackName"]]
        return self._page(request, "StackEvents", self._stale_read(stack, "events", stack.events)[::-1])

    def _list_stack_resources(self, request):
        stack = self[request["StackName"]]
        latest = {event["LogicalResourceId"]: event for event in stack.events}
        keys = ("LogicalResourceId", "PhysicalResourceId", "ResourceType", "ResourceStatus", "ResourceStatusReason")
        summaries = [
            {key: latest[name][key] for key in keys} | {"LastUpdatedTimestamp": latest[name]["Timestamp"]}
            for name in sorted(stack.definition.resources)
            if name in latest
        ]
        return self._page(request, "StackResourceSummaries", summaries)

    def _describe_events(self, request):
        events = [
            {
                "EventType": "VALIDATION_ERROR",
                "LogicalResourceId": name,
                "ValidationFailureMode": "FAIL",
                "ValidationPath": f"/Resources/{name}/Properties",
                "ValidationStatusReason": reason,
            }
            for name, reason in self.invalid.items()
            if name in self._set(request).definition.resources
        ]
        return self._page(request, "OperationEvents", events)

    def _detect_stack_drift(self, request):
        return {"StackDriftDetectionId": self[request["StackName"]].id}

    def _describe_stack_drift_detection_status(self, request):
        stack = self[request["StackDriftDetectionId"]]
        is_unknown = self.unchecked.keys() & stack.definition.resources.keys()
        status = "DRIFTED" if stack.edits else "UNKNOWN" if is_unknown else "IN_SYNC"
        return {"DetectionStatus": "DETECTION_COMPLETE", "StackDriftStatus": status}

    def _describe_stack_resource_drifts(self, request):
        return self._page(request, "StackResourceDrifts", resource_drifts(self[request["StackName"]], self.unchecked))

    # Change sets

    def _set(self, request):
        name = request["ChangeSetName"]
        by_id = name.startswith("arn:")
        for change_set in self.sets if by_id else self.pending:
            if change_set.id == name or (change_set.name == name and change_set.stack is self[request["StackName"]]):
                return change_set
        raise Refusal(f"ChangeSet [{name}] does not exist", "ChangeSetNotFound", 404)

    def _create_change_set(self, request):
        name, set_name = request["StackName"], request["ChangeSetName"]
        if not re.fullmatch(r"[a-zA-Z][-a-zA-Z0-9]{0,127}", set_name):
            raise Refusal(f"Value '{set_name}' at 'changeSetName' failed to satisfy constraint")
        if request.get("ChangeSetType") != "CREATE":
            stack = self._updatable(request, without_rollback=True)
        elif self.live.get(name, "REVIEW_IN_PROGRESS") != "REVIEW_IN_PROGRESS":
            raise Refusal(f"Stack [{name}] already exists and cannot be created again with the changeSet [{set_name}].")
        else:
            stack = self[name] if name in self.live else None
        if any(other.stack is stack and other.name == set_name for other in self.pending):
            raise Refusal(f"ChangeSet {set_name} already exists", "AlreadyExistsException")
        definition = self._define(name, request, stack.definition if stack else Definition())
        if not stack:
            stack = self.new_stack(name)
            stack.move("REVIEW_IN_PROGRESS", "User Initiated")
        change_set = self._plan(stack, set_name, definition, request)
        change_set.pending_reads = self.planning_reads
        return {"Id": change_set.id, "StackId": stack.id}

    def _plan(self, stack, name, definition, request, parent=None):
        change_set = ChangeSet(
            name, self._arn(f"changeSet/{name}"), stack, definition, request, self.now(), parent=parent
        )
        self.sets.append(change_set)
        nested = []

        def plan_child(logical):
            if request.get("IncludeNestedStacks") != "true":
                return None
            inner = definition.children[logical]
            nested.append(self._plan(stack.child(logical), f"{name}-{logical}", inner, request, change_set.id))
            return nested[-1].id

        importable = self.importable if request.get("ImportExistingResources") == "true" else ()
        before = actual_resources(stack) if _reverts_drift(request) else stack.definition.resources
        change_set.changes = list_changes(stack, before, definition, plan_child, importable)
        failed = [child for child in nested if child.reason not in (None, NO_CHANGES)]
        if failed:
            change_set.fail(f"Nested change set {failed[0].id} was not successfully created: Currently in FAILED.")
        elif self.invalid.keys() & definition.resources.keys():
            change_set.fail("The following hook(s)/validation failed: [AWS::EarlyValidation::PropertyValidation].")
        elif definition.effect == stack.definition.effect and not change_set.changes and stack.status not in HALTED:
            change_set.fail(NO_CHANGES)
        elif parent:
            change_set.execution = "UNAVAILABLE"
        return change_set

    def _describe_change_set(self, request):
        change_set = self._set(request)
        if change_set.execution == "EXECUTE_IN_PROGRESS" and not change_set.stack.status.endswith("IN_PROGRESS"):
            succeeded = change_set.stack.status in ("CREATE_COMPLETE", "UPDATE_COMPLETE")
            change_set.execution = "EXECUTE_COMPLETE" if succeeded else "EXECUTE_FAILED"
        description = change_set.summarize() | change_set.definition.describe()
        description["OnStackFailure"] = change_set.request.get("OnStackFailure")
        if change_set.pending_reads:
            change_set.pending_reads -= 1
            return description | {"Changes": []}
        with_values = request.get("IncludePropertyValues") == "true" or self.detail == "nothing"
        changes = [shown(change, self.detail if with_values else "names") for change in change_set.changes]
        return description | self._page(request, "Changes", changes)

    def _list_change_sets(self, request):
        stack = self[request["StackName"]]
        return self._page(request, "Summaries", [s.summarize() for s in self.pending if s.stack is stack])

    def _delete_change_set(self, request):
        change_set = self._set(request)
        if change_set.pending_reads or change_set.execution == "EXECUTE_IN_PROGRESS":
            raise Refusal(f"ChangeSet [{change_set.id}] cannot be deleted now", "InvalidChangeSetStatus")
        self.sets = [other for other in self.sets if change_set.id not in (other.id, other.parent)]

    def _execute_change_set(self, request):
        change_set = self._set(request)
        if change_set.execution != "AVAILABLE":
            message = f"ChangeSet [{change_set.id}] cannot be executed in its status of [{change_set.execution}]"
            raise Refusal(message, "InvalidChangeSetStatus")
        carried = change_set.request.get("OnStackFailure")
        if carried and "DisableRollback" in request:
            raise Refusal("DisableRollback cannot be given for a change set that has OnStackFailure")
        stack = change_set.stack
        self.sets = [other for other in self.sets if other is change_set or other.stack is not stack]
        if _reverts_drift(change_set.request):
            for reverted in (stack, *stack.children.values()):
                reverted.edits = {}
        operation = stack.create if stack.status == "REVIEW_IN_PROGRESS" else stack.update
        self._begin(stack, request, operation(change_set.definition, carried or _on_failure(request, "true")))
        change_set.execution, stack.last_set = "EXECUTE_IN_PROGRESS", change_set.id


def _reverts_drift(request):
    return request.get("DeploymentMode") == "REVERT_DRIFT"


def _on_failure(request, default="false"):
    return "DO_NOTHING" if request.get("DisableRollback", default) == "true" else "ROLLBACK"
