"""Runs a module's binary directly, which is all that most scenarios need."""

import json
import signal
import subprocess

from testbed.processes import ROOT, sealed_environment

BINARIES = {
    "ecs": "ecs_service",
    "cfn": "cfn_changeset",
    "cloudformation": "cfn_changeset",
    "helm": "helm",
    "k8s": "k8s",
    "kustomize": "kustomize",
}


class Modules:
    """modules.run(...) expects success, modules.fail(...) failure. Both return the result."""

    def __init__(self, folder, binaries=ROOT / "bin"):
        self.folder, self._binaries = folder, binaries
        self.env = sealed_environment(folder / "home")

    def start(self, module, args, *, check=False, diff=False, progress=False, env=None):
        """Returns the running process, for finish(). With progress, the result has _gantry_progress."""
        args = {**args, "_ansible_module_name": module, "_ansible_check_mode": check, "_ansible_diff": diff}
        if progress:
            args["_gantry_progress_file"] = str(self.folder / "progress")
        process = subprocess.Popen(
            [self._binaries / BINARIES[module.split("_")[0]], "-"],
            cwd=self.folder,
            env=self.env | (env or {}),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        with process.stdin:
            json.dump(args, process.stdin, default=str)
        process.stdin = None
        return process

    def finish(self, process, timeout=120, *, may_be_killed=False):
        try:
            stdout, stderr = process.communicate(timeout=timeout)
        finally:
            process.kill()
        if may_be_killed and process.returncode == -signal.SIGKILL:
            return {"failed": True, "msg": "The module was killed."}
        assert stderr == ""
        result = json.loads(stdout)
        assert process.returncode == (1 if result.get("failed") else 0)
        assert "exception" not in result, result["msg"] + "\n" + result["exception"]
        return result

    def run(self, module, args, **how):
        result = self.finish(self.start(module, args, **how))
        assert not result.get("failed"), result["msg"]
        return result

    def fail(self, module, args, **how):
        result = self.finish(self.start(module, args, **how))
        assert result.get("failed"), f"{module} should have failed: {result}"
        return result
