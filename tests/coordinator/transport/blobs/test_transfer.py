"""The client against the real routes, over real sockets."""

import asyncio
import contextlib
import datetime
import ipaddress
import random
from asyncio import to_thread

import httpx
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from hypocaust.store.blobs.errors import (
    BlobError,
    Corrupt,
    DiskFull,
    Missing,
    TooLarge,
    Unreachable,
)
from hypocaust.store.blobs.store import BlobStore
from hypocaust.transport.blobs.client import BlobClient
from tests.support.files import file_of, serving, store_app

CONTENT = random.Random(1).randbytes(8 << 20)
DIGEST, SIZE = file_of(CONTENT).digest, len(CONTENT)


@pytest.fixture
def far(tmp_path):
    return BlobStore(tmp_path / "far")


@pytest.fixture
def near(tmp_path):
    return BlobStore(tmp_path / "near")


@contextlib.asynccontextmanager
async def breaking(url, after_bytes):
    """A link to the test's own server that closes each connection after so many bytes."""

    async def pipe(reader, writer):
        left = after_bytes
        with contextlib.suppress(ConnectionError):
            while left and (block := await reader.read(min(left, 1 << 16))):
                left -= len(block)
                writer.write(block)
                await writer.drain()
        writer.close()

    async def relay(reader, writer):
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", httpx.URL(url).port)
        await asyncio.gather(pipe(reader, far_writer), pipe(far_reader, writer))

    async with await asyncio.start_server(relay, "127.0.0.1", 0) as server:
        yield f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"


def client_of(url, **options):
    return contextlib.closing(BlobClient(f"{url}/blobs", **options))


async def test_a_download_resumes_where_the_link_broke(far, near):
    far.add_bytes(CONTENT)
    app = store_app(far)
    async with serving(app) as url, breaking(url, 3 << 20) as link:
        with client_of(link) as client:
            await to_thread(client.fetch, DIGEST, SIZE, near)
    assert near.path(DIGEST).read_bytes() == CONTENT
    assert [bool(start) for _, start in app.state.requests][:3] == [False, True, True]


async def test_an_upload_resumes_and_is_not_repeated(far, near):
    app = store_app(far)
    source = near.path(near.add_bytes(CONTENT))
    async with serving(app) as url, breaking(url, 4 << 20) as link:
        with client_of(link) as client:
            await to_thread(client.upload, DIGEST, source)
            assert any(int(offset or 0) for _, offset in app.state.requests)
            app.state.requests.clear()
            await to_thread(client.upload, DIGEST, source)
    assert far.path(DIGEST).read_bytes() == CONTENT
    assert {method for method, _ in app.state.requests} == {"HEAD"}


async def test_a_bad_first_part_costs_one_more_pass(far, near):
    far.add_bytes(CONTENT)
    with near.partial(DIGEST) as partial:
        partial.write(b"torn")
    async with serving(store_app(far)) as url:
        with client_of(url) as client:
            await to_thread(client.fetch, DIGEST, SIZE, near)
    assert near.verify(DIGEST)


async def test_a_damaged_source_is_deleted_and_never_saved(far, tmp_path):
    far.path(far.add_bytes(CONTENT)).write_bytes(CONTENT[:-1] + b"!")
    (out := tmp_path / "out").mkdir()
    async with serving(store_app(far)) as url:
        with client_of(url) as client, pytest.raises(Missing):
            await to_thread(client.save, DIGEST, SIZE, out / "file")
    assert DIGEST not in far and not list(out.iterdir())


@pytest.mark.parametrize(
    ("limit", "reserve", "digest", "error"),
    [(1000, 0, DIGEST, TooLarge), (SIZE, 1 << 60, DIGEST, DiskFull), (SIZE, 0, "0" * 64, Corrupt)],
    ids=["too large", "disk full", "wrong content"],
)
async def test_a_refused_upload_says_why(tmp_path, near, limit, reserve, digest, error):
    far = BlobStore(tmp_path / "far", reserve)
    async with serving(store_app(far, limit)) as url:
        with client_of(url) as client, pytest.raises(error):
            await to_thread(client.upload, digest, near.path(near.add_bytes(CONTENT)))
    assert not far.entries() and far.sweep() == 0


async def test_patience_runs_out_on_a_dead_link(far, near):
    async with serving(store_app(far)) as url, breaking(url, 0) as link:
        with client_of(link, patience_s=0.1) as client, pytest.raises(Unreachable, match="reach"):
            await to_thread(client.fetch, DIGEST, SIZE, near)


async def test_ranges(far):
    digest = far.add_bytes(b"0123456789")
    async with serving(store_app(far)) as url, httpx.AsyncClient(trust_env=False) as client:
        for wanted, status, body in [
            ("2-4", 206, b"234"),
            ("7-99", 206, b"789"),
            ("-2", 206, b"89"),
            ("10-", 416, b""),
        ]:
            answer = await client.get(f"{url}/blobs/{digest}", headers={"Range": f"bytes={wanted}"})
            assert (answer.status_code, answer.content) == (status, body)


async def test_tls_is_verified(far, near, tmp_path):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    name, day = x509.Name.from_rfc4514_string("CN=test"), datetime.timedelta(1)
    address = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    draft = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    pem, plain = serialization.Encoding.PEM, serialization.NoEncryption()
    (both := tmp_path / "server.pem").write_bytes(
        draft.add_extension(address, False).sign(key, hashes.SHA256()).public_bytes(pem)
        + key.private_bytes(pem, serialization.PrivateFormat.PKCS8, plain)
    )
    digest = far.add_bytes(b"warm")
    async with serving(store_app(far), both, both) as url:
        with client_of(url) as client, pytest.raises(BlobError, match="check the certificate"):
            await to_thread(client.fetch, digest, 4, near)
        with client_of(url, ca=both) as client:
            await to_thread(client.fetch, digest, 4, near)
    assert digest in near
