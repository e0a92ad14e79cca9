"""Hot-water draws from a table: dated litres for each household, or a day's tappings in kWh."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from hypocaust.base.errors import BadInput
from hypocaust.formats.tables.reader import Layout, read_table
from hypocaust.formats.tables.table import Table
from hypocaust.formats.textfile import FilePath
from hypocaust_hil.plant.draws import DAY_S, Draw, litres_for, repeating
from hypocaust_hil.scenario.days import in_order, names_of, seconds_from_start, whole_days_s

LAYOUT = Layout(
    {
        "household": ("household id", "home", "house", "dwelling", "profile", "tank"),
        "time": ("timestamp", "datetime", "start", "start time"),
        "date": (),
        "litres": ("liters", "litre", "liter", "volume", "volume_l", "gallons"),
        "kwh": ("energy_kwh",),
        "duration_s": ("duration",),
        "flow_l_min": ("flow",),
        "peak_c": ("t_peak_c",),
    },
    required=("time|date", "litres|kwh"),
)

_MAX_LITRES = 10_000
_MAX_KWH = 400
_LITRES_IN = {"gal": 3.785411784, "gallons": 3.785411784, "m3": 1000, "ml": 0.001}
_SECONDS_IN = {"min": 60, "mins": 60, "minutes": 60, "h": 3600, "hours": 3600}
# A row without a duration is a minute's reading, unless no tap could give that much in a minute.
_MOST_IN_A_MINUTE_L = 25
_USUAL_L_PER_MIN = 10


@dataclass(frozen=True)
class DrawsFile:
    """Time 0 is the midnight that opens the first day."""

    names: list[str]
    households: list[list[Draw]]
    first_weekday: int  # 0 is Monday, which is also given to a day without a date
    span_s: float  # whole days
    skipped: int

    @property
    def rows(self) -> int:
        return sum(map(len, self.households))

    @property
    def litres(self) -> float:
        return math.fsum(draw.litres for draws in self.households for draw in draws)

    def stream(self, heater: int) -> Iterator[Draw]:
        """Heater k's draws, without end: both the households and the days wrap round."""
        return repeating(self.households[heater % len(self.households)], self.span_s)


def read_draws(path: FilePath) -> DrawsFile:
    table = read_table(path, LAYOUT)
    starts_s, first_weekday = seconds_from_start(table)
    households: dict[str, list[Draw]] = {}
    skipped = 0
    for name, start_s, litres, duration_s, flow, peak_c in zip(
        names_of(table, "household"),
        starts_s,
        _litres(table),
        _scaled(table, "duration_s", _SECONDS_IN, DAY_S),
        table.numbers("flow_l_min", 0, 1000),
        table.numbers("peak_c", 0, 100),
        strict=True,
    ):
        draws = households.setdefault(name, [])
        if not litres:
            skipped += 1
            continue
        flow = flow or (litres if litres <= _MOST_IN_A_MINUTE_L else _USUAL_L_PER_MIN)
        draws.append(Draw(start_s, duration_s or 60 * litres / flow, litres, peak_c or 0))
    if skipped == len(table.rows):
        raise BadInput(f"{path}: no row draws any water; fill in the litres")
    names = in_order(households)
    return DrawsFile(
        names=names,
        households=[sorted(households[name], key=lambda draw: draw.start_s) for name in names],
        first_weekday=first_weekday,
        span_s=whole_days_s(starts_s),
        skipped=skipped,
    )


def _scaled(
    table: Table, column: str, units: Mapping[str, float], most: float
) -> list[float | None]:
    """The column, converted from the unit that its heading names."""
    words = table.heading_words(column)
    scale = next((scale for unit, scale in units.items() if unit in words), 1)
    return [value and value * scale for value in table.numbers(column, 0, most / scale)]


def _litres(table: Table) -> list[float | None]:
    if "litres" in table:
        return _scaled(table, "litres", _LITRES_IN, _MAX_LITRES)
    return [kwh and litres_for(kwh) for kwh in table.numbers("kwh", 0, _MAX_KWH)]
