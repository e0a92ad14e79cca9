"""Writes the tables of the configuration reference from the models of the options.

python -m hypocaust.cli.reference docs/reference/configuration.md
"""

import sys
from collections.abc import Mapping
from pathlib import Path

from pydantic.fields import FieldInfo

from hypocaust.app.heat_options import HeatOptions
from hypocaust.app.options import HostOptions, ServeOptions, SiteOptions
from hypocaust.base.options import describe, is_table
from hypocaust.board.options import AgentOptions
from hypocaust.core.ledger.rates import Rates

_MARK = "<!-- The rest is written by `python -m hypocaust.cli.reference FILE`. -->\n"


def with_tables(page: str) -> str:
    """The page up to its mark, followed by today's tables."""
    shared = {key: field for key, field in HostOptions.model_fields.items() if key != "port"}
    sections = {"`[serve]` and `[site]`": shared}
    for kind in (ServeOptions, SiteOptions):
        own = {key: field for key, field in kind.model_fields.items() if key not in shared}
        sections[f"`[{kind.table}]` only"] = own
    sections |= {"`[serve.rates]`": Rates.model_fields, "`[agent]`": AgentOptions.model_fields}
    sections["`[heat]`"] = HeatOptions.model_fields
    return page.partition(_MARK)[0] + _MARK + "".join(map(_section, sections, sections.values()))


def _section(title: str, fields: Mapping[str, FieldInfo]) -> str:
    lines = ["", f"## {title}", "", "| Key | Default | Meaning |", "|---|---|---|"]
    for key, field in fields.items():
        meaning, default = describe(field)
        lines.append(f"| `{f'[{key}]' if is_table(field) else key}` | {default} | {meaning} |")
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    file = Path(sys.argv[1])
    file.write_text(with_tables(file.read_text()))
