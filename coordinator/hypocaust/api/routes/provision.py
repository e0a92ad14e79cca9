"""What `rollout` and a site's broker ask of the coordinator. These routes are internal."""

import json
from typing import Annotated

from fastapi import APIRouter, HTTPException

from hypocaust.api.access import Coordinator, Operator, Services, role
from hypocaust.services.broker_access import Permit, permits
from hypocaust.store.accounts import Account
from hypocaust.wire.update import Exchange, News
from hypocaust_firmware.wire.fields import MESSAGE_MAX_BYTES
from hypocaust_firmware.wire.topics import UPDATE

router = APIRouter(include_in_schema=False)

_WAIT_S = 0.25


@router.post("/updates")
async def exchange_updates(
    exchange: Exchange, backend: Services, _: Operator, parts: Coordinator
) -> News:
    """Pass messages to controllers, and return what any have said since the previous exchange."""
    statuses = parts.updates
    after = statuses.count if exchange.after is None else exchange.after
    for each in exchange.send:
        payload = json.dumps(each.message, separators=(",", ":")).encode()
        if len(payload) > MESSAGE_MAX_BYTES:
            raise HTTPException(422, f"send: a message may have {MESSAGE_MAX_BYTES} bytes")
        backend.heaters.publish(each.heater, UPDATE, payload)
    heard = await statuses.after(after, _WAIT_S)
    return News(statuses.count, heard)


@router.get("/sites/{site}/logins")
async def site_logins(
    site: str, caller: Annotated[Account, role("site")], parts: Coordinator
) -> list[Permit]:
    registry = parts.membership.registry
    if site not in registry.sites or caller.name != registry.sites[site].uplink.name:
        raise HTTPException(403, "a site may ask only for its own logins")
    return permits(registry, site)
