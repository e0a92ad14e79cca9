"""Saves a job's result files, and turns a transfer's errors into the client's two."""

import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from hypocaust.client.local_files import is_there, place, unpack
from hypocaust.client.models import Job, Result
from hypocaust.client.transport import Refused, Unavailable
from hypocaust.store.blobs.errors import BlobError, Corrupt, Missing
from hypocaust.transport.blobs.client import BlobClient
from hypocaust.wire.work import File


@contextmanager
def transfer_errors() -> Iterator[None]:
    try:
        yield
    except BlobError as error:
        raise (Unavailable if error.status >= 500 else Refused)(str(error)) from None


def save_results(
    blobs: BlobClient,
    job: Job,
    results: Iterable[Result],
    folder: Path,
    overwrite: bool,
    by_index: bool,
) -> list[Path]:
    saved, lost = [], []
    if job.files_expired:
        raise Refused(f"the files of job {job.id} have expired or were deleted")
    try:
        for result in results:
            under = f"{result.index}/" if by_index else ""
            for file in result.files:
                with transfer_errors():
                    try:
                        saved += _save(blobs, file, folder, under, overwrite)
                    except (Missing, Corrupt):
                        lost.append(repr(under + file.name))
    except OSError as error:
        raise Refused(f"cannot write {error.filename}: {error.strerror}") from None
    if lost:
        more = f" and {len(lost) - 10:,} more" if len(lost) > 10 else ""
        raise Refused(
            f"the coordinator's copy of {', '.join(lost[:10])}{more} is damaged or missing; "
            f"the other files of job {job.id} are in {folder}"
        )
    return saved


def _save(blobs: BlobClient, file: File, folder: Path, under: str, overwrite: bool) -> list[Path]:
    if file.packed:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".", dir=folder) as temporary:
            blobs.save(file.digest, file.size_bytes, packed := Path(temporary, "all"))
            return list(unpack(packed, folder, under, overwrite))
    target = place(folder, file.name, under)
    if not is_there(target, file.digest, overwrite):
        blobs.save(file.digest, file.size_bytes, target)
        if file.executable:
            target.chmod(target.stat().st_mode | 0o100)
    return [target]
