import os

from hypocaust.base.errors import BadInput
from hypocaust.base.watched_file import WatchedFile


def number(path):
    if not (text := path.read_text()).isdecimal():
        raise BadInput("not a number")
    return int(text)


async def test_each_version_is_read_once_and_a_bad_or_missing_one_is_logged_once(tmp_path, caplog):
    path = tmp_path / "n"
    watched = WatchedFile(path, number, "number")

    async def two_looks():
        return [await watched.read_if_changed(), await watched.read_if_changed()]

    assert await two_looks() == [None, None] and not caplog.records
    for text, expected in (("1", 1), ("half", None), ("22", 22)):
        path.write_text(text)
        assert await two_looks() == [expected, None]
    path.unlink()
    assert await two_looks() == [None, None]
    assert [each.split(": ")[1] for each in caplog.messages] == ["not a number", f"{path} is gone"]


async def test_a_replacement_of_the_same_size_and_date_is_noticed(tmp_path):
    path, draft = tmp_path / "n", tmp_path / "draft"
    for file, text in ((path, "1"), (draft, "2")):
        file.write_text(text)
        os.utime(file, (1, 1))
    watched = WatchedFile(path, number, "number")
    assert (watched.read(), await watched.read_if_changed()) == (1, None)
    draft.replace(path)
    assert await watched.read_if_changed() == 2
