"""The demo as it happens, on stderr: a live table on a terminal, and plain lines elsewhere."""

import asyncio
from collections import deque

from rich import box
from rich.console import Console, Group
from rich.live import Live
from rich.table import Table
from rich.text import Text

from hypocaust_firmware.wire.fields import NO_CLASS
from hypocaust_hil.demo.homes import START_H, DemoHeater
from hypocaust_hil.demo.record import Recorder

_FRAME_S = 0.25
_LINE_EVERY_S = 5
_TREND_POINTS = 12
_TREND_EVERY_MS = 900_000
_WIDE_COLUMNS = 78


class Display:
    def __init__(self, recorder: Recorder, console: Console) -> None:
        self.status = ""
        self._recorder, self._homes, self._console = recorder, recorder.homes, console
        plain = console.options.ascii_only
        self._bars, self._cores = ("_.-~^", "#+.") if plain else ("▁▂▃▄▅▆▇█", "●◐○")
        self._degrees = "C" if plain else "°C"
        self._trends = [deque[int](maxlen=_TREND_POINTS - 1) for _ in self._homes.heaters]
        self._trend_due_ms = 0
        self._drawn_l = self._homes.tanks.drawn_l.copy()

    async def run(self, lines: bool) -> None:
        """`lines`: where there is no terminal, print progress all the same."""
        if not self._console.is_terminal or self._console.is_dumb_terminal:
            while lines:
                await asyncio.sleep(_LINE_EVERY_S)
                self._console.print(Text(f"{self._clock()}  {self._jobs()}"), soft_wrap=True)
            return
        with Live(console=self._console, auto_refresh=False, redirect_stdout=False) as live:
            while True:
                await asyncio.sleep(_FRAME_S)
                live.update(self.frame(), refresh=True)

    def frame(self) -> Group:
        homes, wide = self._homes, self._console.width >= _WIDE_COLUMNS
        temps_c = [*homes.tanks.layers_c.mean(axis=1), *homes.rooms.air_c]
        temps_mc = [round(1000 * temp_c) for temp_c in temps_c]
        if homes.now_ms >= self._trend_due_ms:
            self._trend_due_ms = homes.now_ms + _TREND_EVERY_MS
            for trend, temp_mc in zip(self._trends, temps_mc, strict=True):
                trend.append(temp_mc)
        drawing = (homes.tanks.drawn_l > self._drawn_l).tolist() + [False] * len(homes.rooms.specs)
        self._drawn_l = homes.tanks.drawn_l.copy()

        table = Table(box=box.SIMPLE_HEAD, padding=(0, 1, 0, 0), pad_edge=False, show_edge=False)
        columns = {"Heater": 13, f"{self._degrees} / aim": 9, "Trend": _TREND_POINTS, "Cores": 5}
        columns |= {"Speed": 5, "Resist.": 7, "Done": 4, "State": 9}
        shown = [wide or name not in ("Trend", "State") for name in columns]
        for (name, width), show in zip(columns.items(), shown, strict=True):
            if show:
                numeric = name in ("Speed", "Resist.", "Done")
                table.add_column(
                    name, min_width=width, no_wrap=True, justify="right" if numeric else "left"
                )
        for parts in zip(homes.heaters, temps_mc, self._trends, drawing, strict=True):
            row = self._row(*parts)
            table.add_row(*(cell for cell, show in zip(row, shown, strict=True) if show))
        heading = Text.assemble((self._clock(), "bold"), "  ", (self.status, "dim"))
        return Group(heading, Text(), table, Text(), *self._totals(), Text())

    def _row(
        self, heater: DemoHeater, temp_mc: int, trend: deque[int], drawing: bool
    ) -> list[Text]:
        config, controller = heater.config, heater.controller
        target_mc = controller.view.target_mc
        busy = sum(load["busy"] for load in heater.loads())
        filling = sum(load.get("filling", 0) for load in heater.loads())
        speed_pm = controller.demand.speed_pm[0]
        short = target_mc - temp_mc > (5000 if config.tank else 500)
        if controller.guard.faults:
            state = Text(controller.guard.faults[0], "bold red")
        elif drawing:
            state = Text("shower", "bold cyan")
        elif controller.demand.accepts != NO_CLASS:
            state = Text("computing", "green") if busy else Text("asking", "yellow")
        else:
            state = Text("warm" if controller.view.settings["mode"] != "off" else "off", "dim")
        return [
            Text.assemble(f"{config.id:<9}", (config.kind, "dim")),
            Text.assemble(
                (f"{temp_mc / 1000:4.1f}", "cyan" if short else "dark_orange"),
                (f" / {target_mc / 1000:.0f}", "dim"),
            ),
            Text(self._trend([*trend, temp_mc], 8000 if config.tank else 1500), "dark_orange"),
            Text.assemble(
                (self._cores[0] * busy, "green"),
                (self._cores[1] * filling, "yellow"),
                (self._cores[2] * (config.all_cores - busy - filling), "dim"),
            ),
            Text(f"{speed_pm / 10:.0f} %") if busy + filling else Text("-", "dim"),
            Text(f"{heater.resistance_w} W", "red") if heater.resistance_w else Text("off", "dim"),
            Text(str(self._recorder.tally.completed_by_heater[config.id])),
            state,
        ]

    def _trend(self, points_mc: list[int], least_span_mk: int) -> str:
        low = min(points_mc)
        span_mk = max(least_span_mk, max(points_mc) - low) + 1
        return "".join(self._bars[(mc - low) * len(self._bars) // span_mk] for mc in points_mc)

    def _clock(self) -> str:
        day, minute = divmod(START_H * 60 + self._homes.now_ms // 60_000, 1440)
        return f"{f'Day {day + 1}, ' if day else ''}{minute // 60:02}:{minute % 60:02}"

    def _jobs(self) -> str:
        recorder = self._recorder
        failed = recorder.tally.ended["failed"]
        return (
            f"{recorder.tally.ended['completed']:,} instances done, "
            + (f"{failed:,} failed, " if failed else "")
            + f"{recorder.tally.unfinished:,} running or waiting"
        )

    def _totals(self) -> list[Text]:
        samples, energy = self._recorder.samples, self._recorder.energy()
        share = energy.jobs_j / (energy.total_j or 1)
        found = f"{samples.primes:,} primes above 100 million"
        if samples.pi:
            found += f"; pi is about {samples.pi:.5f}"
        rows = {
            "Jobs": self._jobs(),
            "Found": found,
            "Heat": f"{energy.total_j / 3.6e6:.2f} kWh, {share:.0%} of it from jobs",
        }
        return [Text.assemble((f"{name:<7}", "dim"), text) for name, text in rows.items()]
