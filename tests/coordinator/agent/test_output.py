from hypothesis import given
from hypothesis import strategies as st

from hypocaust.agent.output import Capture
from hypocaust.wire.codec import decode, encode
from hypocaust.wire.work import OUTPUT_MAX_CHARACTERS, AttemptId, Ending


@given(st.lists(st.tuples(st.binary(max_size=6), st.sampled_from([1, 3, 9000])), max_size=12))
def test_any_bytes_give_an_ending_that_travels_and_live_pieces_that_are_true(pieces):
    blocks = [piece * times for piece, times in pieces]
    whole = b"".join(blocks).decode(errors="replace").replace("\0", "\ufffd")
    capture, reached = Capture(), 0
    for block in blocks:
        capture.feed(block)
        offset, text = capture.fresh()
        assert offset >= reached and whole[offset : offset + len(text)] == text
        reached = offset + len(text)
    capture.feed(b"", final=True)
    ending = Ending(AttemptId(1, 1, 1), "completed", stdout=capture.text())
    assert decode(Ending, encode(ending)) == ending
    if len(whole) <= OUTPUT_MAX_CHARACTERS:
        assert ending.stdout == whole
    else:
        assert ending.stdout[:30_000] == whole[:30_000]
        assert ending.stdout[-30_000:] == whole[-30_000:]
