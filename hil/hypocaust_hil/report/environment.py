"""The code and packages behind a run, how to install them again, and how two such sets differ."""

import hashlib
import platform
import subprocess
from functools import cache
from importlib import metadata, resources
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from pydantic import BaseModel

_OUR_PACKAGES = ("hypocaust_firmware", "hypocaust", "hypocaust_hil")
_PLUG_POINTS = ("hypocaust.controls", "hypocaust.orders", "hypocaust.policies")
_LABELS = {"hypocaust": "Hypocaust", "python": "Python", "platform": "platform"}


class Environment(BaseModel):
    hypocaust: str
    code_sha256: str
    commit: str | None = None  # of a checkout; it ends in -dirty if files had been changed
    python: str
    platform: str
    packages: dict[str, str]

    def requirements(self) -> str:
        return "".join(f"{name}=={version}\n" for name, version in self.packages.items())

    def rebuild(self) -> list[str]:
        """Shell commands, for the folder that holds the manifest."""
        series = ".".join(self.python.split()[-1].split(".")[:2])
        source = f"at commit {self.commit}" if self.commit else f"of release {self.hypocaust}"
        return [
            f"python{series} -m venv env",
            "env/bin/pip install --no-deps -r requirements.txt",
            f"env/bin/pip install --no-deps SOURCE  # Hypocaust's source or wheel {source}",
            "env/bin/hypocaust rerun manifest.json",
        ]

    def differences(self, now: "Environment") -> list[str]:
        pairs = [(label, getattr(self, key), getattr(now, key)) for key, label in _LABELS.items()]
        if self.code_sha256 != now.code_sha256:
            pairs.append(("Hypocaust's code", self._code(), now._code()))
        for name in sorted(self.packages | now.packages):
            pairs.append((name, self.packages.get(name), now.packages.get(name)))
        return [
            f"{name} was {was or 'absent'}, is now {is_now or 'absent'}"
            for name, was, is_now in pairs
            if was != is_now
        ]

    def _code(self) -> str:
        return self.code_sha256[:12] + (f" (commit {self.commit})" if self.commit else "")


@cache
def this_environment() -> Environment:
    return Environment(
        hypocaust=metadata.version("hypocaust"),
        code_sha256=code_sha256(),
        commit=_commit(),
        python=f"{platform.python_implementation()} {platform.python_version()}",
        platform=f"{platform.system()} {platform.machine()}",
        packages=_packages(),
    )


@cache
def code_sha256() -> str:
    """The same for a checkout and for a wheel built from it."""
    digest = hashlib.sha256()
    for package in _OUR_PACKAGES:
        root = Path(str(resources.files(package)))
        for name in sorted(path.relative_to(root).as_posix() for path in root.rglob("*.py")):
            source = (root / name).read_bytes().replace(b"\r\n", b"\n")
            digest.update(f"{package}/{name}\0{len(source)}\0".encode() + source)
    return digest.hexdigest()


def _commit() -> str | None:
    root = Path(str(resources.files("hypocaust_hil"))).parents[1]
    if not (root / ".git").exists():
        return None
    command = ["git", "describe", "--always", "--abbrev=12", "--dirty", "--exclude=*"]
    try:
        done = subprocess.run(command, cwd=root, capture_output=True, text=True, timeout=20)
    except (OSError, subprocess.TimeoutExpired):
        return None
    return done.stdout.strip() or None


def _packages() -> dict[str, str]:
    """What Hypocaust and its installed plug-ins need, directly or not. Only names and versions."""
    entries = (entry for group in _PLUG_POINTS for entry in metadata.entry_points(group=group))
    wanted = [("hypocaust", ""), *((entry.dist.name, "") for entry in entries if entry.dist)]
    versions: dict[str, str] = {}
    seen = set(wanted)
    while wanted:
        name, extra = wanted.pop()
        try:
            about = metadata.metadata(name)
        except metadata.PackageNotFoundError:
            continue
        versions[canonicalize_name(name)] = about["Version"]
        for needed in map(Requirement, about.get_all("Requires-Dist") or ()):
            if needed.marker is None or needed.marker.evaluate({"extra": extra}):
                new = {(needed.name, each) for each in ("", *needed.extras)} - seen
                seen |= new
                wanted += new
    return {name: versions[name] for name in sorted(versions) if name != "hypocaust"}
