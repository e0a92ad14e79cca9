"""Tables as people and spreadsheets save them: one reader for every kind, and safe cells out."""

from hypocaust.tables.cells import safe_cell
from hypocaust.tables.reader import MAX_BYTES, Layout, parse_table, read_table
from hypocaust.tables.table import Row, Table

__all__ = ["MAX_BYTES", "Layout", "Row", "Table", "parse_table", "read_table", "safe_cell"]
