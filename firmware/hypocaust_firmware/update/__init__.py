"""Firmware over MQTT: authenticated, resumable, and kept only if it proves healthy."""
