"""Home Assistant: discovery messages, and the bridge from a home's own broker."""
