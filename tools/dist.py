"""Packs the collection's tarball: the source, one platform's binaries, and their licence notices."""

from __future__ import annotations

import argparse
import hashlib
import lzma
import os
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
GALAXY_LIMIT_BYTES = 20_000_000
SHIPPED = ("docs", "examples", "meta", "modules", "moduleutil", "plugins")
SHIPPED_FILES = ("LICENSE", "README.md", "galaxy.yml", "go.mod", "go.sum")
NOTICE_FILE = re.compile(r"(licen[cs]e|copying|notice|patents)([.-].*)?", re.IGNORECASE)


def pack(binary: Path, platform: str, into: Path) -> None:
    """Writes the .xz and .sum files that the launcher reads. Compression is slow, so it is remembered."""
    content = binary.read_bytes()
    sha256 = hashlib.sha256(content).hexdigest()
    packed = ROOT / "build" / "xz" / platform / f"{binary.name}-{sha256}.xz"
    if not packed.exists():
        packed.parent.mkdir(parents=True, exist_ok=True)
        for old in packed.parent.glob(f"{binary.name}-*"):
            old.unlink()
        branches = [{"id": lzma.FILTER_X86}] if platform.endswith("amd64") else []
        part = packed.with_suffix(".part")
        part.write_bytes(lzma.compress(content, filters=[*branches, {"id": lzma.FILTER_LZMA2, "preset": 9}]))
        part.replace(packed)
    shutil.copy(packed, into / f"{binary.name}.xz")
    (into / f"{binary.name}.sum").write_text(f"{sha256} {len(content)}\n")


def notices(platform: str) -> str:
    """Returns the licence and notice texts of Go and of every module linked in, each text once."""
    system, architecture = platform.split("-")
    listing = "{{with .Module}}{{if not .Main}}{{.Path}} {{.Version}}\t{{.Dir}}{{end}}{{end}}"
    linked = go("list", "-deps", "-f", listing, "./modules/...", GOOS=system, GOARCH=architecture)
    folders = dict(line.split("\t") for line in linked.splitlines() if line)
    folders["The Go standard library"] = go("env", "GOROOT").strip()

    users: dict[str, list[str]] = {}
    for name, folder in sorted(folders.items()):
        files = [path for path in sorted(Path(folder).iterdir()) if path.is_file() and NOTICE_FILE.fullmatch(path.name)]
        if not files and name.startswith("The Go"):
            # Some distributions move this file. Go's own modules carry the same text.
            files = [
                Path(next(folder for name, folder in folders.items() if name.startswith("golang.org/x/")), "LICENSE")
            ]
        if not files:
            sys.exit(f"{name} has no licence file")
        for path in files:
            users.setdefault(path.read_text(errors="replace").strip(), []).append(name)
    rule = "=" * 79
    return "".join(f"{rule}\n" + "\n".join(names) + f"\n{rule}\n\n{text}\n\n" for text, names in users.items())


def go(*args: str, **environment: str) -> str:
    return subprocess.check_output(["go", *args], cwd=ROOT, env={**os.environ, **environment}, text=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("platform", help="such as linux-amd64")
    parser.add_argument("binaries", type=Path, nargs="+")
    args = parser.parse_args()

    stage = ROOT / "build" / "collection"
    shutil.rmtree(stage, ignore_errors=True)
    for folder in SHIPPED:
        shutil.copytree(ROOT / folder, stage / folder)
    for name in SHIPPED_FILES:
        shutil.copy(ROOT / name, stage)
    (stage / "THIRD_PARTY_NOTICES.txt").write_text(notices(args.platform))
    into = stage / "binaries" / args.platform
    into.mkdir(parents=True)
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda binary: pack(binary, args.platform, into), args.binaries))

    shutil.rmtree(ROOT / "dist", ignore_errors=True)
    galaxy = Path(sys.executable).with_name("ansible-galaxy")
    command = [str(galaxy), "collection", "build", "--output-path", str(ROOT / "dist"), str(stage)]
    subprocess.run(command, check=True, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
    (tarball,) = (ROOT / "dist").iterdir()
    size = tarball.stat().st_size
    print(f"{tarball.relative_to(ROOT)}: {args.platform}, {size / 1e6:.1f} MB")
    if size >= GALAXY_LIMIT_BYTES:
        sys.exit("That is more than the 20 MB that Galaxy takes.")


if __name__ == "__main__":
    main()
