"""The energy ledger's tables and queries."""
