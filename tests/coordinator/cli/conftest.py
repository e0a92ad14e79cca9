from tests.support.commands import api, run

__all__ = ["api", "run"]
