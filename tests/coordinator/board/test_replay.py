import pytest

from hypocaust.board.replay import Replay


@pytest.mark.parametrize("block_bytes", [1, 3, 100])
@pytest.mark.parametrize(
    "before, ahead, again, kept",
    [
        (b"start 1\n", b"done 1\nstart 2\n", b"start 2\ndone 2\n", b"done 2\n"),
        (b"", b"\0\0\1\0\0", b"\0\0\1\0\0\0\2", b"\0\2"),
        (b"1\n", b"2\n", b"2\n", b""),
        (b"1\n", b"2\n3\n", b"4\n5\n", b"4\n5\n"),
        (b"1\n", b"2 at 9:00\n", b"2 at 9:05\n", b"2 at 9:05\n"),
        (b"1\n", b"2\n3\n", b"2\n", b"2\n"),
        (b"heads\ntails\n", b"heads\n", b"heads\ntails\n", b"heads\ntails\n"),
    ],
    ids=["step", "binary", "last", "buffered", "differs", "falls short", "may be chance"],
)
def test_only_a_certain_repeat_is_dropped(before, ahead, again, kept, block_bytes):
    replay, got = Replay(before + ahead, len(ahead)), b""
    for at in range(0, len(again), block_bytes):
        block = again[at : at + block_bytes]
        got += block if replay.over else replay.sift(block)
    assert got + (b"" if replay.over else replay.release()) == kept
