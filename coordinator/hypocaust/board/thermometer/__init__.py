"""Thermometers as people have them: on MQTT, in Home Assistant, in a file, or behind a command."""
