"""`hypocaust share`: show each account's share, its usage and its factor."""

from hypocaust.cli.output import Json, print_json, print_table
from hypocaust.client.remote import connect
from hypocaust.core.ledger.rates import J_PER_KWH
from hypocaust.policies.order import Standing


def command(json: Json = False) -> None:
    """Show fair-share: a factor above 0.5 means that an account has had less than its share."""

    with connect() as api:
        standings = list(api.pages("/v1/share", Standing))
    if json:
        print_json(standings)
        return
    by_cpu = any(each.unit != "J" for each in standings)
    unit, size = ("CPU_H", 3600) if by_cpu else ("KWH", J_PER_KWH)
    depths: dict[str | None, int] = {}
    rows = []
    for each in standings:
        depth = depths[each.account] = depths.get(each.parent, -1) + 1
        figures = each.share, each.usage / size, each.usage_share, each.effective_usage, each.factor
        rows.append([" " * depth + each.account, each.shares, *(f"{x:.6f}" for x in figures)])
    headers = f"ACCOUNT SHARES NORM_SHARES USAGE_{unit} NORM_USAGE EFFECTIVE_USAGE FAIR_SHARE"
    print_table(headers.split(), rows)
