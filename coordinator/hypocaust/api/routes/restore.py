"""The last step of `hypocaust restore` beside a running coordinator. It is not part of the API."""

import asyncio
from typing import Annotated

from fastapi import APIRouter, Body, HTTPException
from sqlalchemy import Connection

from hypocaust.api.access import Operator, Services
from hypocaust.base.errors import Failure
from hypocaust.store import archive, backup

router = APIRouter(include_in_schema=False)


@router.post("/restore")
async def load_staged_backup(
    backend: Services, _: Operator, save_first: Annotated[bool, Body(embed=True)]
) -> backup.Loaded:
    """The queue stops before it is saved, so that no job is acknowledged and then in neither."""
    staged, loaded = backup.staged_database(backend.home), backup.Loaded()
    if backend.fleet.only_account:
        raise HTTPException(403, "jobs run here without a sandbox, so it takes no backup's jobs")
    if not staged.exists():
        raise HTTPException(404, "no backup is waiting in the coordinator's home folder")

    def save() -> None:
        if save_first:
            url = backend.store.url.render_as_string(hide_password=False)
            loaded.saved = archive.save_replaced(backend.home, url)

    def load(writer: Connection) -> None:
        loaded.still_revoked = backup.load(writer, staged)

    try:
        await backend.fleet.restart_after(save, load)
    except Failure as error:
        raise HTTPException(503, str(error)) from None
    await asyncio.to_thread(backend.republish)
    return loaded
