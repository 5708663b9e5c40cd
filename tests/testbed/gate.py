"""Starts the real gate, and reports to it the events that Ansible's plugins would."""

import json
import socket
import subprocess

from testbed.processes import ROOT


class GateError(Exception):
    pass


class Gate:
    """One run. `said` collects what the gate has asked Ansible to show."""

    def __init__(self, folder, env):
        pipe = subprocess.PIPE
        self._process = subprocess.Popen([ROOT / "bin/gate"], cwd=folder, env=env, stdin=pipe, stdout=pipe, text=True)
        with socket.socket(socket.AF_UNIX) as connection:
            connection.connect(self._process.stdout.readline().strip())
            self._connection = connection.makefile("rw")
        self.said = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        self._connection.close()
        self._process.communicate(timeout=30)

    def ask(self, event, /, **fields):
        print(json.dumps({"event": event, "with": fields}, default=str), file=self._connection, flush=True)
        reply = json.loads(self._connection.readline())
        self.said += [notice["text"] for notice in reply.get("notices", ())]
        if "error" in reply:
            raise GateError(reply["error"])
        return reply["value"]

    def run_task(self, name, module, args, run, *, check, in_rescue=False, undoes=0):
        """Takes a task of ours on the controller through its events. `run` starts the module on its arguments.

        A task of an undo has its number in `undoes`, and gets the args of the task that it takes back.
        """
        task = {"host": "localhost", "name": name, "module": f"gantry.deploy.{module}", "check": check}
        task["in_rescue"] = in_rescue
        self.ask("task", **task, undoes=undoes, position=self.ask("next task", text=name)["position"])
        args = self.ask("undo arguments") if undoes else args
        try:
            launched = self.ask("launch", **task, machine="localhost", near=True, arguments=args)
        except GateError as error:
            result = {"changed": False, "failed": True, "msg": str(error)}
        else:
            result = run({**args, "_gantry_briefing": launched["briefing"]})
            self.ask("module ended", ticket=launched["ticket"], report=result.pop("_gantry_report", ""), failed=True)
        self.ask("task ended", **task, failure=result["msg"] if result.get("failed") else None)
        return result
