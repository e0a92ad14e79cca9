"""File operations that MicroPython's os module leaves out, none of which holds a file in memory."""

import os
from binascii import hexlify
from hashlib import sha256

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


def names_in(folder: str) -> set[str]:
    try:
        return set(os.listdir(folder))
    except OSError:
        return set()


def remove_one(path: str) -> None:
    """Remove a file or an empty folder; of any other folder, one such thing within it."""
    if not os.stat(path)[0] & _FOLDER:
        os.remove(path)
    elif names := os.listdir(path):
        remove_one(path + "/" + names[0])
    else:
        os.rmdir(path)
