"""An installer's spreadsheet, or the flags that stand for one row of it, as checked heaters.

A column that is there sets its value, and an empty cell means the default. A column that is not
there leaves an enrolled heater's value alone.
"""

import copy
import difflib
import re
import sys
import unicodedata
from collections.abc import Container, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from hypocaust.base.errors import BadInput
from hypocaust.formats.tables.reader import Layout, read_table
from hypocaust.formats.tables.table import Row, Table
from hypocaust.formats.textfile import quoted
from hypocaust.install.enrol.columns import QUANTITIES, TEXTS, Quantity, headings
from hypocaust.install.enrol.enrolment import Entry
from hypocaust.install.enrol.thermistors import check_thermistors
from hypocaust.install.sources import INSTALLED, PACKAGE, installed_control
from hypocaust.services.registry import MAIN_SITE, EnrolledHeater
from hypocaust_firmware.wire import installation

LAYOUT = Layout(headings(), required=("id", "kind"))
_PROBLEMS_SHOWN = 20
_ELEMENT_MIN_W = 20
_PC_RATING = {"core_w": 15, "idle_w": 30}  # only a bound on what it is believed to draw
_DEFAULT = object()
_UNIT = re.compile(r"(.*\d)\s*[°º]?\s*([a-df-z][a-z]*3?)\.?")
_FOREIGN_UNITS = {"gal", "gallon", "gallons", "btu", "hp", "ohm", "ohms", "kwh", "kelvin"}
_TOTAL = re.compile(r"(.* )?((sub)?tota(l|ls|le|al)|sum|summe|somme|gesamt)( .*|:)?", re.IGNORECASE)
# A control's file lies first on the controller's path, and would hide a module of the same name.
_CONTROLLER_MODULES = sys.stdlib_module_names | {
    *("machine", "micropython", "network", "onewire", "tls", "vfs", "esp32", "rp2"),
    PACKAGE,
}


@dataclass(frozen=True)
class Inventory:
    entries: list[Entry]
    ignored: list[str]  # headings that mean nothing to us, such as an address
    skipped: list[int]  # lines that hold a total or a remark


def read_inventory(path: Path) -> list[Entry]:
    return load(path, {}, {}).entries


def load(
    path: Path,
    enrolled: Mapping[str, EnrolledHeater],
    defaults: Mapping[str, str],
    wifi_key: str = "",
) -> Inventory:
    """`defaults` fill the cells that the file leaves empty; `wifi_key` does so beside a network."""
    table = read_table(path, LAYOUT)
    for heading in table.other_headings:
        if near := _near(heading, 0.85, but=table.headings):
            raise BadInput(f"{path}: column {quoted(heading)} is unknown; did you mean {near}?")
    defaults, skipped = _rooted(defaults), _not_heaters(table.rows)
    rows = [
        Row(row.line, _keyed(defaults | {k: v for k, v in row.cells.items() if v}, wifi_key))
        for row in table.rows
        if row.line not in skipped
    ]
    if not rows:
        raise BadInput(f"{path}: lists no heater; give each an id and a kind")
    filled = {name: name for row in rows for name in row.cells}
    table = replace(table, rows=rows, headings=filled | table.headings)
    entries = _Reading(table, enrolled, Path(path).parent).entries()
    return Inventory(entries, table.other_headings, sorted(skipped))


def _not_heaters(rows: list[Row]) -> set[int]:
    """The lines of totals and remarks. A heater that only lacks its id or its kind is not one."""
    lines, at_the_end = set(), True
    for row in reversed(rows):
        name, filled = row["id"], sum(map(bool, row.cells.values()))
        remark = filled == 0 or (at_the_end and filled == 1 and " " in name)
        total = _TOTAL.fullmatch(name) or (at_the_end and not name)
        if remark or (total and not row["kind"][:1].isalpha()):
            lines.add(row.line)
        else:
            at_the_end = False
    return lines


def _keyed(cells: dict[str, str], wifi_key: str) -> dict[str, str]:
    """A key that lingers in the environment must not replace that of another building."""
    return {"wifi_key": wifi_key} | cells if wifi_key and cells.get("wifi_ssid") else cells


def from_flags(
    name: str, cells: Mapping[str, str], enrolled: Mapping[str, EnrolledHeater], wifi_key: str = ""
) -> Entry:
    cells = _keyed({**cells, "id": name}, wifi_key)
    table = Table("", ",", {column: column for column in cells}, [], [Row(0, cells)])
    return _Reading(table, enrolled, Path()).entries()[0]


