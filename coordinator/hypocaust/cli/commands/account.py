"""`hypocaust account`: manage accounts, their rights and their tokens."""

import re
from collections.abc import Callable
from typing import Annotated, Any, Literal

import typer
from typer import Argument, Option

from hypocaust.base.errors import BadInput
from hypocaust.base.urls import split_url
from hypocaust.cli import units
from hypocaust.cli.links import print_link, signed_in_link
from hypocaust.cli.output import Json, Local, counted, note, print_json, print_table, when
from hypocaust.client.remote import connect
from hypocaust.client.transport import segment
from hypocaust.core.ledger.rates import J_PER_KWH

command = typer.Typer(no_args_is_help=True, help="Manage accounts, their rights and their tokens.")

Role = Literal["operator", "customer", "household", "read-only"]
Name = Annotated[str, Argument(metavar="NAME", show_default=False)]
Parent = Annotated[str | None, Option(help="The account above it in the fair-share tree, or none.")]
Shares = Annotated[int | None, Option(min=1, max=10**6, help="Its weight beside its siblings.")]
MaxPriority = Annotated[str | None, Option(metavar="P", help="The highest it may submit at.")]
Network = Annotated[bool | None, Option(help="Whether its jobs may reach a home's network.")]
Heaters = Annotated[
    list[str] | None, Option("--heater", help="A household's heater. Repeat it to name them all.")
]
Budget = Annotated[str | None, Option(metavar="KWH", help="Its energy for a month, or none.")]
MaxCores = Annotated[str | None, Option(metavar="N", help="Cores at once, or none.")]
MaxTime = Annotated[str | None, Option(metavar="TIME", help="The longest time limit, or none.")]
Storage = Annotated[
    str | None, Option(metavar="SIZE", help="For its inputs, logs and results, or default.")
]


@command.command()
def create(
    name: Name,
    role: Role = "customer",
    parent: Parent = None,
    shares: Shares = None,
    max_priority: MaxPriority = None,
    network: Network = None,
    heaters: Heaters = None,
    budget_kwh: Budget = None,
    max_cores: MaxCores = None,
    max_time: MaxTime = None,
    storage: Storage = None,
    local: Local = False,
    json: Json = False,
) -> None:
    """Create an account, and print its first token."""
    body = {"name": name} | _grants(role, parent, shares, max_priority, network, heaters)
    body |= _limits(budget_kwh, max_cores, max_time, storage)
    account = _call(local, "POST", body=body)
    _doubt_heaters(local, name, heaters)
    _issue(local, name, "", json, account)


@command.command("set")
def change(
    name: Name,
    role: Role | None = None,
    parent: Parent = None,
    shares: Shares = None,
    max_priority: MaxPriority = None,
    network: Network = None,
    heaters: Heaters = None,
    budget_kwh: Budget = None,
    max_cores: MaxCores = None,
    max_time: MaxTime = None,
    storage: Storage = None,
    closed: Annotated[
        bool | None, Option("--closed/--open", help="A closed account's tokens are refused.")
    ] = None,
    local: Local = False,
    json: Json = False,
) -> None:
    """Change an account. What you leave out stays as it is."""
    body = _grants(role, parent, shares, max_priority, network, heaters)
    body |= _limits(budget_kwh, max_cores, max_time, storage)
    body |= {} if closed is None else {"closed": closed}
    account = _call(local, "PATCH", name, body=body)
    _doubt_heaters(local, name, heaters)
    print_json(account) if json else _print_accounts([account])


@command.command("list")
def list_accounts(local: Local = False, json: Json = False) -> None:
    """List the accounts."""

    with connect(local) as api:
        accounts = list(api.pages("/v1/accounts", dict[str, Any]))
    print_json(accounts) if json else _print_accounts(accounts)


@command.command()
def usage(
    name: Annotated[str | None, Argument(metavar="NAME", help="Default: your own.")] = None,
    local: Local = False,
    json: Json = False,
) -> None:
    """Show what an account has used of its budget this month, and of its storage."""

    if name is None:
        with connect(local) as api:
            name = api.call("GET", "/v1/me")["account"]
    found = _call(local, "GET", name, "usage")
    if json:
        print_json(found)
        return
    energy = _kwh(found["month_j"]), _kwh(found["budget_j"])
    row = name, *energy, _size(found["stored_bytes"]), _size(found["storage_bytes"]), found["held"]
    print_table(["ACCOUNT", "MONTH-KWH", "BUDGET-KWH", "STORED", "STORAGE", "HELD"], [row])


@command.command()
def token(
    name: Name,
    label: Annotated[str, Option(help="What it is for.")] = "",
    local: Local = False,
    json: Json = False,
) -> None:
    """Print a new token for an account. Its others keep working."""
    _issue(local, name, label, json, {})


@command.command()
def link(
    name: Name,
    url: Annotated[
        str | None, Option(help="The coordinator's address, as the browser will reach it.")
    ] = None,
    local: Local = False,
    json: Json = False,
) -> None:
    """Print a link that signs a browser in to the account's page, with a QR code for a phone."""
    with connect(local) as api:
        url = (url or api.url).strip()
    host = split_url(url, "--url", ("http", "https"), "https://HOST:PORT").hostname
    secret = _call(local, "POST", name, "tokens", body={"label": "link"})
    if json:
        print_json(secret | {"link": signed_in_link(url, secret["token"])})
        return
    note(
        f"Whoever has this link is {name}, until `hypocaust account revoke {name} {secret['id']}`."
    )
    if host in ("127.0.0.1", "::1", "localhost"):
        note("It works only on this machine. For a phone, give --url.")
    print_link(url, secret["token"])


