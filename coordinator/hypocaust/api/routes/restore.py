"""The last step of `hypocaust restore` beside a running coordinator. It is not part of the API."""

import asyncio
from functools import partial

from fastapi import APIRouter, HTTPException

from hypocaust.api.access import Operator, Services
from hypocaust.store import backup

router = APIRouter(include_in_schema=False)


@router.post("/restore", status_code=204)
async def load_staged_backup(backend: Services, _: Operator) -> None:
    staged = backup.staged_database(backend.home)
    if not staged.exists():
        raise HTTPException(404, "no backup is waiting in the coordinator's home folder")
    await backend.fleet.restart_after(lambda: None, partial(backup.load, source=staged))
    await asyncio.to_thread(backend.republish)
