"""Who is asking, whether they may, and how often. Routes name these as parameter types."""

import math
import time
from typing import Annotated, Any

from fastapi import Depends, HTTPException, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from hypocaust.api.backend import Backend, CoordinatorParts, Limits
from hypocaust.services.health import Health
from hypocaust.store.accounts import Account, Role

_BEARER = HTTPBearer(auto_error=False)


class RateLimiter:
    """A bucket of requests for each account, which refills steadily."""

    def __init__(self) -> None:
        self._buckets: dict[str, tuple[float, float]] = {}

    def charge(self, account: str, limits: Limits) -> None:
        now_s = time.monotonic()
        left, then_s = self._buckets.get(account, (limits.request_burst, now_s))
        left = min(limits.request_burst, left + (now_s - then_s) * limits.requests_per_s)
        if left < 1:
            raise HTTPException(
                429,
                f"too many requests: an account may make {limits.requests_per_s:g} a second; "
                "for many instances, submit one array",
                {"Retry-After": str(math.ceil((1 - left) / limits.requests_per_s))},
            )
        self._buckets[account] = left - 1, now_s


def is_limited(account: Account) -> bool:
    return account.role not in ("operator", "site")


async def _backend(request: Request) -> Backend:
    backend: Backend = request.app.state.backend
    return backend


async def _coordinator(request: Request) -> CoordinatorParts:
    parts: CoordinatorParts | None = request.app.state.coordinator
    if parts is None:
        raise HTTPException(404, "this service does not offer that")
    return parts


async def _health(request: Request) -> Health:
    health: Health = request.app.state.health
    return health


async def authenticate(
    request: Request, bearer: Annotated[HTTPAuthorizationCredentials | None, Depends(_BEARER)]
) -> Account:
    backend = await _backend(request)
    account = backend.accounts.authenticate(bearer.credentials) if bearer else None
    if account is None:
        problem = "this token is unknown or revoked" if bearer else "a bearer token is needed"
        raise HTTPException(401, problem, {"WWW-Authenticate": "Bearer"})
    if is_limited(account):
        request.app.state.limiter.charge(account.name, backend.limits)
    return account


Services = Annotated[Backend, Depends(_backend)]
Coordinator = Annotated[CoordinatorParts, Depends(_coordinator)]  # name it after the caller
OwnHealth = Annotated[Health, Depends(_health)]
Caller = Annotated[Account, Depends(authenticate)]


def role(*roles: Role) -> Any:
    """For example `caller: Annotated[Account, role("operator", "site")]`."""

    async def check(caller: Caller) -> Account:
        if caller.role not in roles:
            wanted = " or ".join(roles)
            raise HTTPException(403, f"this needs the role {wanted}; yours is {caller.role}")
        return caller

    return Depends(check)


Operator = Annotated[Account, role("operator")]
Observer = Annotated[Account, role("operator", "read-only")]