def parse_settings(settings: list[str]) -> dict[str, str]:
    """The cells that --set COLUMN=VALUE names."""
    cells = {}
    for setting in settings:
        column, equals, cell = (part.strip() for part in setting.partition("="))
        column = column.replace("-", "_")
        if not equals or column == "id" or column not in LAYOUT.columns:
            near = _near(column, 0.6, but=("id",))
            mend = (
                f"did you mean {near}=VALUE?"
                if near
                else "see the columns in docs/guides/installing.md"
            )
            raise BadInput(f"--set takes COLUMN=VALUE, not {quoted(column)}; {mend}")
        cells[column] = cell
    return cells


def _rooted(cells: Mapping[str, str]) -> dict[str, str]:
    """A path in a flag is relative to the current folder, not to the inventory."""
    control = cells.get("control", "")
    return {**cells, **({"control": str(Path(control).absolute())} if ".py" in control else {})}


def _near(heading: str, cutoff: float, but: Container[str]) -> str | None:
    def plain(text: str) -> str:
        return re.sub(r"[(\[].*|[\W_]", "", text.casefold())

    known = {
        plain(each): column
        for column, others in LAYOUT.columns.items()
        for each in (column, *others)
        if column not in but
    }
    found = difflib.get_close_matches(plain(heading), known, 1, cutoff)
    return known[found[0]] if found else None


class _Reading:
    """Goes through the whole table, so that one message lists everything there is to mend."""

    def __init__(self, table: Table, enrolled: Mapping[str, EnrolledHeater], folder: Path) -> None:
        self._table, self._enrolled, self._folder = table, enrolled, folder
        self._problems: list[str] = []
        self._first_use: dict[str, str] = {}

    def entries(self) -> list[Entry]:
        table = self._table
        amounts = {name: self._amounts(name) for name in QUANTITIES if name in table}
        listed = set(table.texts("id"))
        for name, heater in self._enrolled.items():
            if name not in listed:
                self._first_use |= dict.fromkeys(_roms(heater.config), f"heater {name}")
        entries = []
        for number, row in enumerate(table.rows):
            changes = {(QUANTITIES[name].key,): each[number] for name, each in amounts.items()}
            known, texts = len(self._problems), self._texts(row)
            if len(self._problems) > known:
                continue  # without the cell that was refused, the rest would look wrong too
            try:
                entries.append(self._entry(row, changes | texts))
            except (ValueError, BadInput) as error:
                self._complain(row, str(error))
        if problems := self._problems:
            more = len(problems) - _PROBLEMS_SHOWN
            lines = problems[:_PROBLEMS_SHOWN] + [f"and {more} more"] * (more > 0)
            head = [f"{len(problems)} problems, so nothing was changed:"] * (len(problems) > 1)
            raise BadInput("\n  ".join(head + lines))
        return entries

    def _where(self, row: Row) -> str:
        return f"{self._table.source}, line {row.line}" if row.line else quoted(row["id"])

    def _complain(self, row: Row, problem: str, column: str | None = None) -> None:
        heading = f", column {quoted(self._table.headings[column])}" if column else ""
        self._problems.append(f"{self._where(row)}{heading}: {problem}")

    def _texts(self, row: Row) -> dict[Any, object]:
        changes: dict[Any, object] = {}
        for name, text in TEXTS.items():
            if name in self._table:
                try:
                    changes[text.path] = text.parse(row[name]) if row[name] else _DEFAULT
                except ValueError as error:
                    self._complain(row, str(error), name)
        return changes

    def _amounts(self, column: str) -> list[object]:
        """The column in the firmware's unit, whichever its heading or a cell is written in."""
        table, quantity = self._table, QUANTITIES[column]
        words = table.heading_words(column) if quantity.units.keys() != {""} else set()
        usual = next(iter(words & {*quantity.units, *_FOREIGN_UNITS} or quantity.units))
        rows, units = [], []
        for row in table.rows:
            found = _UNIT.fullmatch(unicodedata.normalize("NFKC", row[column]).casefold())
            rows.append(Row(row.line, row.cells | {column: found[1] if found else row[column]}))
            units.append(found[2] if found else usual)
        try:
            numbers = replace(table, rows=rows).numbers(column)
        except BadInput as error:
            self._problems.append(str(error).removeprefix(", line 0, "))
            return [_DEFAULT] * len(rows)
        amounts: list[object] = []
        for row, number, unit in zip(table.rows, numbers, units, strict=True):
            try:
                amounts.append(_DEFAULT if number is None else _convert(quantity, number, unit))
            except ValueError as error:
                self._complain(row, f"{quoted(row[column])} {error}", column)
                amounts.append(_DEFAULT)
        return amounts

    def _entry(self, row: Row, changes: Mapping[Any, object]) -> Entry:
        before = self._enrolled.get(row["id"])
        config = copy.deepcopy(before.config) if before else {}
        config["site"] = before.site if before else MAIN_SITE
        for (*tables, key), value in changes.items():
            holder = config.setdefault(tables[0], {}) if tables else config
            if value is _DEFAULT:
                holder.pop(key, None)
            else:
                holder[key] = value
        if row["kind"] and config.get("kind") != "pc":
            config.pop("pc", None)
        elif config.get("kind") == "pc" or config.get("pc"):
            config = _as_pc(config)
        config = {key: value for key, value in sorted(config.items()) if value != {}}
        site = config.pop("site", MAIN_SITE)
        control_file = before.control_file if before else None
        if "control" in self._table:
            control_file = self._control(config)
        if "key" in config.get("wifi", {}) and "ssid" not in config["wifi"]:
            raise ValueError("there is a wifi_key but no wifi_ssid; name the network")
        if config.get("wifi", {}).keys() == {"country"}:
            del config["wifi"]
        try:
            installation.check(config)
            check_thermistors(config)
            boards = installation.numbers(config)["boards"]
            if len(config.get("heat_line", ())) not in (0, 1, boards):
                raise ValueError(
                    f"heat_line must name one input, or one for each of {boards} boards"
                )
        except ValueError as error:
            raise ValueError(_in_columns(str(error))) from None
        for thing in (f"id {row['id'].lower()}", *_roms(config)):
            if thing in self._first_use:
                raise ValueError(f"{thing} is also that of {self._first_use[thing]}; change one")
            self._first_use[thing] = f"line {row.line}"
        return Entry(self._where(row), site, config, control_file)

    def _control(self, config: dict[str, Any]) -> Path | None:
        """The file of an outside control, whose module's name then stands in the config."""
        name: str = config.get("control", "")
        if not name.endswith(".py"):
            if name and not (name.isidentifier() and (INSTALLED / f"control/{name}.py").exists()):
                installed_control(name)
            return None
        file = (self._folder / name).resolve()
        if not file.is_file():
            raise ValueError(f"control {quoted(name)}: there is no file {quoted(str(file))}")
        if not re.fullmatch(r"[A-Za-z]\w{0,31}", file.stem, re.ASCII) or (
            file.stem in _CONTROLLER_MODULES or (INSTALLED / "control" / file.name).exists()
        ):
            raise ValueError(
                f"control {quoted(name)}: rename it with letters, digits and _, "
                "and unlike a built-in control or module"
            )
        config["control"] = file.stem
        return file


