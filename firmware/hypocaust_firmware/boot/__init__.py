"""From power-on to running firmware: two slots, boot counting, rollback and safe mode."""
