import pytest

from hypocaust.services.restart import rewind_marks
from hypocaust.store.store import Store
from hypocaust.wire.records import Unsettled
from tests.support.postgres import new_database

HOUR_MS = 3_600_000


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
def test_attempts_keep_their_time_when_the_clock_was_set_back_during_a_stop(tmp_path, kind):
    owed = [Unsettled(1, hour, 1, "main", "ada", hour * HOUR_MS, True) for hour in (95, 100)]
    with Store(new_database(kind, tmp_path)) as store, store.writing() as writer:
        store.apply(writer, owed)
        for now_h, granted_h in (101, [95, 100]), (20, [15, 20]), (21, [15, 20]):
            rewind_marks(writer, now_h * HOUR_MS)
            found = store.begin_epoch(writer).unsettled
            assert [each.granted_ms / HOUR_MS for each in found] == granted_h
