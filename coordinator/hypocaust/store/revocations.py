"""What was taken from accounts since a backup stays taken when that backup is restored."""

import json
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, delete, func, select, update

from hypocaust.store import rows, snapshot
from hypocaust.store.tables import accounts, counters, jobs, revoked_tokens, tokens

# After a restore, a later token that is absent may have been discarded and never revoked.
_KNOWN_UNTIL = "tokens_known_ms"


@dataclass(frozen=True, slots=True)
class Rights:
    """A database's accounts and tokens, read before a restore replaces them."""

    accounts: dict[str, dict[str, Any]]
    tokens: set[str]
    revoked: set[str]
    first_job: tuple[int, int] | None
    known_until_ms: int
    next_job: int

    @classmethod
    def read(cls, reader: Connection) -> "Rights":
        first = reader.execute(select(jobs.c.id, jobs.c.submitted_ms).order_by("id").limit(1))
        return cls(
            {row["name"]: dict(row) for row in reader.execute(select(accounts)).mappings()},
            set(reader.scalars(select(tokens.c.id))),
            set(reader.scalars(select(revoked_tokens.c.id))),
            next(((job, at_ms) for job, at_ms in first.all()), None),
            snapshot.counter(reader, _KNOWN_UNTIL) or 2**62,
            snapshot.next_job(reader),
        )

    def is_same_fleet(self, other: "Rights") -> bool:
        shared = (self.tokens | self.revoked) & (other.tokens | other.revoked)
        return bool(shared or (self.first_job and self.first_job == other.first_job))


def uphold(writer: Connection, replaced: Rights) -> list[str]:
    """Narrow the rights that were just loaded to those that they replaced. Says what that took."""
    loaded, revoked, taken = Rights.read(writer), replaced.revoked.copy(), []
    if loaded.is_same_fleet(replaced):
        # The first release kept no list of revoked tokens, nor a running time: they are just gone.
        if not snapshot.counter(writer, "running_ms") and replaced.next_job >= loaded.next_job:
            known = select(tokens.c.id).where(tokens.c.created_ms <= replaced.known_until_ms)
            revoked |= set(writer.scalars(known)) - replaced.tokens
        for name in sorted(loaded.accounts.keys() & replaced.accounts.keys()):
            if changes := _narrower(loaded.accounts[name], replaced.accounts[name]):
                writer.execute(update(accounts).where(accounts.c.name == name).values(changes))
                said = (f"{right} = {str(value).lower()}" for right, value in changes.items())
                taken.append(f"account {name}: {', '.join(said)}")
    newest_ms = writer.scalar(select(func.max(tokens.c.created_ms))) or 1
    rows.put(writer, counters, [(_KNOWN_UNTIL, newest_ms)], "keep")
    rows.put(writer, revoked_tokens, [(id,) for id in revoked], "keep")
    gone = delete(tokens).where(tokens.c.id.in_(select(revoked_tokens.c.id)))
    ended = writer.execute(gone.returning(tokens.c.account, tokens.c.id))
    return taken + sorted(f"token {id} of {account}" for account, id in ended)


def _narrower(then: dict[str, Any], now: dict[str, Any]) -> dict[str, Any]:
    heaters = [name for name in json.loads(then["heaters"]) if name in json.loads(now["heaters"])]
    narrow = {
        # An operator may do all that another role may. Between the others, the latest word stands.
        "role": then["role"] if now["role"] == "operator" else now["role"],
        "heaters": json.dumps(heaters),
        "max_priority": min(then["max_priority"], now["max_priority"]),
        "network": then["network"] and now["network"],
        "closed": then["closed"] or now["closed"],
    }
    return {right: value for right, value in narrow.items() if value != then[right]}
