import pytest

from hypocaust.store.store import Store
from tests.support.postgres import new_database


@pytest.fixture(params=["sqlite", "postgres"])
def url(request, tmp_path):
    return new_database(request.param, tmp_path)


@pytest.fixture
def store(url):
    with Store(url) as store:
        with store.writing() as connection:
            store.begin_epoch(connection)
        yield store
