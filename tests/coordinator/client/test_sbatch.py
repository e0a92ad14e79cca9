import pytest
from hypothesis import given
from hypothesis import strategies as st

from hypocaust.client import Refused
from hypocaust.client.arrays import array_of, format_array, parse_array
from hypocaust.client.sbatch import is_script, read_script


@pytest.fixture
def read(tmp_path):
    def read(*lines):
        head = "".join(f"#SBATCH {line}\n" for line in lines)
        (path := tmp_path / "job").write_text(f"#!/bin/sh\n{head}true\n#SBATCH --late\n")
        return read_script(path)

    return read


@pytest.mark.parametrize(
    ("line", "field", "value"),
    [
        ("--time=30", "time_limit_s", 1800),
        ("-t 30:15", "time_limit_s", 1815),
        ("-t1:30:00", "time_limit_s", 5400),
        ("--time=2-12", "time_limit_s", 216_000),
        ("--time=1-0:30", "time_limit_s", 88_200),
        ("--time=0", "time_limit_s", None),
        ("--mem=4000", "memory_mb", 4000),
        ("--mem 2GB # it's enough", "memory_mb", 2048),
        ("--mem-per-cpu=1G", "memory_per_core_mb", 1024),
        ("--gres=gpu:2", "gpus", 2),
        ("-N 1 --ntasks=1 -G 1", "gpus", 1),
        ("--job-name='a # b'", "job_name", "a # b"),
        ("--dependency=afterok:3:4", "after", [3, 4]),
        ("--export=ALL,A=b", "env", {"A": "b"}),
    ],
)
def test_a_line_means_what_it_does_to_slurm(read, line, field, value):
    assert getattr(script := read(line), field) == value
    assert "line 4: as in Slurm" in script.remarks[-1]


def test_every_line_that_cannot_be_honoured_is_named(read):
    lines = ["-p gpu", "--ntasks=4", "--mail-user=a", "--gres=gpu:a100:1", "--time = 5", "--mem=x"]
    lines += ["--output=/scratch/a", "\u2013\u2013time=5", "--array=5-1", "--exclusive", "-J 'a"]
    with pytest.raises(Refused) as caught:
        read(*lines)
    told = str(caught.value).splitlines()
    assert all(f"line {at + 2}: " in told[at] and line in told[at] for at, line in enumerate(lines))
    assert "--partition cannot be honoured" in told[0]


def test_a_program_is_no_script(tmp_path):
    (data := tmp_path / "sort").write_text("b\na\n")
    assert not any(map(is_script, [data, tmp_path, "/bin/sh", tmp_path / "absent.sh"]))


@given(st.lists(st.integers(0, 60), min_size=1))
def test_any_list_of_indices_survives_being_written_and_read(given):
    indices = parse_array(format_array(array_of(given))).indices
    wanted = sorted(set(given))
    assert list(indices) == [indices[place] for place in range(len(indices))] == wanted
    assert [index for index in range(62) if index in indices] == wanted


def test_an_array_is_shown_as_people_write_it_and_bounded():
    for text in "1,5,9-11", "0-99:3%4", "1,7,20-30:5", "4":
        assert format_array(parse_array(text)) == text
    for indices in range(10**12), [], [-1], (n * n for n in range(45_000)):
        with pytest.raises(ValueError):
            array_of(indices)
