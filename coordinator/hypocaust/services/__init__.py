"""The live services: the shells that drive the cores over asyncio, MQTT and HTTP."""
