"""Everything the coordinator must not forget, in SQLite or PostgreSQL."""

from hypocaust.store.database import Deposed, DiskFull, Unavailable
from hypocaust.store.journal import Stored
from hypocaust.store.store import Store

__all__ = ["Deposed", "DiskFull", "Store", "Stored", "Unavailable"]
