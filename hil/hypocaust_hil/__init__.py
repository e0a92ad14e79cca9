"""The plant, the simulator and the hardware-in-the-loop rig."""
