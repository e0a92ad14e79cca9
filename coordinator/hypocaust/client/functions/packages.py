"""Installed packages of pure Python, bundled for boards that lack them."""

import importlib.metadata
import sys
from collections.abc import Iterator
from functools import cache

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from hypocaust.client.functions.packing import compiled, zipped
from hypocaust.client.transport import Refused

_WORK_UNCOMPILED = ("pyyaml", "markupsafe")  # their extensions only make them faster


@cache
def bundle(names: tuple[str, ...]) -> bytes:
    """These distributions and all that they require, as a zip file."""
    found: dict[str, importlib.metadata.Distribution] = {}
    wanted = list(names)
    while wanted:
        if (name := canonicalize_name(wanted.pop())) in found:
            continue
        try:
            found[name] = distribution = importlib.metadata.distribution(name)
        except importlib.metadata.PackageNotFoundError:
            raise Refused(f"packages: {name} is not installed here") from None
        native = any(file.suffix in (".so", ".pyd") for file in distribution.files or ())
        if native and name not in _WORK_UNCOMPILED:
            raise Refused(f"packages: {name} is not pure Python; use an image that has it")
        for requirement in map(Requirement, distribution.requires or ()):
            if not requirement.marker or requirement.marker.evaluate({"extra": ""}):
                wanted.append(requirement.name)
    return zipped(member for name in sorted(found) for member in _members(found[name]))


def _members(distribution: importlib.metadata.Distribution) -> Iterator[tuple[str, bytes]]:
    for file in sorted(distribution.files or ()):
        if file.suffix in (".so", ".pyd", ".pyc") or {"..", "tests"}.intersection(file.parts):
            continue
        if file.name != "direct_url.json":  # which may hold a login
            yield file.as_posix(), (content := file.read_binary())
            if file.suffix == ".py":
                cached = (
                    file.parent / "__pycache__" / f"{file.stem}.{sys.implementation.cache_tag}.pyc"
                )
                yield cached.as_posix(), compiled(file.as_posix(), content)
