from base64 import b64encode

from hypothesis import given
from hypothesis import strategies as st

from hypocaust.client.models import Output, Result
from hypocaust.client.stitching import Stitcher

BYTES = st.binary(max_size=40) | st.text(max_size=20).map(str.encode)
SPANS = st.lists(st.tuples(st.integers(1, 3), st.integers(0, 30), st.integers(1, 20)))


def stitched(pieces, final, attempt, skip=False):
    def read(_, stream):
        return [final[at : at + 7] for at in range(0, len(final), 7) if stream == "stdout"]

    stitcher, shown = Stitcher(read, skip), []
    for number, at, data in pieces:
        shown += stitcher.fresh(Output(1, number, "stdout", at, "", at, b64encode(data).decode()))
    return [*shown, *stitcher.rest(Result(1, "completed", 0, attempt))]


@given(BYTES, SPANS)
def test_lost_late_and_repeated_pieces_of_any_attempts_give_each_byte_once_in_order(final, spans):
    pieces = [(number, at, final[at : at + size]) for number, at, size in spans if final[at:]]
    assert b"".join(each.data for each in stitched(pieces, final, 3)) == final


@given(BYTES, SPANS)
def test_a_reader_who_skips_still_gets_true_pieces_in_order(final, spans):
    pieces, reached = [(1, at, final[at : at + size]) for _, at, size in spans if final[at:]], 0
    for each in stitched(pieces, final, 1, skip=True):
        assert each.offset_bytes >= reached and final[each.offset_bytes :].startswith(each.data)
        reached = each.offset_bytes + len(each.data)
    assert reached == len(final)


def test_an_attempt_that_prints_something_else_is_shown_from_its_start():
    for live in [(1, 0, b"one")], [(1, 0, b"one"), (2, 0, b"tw"), (2, 2, b"o a")]:
        assert "".join(each.text for each in stitched(live, b"two again", 2)) == "onetwo again"
