"""File operations that MicroPython's os module leaves out, none of which holds a file in memory."""

import os
from binascii import hexlify
from hashlib import sha256

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

_PIECE_BYTES = 256
_FOLDER = 0x4000


def size_of(path: str) -> int:
    try:
        return int(os.stat(path)[6])
    except OSError:
        return 0


def hash_of(path: str) -> str:
    """A file's SHA-256 in hex, or "" if there is no such file."""
    digest = sha256()
    try:
        with open(path, "rb") as file:
            while piece := file.read(_PIECE_BYTES):
                digest.update(piece)
    except OSError:
        return ""
    return hexlify(digest.digest()).decode()


def copy(source: str, target: str) -> None:
    with open(source, "rb") as reader, open(target, "wb") as writer:
        while piece := reader.read(_PIECE_BYTES):
            writer.write(piece)


def make_parents(path: str) -> None:
    parts = path.split("/")
    for depth in range(1, len(parts)):
        folder = "/".join(parts[:depth])
        try:
            os.stat(folder)
        except OSError:
            os.mkdir(folder)


def walk(folder: str) -> "Iterator[tuple[str, bool]]":
    """Every path below a folder and whether it is a folder too, which follows its contents."""
    for name in os.listdir(folder):
        path = folder + "/" + name
        is_folder = bool(os.stat(path)[0] & _FOLDER)
        if is_folder:
            yield from walk(path)
        yield path, is_folder
