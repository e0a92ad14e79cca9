"""Resolves an image to layers on the customer's own machine, with skopeo.

Only the layers go on, so no registry's password reaches the coordinator or a home.
"""

import json
import os
import re
import shutil
import subprocess
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import platformdirs

from hypocaust.client.transport import Refused
from hypocaust.formats.textfile import quoted
from hypocaust.wire.resources import THREAD_COUNTS
from hypocaust.wire.work import File, Image

_KEPT_S = 30 * 86_400
_LAYERS_MAX = 128
_ON_DISK = ("docker-archive:", "oci:", "oci-archive:")
_LOOPBACK = re.compile(r"(localhost|127(\.[0-9]{1,3}){3}|\[::1\])(:[0-9]+)?/")


@dataclass(frozen=True, slots=True)
class Pulled:
    layers: tuple[str, ...]  # lowest first
    files: dict[File, Path]
    architecture: str
    env: dict[str, str]
    entry_point: list[str]
    default_command: list[str]
    workdir: str


def pull(reference: str, architecture: str) -> Pulled:
    """Of an image for several architectures, the one asked for, or else this machine's."""
    cache = platformdirs.user_cache_path("hypocaust") / "layers"
    try:
        (blobs := cache / "sha256").mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=cache) as folder:
            _copy(reference, architecture, folder, cache)
            [entry] = json.loads(Path(folder, "index.json").read_bytes())["manifests"]
        manifest = json.loads((blobs / _digest(entry)).read_bytes())
        config = json.loads((blobs / _digest(manifest["config"])).read_bytes())
        layers = tuple(map(_digest, manifest["layers"] or ()))
        files = {}
        for digest in layers:
            os.utime(path := blobs / digest)
            files[File(Image.name_of(digest), digest, path.stat().st_size)] = path
        _forget_old(blobs)
    except OSError as error:
        raise Refused(f"image {quoted(reference)}: {error.filename}: {error.strerror}") from None
    found = config.get("architecture", "")
    if config.get("os") != "linux" or (architecture and found != architecture):
        wanted = f"linux/{architecture}" if architecture else "linux"
        raise Refused(f"image {quoted(reference)} is for {config.get('os')}/{found}, not {wanted}")
    if not 0 < len(layers) <= _LAYERS_MAX:
        raise Refused(f"image {quoted(reference)} must have 1 to {_LAYERS_MAX} layers")
    settings = config.get("Config") or config.get("config") or {}
    pairs = (pair.partition("=") for pair in settings.get("Env") or ())
    return Pulled(
        layers,
        files,
        found,
        {name: value for name, _, value in pairs if name not in THREAD_COUNTS},
        settings.get("Entrypoint") or [],
        settings.get("Cmd") or [],
        settings.get("WorkingDir") or "",
    )


def _copy(reference: str, architecture: str, folder: str, cache: Path) -> None:
    if not (skopeo := shutil.which("skopeo")):
        raise Refused("an image is fetched with skopeo, which is not installed; install it")
    line = [skopeo, "--override-os", "linux"]
    line += ["--override-arch", architecture] if architecture else []
    line += ["copy", "--quiet", "--remove-signatures", "--retry-times", "2"]
    line += ["--dest-shared-blob-dir", str(cache), "--dest-compress-format", "gzip"]
    if reference.startswith(_ON_DISK):
        kind, _, path = reference.partition(":")
        source = f"{kind}:{os.path.expanduser(path)}"
    elif reference.startswith((".", "/", "~")) or os.path.isfile(reference):
        kind = "oci" if os.path.isdir(reference) else "docker-archive"
        raise Refused(f"image {quoted(reference)} is a path; write {kind}:{reference[:200]}")
    else:
        source = f"docker://{(name := reference.removeprefix('docker://'))}"
        if _LOOPBACK.match(name):  # as for Docker, a registry on this machine needs no TLS
            line.append("--src-tls-verify=false")
    done = subprocess.run(
        [*line, source, f"oci:{folder}"], stdin=subprocess.DEVNULL, capture_output=True, text=True
    )
    if done.returncode:
        said = done.stderr.strip().rpartition("msg=")[2].strip('"').replace('\\"', '"')
        raise Refused(f"image {quoted(reference)} cannot be fetched: {said[-500:]}")


def _digest(descriptor: dict[str, Any]) -> str:
    if not (match := re.fullmatch("sha256:([0-9a-f]{64})", descriptor["digest"])):
        raise Refused("an image's parts must be named by SHA-256")
    return match[1]


def _forget_old(blobs: Path) -> None:
    for path in blobs.iterdir():
        with suppress(FileNotFoundError):
            if path.stat().st_mtime < time.time() - _KEPT_S:
                path.unlink()
