"""Updating controllers over MQTT, in waves."""
