"""The programs. Only these modules join the parts of the lower layers, by constructor."""
