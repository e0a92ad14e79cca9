from tests.support.in_process import run  # noqa: F401
