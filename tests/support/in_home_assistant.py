"""Runs on Home Assistant's Python, for tests/try-home-assistant. It sets up no integration, since
`http` would listen on every address.
"""

import asyncio
import importlib
import json
import sys
import tempfile
from pathlib import Path

import homeassistant
from homeassistant import const, core

COMMANDS = {"temperature": [55.5], "power": ["ON", "OFF"]}


def requirements(name, seen):
    if name not in seen:
        seen.add(name)
        folder = Path(homeassistant.__file__).parent / "components" / name
        manifest = json.loads((folder / "manifest.json").read_text())
        yield from manifest.get("requirements", ())
        for other in manifest.get("dependencies", ()):
            yield from requirements(other, seen)


def try_templates(config, sent, pull):
    choices = COMMANDS | {"mode": sent.get("modes"), "preset_mode": sent.get("preset_modes")}
    for key in (key for key in sent if key.endswith("_template")):
        render = config[key].async_render
        if key == "availability_template":
            shown = [render({"value": v}, parse_result=False) for v in ("true", "false", "0", "1")]
            assert shown == [config["payload_available"], *[config["payload_not_available"]] * 3]
        elif key.endswith("_command_template"):
            for value in choices[key.removesuffix("_command_template")]:
                names = {"value": value, "this": {"state": "heat"}}
                patch = json.loads(render(names, parse_result=False, strict=True))
                assert patch.keys() == {"id", "expires_s", "changes"} and patch["changes"], key
        else:
            shown = render({"value_json": json.loads(pull)}, parse_result=False, strict=True)
            assert shown not in ("", "None"), key


async def main(given):
    with tempfile.TemporaryDirectory() as folder:
        hass = core.HomeAssistant(folder)
        for topic, sent in given["messages"]:
            platform = importlib.import_module(
                f"homeassistant.components.mqtt.{topic.split('/')[1]}"
            )
            config = platform.DISCOVERY_SCHEMA(dict(sent))
            # Its schemas drop what they do not know, in silence.
            assert not sent.keys() - config.keys(), (topic, sent.keys() - config.keys())
            try_templates(config, sent, given["pull"])
        await hass.async_stop(force=True)
    print(f"Home Assistant {const.__version__} takes all {len(given['messages'])} messages")


if "--requirements" in sys.argv:
    print("\n".join(requirements("mqtt", set())))
else:
    asyncio.run(main(json.load(sys.stdin)))