def _as_pc(config: dict[str, Any]) -> dict[str, Any]:
    """A room heater of one board, whose controller is `hypocaust heat`."""
    if "cores" not in config:
        raise ValueError("a PC needs its number of CPUs, which `nproc` prints there; set cores")
    if config.get("boards", 1) != 1 or config.get("resistance_w"):
        raise ValueError("a PC is one board with no resistance; leave those empty")
    return _PC_RATING | config | {"kind": "room", "pc": True, "boards": 1}


def _convert(quantity: Quantity, number: float, unit: str) -> int:
    own, to_firmware = next(iter(quantity.units.items()))
    if unit not in quantity.units:
        mend = f"convert it to {own.upper()}" if own else "write a plain number"
        raise ValueError(f"is in {unit}, which this column does not take; {mend}")
    amount = quantity.units[unit](number)
    low, high = installation.LIMITS[quantity.key]
    if not low <= amount <= high:
        scale = to_firmware(1)
        span = f"{low / scale:g} to {high / scale:g} {own.upper()}".strip()
        raise ValueError(f"is outside {span}; check the value and its unit")
    if quantity.key == "resistance_w" and 0 < amount < _ELEMENT_MIN_W:
        raise ValueError(f"is too weak for an element; for kilowatts, write {number:g} kW")
    if abs(amount - round(amount)) > 1e-6:
        raise ValueError(f"is not a whole number{f' of {own.upper()}' * bool(own)}; check its unit")
    return round(amount)


def _roms(config: Mapping[str, Any]) -> list[str]:
    return [f"probe {each['rom']}" for each in config.get("probes", {}).values() if "rom" in each]


def _in_columns(problem: str) -> str:
    """The firmware names fields of config.json; the installer knows columns."""
    problem = problem.replace("pins.active_low", "active_low").replace("wifi.", "wifi_")
    problem = re.sub(r"\b(pin|probe)s\.(\w+)(\.rom|\.ntc)?", r"\1_\2", problem)
    return re.sub(r"_mc\b", "_c", problem)
