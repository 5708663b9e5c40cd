"""A stack, and the statuses and events that each operation takes it through."""

import uuid
from dataclasses import dataclass, field

from cfn.scripted.templates import NESTED, Definition


@dataclass
class Stack:
    service: object = field(repr=False)
    name: str
    id: str
    created: object
    status: str = "REVIEW_IN_PROGRESS"
    reason: str | None = None
    updated: object = None
    definition: Definition = field(default_factory=Definition)
    policy: str | None = None
    protected: bool = False
    last_set: str | None = None
    # The token of the latest operation, which marks its events.
    token: str | None = None
    # Oldest first.
    events: list = field(default_factory=list)
    children: dict = field(default_factory=dict)
    # The properties that were edited by hand, by logical ID; None for a resource that was deleted.
    edits: dict = field(default_factory=dict)
    # What is left of the operation under way.
    steps: object = None

    def describe(self):
        outputs = [{"OutputKey": key, "OutputValue": value} for key, value in self.definition.outputs.items()]
        return self.definition.describe() | {
            "StackId": self.id,
            "StackName": self.name,
            "StackStatus": self.status,
            "StackStatusReason": self.reason,
            "CreationTime": self.created,
            "LastUpdatedTime": self.updated,
            "ChangeSetId": self.last_set,
            "Description": self.definition.template.get("Description"),
            "RoleARN": self.definition.role,
            "EnableTerminationProtection": self.protected,
            "Outputs": outputs or None,
        }

    def physical_id(self, logical):
        if logical in self.children:
            return self.children[logical].id
        return self.service.physical_ids.get(logical, f"{self.name}-{logical}")

    def report(self, logical, kind, status, reason=None):
        self.events.append(
            {
                "EventId": str(uuid.uuid4()),
                "StackId": self.id,
                "StackName": self.name,
                "Timestamp": self.service.now(),
                "ClientRequestToken": self.token,
                "LogicalResourceId": logical or self.name,
                "PhysicalResourceId": self.physical_id(logical) if logical else self.id,
                "ResourceType": kind,
                "ResourceStatus": status,
                "ResourceStatusReason": reason,
            }
        )

    def move(self, status, reason=None):
        self.status, self.reason = status, reason
        self.report(None, NESTED, status, reason)

    # Each operation is a generator, which pauses wherever a poll could see the stack.

    def create(self, definition, on_failure="ROLLBACK"):
        self.definition = definition
        self.move("CREATE_IN_PROGRESS", "User Initiated")
        yield
        if not (failed := self._apply(Definition(), definition)):
            self.move("CREATE_COMPLETE")
            return
        reason = f"The following resource(s) failed to create: [{', '.join(failed)}]. "
        definition.outputs = {}
        if on_failure == "DO_NOTHING":
            self.move("CREATE_FAILED", reason)
        elif on_failure == "DELETE":
            yield from self.delete(reason + "Delete requested by user.")
        else:
            yield from self.roll_back("ROLLBACK", reason + "Rollback requested by user.")

    def update(self, definition, on_failure="ROLLBACK"):
        previous, self.definition, self.updated = self.definition, definition, self.service.now()
        self.move("UPDATE_IN_PROGRESS", "User Initiated")
        yield
        if failed := self._apply(previous, definition):
            reason = f"The following resource(s) failed to update: [{', '.join(failed)}]. "
            if on_failure == "DO_NOTHING":
                self.move("UPDATE_FAILED", reason)
            else:
                self.definition = previous
                yield from self.roll_back("UPDATE_ROLLBACK", reason)
            return
        self.move("UPDATE_COMPLETE_CLEANUP_IN_PROGRESS")
        yield
        self._remove({name: old for name, old in previous.resources.items() if name not in definition.resources})
        self.move("UPDATE_COMPLETE")

    def roll_back(self, prefix, reason=None):
        self.move(f"{prefix}_IN_PROGRESS", reason)
        yield
        stuck = {name: why for name, why in self.service.rollback_failures.items() if name in self.definition.resources}
        for name, why in stuck.items():
            self.report(name, self.definition.resources[name]["Type"], "UPDATE_FAILED", why)
        self.move(f"{prefix}_FAILED" if stuck else f"{prefix}_COMPLETE")

    def delete(self, reason="User Initiated"):
        earlier = self.status
        self.move("DELETE_IN_PROGRESS", reason)
        yield
        if export := self.service.export_in_use:
            self.move(earlier, f"Delete canceled. Cannot delete export {export} as it is in use by another stack.")
        elif stuck := self._remove(self.definition.resources):
            self.move("DELETE_FAILED", f"The following resource(s) failed to delete: [{', '.join(stuck)}]. ")
        else:
            self.move("DELETE_COMPLETE")

    def _apply(self, before, after):
        """Creates and updates resources, and returns the names of those that failed or were cancelled."""
        pending = {
            name: ("UPDATE" if name in before.resources else "CREATE", resource["Type"])
            for name, resource in after.resources.items()
            if before.resources.get(name) != resource or name in after.children
        }
        for name, (verb, kind) in pending.items():
            self.report(name, kind, f"{verb}_IN_PROGRESS")
        for name, (verb, kind) in list(pending.items()):
            reason = self._apply_child(name, after.children[name]) if kind == NESTED else None
            if not (reason := reason or self.service.failures.get(name)):
                self.report(name, kind, f"{verb}_COMPLETE")
                del pending[name]
                continue
            self.report(name, kind, f"{verb}_FAILED", reason)
            for other, (verb, kind) in pending.items():
                if other != name:
                    what = "creation" if verb == "CREATE" else "update"
                    self.report(other, kind, f"{verb}_FAILED", f"Resource {what} cancelled")
            break
        return list(pending)

    def child(self, name):
        if name not in self.children:
            self.children[name] = self.service.new_stack(f"{self.name}-{name}")
        return self.children[name]

    def _apply_child(self, name, definition):
        child = self.child(name)
        is_new = child.status == "REVIEW_IN_PROGRESS"
        list(child.create(definition, "DO_NOTHING") if is_new else child.update(definition))
        if child.status in ("CREATE_COMPLETE", "UPDATE_COMPLETE"):
            return None
        return f"Embedded stack {child.id} was not successfully {'created' if is_new else 'updated'}."

    def _remove(self, resources):
        stuck = [name for name in resources if name in self.service.delete_failures]
        for name, resource in resources.items():
            if name in self.children:
                list(self.children[name].delete())
            status = "DELETE_FAILED" if name in stuck else "DELETE_COMPLETE"
            self.report(name, resource["Type"], status, self.service.delete_failures.get(name))
        return stuck
