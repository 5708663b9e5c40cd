"""Packs the collection.

By default that is one tarball with the source and one platform's binaries. With --companions, it is
a tarball with the source and every platform's hashes, and two companions with the binaries for each. The gate,
which runs on the controller, goes with the source for every platform.
"""

from __future__ import annotations

import argparse
import hashlib
import lzma
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import yaml

from plugins.plugin_utils.companions import name_of

from . import galaxy_rules
from .notices import ROOT, notices

SHIPPED = ("changelogs", "docs", "examples", "meta", "modules", "moduleutil", "playbooks", "plugins")
SHIPPED_FILES = ("LICENSE", "README.md", "go.mod", "go.sum")
BINARIES = ("ecs_service", "cfn_changeset", "helm", "k8s", "kustomize")


def stage_source(stage: Path, galaxy: dict[str, object]) -> None:
    for folder in SHIPPED:
        shutil.copytree(ROOT / folder, stage / folder)
    for name in SHIPPED_FILES:
        shutil.copy(ROOT / name, stage)
    (stage / "galaxy.yml").write_text(yaml.safe_dump(galaxy))


def stage_companions(scratch: Path, galaxy: dict[str, object], platform: str) -> dict[str, Path]:
    """Returns the stage for each binary. The first companion depends on the other, so users list only that one."""
    names = {binary: name_of(platform, binary) for binary in BINARIES}
    first, *others = dict.fromkeys(names.values())
    for name in (first, *others):
        held = ", ".join(binary for binary in BINARIES if names[binary] == name)
        own = {
            "name": name.partition(".")[2],
            "description": f"The {platform} binaries {held} of gantry.deploy {galaxy['version']}.",
            "dependencies": dict.fromkeys(others if name == first else (), galaxy["version"]),
        }
        stage_companion(scratch / name, galaxy | own)
    return {binary: scratch / name for binary, name in names.items()}


def stage_companion(stage: Path, galaxy: dict[str, object]) -> None:
    runtime = {"requires_ansible": yaml.safe_load((ROOT / "meta/runtime.yml").read_text())["requires_ansible"]}
    (stage / "meta").mkdir(parents=True)
    (stage / "meta/runtime.yml").write_text(yaml.safe_dump(runtime))
    (stage / "galaxy.yml").write_text(yaml.safe_dump(galaxy))
    (stage / "README.md").write_text(f"{galaxy['description']} That collection holds the source and the manual.\n")
    shutil.copy(ROOT / "LICENSE", stage)
    shutil.copytree(ROOT / "changelogs", stage / "changelogs")


def stage_binaries(built: Path, platform: str, *, binaries: dict[str, Path], sums: Path) -> None:
    """Writes the .xz and .sum files that the launcher reads, each kind into its collection's stage."""
    licences = notices(platform)
    for stage in {*binaries.values(), sums}:
        (stage / "binaries" / platform).mkdir(parents=True, exist_ok=True)
        (stage / "THIRD_PARTY_NOTICES.txt").write_text(licences)

    def stage_one(name: str) -> None:
        content = (built / name).read_bytes()
        sha256 = hashlib.sha256(content).hexdigest()
        shutil.copy(compressed(content, platform, name, sha256), binaries[name] / "binaries" / platform / f"{name}.xz")
        (sums / "binaries" / platform / f"{name}.sum").write_text(f"{sha256} {len(content)}\n")

    with ThreadPoolExecutor() as pool:
        list(pool.map(stage_one, BINARIES))


def stage_gates(built: Path, stage: Path) -> None:
    """Each is named after its platform. They stay unpacked, so that the controller can run its own where it is."""
    for gate in built.iterdir():
        folder, content = stage / "binaries" / gate.name, gate.read_bytes()
        folder.mkdir(parents=True, exist_ok=True)
        shutil.copy(gate, folder / "gate")
        (folder / "gate.sum").write_text(f"{hashlib.sha256(content).hexdigest()} {len(content)}\n")


def compressed(content: bytes, platform: str, name: str, sha256: str) -> Path:
    """Compression is slow, so the last result for each binary is kept."""
    packed = ROOT / "build" / "xz" / platform / f"{name}-{sha256}.xz"
    if not packed.exists():
        packed.parent.mkdir(parents=True, exist_ok=True)
        for old in packed.parent.glob(f"{name}-*"):
            old.unlink()
        branches = [{"id": lzma.FILTER_X86}] if platform.endswith("amd64") else []
        part = packed.with_suffix(".part")
        part.write_bytes(lzma.compress(content, filters=[*branches, {"id": lzma.FILTER_LZMA2, "preset": 9}]))
        part.replace(packed)
    return packed


def pack(stages: list[Path], output: Path, *, for_galaxy: bool) -> list[Path]:
    for old in output.glob("*.tar.gz"):
        old.unlink()
    galaxy = Path(sys.executable).with_name("ansible-galaxy")
    command = [str(galaxy), "collection", "build", "--output-path", str(output), *map(str, stages)]
    subprocess.run(command, check=True, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
    tarballs = sorted(output.glob("*.tar.gz"))
    for tarball in tarballs:
        print(f"{tarball}: {tarball.stat().st_size / 1e6:.1f} MB")
        if for_galaxy and (faults := list(galaxy_rules.faults(tarball))):
            sys.exit(f"Galaxy would refuse it: {'; '.join(faults)}.")
    return tarballs


def url(text: str) -> str:
    if text and not galaxy_rules.is_url(text):
        raise argparse.ArgumentTypeError(f"{text!r} is not an http or https URL of at most 2,000 characters")
    return text


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--companions", action="store_true")
    parser.add_argument("--repository", type=url, default="", help="the URL of the source, which Galaxy requires")
    parser.add_argument("--gates", type=Path, required=True, help="the folder with the gate for each platform")
    parser.add_argument("output", type=Path, help="the folder for the tarballs")
    parser.add_argument("builds", nargs="+", help="a platform and the folder of its binaries, as linux-amd64=bin")
    args = parser.parse_args()
    galaxy = yaml.safe_load((ROOT / "galaxy.yml").read_text())
    galaxy["repository"] = args.repository or galaxy["repository"]

    with tempfile.TemporaryDirectory() as scratch:
        source = Path(scratch, "main")
        stage_source(source, galaxy)
        stage_gates(args.gates, source)
        for platform, _, built in (build.partition("=") for build in args.builds):
            stages = dict.fromkeys(BINARIES, source)
            if args.companions:
                stages = stage_companions(Path(scratch), galaxy, platform)
            stage_binaries(Path(built), platform, binaries=stages, sums=source)
        tarballs = pack(list(Path(scratch).iterdir()), args.output, for_galaxy=args.companions)
    if args.companions:
        requirements = {"collections": [{"name": tarball.name, "type": "file"} for tarball in tarballs]}
        (args.output / "requirements.yml").write_text(yaml.safe_dump(requirements, explicit_start=True))
        if not galaxy["repository"]:
            print("These install from files. Galaxy takes them only if made with `make release REPOSITORY=<URL>`.")


if __name__ == "__main__":
    main()
