"""The physics that heaters act on: tanks, rooms, the water drawn and the weather."""
