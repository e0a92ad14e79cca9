"""`hypocaust statement`: state a customer's bill or a home's refund."""

import calendar
import csv
import re
import sys
from dataclasses import asdict
from datetime import UTC, date, datetime, timedelta
from typing import Annotated, Any

from typer import Option

from hypocaust.base.errors import BadInput
from hypocaust.cli.output import Json, Local, note, plain, print_json, print_table
from hypocaust.cli.units import wrong
from hypocaust.client.remote import connect
from hypocaust.core.ledger.rates import J_PER_KWH
from hypocaust.core.ledger.statement import SolarStatement, Statement
from hypocaust.formats.tables.cells import safe_cell
from hypocaust.formats.tables.times import day_comes_first, parse_time

_EVER = date(1970, 1, 1)
_OF_HOMES_ONLY = ("filler_j", "idle_j", "resistance_j", "payable_j")


def command(
    account: Annotated[str | None, Option(metavar="NAME", help="Its bill, by job.")] = None,
    job: Annotated[int | None, Option(min=0, max=2**53, help="Its bill, by attempt.")] = None,
    home: Annotated[
        str | None, Option(metavar="NAME", help="The refund of a household, or of one heater.")
    ] = None,
    homes: Annotated[bool, Option("--homes", help="Every home's refund.")] = False,
    solar: Annotated[bool, Option("--solar", help="Each site's PV, pool and grid.")] = False,
    month: Annotated[
        str | None, Option(metavar="YYYY-MM", help="Or `last`. Default: this month.")
    ] = None,
    first: Annotated[str | None, Option("--from", metavar="DATE", help="The first day.")] = None,
    last: Annotated[str | None, Option("--to", metavar="DATE", help="The last day.")] = None,
    rate: Annotated[
        float | None, Option(min=0, max=1e6, help="Money for a kWh, in place of the set rate.")
    ] = None,
    as_csv: Annotated[bool, Option("--csv", help="Print CSV.")] = False,
    local: Local = False,
    json: Json = False,
) -> None:
    """State energy and money for whole days of UTC: your own, or for an operator every bill."""

    if sum((account is not None, job is not None, home is not None, homes, solar)) > 1:
        raise BadInput("give only one of --account, --job, --home, --homes and --solar")
    if as_csv and json:
        raise BadInput("give --csv or --json, not both")
    if solar and rate is not None:
        raise BadInput("--rate is for bills and refunds; set solar rates under [serve.rates]")
    first_day, last_day = _period(month, first, last)
    if job is not None and first_day is None:
        first_day = _EVER
    params: dict[str, object] = {"account": account, "job": job, "home": home, "rate": rate}
    params |= {"first_day": first_day, "last_day": last_day}
    found: Statement | SolarStatement
    with connect(local) as api:
        if solar:
            found = api.call("GET", "/v1/statements/solar", SolarStatement, params=params)
        else:
            own = account is None and job is None
            refund = homes or home is not None
            refund = refund or (own and api.call("GET", "/v1/me")["role"] == "household")
            route = "/v1/statements/refund" if refund else "/v1/statements/bill"
            found = api.call("GET", route, Statement, params=params)
    if json:
        print_json(found)
    elif as_csv:
        _print_csv(found)
    else:
        _print_table(found)


def _period(month: str | None, first: str | None, last: str | None) -> tuple[date | None, ...]:
    if month is None:
        return _day("--from", first), _day("--to", last)
    if first or last:
        raise BadInput("give --month, or --from and --to, not both")
    if month.strip().lower() == "last":
        start = (datetime.now(UTC).date().replace(day=1) - timedelta(days=1)).replace(day=1)
    elif found := re.fullmatch(r"([12][0-9]{3})[-/.](0?[1-9]|1[0-2])", month.strip()):
        start = date(int(found[1]), int(found[2]), 1)
    else:
        raise wrong("--month", month, "write a year and a month, such as 2025-03, or `last`")
    return start, start.replace(day=calendar.monthrange(start.year, start.month)[1])


def _day(flag: str, text: str | None) -> date | None:

    try:
        return None if text is None else parse_time(text, day_comes_first([text])).date()
    except ValueError:
        raise wrong(flag, text or "", "write a date such as 2025-03-31") from None


def _rows(found: Statement | SolarStatement, digits: int) -> list[dict[str, Any]]:
    """Each line and then the total, with energy in kWh and only the columns that apply."""

    is_bill = getattr(found, "kind", "") == "bill"
    items = getattr(found, "items", "")
    headings = {"item": items, "name": "outcome" if items == "attempt" else "name"}
    rows = []
    for line in (*found.lines, found.total):
        row = {}
        for key, value in asdict(line).items():
            if key.endswith("_j") and not (is_bill and key in _OF_HOMES_ONLY):
                row[key.removesuffix("_j") + "_kwh"] = f"{value / J_PER_KWH:.{digits}f}"
            elif not key.endswith("_j"):
                heading = headings.get(key, key)
                row[heading] = f"{value:.{digits}f}" if isinstance(value, float) else value
        rows.append(row)
    return rows


def _print_csv(found: Statement | SolarStatement) -> None:
    """Without the total, so that a column can be summed."""

    *rows, total = _rows(found, 7)
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(["first_day", "last_day", *total])
    for row in rows:
        writer.writerow(map(safe_cell, [found.first_day, found.last_day, *row.values()]))


def _print_table(found: Statement | SolarStatement) -> None:

    title, unpriced = "Solar accounts", None
    if isinstance(found, Statement):
        title = f"{found.kind.title()} for {found.subject or 'every ' + found.items}"
        if found.total.amount is None:
            unpriced = f"give --rate, or set {found.kind} under [serve.rates]"
        else:
            title += " at each day's rate" if found.rate is None else f" at {found.rate:g} a kWh"
    first = "up" if found.first_day == _EVER else found.first_day
    print(plain(f"{title}, {first} to {found.last_day} (UTC)"))
    rows = _rows(found, 4)
    used = [key for key in rows[0] if any(row[key] not in (None, "") for row in rows)]
    print_table([key.upper() for key in used], ([row[key] for key in used] for row in rows))
    if unpriced:
        note(f"for amounts of money, {unpriced}")