@command.command()
def tokens(name: Name, local: Local = False, json: Json = False) -> None:
    """List an account's tokens, without their secrets."""
    found = _call(local, "GET", name, "tokens")["items"]
    rows = ((each["id"], when(each["created_ms"]), each["label"]) for each in found)
    print_json(found) if json else print_table(["TOKEN", "CREATED", "LABEL"], rows)


@command.command()
def revoke(
    name: Name,
    id: Annotated[str | None, Argument(metavar="TOKEN", help="From `account tokens`.")] = None,
    everything: Annotated[bool, Option("--all", help="Revoke every token it has.")] = False,
    local: Local = False,
    json: Json = False,
) -> None:
    """Revoke a token."""
    if (id is None) != everything:
        raise BadInput("name one token from `hypocaust account tokens`, or give --all")
    ids = [id] if id else [each["id"] for each in _call(local, "GET", name, "tokens")["items"]]
    for each in ids:
        _call(local, "DELETE", name, "tokens", each)
    print_json({"revoked": ids}) if json else print(f"revoked {counted(len(ids), 'token')}")


def _call(local: bool, method: str, *path: str, body: object = None) -> Any:

    with connect(local) as api:
        return api.call(method, "/".join(["/v1/accounts", *map(segment, path)]), body=body)


def _doubt_heaters(local: bool, name: str, given: list[str] | None) -> None:
    """A warning, not a refusal: an account may be made before its heater is installed."""
    for each in _call(local, "GET", name, "unknown-heaters")["items"] if given else ():
        guess = f" Did you mean {each['similar']}?" if each["similar"] else ""
        note(
            f"Warning: no heater called {each['id']} is enrolled or has been heard from.{guess} "
            f"To mend it: hypocaust account set {name} --heater NAME"
        )


def _issue(local: bool, name: str, label: str, json: bool, account: dict[str, Any]) -> None:
    secret = _call(local, "POST", name, "tokens", body={"label": label})
    if json:
        print_json(account | secret)
    else:
        note(f"This token for {name} is shown only once. Its holder sets HYPOCAUST_TOKEN to it.")
        note(f"For a browser or a phone: hypocaust account link {name}")
        print(secret["token"])


def _grants(
    role: Role | None,
    parent: str | None,
    shares: int | None,
    max_priority: str | None,
    network: bool | None,
    heaters: list[str] | None,
) -> dict[str, object]:
    given: dict[str, object] = {"role": role, "shares": shares, "network": network}
    given = {name: value for name, value in given.items() if value is not None}
    if parent is not None:
        given["parent"] = None if parent in ("", "none") else parent
    if max_priority is not None:
        given["max_priority"] = units.priority("--max-priority", max_priority)
    if heaters:
        given["heaters"] = [heater for heater in units.words(heaters) if heater != "none"]
    return given


def _limits(
    budget_kwh: str | None, max_cores: str | None, max_time: str | None, storage: str | None
) -> dict[str, object]:
    fields: dict[str, tuple[str | None, str, Callable[[str], int]]] = {
        "budget_j": (budget_kwh, "none", _joules),
        "max_cores": (max_cores, "none", _cores),
        "max_time_ms": (max_time, "none", lambda x: round(1000 * units.seconds("--max-time", x))),
        "storage_bytes": (storage, "default", _bytes),
    }
    return {
        name: None if text.strip().lower() == unset else parse(text)
        for name, (text, unset, parse) in fields.items()
        if text is not None
    }


def _joules(text: str) -> int:
    word = text.lower().replace(" ", "").removesuffix("kwh")
    if not re.fullmatch(r"([0-9]{1,9}(\.[0-9]*)?|\.[0-9]+)(e-[0-9]{1,2})?", word):
        raise units.wrong("--budget-kwh", text, "write a number such as 1200 or 0.5, or none")
    return round(float(word) * J_PER_KWH)


def _cores(text: str) -> int:
    if not re.fullmatch(r"[0-9]{1,9}", text.strip()):
        raise units.wrong("--max-cores", text, "write a whole number, or none")
    return int(text)


def _bytes(text: str) -> int:
    if text.strip().lower() == "none":
        raise units.wrong("--storage", text, "every account has a limit; write a size, or default")
    return units.megabytes("--storage", text) << 20


def _kwh(joules: int | None) -> str | None:
    return None if joules is None else f"{joules / J_PER_KWH:g}"


def _size(size_bytes: int | None) -> str | None:
    if size_bytes is None:
        return None
    return f"{size_bytes / 2**30:.1f}G" if size_bytes >= 2**30 else f"{size_bytes / 2**20:.1f}M"


def _print_accounts(accounts: list[dict[str, Any]]) -> None:
    rows = (
        (
            *(each["name"], each["role"], "closed" if each["closed"] else "open", each["parent"]),
            each["shares"],
            "any" if each["role"] == "operator" else each["max_priority"],
            "yes" if each["network"] or each["role"] == "operator" else "no",
            ",".join(each["heaters"]),
            *(_kwh(each["budget_j"]), each["max_cores"]),
            each["max_time_ms"] and units.span(each["max_time_ms"] / 1000),
            _size(each["storage_bytes"]) or (None if each["role"] == "operator" else "default"),
        )
        for each in accounts
    )
    headers = "ACCOUNT ROLE STATE PARENT SHARES MAX-PRIORITY NETWORK HEATERS"
    print_table([*headers.split(), "BUDGET-KWH", "MAX-CORES", "MAX-TIME", "STORAGE"], rows)
