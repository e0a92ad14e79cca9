"""The discovery messages that describe one heater to Home Assistant.

The entities use the controller's own topics. Templates turn its reports into states, and Home
Assistant's commands into patches, so a household keeps control while the coordinator is down.
"""

import json
from typing import Any

from hypocaust_firmware.wire import topics
from hypocaust_firmware.wire.settings import TARGET_RANGE_MC

BOOST_S = 3600
_PATCH_LIFE_S = 60  # long enough to cover a difference between two clocks
_COMPONENTS = {
    "heater": ("climate", "water_heater"),
    "energy": ("sensor",),
    "computing_energy": ("sensor",),
    "power": ("sensor",),
    "usable_hot_water": ("sensor",),
    "faults": ("sensor",),
    "problem": ("binary_sensor",),
}

Config = dict[str, Any]

_NOW = "now().timestamp()"
_MODE = "value_json.get('mode', 'heat')"  # heat, boost, away or off
_HEAT = "{'mode': 'heat', 'boost_until_s': 0}"
_OFF = "{'mode': 'off', 'boost_until_s': 0}"
_AWAY = "{'mode': 'away', 'boost_until_s': 0}"
_BOOST = f"{{'mode': 'heat', 'boost_until_s': {_NOW} | int + {BOOST_S}}}"


def config_topic(heater: str, component: str = "+", entity: str = "+") -> str:
    """With the defaults, the filter that matches all of one heater's discovery and no other's."""
    return f"homeassistant/{component}/hypocaust-{heater}/{entity}/config"


def announcement(heater: str, kind: str, version: str) -> dict[str, bytes]:
    """What to retain, by topic. Empty payloads remove what another kind of heater left behind."""
    messages = withdrawal(heater)
    for (component, entity), config in _entities(heater, kind).items():
        config |= _identity(heater, entity, kind, version)
        payload = json.dumps(config, separators=(",", ":")).encode()
        messages[config_topic(heater, component, entity)] = payload
    return messages


def withdrawal(heater: str) -> dict[str, bytes]:
    return {
        config_topic(heater, component, entity): b""
        for entity, components in _COMPONENTS.items()
        for component in components
    }


def _identity(heater: str, entity: str, kind: str, version: str) -> Config:
    model = "Hot-water tank" if kind == "tank" else "Room heater"
    device = {"identifiers": [f"hypocaust-{heater}"], "name": heater, "model": model}
    return {
        "unique_id": f"hypocaust-{heater}/{entity}",
        "device": device | ({"sw_version": version} if version else {}),
        "origin": {"name": "Hypocaust"},
        "availability_topic": topics.heater_topic(heater, topics.ONLINE),
        # A home's bridge says 0 or 1 there as its link ends or begins. Only the heater says true.
        "availability_template": _shown("'true' if value == 'true' else 'false'"),
        "payload_available": "true",
        "payload_not_available": "false",
    }


def _entities(heater: str, kind: str) -> dict[tuple[str, str], Config]:
    def sensor(name: str, value: str, **more: object) -> Config:
        pull = topics.heater_topic(heater, topics.PULL)
        return {"name": name, "state_topic": pull, "value_template": _shown(value)} | more

    def meter(name: str, *counters: str) -> Config:
        return sensor(
            name,
            f"({_sum(*counters)} / 3600000) | round(3)",
            device_class="energy",
            state_class="total_increasing",
            unit_of_measurement="kWh",
        )

    faults = "value_json.get('faults', [])"
    entities = {
        ("sensor", "energy"): meter("Energy", "boards_j", "resistance_j", "standby_j"),
        ("sensor", "computing_energy"): meter("Computing energy", "boards_j"),
        ("sensor", "power"): sensor(
            "Power",
            _sum("boards_w", "resistance_w"),
            device_class="power",
            state_class="measurement",
            unit_of_measurement="W",
        ),
        ("sensor", "faults"): sensor(
            "Faults", f"({faults} | join(', '))[:255] or 'OK'", entity_category="diagnostic"
        ),
        ("binary_sensor", "problem"): sensor(
            "Problem", f"'ON' if {faults} else 'OFF'", device_class="problem"
        ),
    }
    if kind != "tank":
        return {("climate", "heater"): _thermostat(heater, kind) | _room(heater)} | entities
    entities["sensor", "usable_hot_water"] = sensor(
        "Usable hot water",
        "value_json.get('usable_l')",
        device_class="volume_storage",
        state_class="measurement",
        unit_of_measurement="L",
    )
    return {("water_heater", "heater"): _thermostat(heater, kind) | _tank(heater)} | entities


