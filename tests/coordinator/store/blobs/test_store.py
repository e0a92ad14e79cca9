import os
import subprocess
import sys

import pytest

from hypocaust.store.blobs.errors import BlobError, Busy, Corrupt
from hypocaust.store.blobs.store import BlobStore
from tests.support import program
from tests.support.files import file_of

DIGEST = file_of(b"hot water").digest


def test_wrong_content_never_gets_the_name(tmp_path):
    store = BlobStore(tmp_path)
    with pytest.raises(Corrupt):
        store.write(DIGEST, [b"cold water"])
    assert store.entries() == [] and store.sweep() == 0


def test_a_partial_file_resumes_only_for_its_owner(tmp_path):
    with BlobStore(tmp_path).partial(DIGEST, "first") as partial:
        partial.write(b"hot ")
    store = BlobStore(tmp_path)
    assert DIGEST not in store and store.received(DIGEST, "second") == 0
    with store.partial(DIGEST, "first") as partial:
        with pytest.raises(Busy):
            store.partial(DIGEST, "first")
        partial.write(b"water")
        partial.commit()
    assert store.path(DIGEST).read_bytes() == b"hot water"


def test_an_abandoned_partial_file_is_swept_whatever_the_date(tmp_path, monkeypatch):
    with (store := BlobStore(tmp_path)).partial(DIGEST) as partial:
        partial.write(b"hot ")
    os.utime(next((tmp_path / "v1-partial").iterdir()), (0, 0))
    assert store.sweep() == store.received(DIGEST) == 4
    monkeypatch.setattr("hypocaust.store.blobs.store.PARTIAL_KEPT_S", 0)
    assert store.sweep() == store.received(DIGEST) == 0


@pytest.mark.parametrize("name", ["../../secret", DIGEST.upper(), DIGEST + "\n", ""])
def test_only_a_digest_names_a_file(tmp_path, name):
    with pytest.raises(BlobError, match="64 lower-case"):
        BlobStore(tmp_path).path(name)


def test_a_really_full_disk_is_named_and_recovers(tmp_path):
    script = """if True:
        import pathlib, sys
        from hypocaust.store.blobs.errors import DiskFull
        from hypocaust.store.blobs.store import BlobStore
        store = BlobStore(pathlib.Path(sys.argv[1]))
        try:
            store.add_bytes(bytes(2_000_000))
        except DiskFull as error:
            print(error)
        print(store.size(store.add_bytes(bytes(900_000))))
    """
    small_disk = [
        program("bwrap"),
        "--dev-bind",
        "/",
        "/",
        "--size",
        "1048576",
        "--tmpfs",
        tmp_path,
    ]
    done = subprocess.run(
        [*small_disk, sys.executable, "-c", script, tmp_path], capture_output=True, text=True
    )
    assert done.stdout == "the disk is full; free some space and try again\n900000\n", done.stderr
