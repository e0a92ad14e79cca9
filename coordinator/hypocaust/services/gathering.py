"""Turns the results of finished jobs into the inputs of those that wait for them.

A file is not copied: the next job names the same digest. Only what a message cannot list is packed.
"""

import asyncio
import hashlib
import logging
import tempfile
from dataclasses import replace
from functools import partial

from hypocaust.base import clock
from hypocaust.base.errors import BadInput
from hypocaust.core.fleet.events import Gathered
from hypocaust.services.fleet import FleetService
from hypocaust.store import lineage, rows, tables
from hypocaust.store.blobs import archive
from hypocaust.store.blobs.errors import BlobError, DiskFull
from hypocaust.store.blobs.store import BlobStore, blocks, naming_a_full_disk
from hypocaust.store.database import Unavailable
from hypocaust.store.store import Store
from hypocaust.wire.records import JobAdded
from hypocaust.wire.work import FILES_MAX, File, Files

_AGAIN_S = 2
_HEADER_BYTES = 2048

log = logging.getLogger(__name__)


class Gatherer:
    def __init__(self, store: Store, fleet: FleetService, blobs: BlobStore) -> None:
        self._store, self._fleet, self._blobs = store, fleet, blobs
        self._due = asyncio.Event()
        self._complained = False

    async def run(self) -> None:
        self._fleet.on_records.append(lambda _: self._due.set() if self._waiting() else None)
        while True:
            self._due.clear()
            for added in self._waiting():
                try:
                    await self._fleet.commits.stored()  # the last results may be on their way
                    self._fleet.supply(await self._gather(added))
                    self._complained = False
                except (Unavailable, DiskFull, OSError) as error:
                    if not self._complained:
                        log.warning("job %d waits for its inputs: %s", added.job, error)
                    self._complained = True
            if self._complained:
                await asyncio.sleep(_AGAIN_S)
            await clock.wait_at_most(_AGAIN_S, self._due)

    def _waiting(self) -> list[JobAdded]:
        core = self._fleet.core
        return [job.added for job in core.ungathered.values()] if core else []

    async def _gather(self, added: JobAdded) -> Gathered:
        spec, placed = added.spec, []
        try:
            for id in spec.input_from:
                above = f"job-{id}/" if len(spec.input_from) > 1 else ""
                found = await self._store.read(partial(lineage.result_files, id=id))
                placed += [(above + folder, file) for folder, file in found]
            files = await asyncio.to_thread(self._as_inputs, placed, spec.program.inputs)
        except DiskFull:
            raise
        except (BadInput, BlobError, archive.Unsafe) as error:
            return Gathered(added.job, (), f"its inputs cannot be gathered: {error}"[:200])
        if packed := [
            (f.digest, added.account, f.size_bytes, added.at_ms) for f in files if f.packed
        ]:
            # So that it counts as the account's storage, and goes when the job is deleted.
            await self._store.write(
                partial(rows.put, table=tables.uploads, rows=packed, taken="keep")
            )
        return Gathered(added.job, files)

    def _as_inputs(self, placed: list[tuple[str, File]], own: Files) -> Files:
        plain = {folder + file.name: file for folder, file in placed if not file.packed}
        taken = {file.name for file in own if not file.packed}
        if clashes := taken & plain.keys():
            raise BadInput(f"{min(clashes)!r} is both a result and an input of its own")
        sizes = {name: file.size_bytes for name, file in plain.items()}
        room = FILES_MAX - len(own) - 1  # beside an archive
        loose = archive.loose(sizes, room) if room else set()
        files = [replace(plain[name], name=name) for name in sorted(loose)]
        for file in files:
            self._blobs.open(file.digest).close()
            self._blobs.touch(file.digest)
        if rest := [
            (at, file) for at, file in placed if file.packed or at + file.name not in loose
        ]:
            name = archive.name_beside(loose | {file.name for file in own})
            files.append(File(name, *self._pack(rest), packed=True))
        return tuple(files)

    def _pack(self, placed: list[tuple[str, File]]) -> tuple[str, int]:
        self._blobs.require(2 * sum(file.size_bytes + _HEADER_BYTES for _, file in placed))
        with naming_a_full_disk(), tempfile.TemporaryFile(dir=self._blobs.root) as temporary:
            packer = archive.Packer(temporary)
            for folder, file in placed:
                self._add(packer, folder, file)
            size_bytes = packer.finish()
            temporary.seek(0)
            digest = hashlib.file_digest(temporary, "sha256").hexdigest()
            temporary.seek(0)
            with self._blobs.partial(digest) as target:
                target.restart()
                for block in blocks(temporary):
                    target.write(block)
                target.commit()
        return digest, size_bytes

    def _add(self, packer: archive.Packer, folder: str, file: File) -> None:
        with self._blobs.open(file.digest) as content:
            if not file.packed:
                packer.stream(folder + file.name, content, file.size_bytes, file.executable)
                return
        for member, inner in archive.members(self._blobs.path(file.digest)):
            if member.isreg():
                packer.stream(folder + member.name, inner, member.size, bool(member.mode & 0o100))
