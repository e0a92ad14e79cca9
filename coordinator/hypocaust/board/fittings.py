"""What all of a board's sandboxes share: an /etc that tells nothing of the home, and the filter.

The runtime's harmless settings are copied rather than mounted one by one, because every mount
adds to every job's start.
"""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from hypocaust.board import seccomp

USER, USER_ID, HOST = "job", 1000, "heater"
HOME = "/job/scratch"

# What packages of programs and libraries put in /etc, and cannot work without.
_PUBLIC = """
    alternatives ld.so.cache ld.so.conf ld.so.conf.d ssl/certs ssl/openssl.cnf os-release
    pki/tls/certs pki/ca-trust/extracted crypto-policies protocols services mime.types magic fonts
    matplotlibrc R java-* openmpi octave* perl python3* texmf ImageMagick-* OpenCL
"""
_CHANGED_BY_PACKAGES = ("", "alternatives", "ssl/certs")
IDENTITY = {
    "passwd": f"{USER}:x:{USER_ID}:{USER_ID}::{HOME}:/bin/sh\n",
    "group": f"{USER}:x:{USER_ID}:\n",
    "hosts": f"127.0.0.1 localhost {HOST}\n::1 localhost ip6-localhost\n",
    "hostname": f"{HOST}\n",
    "nsswitch.conf": "passwd: files\ngroup: files\nhosts: files dns\n",
    "resolv.conf": "",
}
_NOBODY = {  # who owns the files of every other user
    "passwd": "nobody:x:65534:65534::/nonexistent:/bin/false\n",
    "group": "nogroup:x:65534:\n",
}


def fit(folder: Path, runtime: Path) -> Path:
    """A folder that holds `etc` and `filter`. A new one is made when packages have changed."""
    changed_ns = 0
    for name in _CHANGED_BY_PACKAGES:
        with suppress(OSError):
            changed_ns = max(changed_ns, os.stat(f"{runtime}/etc/{name}").st_mtime_ns)
    ready = folder / str(changed_ns)
    if not os.path.exists(f"{ready}/filter"):
        shutil.rmtree(ready, ignore_errors=True)
        _make_etc(ready / "etc", runtime / "etc")
        seccomp.write_filter(ready / "unfinished")
        (ready / "unfinished").rename(ready / "filter")
    return ready


def _make_etc(etc: Path, source: Path) -> None:
    etc.mkdir(parents=True)
    for name, text in IDENTITY.items():
        (etc / name).write_text(text + _NOBODY.get(name, ""))
    (etc / "mtab").symlink_to("../proc/self/mounts")
    for path in (path for pattern in _PUBLIC.split() for path in source.glob(pattern)):
        target = etc / path.relative_to(source)
        target.parent.mkdir(parents=True, exist_ok=True)
        if path.is_dir() and not path.is_symlink():
            shutil.copytree(path, target, symlinks=True, ignore=_private)
        elif not _private(str(path.parent), [path.name]):
            shutil.copy2(path, target, follow_symlinks=False)


def _private(folder: str, names: list[str]) -> list[str]:
    """What not everybody on the board may read."""
    return [name for name in names if not os.lstat(f"{folder}/{name}").st_mode & 0o004]
