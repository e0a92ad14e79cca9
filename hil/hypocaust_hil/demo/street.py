"""The demo's homes on a winter morning. Each shows one thing that a heater does."""

from hypocaust.board.hosted.controller import Record
from hypocaust_hil.demo.homes import Dwelling
from hypocaust_hil.plant.draws import DAY_S, Draw, repeating
from hypocaust_hil.plant.rooms import RoomSpec
from hypocaust_hil.plant.tanks import TankSpec

CLOCK_RATE = 300

# One board each, never asleep: its agent is part of this process and cannot be switched off.
_COMMON = {"boards": 1, "board_sleep_ms": 0, "report_ms": 5000}
_SHOWER_L_PER_MIN = 6


def street(control: str, with_workshop: bool) -> list[Dwelling]:
    common = _COMMON | {"control": control}
    homes = [
        _tank(common, "family", 200, cores=4, start_c=55, showers={50: 45, 70: 35, 780: 60}),
        _tank(common, "studio", 100, cores=2, start_c=57.5, showers={100: 25}),
        _tank(common, "cottage", 150, cores=2, start_c=43, showers={840: 50}),
        _room(common, "lounge", RoomSpec(heater_air_w_per_k=25, start_c=18.5), cores=3),
        _room(common, "bedroom", RoomSpec(heater_air_w_per_k=25, start_c=19.3), cores=2),
    ]
    if with_workshop:  # too draughty ever to reach its target, so it always wants work
        draughty = RoomSpec(
            air_j_per_k=4e6, air_outdoors_w_per_k=85, heater_air_w_per_k=25, start_c=14
        )
        homes.append(_room(common, "workshop", draughty, cores=4, core_w=60, resistance_w=900))
    return homes


def _tank(
    common: Record, name: str, volume_l: int, cores: int, start_c: float, showers: dict[int, int]
) -> Dwelling:
    """`showers` gives litres by the minute at which they begin, every day."""
    day = [Draw(60 * at, 60 * litres / _SHOWER_L_PER_MIN, litres) for at, litres in showers.items()]
    board = {"cores": cores, "core_w": 400, "volume_l": volume_l}
    installation = common | {"id": name, "kind": "tank"} | board
    return Dwelling(installation, TankSpec(volume_l, start_c=start_c), repeating(day, DAY_S))


def _room(common: Record, name: str, spec: RoomSpec, **heater: int) -> Dwelling:
    # With a resistance, a room that has no work does not burn this machine's CPU for warmth.
    board = {"core_w": 160, "resistance_w": 400} | heater
    mass = {"capacity_j_per_k": round(spec.air_j_per_k)}
    return Dwelling(common | {"id": name, "kind": "room"} | board | mass, spec)
