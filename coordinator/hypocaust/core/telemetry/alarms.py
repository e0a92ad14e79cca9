"""The closed list of alarms that a heater can raise, and the limits behind them."""

from enum import StrEnum

from hypocaust.wire.heater import Pull
from hypocaust_firmware.wire import faults

OFFLINE_AFTER_MS = 300_000
COLD_FOR_MS = 3 * 3_600_000
REBOOTS = 4
REBOOTS_WITHIN_MS = 3_600_000

_USABLE_MC = 40_000
_TANK_SHORT_MK = 5000
_ROOM_SHORT_MK = 3000
_FROST_MC = 4000


class Alarm(StrEnum):
    """The gravest come first."""

    OVER_TEMPERATURE = "over-temperature"
    STUCK_RELAY = "stuck-relay"
    SENSOR_FAULT = "sensor-fault"
    TOO_COLD = "too-cold"
    OFFLINE = "offline"
    REBOOT_LOOP = "reboot-loop"
    HYGIENE_OVERDUE = "hygiene-overdue"
    OTHER_FAULT = "other-fault"


_OF_FAULT = {
    faults.OVER_TEMPERATURE: Alarm.OVER_TEMPERATURE,
    faults.SINK_OVER_TEMPERATURE: Alarm.OVER_TEMPERATURE,
    faults.RISE_WITHOUT_HEAT: Alarm.STUCK_RELAY,
    faults.HEAT_WITHOUT_RISE: Alarm.SENSOR_FAULT,
    faults.NO_READING: Alarm.SENSOR_FAULT,
    faults.FROZEN_PROBE: Alarm.SENSOR_FAULT,
    faults.PROBE_DISPLACED: Alarm.SENSOR_FAULT,
    faults.IMPLAUSIBLE_READING: Alarm.SENSOR_FAULT,
    faults.PROBE_LOST: Alarm.SENSOR_FAULT,
    faults.PROBES_DISAGREE: Alarm.SENSOR_FAULT,
    faults.REMOTE_PROBE_LOST: Alarm.SENSOR_FAULT,
    faults.HYGIENE_OVERDUE: Alarm.HYGIENE_OVERDUE,
}


def alarm_of(fault: str) -> Alarm:
    """A name from a newer firmware still raises an alarm, and never becomes a tag."""
    return _OF_FAULT.get(fault, Alarm.OTHER_FAULT)


def is_cold(pull: Pull) -> bool:
    """A tank is judged at its top, where the water leaves. One that is off need only not freeze."""
    tank = pull.kind == "tank"
    temp_mc = pull.upper_mc if tank and pull.upper_mc is not None else pull.temp_mc
    if temp_mc is None:
        return False
    if pull.mode == "off":
        return temp_mc < _FROST_MC
    if tank:
        return temp_mc < min(_USABLE_MC, pull.target_mc - _TANK_SHORT_MK)
    return temp_mc < pull.target_mc - _ROOM_SHORT_MK
