from base64 import b64decode
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from hypocaust.board.output import Capture
from hypocaust.wire.codec import decode, encode
from hypocaust.wire.work import OUTPUT_MAX_CHARACTERS, AttemptId, Chunk, Ending

ID = AttemptId(1, 1, 1)
PIECES = st.binary(max_size=6) | st.text(max_size=3).map(str.encode)


@given(st.lists(st.tuples(PIECES, st.sampled_from([1, 3, 9000, 200_000])), max_size=8))
def test_any_bytes_give_an_ending_that_travels_and_live_pieces_that_are_true(pieces):
    blocks = [piece * times for piece, times in pieces]
    raw = b"".join(blocks)
    whole = raw.decode(errors="replace").replace("\0", "\ufffd")
    capture, reached = Capture(Path("never written")), 0
    for block in blocks:
        capture.feed(block)
        if chunk := capture.fresh(ID, "stdout"):
            assert decode(Chunk, encode(chunk)) == chunk and len(encode(chunk)) < 2**19
            data = b64decode(chunk.base64) or chunk.text.encode()
            assert chunk.offset_bytes >= reached and raw[chunk.offset_bytes :].startswith(data)
            assert whole[chunk.offset :].startswith(chunk.text)
            reached = chunk.offset_bytes + len(data)
    capture.feed(b"", final=True)
    ending = Ending(ID, "completed", stdout=capture.text())
    assert decode(Ending, encode(ending)) == ending
    assert capture.text_is_whole == (ending.stdout.encode() == raw)
    if len(whole) <= OUTPUT_MAX_CHARACTERS:
        assert ending.stdout == whole
    else:
        assert ending.stdout[:30_000] == whole[:30_000]
        assert ending.stdout[-30_000:] == whole[-30_000:]
