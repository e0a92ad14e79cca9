"""Fills the HTML templates. Every value is escaped, and a page loads and runs nothing."""

import base64
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from hypocaust.cli.output import counted, plain
from hypocaust_hil.report.drawing import duration


def write_page(path: Path, template: str, **values: object) -> None:
    environment = Environment(
        loader=PackageLoader("hypocaust_hil.report"),
        autoescape=True,
        undefined=StrictUndefined,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "image": lambda svg: "data:image/svg+xml;base64," + base64.b64encode(svg.encode()).decode(),
        "number": lambda value, places=0: "-" if value is None else f"{value:z,.{places}f}",
        "percent": lambda share: "-" if share is None else f"{share * 100:.1f} %",
        "duration": lambda seconds: "-" if seconds is None else duration(seconds),
        "counted": counted,
    }
    page = environment.get_template(template).render(values)
    path.write_text(plain(page, keep="\n"), encoding="utf-8")
