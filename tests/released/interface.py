"""Lists what playbooks can rely on. To pin a release, build it and run this file with its folder."""

import json
import re
import subprocess
import sys
from pathlib import Path


def interface(root):
    """Returns a mapping from the name of each part of the interface to its traits."""
    parts = {}
    for binary in sorted({*(root / "bin").iterdir()} - {root / "bin/gate"}):
        for module in json.loads(subprocess.check_output([binary, "--describe"], env={})):
            name = module["name"]
            parts[f"module {name}"] = {
                "binary": binary.name,
                "group": module["group"],
                "aliases": module["aliases"] or [],
            }
            parts.update(_keys(f"option {name}", module["options"]))
            parts.update(_keys(f"result {name}", module["returns"] or []))
    parts.update({f"setting {name}": {} for name in _settings(root)})
    for kind in ("callback", "filter", "lookup"):
        parts.update({f"{kind} {path.stem}": {} for path in sorted(root.glob(f"plugins/{kind}/*.yml"))})
    parts.update({f"make {name}": {} for name in re.findall(r"^([a-z-]+):", (root / "Makefile").read_text(), re.M)})
    return parts


def _settings(root):
    """The launcher reads the settings of a task, and the gate those of a run."""
    for path in root.glob("plugins/**/*.py"):
        yield from re.findall(r'self\.setting\("(\w+)"', path.read_text())
    yield from re.findall(r'= "gantry_(\w+)"', (root / "moduleutil/internal/settings/settings.go").read_text())


def _keys(prefix, keys):
    for key in keys:
        path = f"{prefix}.{key['name']}"
        traits = {
            name: key[name] for name in ("type", "elements", "default", "aliases", "choices", "env") if name in key
        }
        yield path, traits | {"required": True} if "required" in key.get("flags", []) else traits
        yield from _keys(path, key.get("keys", []))


if __name__ == "__main__":
    lines = (f"{json.dumps(name)}: {json.dumps(traits)}" for name, traits in interface(Path(sys.argv[1])).items())
    print("{\n" + ",\n".join(lines) + "\n}")