def _thermostat(heater: str, kind: str) -> Config:
    pull, command = _topics(heater)
    low_mc, high_mc = TARGET_RANGE_MC[kind]
    return {
        "name": None,  # the entity takes the device's name
        "temperature_unit": "C",
        "precision": 0.1,
        "min_temp": low_mc / 1000,
        "max_temp": high_mc / 1000,
        "current_temperature_topic": pull,
        "current_temperature_template": _shown(
            "none if value_json.get('temp_mc') is none else value_json.temp_mc / 1000"
        ),
        "temperature_state_topic": pull,  # the target in force, after the schedule and the mode
        "temperature_state_template": _shown("value_json.target_mc / 1000"),
        "temperature_command_topic": command,
        "temperature_command_template": _patch(
            "{'target_mc': (value | float * 10) | round | int * 100}"
        ),
        "mode_state_topic": pull,
        "mode_command_topic": command,
    }


def _room(heater: str) -> Config:
    pull, command = _topics(heater)
    return {
        "temp_step": 0.5,
        "modes": ["off", "heat"],
        "mode_state_template": _shown(f"'off' if {_MODE} == 'off' else 'heat'"),
        "mode_command_template": _patch(f"{_OFF} if value == 'off' else {_HEAT}"),
        "preset_modes": ["away", "boost"],
        "preset_mode_state_topic": pull,
        "preset_mode_value_template": _shown(
            f"{_MODE} if {_MODE} in ('away', 'boost') else 'none'"
        ),
        "preset_mode_command_topic": command,
        # Clearing the preset must not switch on a heater that is off.
        "preset_mode_command_template": _patch(
            f"{{'away': {_AWAY}, 'boost': {_BOOST}}}"
            f".get(value, {_OFF} if this.state == 'off' else {_HEAT})"
        ),
        "action_topic": pull,
        "action_template": _shown(
            f"'off' if {_MODE} == 'off' else "
            "'heating' if value_json.get('resistance_w') or "
            "(value_json.get('boards_w') and value_json.get('wanted_w')) else 'idle'"
        ),
    }


def _tank(heater: str) -> Config:
    """An MQTT water heater has no presets, so away and boost are modes."""
    return {
        "modes": ["off", "electric", "away", "boost"],
        "power_command_topic": topics.heater_topic(heater, topics.SET),
        "power_command_template": _patch(f"{_OFF} if value == 'OFF' else {{'mode': 'heat'}}"),
        "mode_state_template": _shown(f"'electric' if {_MODE} == 'heat' else {_MODE}"),
        "mode_command_template": _patch(
            f"{{'off': {_OFF}, 'away': {_AWAY}, 'boost': {_BOOST}}}.get(value, {_HEAT})"
        ),
    }


def _topics(heater: str) -> list[str]:
    leaves = topics.PULL, topics.SET
    return [topics.heater_topic(heater, leaf) for leaf in leaves]


def _sum(*fields: str) -> str:
    return "(" + " + ".join(f"value_json.get('{name}', 0)" for name in fields) + ")"


def _shown(expression: str) -> str:
    return "{{ " + expression + " }}"


def _patch(changes: str) -> str:
    expiry = f"{_NOW} | int + {_PATCH_LIFE_S}"
    return _shown(
        f"{{'id': 'ha-' ~ {_NOW}, 'expires_s': {expiry}, 'changes': ({changes}) }} | tojson"
    )
