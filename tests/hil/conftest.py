import pytest


@pytest.fixture
def saved(tmp_path):
    def save(*lines, name="input"):
        (tmp_path / name).write_text("\n".join(lines) + "\n", encoding="utf-8")
        return tmp_path / name

    return save
