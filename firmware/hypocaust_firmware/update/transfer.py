"""Fills the spare slot with a bundle, one file to a step so that the control tick is never late.

All progress is read from flash, so a transfer resumes at the same byte after a power cut. A file
that either slot already holds is not fetched, and none gets its name before its hash is right.

    the manifest  ->  each folder, cleared of what is not listed  ->  each listed file

The caller keeps only a place in that sequence, so this code can leave the heap between steps.
"""

import os

from hypocaust_firmware.update import files
from hypocaust_firmware.wire.update import MANIFEST, MANIFEST_HEADER, is_path

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    # 0 at first; then a folder, with a slash; then an offset in the manifest; None at the end.
    Place = int | str | None
    Wanted = tuple[str, int, int, str]  # a file's hash, its next byte, its size, and where they go


def step(
    spare: str, active: str, offer: "dict[str, Any]", place: "int | str"
) -> "tuple[Place, Wanted | None]":
    """Raises ValueError for a bundle that is not what was offered, OSError for failing flash."""
    if not place:
        wanted = _obtain(spare, active, MANIFEST, offer["bundle"], offer["size"])
        return 0 if wanted else spare + "/", wanted
    if isinstance(place, str):
        return _prune(spare, place), None
    with open(spare + "/" + MANIFEST) as manifest:
        manifest.seek(place)
        line, after = manifest.readline(), manifest.tell()
    if not line:
        return None, None
    digest, size, path = line.split()
    wanted = _obtain(spare, active, _inside(path), digest, int(size))
    return place if wanted else after, wanted


def _inside(path: str) -> str:
    if not is_path(path):
        raise ValueError("the manifest names a file outside its slot")
    return path


def _prune(spare: str, folder: str) -> "Place":
    """Remove one thing that older bundles left, for room and so that it cannot be imported."""
    stale, following = files.names_in(folder[:-1]), ""
    stale.discard(MANIFEST)
    with open(spare + "/" + MANIFEST) as manifest:
        if not manifest.readline().startswith(MANIFEST_HEADER):
            raise ValueError("the manifest is in an unknown format")
        first = manifest.tell()
        while line := manifest.readline():
            digest, _, path = line.split()
            stale.discard(_part(digest))
            here = spare + "/"
            for name in path.split("/"):
                if here == folder:
                    stale.discard(name)
                elif here > folder and (here < following or not following):
                    following = _inside(path) and here
                here += name + "/"
    if stale:
        files.remove_one(folder + stale.pop())
        return folder
    return following or first


def _obtain(spare: str, active: str, path: str, digest: str, size: int) -> "Wanted | None":
    target, source, part = spare + "/" + path, active + "/" + path, spare + "/" + _part(digest)
    if files.hash_of(target) != digest:
        files.make_parents(target)
        if files.hash_of(source) == digest:
            files.copy(source, part)
        if (held := files.size_of(part)) < size:
            return digest, held, size, part
        if files.hash_of(part) != digest:
            os.remove(part)
            raise ValueError(path + " does not match its signed hash")
        os.rename(part, target)
    return None


def _part(digest: str) -> str:
    return digest[:16] + ".part"
