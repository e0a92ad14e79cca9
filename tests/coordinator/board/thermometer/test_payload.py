"""What thermometers send. The shapes follow their makers' manuals; the values are made up."""

import json

import pytest

from hypocaust.board.thermometer.payload import Misconfigured, Unusable, read_payload

TASMOTA = {"Time": "2026-01-05T08:00:00", "ESP32": {"Temperature": 38.2}, "TempUnit": "C"}
AM2301 = {"AM2301": {"Temperature": 19.5, "Humidity": 50.1, "DewPoint": 8.9}}
SHELLY = {"id": 0, "tC": 19.5, "tF": 67.1}
ENTITY = {"entity_id": "sensor.office", "last_updated": "2026-01-05T08:00:00.5+00:00"}
ONE_WIRE = "38 01 4b 46 7f ff 08 10 1c : crc=1c {}\n38 01 4b 46 7f ff 08 10 1c t={}\n"


def read(payload, **terms):
    return read_payload(payload if isinstance(payload, str) else json.dumps(payload), **terms)


@pytest.mark.parametrize(
    "payload",
    [
        *("19.5", " 19,5\r\n", '"19.5"', "19.5 °C", "67.1F", "19.5℃", "19500", "temp=19.5'C"),
        "Humidity: 41 %\nTemperature: 19.5 C (67.1 F)\nBattery: 3.0 V",
        ONE_WIRE.format("YES", 19_500),
        {"battery": 97, "temperature": 19.5, "device_temperature": 30},
        {"temperature": 19.5, "temperature_unit": "fahrenheit", "temperature_calibration": 0},
        {"local_temperature": 19.5, "current_heating_setpoint": 22},
        {"temperature": "19.5"},
        TASMOTA | AM2301,
        TASMOTA | {"DS18B20": {"Id": "0316", "Temperature": 67.1}, "TempUnit": "F"},
        {"id": "sensor-office", "value": 19.5, "state": "19.5 °C"},
        SHELLY,
        {"params": {"temperature:0": SHELLY, "switch:0": {"temperature": {"tC": 39}}}},
        {"model": "Acurite", "temperature_F": 67.1},
        ENTITY | {"state": "67.1", "attributes": {"unit_of_measurement": "°F"}},
        ENTITY | {"state": "heat", "attributes": {"temperature": 22, "current_temperature": 19.5}},
    ],
    ids=str,
)
def test_the_rooms_temperature_is_found(payload):
    assert read(payload).temp_mc == 19_500


def test_a_field_and_a_unit_can_be_named_but_the_payloads_own_unit_stands():
    two = {"DS18B20-1": {"Temperature": 5}, "DS18B20-2": {"Temperature": 19.5}}
    assert read(two, field="ds18b20-2.temperature").temp_mc == 19_500
    assert read("67.1", unit="F").temp_mc == read(SHELLY, unit="F").temp_mc == 19_500
    assert read("500", per_k=1000).temp_mc == 500


def test_a_reading_says_when_it_was_made():
    assert read(ENTITY | {"state": "19.5"}).unix_s == 1_767_600_000.5
    assert read({"temperature": 19.5, "last_seen": 1_767_600_000_000}).unix_s == 1_767_600_000
    assert read({"temperature": 19.5, "last_updated": 1_767_600_000}).unix_s == 1_767_600_000


@pytest.mark.parametrize(
    ("payload", "lasting", "words"),
    [
        ("68.2", True, "reads 68.2, too hot for Celsius; if that is Fahrenheit, add --unit F"),
        (AM2301 | {"DS18B20": {"Temperature": 5}}, True, "DS18B20.Temperature=5.0); name the"),
        (
            ENTITY | {"state": "21", "attributes": {"unit_of_measurement": "%"}},
            True,
            "measures '%'",
        ),
        ({"humidity": 41}, False, """in '{"humidity": 41}'; if one of humidity=41.0 is"""),
        (ENTITY | {"state": "unavailable"}, False, "unavailable"),
        ({"temperature": None}, False, "null"),
        ({"temperature": True}, False, "true"),
        ('{"temperature": NaN}', False, "NaN"),
        ("nan", False, "no temperature in 'nan'"),
        ("", False, "no temperature in ''"),
        ("Error 21", False, "no temperature"),
        ("in 19 C, out 4 C", False, "no temperature"),
        ("\x1b[2J", False, r"'\x1b[2J'"),
        ("1650", False, "hundredths of a degree or thousandths"),
        ("-127", False, "-127 C"),
        ("68 C", False, "68 C"),
        (ONE_WIRE.format("YES", 85_000), False, "85 C"),
        (ONE_WIRE.format("NO", 19_500), False, "checksum"),
        ("[" * 60_000, False, "no temperature"),
        ("1" * 70_000, False, "over 65536 bytes"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_what_is_no_reading_is_shown_with_the_mend(payload, lasting, words):
    with pytest.raises(Unusable) as refusal:
        read(payload)
    assert words in str(refusal.value) and isinstance(refusal.value, Misconfigured) == lasting
