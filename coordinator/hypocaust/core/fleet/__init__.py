"""The fleet role: which job next, which site, and the account of what happened."""
