"""Turns an image's layers into a root, with umoci.

An image is a stranger's, so umoci runs in a sandbox in which only the new folder can be written.
"""

import asyncio
import gzip
import hashlib
import json
import os
import shutil
import zlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from threading import Event

from hypocaust.board.disk import Disk
from hypocaust.board.fittings import IDENTITY
from hypocaust.board.output import Capture
from hypocaust.board.process import ProcessTree
from hypocaust.board.sandbox import MOUNT_POINTS, Sandbox
from hypocaust.board.workspace import Unfit, remove
from hypocaust.store.blobs.errors import DiskFull
from hypocaust.store.blobs.store import BLOCK_BYTES
from hypocaust.transport.blobs.threads import in_thread
from hypocaust_firmware.wire.fields import FULL_SPEED_PM

BLOBS = "layout/blobs/sha256"  # where the layers must be, in the folder
_OCI = "application/vnd.oci.image"
_LOOK_EVERY_S = 0.02
_MEMORY_MB = 1024
_USERS_MAX_BYTES = 1 << 20


async def unpack(
    folder: Path, layers: Sequence[str], sandbox: Sandbox, disk: Disk, limit_bytes: int
) -> None:
    """Make `root` in the folder, and `size`, which says about how large it is."""
    size_bytes = await in_thread(lambda stop: _describe(folder, layers, limit_bytes, stop))
    disk.clear_for(size_bytes)
    umoci = ["raw", "unpack", "--rootless", "--image", "layout:image", "root"]
    tree, complaint = ProcessTree(memory_mb=_MEMORY_MB), Capture()
    invocation = sandbox.for_tool(shutil.which("umoci") or "umoci", umoci, folder)
    running = asyncio.create_task(tree.run(invocation, Capture(), complaint))
    try:
        while not running.done():
            tree.pace(FULL_SPEED_PM)
            if disk.look() < 0:  # a sparse file is larger than its layer says
                raise DiskFull("the disk is full")
            await asyncio.wait([running], timeout=_LOOK_EVERY_S)
    finally:
        tree.kill()
        await asyncio.wait([running])
    if (end := running.result()).status is None:
        raise OSError(end.reason.text or "umoci was stopped")
    if end.status:
        disk.require(0)
        said = end.reason.text or " ".join(complaint.text().split())[-150:]
        raise Unfit(f"its image cannot be unpacked: {said}")
    await in_thread(lambda _: _finish(folder, size_bytes))


def _describe(folder: Path, layers: Sequence[str], limit_bytes: int, stop: Event) -> int:
    """Write the OCI layout that umoci reads. Returns the layers' size once they are inflated."""
    blobs, size_bytes, contents, descriptors = folder / BLOBS, 0, [], []

    def add(kind: str, document: Mapping[str, object]) -> dict[str, object]:
        data = json.dumps(document).encode()
        (blobs / (digest := hashlib.sha256(data).hexdigest())).write_bytes(data)
        return {"mediaType": f"{_OCI}.{kind}", "digest": f"sha256:{digest}", "size": len(data)}

    for layer in layers:
        content = hashlib.sha256()
        try:
            with gzip.open(blobs / layer) as file:
                while not stop.is_set() and (block := file.read(BLOCK_BYTES)):
                    content.update(block)
                    if (size_bytes := size_bytes + len(block)) > limit_bytes:
                        raise Unfit(f"its image unpacks to more than {limit_bytes >> 20} MB")
        except (gzip.BadGzipFile, EOFError, zlib.error):
            raise Unfit(f"layer {layer[:12]} of its image is not a gzipped tar archive") from None
        contents.append(f"sha256:{content.hexdigest()}")
        kind, size = f"{_OCI}.layer.v1.tar+gzip", (blobs / layer).stat().st_size
        descriptors.append({"mediaType": kind, "digest": f"sha256:{layer}", "size": size})
    config = add(
        "config.v1+json", {"os": "linux", "rootfs": {"type": "layers", "diff_ids": contents}}
    )
    manifest = add(
        "manifest.v1+json", {"schemaVersion": 2, "config": config, "layers": descriptors}
    )
    manifest["annotations"] = {"org.opencontainers.image.ref.name": "image"}
    (folder / "layout/oci-layout").write_text('{"imageLayoutVersion": "1.0.0"}')
    (folder / "layout/index.json").write_text(
        json.dumps({"schemaVersion": 2, "manifests": [manifest]})
    )
    return size_bytes


def _finish(folder: Path, size_bytes: int) -> None:
    """Whatever the sandbox mounts on must be real: a link there could lead out of the root."""
    remove(folder / "layout")
    _clear(folder / "size")
    (folder / "size").write_text(str(size_bytes))
    root = folder / "root"
    _real_folder(root, keep=True)
    for name in MOUNT_POINTS:
        _real_folder(root / name, keep=False)
    (root / "sys/devices/system/cpu").mkdir(parents=True)
    _real_folder(root / "etc", keep=True)
    for name, text in IDENTITY.items():
        path, theirs = root / "etc" / name, b""
        if name in ("passwd", "group") and not path.is_symlink() and path.is_file():
            path.chmod(0o644)
            with path.open("rb") as file:
                theirs = file.read(_USERS_MAX_BYTES)
        _clear(path)
        path.write_bytes(text.encode() + theirs)
    os.sync()  # a root that a power cut had left half written would fail every job


def _real_folder(path: Path, keep: bool) -> None:
    if not keep or path.is_symlink() or not path.is_dir():
        _clear(path)
        path.mkdir()
    path.chmod(0o755)


def _clear(path: Path) -> None:
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
    else:
        remove(path)
