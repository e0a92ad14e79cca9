"""Prices on a simulation's clock."""

from hypocaust.formats import prices
from hypocaust.formats.prices import Prices
from hypocaust.formats.textfile import FilePath

__all__ = ["Prices", "read_prices"]


def read_prices(path: FilePath) -> Prices:
    """Time 0 is the midnight that opens the file's first day, as it is for draws and weather."""
    return prices.read_prices(path).from_first_midnight()
