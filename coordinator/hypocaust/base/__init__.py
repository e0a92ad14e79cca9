"""What every layer needs: errors, clocks and timers, the home folder and options."""
