"""Small images made by hand, and a registry on loopback to serve them."""

import contextlib
import gzip
import hashlib
import io
import json
import platform
import subprocess
import tarfile
from pathlib import Path

from hypocaust.wire.resources import architecture_of
from tests.support import free_port, listening, program, until

_OCI = "application/vnd.oci.image"


def layer(members):
    """By name: bytes are a file, None a folder, text a link's target, and a tuple a hard link's."""
    with tarfile.open(fileobj=(file := io.BytesIO()), mode="w") as archive:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            member.mode = 0o755
            if isinstance(content, bytes):
                member.size = len(content)
            elif isinstance(content, tuple):
                member.type, member.linkname = tarfile.LNKTYPE, content[0]
            else:
                member.type = tarfile.SYMTYPE if content else tarfile.DIRTYPE
                member.linkname = content or ""
            archive.addfile(member, io.BytesIO(content) if member.size else None)
    return file.getvalue()


def busybox():
    """What makes a layer a whole system."""
    tools = ["sh", "cat", "ls", "echo", "whoami", "test", "touch", "env", "pwd", "grep"]
    base = {"bin": None, "bin/busybox": Path(program("busybox")).read_bytes()}
    return base | {f"bin/{tool}": "busybox" for tool in tools}


def write_image(folder, layers, architecture=None, **settings):
    """An OCI folder with the tag `latest`. Returns the digests of its layers."""
    (blobs := folder / "blobs/sha256").mkdir(parents=True)

    def add(kind, data):
        (blobs / (digest := hashlib.sha256(data).hexdigest())).write_bytes(data)
        return {"mediaType": f"{_OCI}.{kind}", "digest": f"sha256:{digest}", "size": len(data)}

    contents = [f"sha256:{hashlib.sha256(each).hexdigest()}" for each in layers]
    config = {"os": "linux", "architecture": architecture or architecture_of(platform.machine())}
    config |= {"config": settings, "rootfs": {"type": "layers", "diff_ids": contents}}
    packed = [add("layer.v1.tar+gzip", gzip.compress(each, 1, mtime=0)) for each in layers]
    manifest = {"schemaVersion": 2, "mediaType": f"{_OCI}.manifest.v1+json", "layers": packed}
    manifest["config"] = add("config.v1+json", json.dumps(config).encode())
    entry = add("manifest.v1+json", json.dumps(manifest).encode())
    entry["annotations"] = {"org.opencontainers.image.ref.name": "latest"}
    (folder / "index.json").write_text(json.dumps({"schemaVersion": 2, "manifests": [entry]}))
    (folder / "oci-layout").write_text('{"imageLayoutVersion": "1.0.0"}')
    return [each["digest"].removeprefix("sha256:") for each in packed]


def skopeo(*arguments):
    subprocess.run([program("skopeo"), *map(str, arguments)], check=True, capture_output=True)


@contextlib.contextmanager
def registry(folder):
    """Gives its HOST:PORT."""
    address = f"127.0.0.1:{(port := free_port())}"
    settings = {"version": "0.1", "http": {"addr": address}, "log": {"level": "error"}}
    settings["storage"] = {"filesystem": {"rootdirectory": str(folder / "registry")}}
    (config := folder / "registry.yml").write_text(json.dumps(settings))
    command = [program("docker-registry"), "serve", config]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        try:
            until(lambda: listening(port), "the registry")
            yield address
        finally:
            process.kill()
