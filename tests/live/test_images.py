"""Jobs in their customers' own images, from a registry, a folder or a file."""

import os
import shutil

import pytest

from hypocaust.client import Refused
from tests.support import program
from tests.support.images import busybox, layer, registry, skopeo, write_image
from tests.support.stage import Stage


@pytest.fixture(scope="module")
def stage(tmp_path_factory):
    program("umoci")
    with Stage(tmp_path_factory.mktemp("stage")) as stage:
        stage.link = stage.proxy(stage.serve.port)
        stage.agent = stage.heater(site=f"http://127.0.0.1:{stage.link.port}", cache_mb=0)
        stage.client = stage.enter_context(stage.serve.client())
        yield stage


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


def outcome(stage, command=(), **options):
    [result] = stage.client.results(stage.client.submit(command, **options).id, wait=True)
    return result


def test_an_image_from_a_registry_crosses_once_for_a_hundred_instances(stage, tmp_path):
    ballast = os.urandom(3 << 20)
    first = busybox() | {"app/gone": b"old", "app/kept": b"kept", "old/a": b"", "ballast": ballast}
    second = {"app/.wh.gone": b"", "old/.wh..wh..opq": b"", "old/b": b""}
    entry = {"Entrypoint": ["sh", "-c"], "Cmd": ["echo $WORD $HYPOCAUST_INDEX $PWD * /old/*"]}
    settings = {"Env": ["PATH=/bin", "WORD=warm"], "WorkingDir": "/app"} | entry
    write_image(tmp_path / "image", [layer(first), layer(second)], **settings)
    with registry(tmp_path) as address:
        name = f"{address}/team/tool:1"
        skopeo("copy", "--dest-tls-verify=false", f"oci:{tmp_path}/image", f"docker://{name}")
        assert b"manifest unknown" in stage.run("submit", "--image", f"{name}.1", status=2)[1]
        before = stage.link.bytes_down
        job = stage.client.submit(image=name, array=range(100))
    results = list(stage.client.results(job.id, wait=True))
    assert {each.stdout.replace(" results", "") for each in results} == {
        f"warm {index} /app kept /old/b\n" for index in range(100)
    }
    assert len(ballast) < stage.link.bytes_down - before < 2 * len(ballast)


def test_a_saved_image_takes_inputs_variables_and_a_command_and_keeps_no_change(stage, tmp_path):
    members = busybox() | {"etc/passwd": b"root:x:0:0::/root:/bin/sh\n", "app/mark": b"new\n"}
    settings = {"Env": ["A=image", "B=image", "OMP_NUM_THREADS=64"], "WorkingDir": "/app"}
    write_image(tmp_path / "image", [layer(members)], Entrypoint=["false"], **settings)
    skopeo("copy", f"oci:{tmp_path}/image", f"docker-archive:{tmp_path}/saved.tar")
    (tmp_path / "words").write_text("hot\n")
    script = (
        "cat mark $HYPOCAUST_INPUTS/words; echo used >mark; whoami; grep -c ^root /etc/passwd;"
        "echo $A $B $OMP_NUM_THREADS; ls -A $HYPOCAUST_INPUTS; echo out >$HYPOCAUST_RESULTS/out"
    )
    flags = "--image", f"docker-archive:{tmp_path}/saved.tar", "--no-entry-point", "--env", "B=mine"
    for _ in range(2):
        out, _ = stage.run(
            "submit", *flags, "--input", tmp_path / "words", "--wait", "sh", "-c", script
        )
        assert out == b"new\nhot\njob\n1\nimage mine 1\nwords\n"
    assert stage.fetch(stage.newest()) == {b"out": b"out\n"}


def test_a_layer_writes_nothing_outside_its_folder(stage, tmp_path):
    (outside := tmp_path / "outside").mkdir()
    (outside / "passwd").write_text("mine")
    links = dict.fromkeys(["etc", "job", "sys", "app", "up"], str(outside))
    through = {"up/linked": b"x", f"../../../../../../../..{outside}/dotted": b"x"}
    write_image(tmp_path / "image", [layer(busybox() | links), layer(through)])
    result = outcome(stage, ["whoami"], image=f"oci:{tmp_path}/image:latest")
    assert (result.state, result.stdout) == ("completed", "job\n"), result.reason
    write_image(tmp_path / "astray", [layer(busybox() | links)], WorkingDir="/app")
    assert "working folder" in outcome(stage, ["pwd"], image=f"oci:{tmp_path}/astray").reason
    assert {path.name: path.read_text() for path in outside.iterdir()} == {"passwd": "mine"}

    write_image(tmp_path / "bad", [layer(busybox() | {"copy": (f"{outside}/passwd",)})])
    result = outcome(stage, ["cat", "/copy"], image=f"oci:{tmp_path}/bad")
    assert result.state == "failed" and "cannot be unpacked" in result.reason


def test_an_image_that_will_not_do_is_refused_with_the_cause(stage, tmp_path, monkeypatch):
    write_image(tmp_path / "image", [layer({"a": b""})], architecture="s390x")
    for options, cause in [
        ({"image": f"oci:{tmp_path}/image"}, "names no command"),
        ({"image": f"oci:{tmp_path}/image", "architecture": "arm64"}, "is for linux/s390x"),
        ({"image": f"{tmp_path}/image"}, "write oci:"),
        ({"image": f"docker-archive:{tmp_path}/absent.tar"}, "absent.tar"),
    ]:
        with pytest.raises(Refused, match=cause):
            stage.client.submit(**options)
    assert stage.client.submit(["a"], image=f"oci:{tmp_path}/image").architecture == "s390x"
    stage.client.cancel(stage.newest())
    monkeypatch.setattr(shutil, "which", lambda _: None)
    with pytest.raises(Refused, match="skopeo"):
        stage.client.submit(["a"], image=f"oci:{tmp_path}/image")
