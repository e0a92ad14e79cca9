"""Building the firmware, flashing it onto a controller, and commissioning the heater."""
