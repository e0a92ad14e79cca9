"""The layer that can only veto. It knows nothing of the controls."""
